"""Which of a folder's runs the flags of `analyze` ask for."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness.snake_ai.finding import IMPORTED, TASK, OldRun
from harness.store.catalog import StoredRun, with_protocol
from harness.text.words import shorten, suggest


class NothingToAnalyse(ValueError):
    """The message says what there is instead, or how to train."""


class NoRuns(NothingToAnalyse):
    """Nothing was misspelt: there is just no run to read."""


@dataclass(frozen=True)
class Selection:
    solutions: Sequence[str] = ()  # each NAME or TRACK/NAME
    task: str | None = None
    track: str | None = None
    protocol: str | None = None


class _Candidate(NamedTuple):
    run: StoredRun | OldRun
    solution: str
    track: str
    task: str
    protocol: str


def select(
    runs: list[StoredRun], old_runs: list[OldRun], selection: Selection, checkpoints: Path
) -> tuple[list[StoredRun], list[OldRun]]:
    """Raises `NothingToAnalyse` if there is none, or if a solution that is named has none."""
    found = [*map(_candidate, runs), *map(_candidate, old_runs)]
    found = [each for each in found if selection.track in (None, each.track)]
    if not found:
        raise NoRuns(how_to_train(checkpoints, selection.track))
    kind, scope = f"{selection.track} run" if selection.track else "run", f"in {checkpoints}"
    if task := selection.task:
        wanted = [each for each in found if each.task == task]
        if not wanted:
            raise _unknown(f"No {kind} {scope} has the task {task!r}.", {each.task for each in found})
        found, scope = wanted, f"{scope} on {task}"
    if protocol := selection.protocol:
        paths = {run.folder.path for run in with_protocol(runs, protocol)}
        wanted = [
            each
            for each in found
            if (each.run.folder.path in paths if isinstance(each.run, StoredRun) else protocol == IMPORTED)
        ]
        if not wanted:
            raise _unknown(f"No {kind} {scope} has the protocol {protocol!r}.", {each.protocol for each in found})
        found, scope = wanted, f"{scope} with the protocol {protocol}"
    for word in selection.solutions:
        if not any(_is_named(each, word) for each in found):
            nearest = suggest(word, (shorten(each.solution, 100) for each in found))
            raise NothingToAnalyse(f"There is no {kind} of {word!r} {scope}. {nearest}")
    kept = [each.run for each in found if any(_is_named(each, word) for word in selection.solutions or ["all"])]
    return [run for run in kept if isinstance(run, StoredRun)], [run for run in kept if isinstance(run, OldRun)]


def how_to_train(checkpoints: Path, track: str | None = None) -> str:
    runs = f"{track} runs" if track else "runs"
    return (
        f"There are no {runs} in {checkpoints}{'' if checkpoints.exists() else ', which does not exist'}. "
        f"Train some with `snakeoff train --solution {f'{track}/' if track else ''}all`, "
        "or name another checkpoint folder."
    )


def _candidate(run: StoredRun | OldRun) -> _Candidate:
    if isinstance(run, OldRun):
        return _Candidate(run, run.solution, run.track, TASK, IMPORTED)
    record = run.record
    return _Candidate(run, record.solution, record.ranked_track, record.task, record.protocol.name)


def _unknown(problem: str, known: set[str]) -> NothingToAnalyse:
    return NothingToAnalyse(f"{problem} They have: {', '.join(sorted(known))}.")


def _is_named(candidate: _Candidate, word: str) -> bool:
    names = {candidate.solution, f"{candidate.track}/{candidate.solution}", "all", f"{candidate.track}/all"}
    return word in names or (word.lower().endswith(".py") and word[:-3] in names)

"""From a checkpoint folder, or from one study's runs, to the entries of their leaderboards."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from analysis.colours import Colours
from analysis.entries import Entry, Result, read_result
from harness.imported.finding import IMPORTED, TASK, OldRun, find_old_runs
from harness.solutions.contracts import Track
from harness.solutions.failure import shorten
from harness.solutions.finding import suggest
from harness.store.catalog import StoredRun, find_runs, select_runs
from harness.store.errors import Unreadable

Say = Callable[[str], None]


class NothingToAnalyse(LookupError):
    """The message says what there is instead, or how to train."""


@dataclass(frozen=True)
class Selection:
    solutions: Sequence[str] = ()  # each NAME or TRACK/NAME
    task: str | None = None
    track: str | None = None
    protocol: str | None = None


@dataclass(frozen=True)
class Findings:
    entries: list[Entry]
    colours: Colours
    skipped: list[str] = field(default_factory=list)  # what is wrong with each run that could not be read
    passed_over: list[StoredRun] = field(default_factory=list)  # of another protocol, or of an older source


@dataclass(frozen=True)
class _Key:
    solution: str
    track: str
    task: str
    protocol: str
    ga_protocol: str


def load_study(runs: Sequence[StoredRun], say: Say, colours: Colours | None = None) -> Findings:
    """Just these runs, whatever else their folder holds."""
    results, skipped = _read(runs, say)
    return Findings(_entries(results), colours or Colours(runs), skipped)


def load_folder(checkpoints: Path, selection: Selection, say: Say, solutions_dirs: Sequence[Path] = ()) -> Findings:
    """`say` is told of each run that is skipped, and of slow work. Raises `NothingToAnalyse`."""
    runs, problems = find_runs(checkpoints)
    old_runs = find_old_runs(checkpoints)
    skipped = [_skip(problem, say) for problem in problems]
    wanted = _wanted({*map(_key, runs), *map(_key, old_runs)}, selection, checkpoints, bool(problems))
    candidates = [run for run in runs if _key(run) in wanted]
    chosen = {run.folder.path: run for group in select_runs(candidates) for run in group}
    results, damaged = _read(chosen.values(), say)
    results += import_results([run for run in old_runs if _key(run) in wanted], say, solutions_dirs)
    if not results:
        raise NothingToAnalyse(f"None of those runs in {checkpoints} can be read.")
    passed_over = [run for run in candidates if run.folder.path not in chosen]
    return Findings(_entries(results), Colours(runs, old_runs), skipped + damaged, passed_over)


def import_results(old_runs: Iterable[OldRun], say: Say, solutions_dirs: Sequence[Path] = ()) -> list[Result]:
    results = []
    for run in old_runs:
        from analysis.imported import import_result  # most folders have none, and need none of its imports

        say(f"Grading snake-ai's checkpoints of {run.track}/{shorten(run.solution, 100)}")
        results.append(import_result(run, solutions_dirs))
    return results


def how_to_train(checkpoints: Path, track: str | None = None) -> str:
    runs = f"{track} runs" if track else "runs"
    return (
        f"There are no {runs} in {checkpoints}{'' if checkpoints.exists() else ', which does not exist'}. "
        f"Train some with `snakeoff train --solution {f'{track}/' if track else ''}all`, "
        "or name another folder with --checkpoints."
    )


def _key(run: StoredRun | OldRun) -> _Key:
    if isinstance(run, OldRun):
        return _Key(run.solution, run.track, TASK, IMPORTED, IMPORTED)
    record, protocol = run.record, run.record.protocol
    return _Key(record.solution, record.ranked_track, record.task, protocol.name, protocol.on_track(Track.GA).name)


def _wanted(keys: set[_Key], selection: Selection, checkpoints: Path, some_unreadable: bool) -> set[_Key]:
    if not keys and some_unreadable:
        raise NothingToAnalyse(f"None of the runs in {checkpoints} can be read.")
    keys = {key for key in keys if selection.track in (None, key.track)}
    if not keys:
        raise NothingToAnalyse(how_to_train(checkpoints, selection.track))
    if selection.solutions:
        keys = {key for word in selection.solutions for key in _named(word, keys, selection.track, checkpoints)}
    if selection.task:
        _check_known("task", selection.task, {key.task for key in keys}, checkpoints)
        keys = {key for key in keys if key.task == selection.task}
    if selection.protocol:
        _check_known("protocol", selection.protocol, {key.protocol for key in keys}, checkpoints)
        # One study's flags can go by a shorter name on the GA track.
        on_ga = {key.ga_protocol for key in keys if key.protocol == selection.protocol}
        keys = {key for key in keys if key.protocol in (on_ga if key.track == Track.GA else {selection.protocol})}
    return keys


def _check_known(what: str, name: str, known: set[str], checkpoints: Path) -> None:
    if name not in known:
        raise NothingToAnalyse(
            f"No run in {checkpoints} has the {what} {name!r}. They have: {', '.join(sorted(known))}."
        )


def _named(word: str, keys: set[_Key], track: str | None, checkpoints: Path) -> set[_Key]:
    spellings = {word, word.removesuffix(".py")}
    named = {key for key in keys if word == "all" or spellings & {key.solution, f"{key.track}/{key.solution}"}}
    if not named:
        nearest = suggest(word, (shorten(key.solution, 100) for key in keys))
        raise NothingToAnalyse(f"There is no {f'{track} ' if track else ''}run of {word!r} in {checkpoints}. {nearest}")
    return named


def _skip(problem: Unreadable, say: Say) -> str:
    text = shorten(str(problem), 1000)
    say(f"Skipped: {text}")
    return text


def _read(runs: Iterable[StoredRun], say: Say) -> tuple[list[Result], list[str]]:
    results, skipped = [], []
    for run in runs:
        try:
            results.append(read_result(run))
        except Unreadable as problem:
            skipped.append(_skip(problem, say))
    return results, skipped


def _entries(results: Iterable[Result]) -> list[Entry]:
    groups = defaultdict(list)
    for result in sorted(results, key=lambda result: result.record.seed):
        record = result.record
        groups[record.task, record.solution, str(record.ranked_track), result.protocol, record.source_hash].append(
            result
        )
    return [Entry(*key[:3], tuple(groups[key])) for key in sorted(groups)]

"""The runs of several checkpoint folders, such as one's own and a colleague's, read as one folder."""

import itertools
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from harness.store.catalog import StoredRun, find_runs, group_by_solution, precedence, rank_studies
from harness.store.errors import Unreadable
from harness.store.submission import SourceKey, Submission
from harness.tracks import Track

Checkpoints = Path | Sequence[Path]


def each_folder(checkpoints: Checkpoints) -> list[Path]:
    """In order, and each once, however it is spelt."""
    distinct: dict[Path, Path] = {}
    for folder in [checkpoints] if isinstance(checkpoints, Path) else checkpoints:
        distinct.setdefault(folder.resolve(), folder)
    return list(distinct.values())


def name_folders(checkpoints: Checkpoints) -> str:
    return " and ".join(map(str, each_folder(checkpoints)))


def join_runs(
    checkpoints: Checkpoints, with_copies: bool = False, with_torn: bool = False
) -> tuple[list[StoredRun], list[Unreadable]]:
    """As `find_runs`. A source has one name in all the folders, and a run that several of them hold is listed once."""
    folders = each_folder(checkpoints)
    if len(folders) == 1:
        return find_runs(folders[0], with_torn=with_torn)
    found = {folder: find_runs(folder, with_torn=with_torn) for folder in folders}
    runs = _named_by_source({folder: runs for folder, (runs, _) in found.items()})
    problems = [problem for _, those in found.values() for problem in those]
    return (runs if with_copies else _without_copies(runs, problems)), problems


def name_in(folder: Path, name: str, taken: Collection[str]) -> str:
    """`name` if it is free, or else such as `alice/snes`, for the snes of `alice` or of `alice/checkpoints`."""
    owner = next((part for part in reversed(folder.resolve().parts[1:]) if part != "checkpoints"), "other")
    owner = re.sub(r"[^\w.-]", "_", owner)  # other marks have a meaning in a player's SPEC, as `ga/` has
    owned = f"{owner}_/{name}" if owner in list(Track) else f"{owner}/{name}"
    numbered = (f"{owned}-{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([name, owned], numbered) if each not in taken)


def _source(run: StoredRun) -> SourceKey:
    return Submission.implied_by(run.record).key


def _named_by_source(found: dict[Path, list[StoredRun]]) -> list[StoredRun]:
    """A source that any folder would rank keeps a row. One that all have superseded stays behind its successor."""
    names: dict[SourceKey, str] = {}
    successors: dict[Path, SourceKey] = {}
    taken: set[tuple[Track, str]] = set()
    for folder, runs in found.items():
        renamed: dict[tuple[Track, str], str] = {}
        for group in group_by_solution(runs):
            track, name = key = group[0].record.ranked_track, group[0].record.solution
            ranked = {study[0].study: _source(study[0]) for study in rank_studies(group)}
            for source in (each for each in ranked.values() if each not in names):
                if key not in renamed:
                    renamed[key] = name_in(folder, name, {each for its, each in taken if its is track})
                    taken.add((track, renamed[key]))
                names[source] = renamed[key]
            current = _source(max(group, key=lambda run: run.last_asked))
            successors |= {run.folder.path: ranked.get(run.study, current) for run in group}
    named = []
    for place, runs in enumerate(found.values()):
        for run in runs:
            name = names.get(_source(run)) or names[successors[run.folder.path]]
            named.append(replace(run, record=replace(run.record, solution=name), place=place))
    return named


def _without_copies(runs: Iterable[StoredRun], problems: list[Unreadable]) -> list[StoredRun]:
    """One copy stays, by `precedence`. Another that claims another score is added to `problems`."""
    kept: dict[object, StoredRun] = {}
    for run in runs:
        record = run.record
        key = _source(run), record.task, run.study, record.seed, record.started
        copy, stays = sorted((run, kept.get(key, run)), key=precedence)
        kept[key] = stays
        if copy.record.score not in (None, stays.record.score):
            scores = f"its score is {copy.record.score:g}, and not {stays.record.score:g}"
            problems.append(
                Unreadable(f"{copy.folder.path} is a copy of {stays.folder.path}, but {scores}: try `snakeoff verify`")
            )
    return list(kept.values())

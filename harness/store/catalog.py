"""The runs under a checkpoint folder, and which of them stand for each solution."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from harness.store.errors import Unreadable
from harness.store.folder import RECORD, RunFolder
from harness.store.record import Record


@dataclass(frozen=True)
class StoredRun:
    folder: RunFolder
    record: Record


def find_runs(checkpoints: Path) -> tuple[list[StoredRun], list[Unreadable]]:
    """The runs that can be read, and what is wrong with each of the others."""
    runs, problems = [], []
    for path in sorted(checkpoints.glob(f"*/*/{RECORD}")):
        folder = RunFolder(path.parent)
        try:
            runs.append(StoredRun(folder, folder.read_record()))
        except Unreadable as problem:
            problems.append(problem)
    return runs, problems


def group_by_solution(runs: Iterable[StoredRun]) -> list[list[StoredRun]]:
    """One group for each solution, track and task, in order of seed."""
    groups = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.record.seed):
        groups[run.record.task, run.record.solution, run.record.ranked_track].append(run)
    return [groups[key] for key in sorted(groups)]


def select_runs(runs: Iterable[StoredRun], protocol: str | None = None) -> list[list[StoredRun]]:
    """For each solution and task: the runs of the protocol under which it played most games, and its newest source.

    So a quick look never hides a night's study. `protocol` picks another by name.
    """
    selected = []
    for group in group_by_solution(run for run in runs if protocol in (None, run.record.protocol.name)):
        by_protocol = defaultdict(list)
        for run in group:
            by_protocol[run.record.protocol.name, run.record.task_version].append(run)
        chosen = max(by_protocol.values(), key=_effort)
        newest = max(chosen, key=lambda run: run.record.started).record.source_hash
        selected.append([run for run in chosen if run.record.source_hash == newest])
    return selected


def _effort(runs: list[StoredRun]) -> tuple[int, int, str]:
    # Generations decide for a trainer with a simulator of its own, whose games are not counted.
    records = [run.record for run in runs]
    return sum(r.games for r in records), sum(r.generations for r in records), max(r.started for r in records)

"""The runs under a checkpoint folder, and which of them stand for each solution."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from harness.store.errors import Damaged, Unreadable
from harness.store.folder import RECORD, RunFolder
from harness.store.record import Record, Status
from harness.tasks.registry import TASKS

LARGEST_NUMBER = 1e18  # NaN is not below it either


@dataclass(frozen=True)
class StoredRun:
    folder: RunFolder
    record: Record


def find_runs(checkpoints: Path) -> tuple[list[StoredRun], list[Unreadable]]:
    """The runs that can be read, and what is wrong with each of the others."""
    runs: list[StoredRun] = []
    problems: list[Unreadable] = []
    for folder in map(RunFolder, sorted(checkpoints.glob("*/*/"))):
        try:
            # A record is written before any checkpoint, so a folder with neither is just starting, or is no run.
            if folder.checkpoint_paths() or folder.has_record():
                runs.append(StoredRun(folder, _checked(folder.read_record(), folder.path / RECORD)))
        except Unreadable as problem:
            problems.append(problem)
        except OSError as error:
            problems.append(Unreadable(f"{folder.path} cannot be read: {error.strerror}"))
    return runs, problems


def _checked(record: Record, path: Path) -> Record:
    """A record can be well formed, and still make no sense."""
    if task_file := record.protocol.task_file:
        if not record.task == record.protocol.task == task_file.name:
            raise Damaged(path, "its task's source is not the one that it was trained on")
    elif record.task not in TASKS or record.protocol.task not in TASKS:
        raise Unreadable(f"{path} is of the task {record.task!r}, which this snakeoff does not have: upgrade it")
    if (record.status is Status.FINISHED) != (record.score is not None):
        raise Damaged(path, f"its status is {record.status}, and its score is {record.score}")
    if (record.status is Status.FAILED) != (record.error is not None):
        raise Damaged(path, f"its status is {record.status}, and it has {'an' if record.error else 'no'} error")
    numbers = (record.score, record.validation_score, record.training_score, record.seconds, record.games, record.steps)
    if not all(abs(number or 0) < LARGEST_NUMBER for number in numbers):
        raise Damaged(path, "it holds a score, a count or a time that cannot be")
    if record.held_out and (min(record.held_out.food_counts, default=0) < 0 or not any(record.held_out.food_counts)):
        raise Damaged(path, "it counts no held-out games")
    return record


def group_by_solution(runs: Iterable[StoredRun]) -> list[list[StoredRun]]:
    """One group for each solution, track and task, in order of seed."""
    groups = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.record.seed):
        groups[run.record.task, run.record.solution, run.record.ranked_track].append(run)
    return [groups[key] for key in sorted(groups)]


def with_protocol(runs: list[StoredRun], name: str | None) -> list[StoredRun]:
    """Those of that protocol, with the GA runs of the same task and flags, which can go by a shorter name."""
    if name is None:
        return runs
    named = {run.record.protocol for run in runs if run.record.protocol.name == name}
    return [run for run in runs if run.record.protocol in {each.on_track(run.record.expected_track) for each in named}]


def select_runs(runs: Iterable[StoredRun]) -> list[list[StoredRun]]:
    """For each solution and task: the runs of the protocol under which it played most games, and its newest source.

    So a quick look never hides a night's study.
    """
    selected = []
    for group in group_by_solution(runs):
        by_protocol = defaultdict(list)
        for run in group:
            by_protocol[run.record.protocol.name, run.record.task_version].append(run)
        chosen = max(by_protocol.values(), key=_effort)
        newest = max(chosen, key=lambda run: run.record.started).record.source_hash
        selected.append(_one_a_seed([run for run in chosen if run.record.source_hash == newest]))
    return selected


def _one_a_seed(runs: list[StoredRun]) -> list[StoredRun]:
    """A copy of a run's folder is no further evidence. The one that got furthest stands for both."""
    by_progress = sorted(runs, key=lambda run: (run.record.seed, run.record.score is not None, run.record.generations))
    return list({run.record.seed: run for run in by_progress}.values())


def _effort(runs: list[StoredRun]) -> tuple[int, int, str]:
    # Generations decide for a trainer with a simulator of its own, whose games are not counted.
    records = [run.record for run in runs]
    return sum(r.games for r in records), sum(r.generations for r in records), max(r.started for r in records)

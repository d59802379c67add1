"""A brief trial of solutions, in the same isolation as training, that keeps nothing."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.referee.job import Job, Trial
from harness.referee.run import CHECKPOINT_EVERY
from harness.scheduling.pool import Pool
from harness.scheduling.study import Study
from harness.scheduling.submitting import submit
from harness.solutions.source import Source
from harness.store.folder import RunFolder
from harness.store.protocol import Protocol
from harness.store.record import HistoryRow, Record
from harness.tasks.registry import get_task
from harness.wire.limits import Limits

# A GA's first generation pays for start-up and its last for a checkpoint, so the one between is timed.
_GA_GENERATIONS = 3
_TRAINED_GAME_STEPS = 2  # for each cell of the board
_TRAINER_SLOWDOWN = 2


@dataclass(frozen=True)
class Check:
    record: Record
    full_run_seconds: float | None  # a rough figure, for the default protocol


def check_solutions(sources: Sequence[Source], task: str, limits: Limits, pool: Pool) -> list[Check]:
    """The population is never shrunk: some solutions break with any but their own."""
    jobs: list[Job] = [
        Trial(
            source, Protocol(task, None if source.expected_track.spec.plays_own_games else _GA_GENERATIONS), 0, limits
        )
        for source in sources
    ]
    with tempfile.TemporaryDirectory(prefix="snakeoff-check-") as folder:
        jobs = submit(jobs, Path(folder))
        records = Study(jobs, Path(folder), report=lambda event: None).run(pool)
        histories = [RunFolder(job.path_in(Path(folder))).read_history() for job in jobs]
    return [Check(record, _full_run_seconds(record, rows)) for record, rows in zip(records, histories, strict=True)]


def _full_run_seconds(record: Record, history: list[HistoryRow]) -> float | None:
    if record.error:
        return None
    if record.ranked_track.spec.plays_own_games:
        return _trainer_seconds(record, history)
    first, second = history[:2]
    task = get_task(record.task)
    # Games get longer as the snakes learn to stay alive.
    steps = (second.games - first.games) * _TRAINED_GAME_STEPS * task.width * task.height
    growth = min(5, steps / (second.steps - first.steps))
    a_generation = (
        second.solution_seconds - first.solution_seconds + (second.harness_seconds - first.harness_seconds) * growth
    )
    return record.seconds + a_generation * task.default_generations


def _trainer_seconds(record: Record, history: list[HistoryRow]) -> float:
    """By its last iteration. Early ones are quick, for their games are short and there is little to fit."""
    last, before = history[-1], history[-2] if len(history) > 1 else None
    an_iteration = last.solution_seconds - (before.solution_seconds if before else 0)
    a_checkpoint = (record.harness_seconds - last.harness_seconds) / 2  # the validation games, then the held-out
    to_go = record.settings["iterations"] - record.generations
    return record.seconds + to_go * (an_iteration + a_checkpoint / CHECKPOINT_EVERY) * _TRAINER_SLOWDOWN

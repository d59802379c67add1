"""From the flags of `train`, `run` and `check` to a study, and from its records to the terminal."""

import contextlib
import functools
import importlib.util
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from analysis.report.outcome import describe_outcome
from harness.scheduling.events import Event, Progress
from harness.scheduling.local import LocalPool, usable_cores
from harness.scheduling.pool import Pool
from harness.scheduling.study import Study, plan_jobs
from harness.solutions.finding import NotFound, find_solutions
from harness.solutions.source import Source
from harness.store.catalog import StoredRun
from harness.store.folder import LOG, RunFolder
from harness.store.protocol import Protocol
from harness.store.record import Record, Status
from harness.tracks import Track
from harness.wire.limits import ALL_GUARDS, Limits
from snakeoff.cli.command import SOME_RUN_FAILED, WrongUsage
from snakeoff.cli.options import LARGEST_SEED
from snakeoff.cli.progress import open_progress, say
from snakeoff.cli.study_log import StudyLog


@dataclass(frozen=True, kw_only=True)
class StudyFlags:
    solutions_dirs: Sequence[Path] = ()
    task: str = "classic"
    generations: int | None = None
    max_games: int | None = None
    trainer_threads: int = 1
    exact_rewards: bool = False
    runs: int | None = None
    seed: int = 0
    workers: int | None = None
    scheduler: str | None = None
    checkpoints: Path = Path("checkpoints")
    log: bool = False
    retry_failed: bool = False
    time_limit: float = Limits.time_limit
    stall_limit: float = Limits.stall_limit
    memory_limit: int = Limits.memory_limit
    no_sandbox: bool = False

    @property
    def protocol(self) -> Protocol:
        return Protocol(self.task, self.generations, self.max_games, self.trainer_threads)

    @property
    def limits(self) -> Limits:
        return Limits(self.time_limit, self.stall_limit, self.memory_limit, sandbox=not self.no_sandbox)

    @property
    def seeds(self) -> range:
        seeds = range(self.seed, self.seed + (self.runs or 1))
        if seeds[-1] > LARGEST_SEED:
            raise WrongUsage(f"The last seed would be {seeds[-1]}, and seeds go up to {LARGEST_SEED}.")
        return seeds

    def find(self, wanted: Iterable[str], track: Track | None = None) -> list[Source]:
        try:
            return find_solutions(wanted, self.solutions_dirs, track)
        except NotFound as error:
            raise WrongUsage(str(error)) from None

    def open_pool(self) -> Pool:
        if not self.scheduler:
            return LocalPool(self.workers or usable_cores())
        if not importlib.util.find_spec("distributed"):
            raise WrongUsage(
                "--scheduler needs Dask, which is the `cluster` extra: uv run --extra cluster snakeoff ..."
            )
        from harness.scheduling.cluster import ClusterPool

        return ClusterPool(self.scheduler, say)


def run_study(sources: Sequence[Source], flags: StudyFlags) -> list[StoredRun]:
    """Trains with progress on stderr, and prints what finished, what failed and why."""
    jobs = plan_jobs(sources, flags.protocol, flags.seeds, flags.limits, flags.exact_rewards)
    flags.checkpoints.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        log = stack.enter_context(StudyLog(jobs, flags.checkpoints)) if flags.log else None
        pool = flags.open_pool()
        with contextlib.closing(open_progress(jobs)) as progress:

            def report(event: Event) -> None:
                if isinstance(event, Progress) and flags.limits.sandbox:
                    mention_missing_guards(event.record.confinement)
                progress.show(event)
                if log:
                    log.show(event)

            try:
                records = Study(jobs, flags.checkpoints, report, flags.retry_failed).run(pool)
            except KeyboardInterrupt:
                say("Stopping. The same command goes on from the last checkpoints.")
                raise
        outcome = describe_outcome(records)
        if any(record.error for record in records):
            outcome += f"\n{_after_failures(records, flags.checkpoints)}"
        click.echo(outcome)
        if log:
            log.write_summary(outcome)
    return [
        StoredRun(RunFolder(job.path_in(flags.checkpoints)), record) for job, record in zip(jobs, records, strict=True)
    ]


def _after_failures(records: Sequence[Record], checkpoints: Path) -> str:
    advice = f"What a run printed, and its traceback, are in {checkpoints / 'SOLUTION' / 'RUN' / LOG}."
    if any(record.error and record.error.kind.is_solutions_fault for record in records):
        advice += "\nA run that failed by its own fault is tried again after an edit, or with --retry-failed."
    return advice


def exit_status(runs: Iterable[StoredRun]) -> int:
    return 0 if all(run.record.status is Status.FINISHED for run in runs) else SOME_RUN_FAILED


@functools.cache  # so that it is said once
def mention_missing_guards(in_force: tuple[str, ...]) -> None:
    if missing := [guard for guard in ALL_GUARDS if guard not in in_force]:
        say(f"Solutions run without these guards, which take Landlock in a recent Linux: {', '.join(missing)}.")

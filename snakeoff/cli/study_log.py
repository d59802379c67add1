"""`--log`: what happened in a study, with times."""

import contextlib
import shlex
import sys
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Self

import click

from harness.referee.job import Job
from harness.scheduling.events import Ended, Event, Progress, Started
from snakeoff.cli.progress import describe_event

_LINES_A_RUN = 10


class StudyLog:
    def __init__(self, jobs: Sequence[Job], checkpoints: Path) -> None:
        self._jobs, self._checkpoints = jobs, checkpoints
        self._last_logged: dict[int, int] = {}
        self._path = Path(f"snakeoff_{datetime.now():%Y%m%d_%H%M%S}.log")
        self._path.touch()
        click.echo(f"Logging to {self._path}", err=True)
        self._write(f"{shlex.join([Path(sys.argv[0]).name, *sys.argv[1:]])} ({len(jobs)} run{'s' * (len(jobs) != 1)})")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: object) -> None:
        if kind:
            self._write("interrupted" if kind is KeyboardInterrupt else f"stopped: {error}")

    def show(self, event: Event) -> None:
        job = self._jobs[event.run]
        match event:
            case Started():
                self._write(f"{job.label}: started, in {job.path_in(self._checkpoints)}")
            case Progress(run, record, checkpointed):
                since = record.generations - self._last_logged.get(run, 0)
                if checkpointed and since * _LINES_A_RUN >= (record.planned_generations or 0):
                    self._last_logged[run] = record.generations
                    self._write(f"{job.label}: {describe_event(event)}, {record.games:,} games")
            case _:
                for warning in event.record.warnings if isinstance(event, Ended) else ():
                    self._write(f"{job.label}: warning: {warning}")
                self._write(f"{job.label}: {describe_event(event)}")

    def write_summary(self, text: str) -> None:
        self._write(f"the study ended\n\n{text}")

    def _write(self, text: str) -> None:
        # A full disk must not end the study.
        with contextlib.suppress(OSError), self._path.open("a", encoding="utf-8", errors="replace") as file:
            file.write(f"{datetime.now():%Y-%m-%d %H:%M:%S}  {text}\n")

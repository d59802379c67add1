"""Where a study's runs are done."""

from pathlib import Path
from typing import Protocol

from harness.scheduling.events import Event
from harness.training.job import Job


class Pool(Protocol):
    def has_room_for(self, job: Job) -> bool: ...

    def start(self, run: int, job: Job, folder: Path) -> None:
        """The run's events end with one `Ended` or one `Lost`, after which nothing more is written to its folder."""
        ...

    def next_event(self, timeout: float) -> Event | None: ...

    def close(self) -> None:
        """Stops the runs that are still going, and returns once nothing of them is left."""
        ...

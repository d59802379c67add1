"""A training run, as work for a pool."""

from dataclasses import dataclass
from pathlib import Path

from harness.referee.job import Job
from harness.scheduling.events import Ended, EventSender
from harness.store.folder import RunFolder


@dataclass(frozen=True)
class Training:
    job: Job

    @property
    def cores(self) -> int:
        return self.job.protocol.trainer_threads

    def do(self, folder: Path, observer: EventSender) -> Ended:
        from harness.referee.referee import referee  # only a worker needs all that it imports

        return Ended(observer.run, referee(self.job, RunFolder(folder), observer))

"""A run that is still to be done."""

import functools
import importlib.metadata
import platform
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol as Interface

from harness.solutions.source import Source
from harness.store.folder import run_path
from harness.store.protocol import Protocol
from harness.store.record import Record
from harness.tasks.registry import get_task
from harness.wire.limits import Limits

_LIBRARIES = ("snakeoff", "numpy", "numba", "scipy", "scikit-learn", "xgboost", "xgboost-cpu")


@dataclass(frozen=True)
class Job:
    source: Source
    protocol: Protocol
    seed: int
    limits: Limits = field(default_factory=Limits)
    exact_rewards: bool = False  # no shortcut stands in for the reward, or for XGBoost's own predictions

    @property
    def label(self) -> str:
        return f"{self.source.expected_track}/{self.source.name} seed {self.seed}"

    def path_in(self, checkpoints: Path) -> Path:
        return run_path(checkpoints, self.source, self.protocol, self.seed)

    def new_record(self) -> Record:
        return Record(
            solution=self.source.name,
            expected_track=self.source.expected_track,
            task=self.protocol.task,
            task_version=get_task(self.protocol.task).version,
            protocol=self.protocol,
            seed=self.seed,
            provenance=self.source.provenance,
            source_file=self.source.file,
            source_hash=self.source.digest,
            started=now(),
            limits=self.limits,
            versions=_versions(),
        )


class Observer(Interface):
    """Whoever waits for a run."""

    @property
    def threads(self) -> int:
        """The cores that the run may use just now."""
        ...

    def progress(self, record: Record, checkpointed: bool) -> None: ...

    def note(self, text: str) -> None: ...


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


@functools.cache
def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version(), "system": f"{platform.system()} {platform.machine()}"}
    for library in _LIBRARIES:
        for found in importlib.metadata.distributions(name=library):
            versions.setdefault(library.removesuffix("-cpu"), found.version)
    return versions

"""A run that is still to be done."""

import functools
import importlib.metadata
import platform
import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol as Interface

from harness.solutions.source import Source
from harness.store.folder import run_path
from harness.store.protocol import Protocol
from harness.store.record import Record, format_for
from harness.wire.limits import Limits

_LIBRARIES = ("snakeoff", "numpy", "numba", "scipy", "scikit-learn", "xgboost", "xgboost-cpu")


@dataclass(frozen=True)
class Job:
    source: Source
    protocol: Protocol
    seed: int
    limits: Limits = field(default_factory=Limits)
    exact_rewards: bool = False  # no shortcut stands in for the reward, or for XGBoost's own predictions
    secret: str | None = None  # for a shuffled protocol; by default each run draws its own

    @property
    def label(self) -> str:
        task = f" on {self.protocol.task}" if self.protocol.suite else ""
        return f"{self.source.expected_track}/{self.source.name}{task} seed {self.seed}"

    def path_in(self, checkpoints: Path) -> Path:
        return run_path(checkpoints, self.source, self.protocol, self.seed, self.secret)

    def new_record(self) -> Record:
        return Record(
            format=format_for(self.protocol),
            solution=self.source.name,
            expected_track=self.source.expected_track,
            task=self.protocol.task,
            task_version=self.protocol.get_task().version,
            protocol=self.protocol,
            seed=self.seed,
            secret=(self.secret or secrets.token_hex(16)) if self.protocol.shuffle else None,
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


_ITERATIONS, _SECONDS, _SECONDS_WITHOUT_A_MODEL = 4, 2.0, 15.0


class Trial(Job):
    """A trainer's iterations may take any time, and its first ones may have no model, so no count of them suits all."""

    def has_seen_enough(self, record: Record, has_model: bool) -> bool:
        if has_model:
            return record.generations >= _ITERATIONS or record.solution_seconds > _SECONDS
        return record.solution_seconds > _SECONDS_WITHOUT_A_MODEL

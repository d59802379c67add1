"""A study's plan, `CHECKPOINTS/.studies/NAME.jsonl`: the runs that it means to do, and when each began and ended.

The study only appends to it, and holds `NAME.lock` from before the plan exists until it ends.
"""

import contextlib
import functools
import uuid
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from filelock import FileLock
from pydantic import AwareDatetime, Field, TypeAdapter, ValidationError

from harness.store.errors import NewerFormat, Unreadable
from harness.store.files import Files, load_json, patiently, reading
from harness.store.folder import LOCK
from harness.store.locks import is_held
from harness.tracks import Track
from harness.wire.failure import Failure

STUDIES = ".studies"
PLAN_FORMAT = 1
KEPT_PLANS = 10  # of studies that are over

_SUFFIX = ".jsonl"


@dataclass(frozen=True, kw_only=True)
class PlanHeader:
    format: int = PLAN_FORMAT
    started: AwareDatetime
    pid: int
    workers: Annotated[int, Field(ge=1)] | None = None  # None on a cluster
    deadline: AwareDatetime | None = None
    retry_failed: bool = False


@dataclass(frozen=True, kw_only=True)
class PlannedRun:
    run: int
    folder: str  # within the checkpoint folder
    solution: str
    track: Track
    source_hash: str
    task: str
    suite: str | None = None
    protocol: str
    seed: int
    cores: int = 1


@dataclass(frozen=True, kw_only=True)
class RunEvent:
    run: int
    event: Literal["started", "training", "lost", "ended"]  # "training" follows its first generation
    at: AwareDatetime
    seconds: float = 0.0  # the run's own so far, as in its record
    error: Failure | None = None  # one that is not the solution's fault, which its record may lack

    @property
    def is_under_way(self) -> bool:
        return self.event in ("started", "training")


@dataclass(frozen=True, kw_only=True)
class PlanEnd:
    outcome: Literal["finished", "interrupted", "failed"]
    at: AwareDatetime


PlanLine = PlanHeader | PlannedRun | RunEvent | PlanEnd
_HEADER: TypeAdapter[PlanHeader] = TypeAdapter(PlanHeader)
_LINE: TypeAdapter[PlanLine] = TypeAdapter(PlanLine)


@dataclass(frozen=True)
class StudyPlan:
    header: PlanHeader
    runs: dict[int, PlannedRun]
    events: list[RunEvent]
    end: PlanEnd | None  # None if the study is live, or was killed
    is_live: bool

    @functools.cached_property
    def last_events(self) -> dict[int, RunEvent]:
        return {event.run: event for event in self.events}


class PlanFile:
    """The writing side. A full disk must not end the study, so this raises no `OSError`."""

    def __init__(self, checkpoints: Path, header: PlanHeader, runs: Collection[PlannedRun]) -> None:
        self._path = checkpoints / STUDIES / f"{header.started:%Y%m%d-%H%M%S-%f}-{uuid.uuid4().hex[:6]}{_SUFFIX}"
        self._files, self._lock = Files(self._path.parent), FileLock(self._path.with_suffix(LOCK))
        self._exists = False
        with contextlib.suppress(OSError), FileLock(checkpoints / LOCK):
            self._path.parent.mkdir(exist_ok=True)
            _remove_old_plans(self._path.parent, {run.folder for run in runs})
            self._lock.acquire(blocking=False)
            self._files.replace(self._path.name, [_encode([header, *runs])])
            self._exists = True

    def append(self, *lines: PlanLine) -> None:
        if self._exists:
            with contextlib.suppress(OSError):
                self._files.append(self._path.name, _encode(lines))

    def close(self, end: PlanEnd) -> None:
        self.append(end)
        self._lock.release()
        with contextlib.suppress(OSError):
            self._path.with_suffix(LOCK).unlink()


def find_plans(checkpoints: Path) -> tuple[list[StudyPlan], list[Unreadable]]:
    """Oldest first, and what is wrong with each that cannot be read."""
    plans, problems = [], []
    for path in sorted((checkpoints / STUDIES).glob(f"[!.]*{_SUFFIX}")):
        try:
            plans.append(read_plan(path))
        except Unreadable as problem:
            if path.exists():  # or else a new study has just removed it
                problems.append(problem)
    return plans, problems


def read_plan(path: Path) -> StudyPlan:
    """Raises `Unreadable`."""
    is_locked = is_held(path.with_suffix(LOCK))  # first, or a study that ends just now would seem to have been killed
    with reading(path):
        first, *rest = patiently(path.read_bytes).split(b"\n")
        header = _HEADER.validate_python(load_json(path, first, PLAN_FORMAT))
    lines = []
    for line in rest:
        with contextlib.suppress(ValidationError):  # still being written, or cut short by a full disk
            lines.append(_LINE.validate_json(line))
    runs = {line.run: line for line in lines if isinstance(line, PlannedRun)}
    events = [line for line in lines if isinstance(line, RunEvent) and line.run in runs]
    end = next((line for line in lines if isinstance(line, PlanEnd)), None)
    return StudyPlan(header, runs, events, end, is_locked and not end)


def _encode(lines: Iterable[PlanLine]) -> bytes:
    return b"".join(_LINE.dump_json(line, exclude_none=True) + b"\n" for line in lines)


def _remove_old_plans(studies: Path, taken_over: set[str]) -> None:
    """Those whose runs are all the new study's too, and all but the latest of the others."""
    kept = 0
    for path in sorted(studies.glob(f"[!.]*{_SUFFIX}"), reverse=True):
        try:
            plan = read_plan(path)
        except NewerFormat:
            continue
        except Unreadable:
            plan = None
        if plan and plan.is_live:
            continue
        if plan and kept < KEPT_PLANS and any(run.folder not in taken_over for run in plan.runs.values()):
            kept += 1
        else:
            path.unlink()
    for lock in studies.glob(f"*{LOCK}"):
        if not is_held(lock):
            lock.unlink(missing_ok=True)

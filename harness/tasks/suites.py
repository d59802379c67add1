"""Suites: several shuffled tasks and a step budget for each track, with one score."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from harness.tasks.private import name_with_hash
from harness.tasks.registry import get_task
from harness.text.decoding import to_text
from harness.text.words import shorten, suggest
from harness.tracks import Track

QUICK_DIVISOR = 5


@dataclass(frozen=True)
class SuiteId:
    """What a run's record says of its suite: enough to score a folder without the suite's file."""

    name: str
    version: str  # it changes whenever a suite score would come to mean something else
    tasks: tuple[str, ...]

    @property
    def label(self) -> str:
        return f"{self.name}-v{self.version}"


@dataclass(frozen=True)
class Suite:
    id: SuiteId
    max_steps: Mapping[Track, int]  # for each task

    def quick(self) -> Self:
        return replace(self, max_steps={track: max(1, n // QUICK_DIVISOR) for track, n in self.max_steps.items()})


BLIND = Suite(
    SuiteId("blind", "1", ("classic", "sprint", "window", "noisy", "large")),
    {Track.GA: 10_000_000, Track.XGBOOST: 500_000},
)
SUITES = {BLIND.id.name: BLIND}


def get_suite(name: str) -> Suite:
    """`name` can be the path of a suite's file, whose task files are then run. Raises `ValueError`."""
    if name in SUITES:
        return SUITES[name]
    if not name.lower().endswith(".toml"):
        raise ValueError(f"there is no suite {name!r}; the suites are: {', '.join(SUITES)}, or a FILE.toml")
    path = Path(name).expanduser()
    try:
        return _read(path, tomllib.loads(to_text(path.read_bytes())))
    except OSError as error:
        raise ValueError(f"{path} cannot be read: {error.strerror}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _read(path: Path, fields: dict[str, Any]) -> Suite:
    _check_keys(fields, ("tasks", "max_steps"), "key")
    budgets, listed = fields.get("max_steps", {}), fields.get("tasks")
    if not isinstance(budgets, dict):
        raise ValueError("max_steps takes a number for each track, as in max_steps = { ga = 10_000_000 }")
    if "tasks" in budgets:
        raise ValueError("tasks must come before the line [max_steps]")
    _check_keys(budgets, tuple(Track), "track")
    for track, steps in budgets.items():
        if type(steps) not in (int, float) or not steps >= 1 or steps % 1:
            raise ValueError(f"max_steps.{track} must be a whole number above 0, not {shorten(repr(steps), 40)}")
    if not isinstance(listed, list) or not listed or not all(isinstance(each, str) for each in listed):
        raise ValueError('it needs a list of tasks, as in tasks = ["classic", "mine.py"]')
    tasks = [get_task(str(path.parent / each) if each.lower().endswith(".py") else each) for each in listed]
    names = tuple(task.name for task in tasks)
    if twice := [each for each, name in zip(listed, names, strict=True) if names.count(name) > 1]:
        raise ValueError(f"it lists the task {twice[0]!r} twice")
    name, _, version = name_with_hash(path.name, repr([(task.name, task.version) for task in tasks])).rpartition("-")
    return Suite(
        SuiteId(name, version, names), {track: int(budgets.get(track, n)) for track, n in BLIND.max_steps.items()}
    )


def _check_keys(fields: dict[str, Any], known: tuple[str, ...], noun: str) -> None:
    for key in fields:
        if key not in known:
            raise ValueError(f"there is no {noun} {shorten(key, 40)!r}. {suggest(key, known)}")

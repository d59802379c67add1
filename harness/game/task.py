"""A task: rules plus observation."""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harness.game.engine import Games
from harness.game.env import BaseEnv
from harness.game.rules import Rules
from harness.jit.decorators import Jitted, inline


class CannotObserve(ValueError):
    """The task's code is not to be run here."""


@dataclass(frozen=True)
class Task:
    name: str
    version: int  # raise it whenever a score would come to mean something else
    width: int
    height: int
    num_inputs: int
    default_generations: int
    env: type[BaseEnv]  # the readable game, which holds the limits and the observation's definition
    # The jitted twin of `env._get_observation`, with the signature of `observe` below. None for a private task
    # that was only found in a run's record.
    observe: Jitted | None
    observes_time: bool  # whether steps or hunger are inputs; if not, a snake that repeats a position is in a loop
    observation_key: Jitted | None = None  # for a task with few observations; see `observation_key` below

    @property
    def rules(self) -> Rules:
        return self.rules_on(self.width, self.height)

    def rules_on(self, width: int, height: int) -> Rules:
        return self.env._rules(width, height)


def observe(games: Games, lane: int, out: NDArray[np.float32]) -> None:
    """Writes one game's observation to `out`. Jitted code calls this name, and `for_task` binds it."""
    raise TypeError("call jitted code that observes through for_task()")


def observation_key(games: Games, lane: int) -> int:
    """A number below 2**29 that two running games share only if their observations are equal. Bound like `observe`."""
    raise TypeError("call jitted code that observes through for_task()")


@inline
def _no_key(games: Games, lane: int) -> int:
    return 0


@functools.cache
def for_task(function: Jitted, task: Task) -> Jitted:
    """`function`, compiled with the task's own `observe` and `observation_key`. Raises `CannotObserve`."""
    if task.observe is None:
        raise CannotObserve(f"{task.name} is a private task, whose file is run only if --task or --suite names it")
    return function.specialise(task.name, observe=task.observe, observation_key=task.observation_key or _no_key)

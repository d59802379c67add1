"""What a solution gets from `import eval_harness`."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from harness.guest.rewards.reach import reachable_cells
from harness.guest.xgboost.batch_play import play_games
from harness.guest.xgboost.context import find_context
from harness.policies.network.shape import Shape
from harness.tasks.registry import task_from


class MLP:
    """The GA track's network, for solutions that want to run it themselves."""

    def __init__(self, in_dim: int, h1: int, h2: int) -> None:
        self.in_dim, self.h1, self.h2 = in_dim, h1, h2
        self._shape = Shape(int(in_dim), int(h1), int(h2))
        self.num_weights = self._shape.num_weights

    def get_action(self, obs: ArrayLike, weights: ArrayLike) -> int:
        return int(np.argmax(self._shape.outputs(np.asarray(weights), np.asarray(obs))))


def get_config_value(config: Mapping[str, Any], *keys: str, default: Any = None) -> Any:
    """The value of the first of `keys` that the config has."""
    return next((config[key] for key in keys if key in config), default)


_progress = 0.0
_live_progress: Callable[[], float] | None = None


def progress() -> float:
    """The share of the run's budget that is spent, from 0 to 1."""
    return _progress if _live_progress is None else _live_progress()


def set_progress(share: float) -> None:
    """A GA's comes with the referee's requests. As a plain number, it lets a reward that reads it be compiled."""
    global _progress
    _progress = share


def follow_trainer() -> None:
    """A trainer's moves on with every step that its processes play."""
    global _live_progress
    if context := find_context():  # in a spawned worker, this is the first of our code to run
        _live_progress = context.progress


def exports(task_name: str, task_file: dict[str, Any] | None = None, step_budget: int | None = None) -> dict[str, Any]:
    task = task_from(task_name, task_file)
    follow_trainer()
    return {
        "SnakeEnv": task.env,
        "BOARD_WIDTH": task.width,
        "BOARD_HEIGHT": task.height,
        "NUM_INPUTS": task.num_inputs,
        "STEP_BUDGET": step_budget,
        "MLP": MLP,
        "get_config_value": get_config_value,
        "play_games": functools.partial(play_games, task_name),
        "progress": progress,
        "reachable_cells": reachable_cells,
    }

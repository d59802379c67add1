"""What a solution gets from `import eval_harness`."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from harness.guest.xgboost.batch_play import play_games
from harness.guest.xgboost.context import find_context
from harness.policies.network.shape import Shape
from harness.tasks.registry import get_task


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


def exports(task_name: str) -> dict[str, Any]:
    task = get_task(task_name)
    find_context()  # in a trainer's spawned worker, this is the first of our code to run
    return {
        "SnakeEnv": task.env,
        "BOARD_WIDTH": task.width,
        "BOARD_HEIGHT": task.height,
        "MLP": MLP,
        "get_config_value": get_config_value,
        "play_games": functools.partial(play_games, task_name),
    }

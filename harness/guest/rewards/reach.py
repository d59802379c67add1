"""`eval_harness.reachable_cells`. Plain and compiled rewards call one jitted flood fill."""

import functools
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.game.env import BaseEnv


def reachable_cells(env: BaseEnv) -> int:
    """How many free cells the head can reach, if the body stays where it is."""
    from harness.guest.rewards.flood import count_reachable  # it imports numba, which few rewards should wait for

    cells: NDArray[Any] = np.fromiter(chain.from_iterable(env.snake), np.int64)
    return count_reachable(cells, env.width, env.height)


@functools.cache
def native_address() -> int:
    """Of the same in C's convention: `int64 (int64 *cells, int64 length, int64 width, int64 height)`."""
    from harness.guest.rewards.flood import compile_for_c

    return compile_for_c()

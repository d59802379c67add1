"""Counts the cells that a snake's head can reach, on bitboards."""

import numba
import numpy as np
from numba import types
from numpy.typing import NDArray

from harness.game.bitboards import MOST_ROWS, add_every_cell, flood, remove_cell, tiling_of
from harness.game.rules import LARGEST_SIDE
from harness.jit.decorators import inline, jit
from harness.jit.tiles import stack_rows


@inline
def _count(cells: NDArray[np.int64], length: int, width: int, height: int) -> int:
    """`cells` holds x and y in turn, head first."""
    free, reached, tiling = stack_rows(MOST_ROWS), stack_rows(MOST_ROWS), tiling_of(width, height)
    add_every_cell(free, width, height)
    for place in range(length):
        remove_cell(free, tiling, cells[2 * place], cells[2 * place + 1])
    return flood(free, tiling, cells[0], cells[1], reached)


@jit
def count_reachable(cells: NDArray[np.int64], width: int, height: int) -> int:
    """A trainer can give its own `env` any snake and any size, so these are checked."""
    is_sound = len(cells) >= 2 and max(width, height) <= LARGEST_SIDE
    for place in range(len(cells)):
        is_sound &= 0 <= cells[place] < (height if place % 2 else width)
    if not is_sound:
        raise ValueError("reachable_cells() needs a snake that is on its board")
    return _count(cells, len(cells) // 2, width, height)


@jit
def _count_at(cells: NDArray[np.int64], length: int, width: int, height: int) -> int:
    return _count(cells, length, width, height)


def compile_for_c() -> int:
    """Returns the function's address."""
    signature = types.int64(types.CPointer(types.int64), types.int64, types.int64, types.int64)
    return numba.types.CompileResultWAP(_count_at.dispatcher.get_compile_result(signature)).__wrapper_address__()

"""The options of `search`."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

MOST_DEPTH, MOST_BEAM, MOST_WEIGHT = 200, 1000, 10**9


class SearchSettings(NamedTuple):
    """A tuple, so that jitted code can read it. The defaults were tuned on the validation games of `rays`."""

    depth: int = 20  # moves to look ahead
    beam: int = 12  # lines of play kept after each move
    w_food: float = 1.0  # a line's cost for each step until it eats
    w_trap: float = 0.25  # for each dead end on the board, at each step
    w_space: float = 1.5  # for the share of the free cells that the head cannot reach, at each step
    w_guide: float = 1.0  # for each move that the guide likes least; its favourite costs nothing


def _count(most: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not (text.isdecimal() and 1 <= int(text) <= most):
            raise ValueError(f"it takes a whole number from 1 to {most}.")
        return int(text)

    return read


def _weight(text: str) -> float:
    try:
        weight = float(text)
    except ValueError:
        weight = math.nan
    if not 0 <= weight <= MOST_WEIGHT:
        raise ValueError(f"it takes a number from 0 to {MOST_WEIGHT:,}.")
    return weight


SEARCH_OPTIONS: dict[str, Callable[[str], Any]] = {
    "depth": _count(MOST_DEPTH),
    "beam": _count(MOST_BEAM),
    **dict.fromkeys(("w-food", "w-trap", "w-space", "w-guide"), _weight),
}

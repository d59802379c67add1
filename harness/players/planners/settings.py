"""The options of `search`."""

from collections.abc import Callable
from typing import Any, NamedTuple

from harness.players.spec import number_option

MOST_DEPTH, MOST_BEAM = 200, 1000


class SearchSettings(NamedTuple):
    """A tuple, so that jitted code can read it. The defaults were tuned on the validation games of `rays`."""

    depth: int = 20  # moves to look ahead
    beam: int = 12  # lines of play kept after each move
    w_food: float = 1.0  # a line's cost for each step until it eats
    w_trap: float = 0.25  # for each dead end on the board, at each step
    w_space: float = 1.5  # for the share of the free cells that the head cannot reach, at each step
    w_guide: float = 1.0  # for each move that the guide likes least; its favourite costs nothing


SEARCH_OPTIONS: dict[str, Callable[[str], Any]] = {
    "depth": number_option(int, 1, MOST_DEPTH),
    "beam": number_option(int, 1, MOST_BEAM),
    **dict.fromkeys(("w-food", "w-trap", "w-space", "w-guide"), number_option(float, 0)),
}

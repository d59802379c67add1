"""What played games leave behind: their outcomes, and a compact trace from which they can be replayed."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Outcomes(NamedTuple):
    """One entry a game."""

    food: NDArray[np.int32]
    steps: NDArray[np.int32]
    endings: NDArray[np.uint8]  # values of Ending

    @property
    def score(self) -> float:
        return float(self.food.mean())


class Trace(NamedTuple):
    """Games in order, at one byte a step and two a food."""

    food: NDArray[np.int32]
    steps: NDArray[np.int32]
    endings: NDArray[np.uint8]
    start_directions: NDArray[np.uint8]
    actions: NDArray[np.uint8]  # `steps` entries for each game, end to end
    food_cells: NDArray[np.uint8]  # `food + 1` rows of (x, y) for each game; a full board repeats its last

    @property
    def outcomes(self) -> Outcomes:
        return Outcomes(self.food, self.steps, self.endings)

"""Where each input of the `rays` task lies in its observation, and the tables that fill them."""

import numpy as np

from harness.game.rules import LARGEST_SIDE
from harness.jit.decorators import inline
from harness.tasks.classic import COMPASS

NUM_RAYS = 8
FOOD, BODY, WALL, RAY_INPUTS = range(4)  # within a ray
# Where each later part of the observation starts.
SPACE, TO_FOOD, TO_TAIL, HEADING, LENGTH, STARVATION, NUM_INPUTS = 24, 27, 30, 33, 37, 38, 39


COMPASS_X, COMPASS_Y = np.array(COMPASS).T.copy()
INVERSE = np.append(0, 1 / np.arange(1, LARGEST_SIDE + 1)).astype(np.float32)
_RAY_STARTS = np.array([np.roll(range(NUM_RAYS), 2 * direction) * RAY_INPUTS for direction in range(4)], np.uint8)


@inline
def ray_input(compass: int, direction: int, part: int) -> np.uint64:
    return np.uint64(_RAY_STARTS[direction & 3, compass & NUM_RAYS - 1] + part)

"""The window task: raw cells round the head, in games long enough for the body to fill half of the board."""

import numpy as np
from numpy.typing import NDArray

from harness.game.engine import FREE, STEP_X, STEP_Y, Games, cell_at
from harness.game.env import BaseEnv, Observation
from harness.game.rules import DX, DY, Rules
from harness.game.task import Task
from harness.jit.decorators import inline

REACH = 3
# Each as (cells ahead, cells to the right).
CELLS = [
    (ahead, right) for ahead in range(REACH, -REACH - 1, -1) for right in range(-REACH, REACH + 1) if ahead or right
]
FOOD, NUM_INPUTS = len(CELLS), len(CELLS) + 2
# By heading, then cell.
_OFFSETS_X = np.array(
    [[ahead * dx - right * dy for ahead, right in CELLS] for dx, dy in zip(DX, DY, strict=True)], "i4"
)
_OFFSETS_Y = np.array(
    [[ahead * dy + right * dx for ahead, right in CELLS] for dx, dy in zip(DX, DY, strict=True)], "i4"
)


class SnakeEnv(BaseEnv):
    """The game ends after `6 * width * height` steps, or after `2 * width * height` steps without food.

    The observation is 50 float32 values.

    0-47   The 7 x 7 cells round the head, without the head's own, turned so that ahead is up and read row by row:
           1 for the body or for a cell off the board, else 0.
    48-49  The food's offset in cells / 3, held between -1 and 1: ahead, then to the right.
    """

    def __init__(self, width: int = 10, height: int = 10) -> None:
        super().__init__(width, height)

    @staticmethod
    def _rules(width: int, height: int) -> Rules:
        return Rules(width, height, max_steps=6 * width * height, max_hunger=2 * width * height)

    def _get_observation(self) -> Observation:
        (x, y), dx, dy = self.snake[0], DX[self.direction], DY[self.direction]
        cells = [self._is_deadly((x + ahead * dx - right * dy, y + ahead * dy + right * dx)) for ahead, right in CELLS]
        u, v = self.food[0] - x, self.food[1] - y
        food = [min(max(offset / REACH, -1), 1) for offset in (u * dx + v * dy, v * dx - u * dy)]
        return np.array([*cells, *food], np.float32)


@inline
def _within_reach(offset: int) -> np.float32:
    return np.float32(min(max(offset, -REACH), REACH)) / np.float32(REACH)


@inline
def _observe(games: Games, lane: int, out: NDArray[np.float32]) -> None:
    state, rules, grid = games.state[lane], games.rules, games.grid[lane]
    head_x, head_y, heading = state.x, state.y, state.direction & 3
    for index in range(FOOD):
        # Whatever lies beyond the grid's ring of wall is read from that ring.
        x = min(max(head_x + _OFFSETS_X[heading, index], -1), rules.width)
        y = min(max(head_y + _OFFSETS_Y[heading, index], -1), rules.height)
        out[index] = grid[cell_at(rules, x, y)] != FREE
    u, v, dx, dy = state.food_x - head_x, state.food_y - head_y, STEP_X[heading], STEP_Y[heading]
    out[FOOD] = _within_reach(u * dx + v * dy)
    out[FOOD + 1] = _within_reach(v * dx - u * dy)


WINDOW = Task(
    name="window",
    version=1,
    width=10,
    height=10,
    num_inputs=NUM_INPUTS,
    default_generations=200,
    env=SnakeEnv,
    observe=_observe,
    observes_time=False,
)

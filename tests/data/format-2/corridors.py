"""The board is 14 x 8. A game ends after 400 steps, or after 150 without food.

The observation is 8 values.

0-2  How many free cells lie in a row after turning left, going straight and turning right, as a share of 14.
3-4  The food's offset: ahead, and to the right. Each is -1, 0 or 1.
5-6  The tail's offset, likewise.
7    The length, as a share of the board.
"""

from typing import Any

import numpy as np

WIDTH, HEIGHT = 14, 8
MAX_STEPS = 400
MAX_HUNGER = 150
NUM_INPUTS = 8

DX, DY = (0, 1, 0, -1), (-1, 0, 1, 0)
FREE = 0


def free_cells(game: Any, heading: int) -> int:
    count = 0
    while game.cell(game.head_x + (count + 1) * DX[heading], game.head_y + (count + 1) * DY[heading]) == FREE:
        count += 1
    return count


def bearing(game: Any, x: int, y: int) -> tuple[int, int]:
    across, down = x - game.head_x, y - game.head_y
    dx, dy = DX[game.direction], DY[game.direction]
    return np.sign(across * dx + down * dy), np.sign(down * dx - across * dy)


def observe(game: Any, out: np.ndarray) -> None:
    for action in range(3):
        out[action] = free_cells(game, (game.direction + action - 1) % 4) / WIDTH
    out[3], out[4] = bearing(game, game.food_x, game.food_y)
    tail_x, tail_y = game.segment(-1)
    out[5], out[6] = bearing(game, tail_x, tail_y)
    out[7] = game.length / (game.width * game.height)

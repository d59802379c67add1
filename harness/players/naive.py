"""The stage game's own built-in player."""

import random

import numpy as np

from harness.game.batch import Batch
from harness.game.rules import DX, DY, NUM_ACTIONS, STRAIGHT
from harness.players.player import Actions


class NaivePlayer:
    """Any move that survives one step. The game's seed decides which."""

    def choose(self, batch: Batch) -> Actions:
        return np.array([_choose(batch, lane) for lane in batch.running], np.int64)


def _choose(batch: Batch, lane: int) -> int:
    now, rules = batch.position(lane), batch.games.rules
    safe = []
    for action in range(NUM_ACTIONS):
        heading = (now.direction + action - STRAIGHT) % 4
        x, y = now.snake[0][0] + DX[heading], now.snake[0][1] + DY[heading]
        if 0 <= x < rules.width and 0 <= y < rules.height and (x, y) not in now.snake:
            safe.append(action)
    chance = random.Random(int(batch.seeds[lane]) << 32 | now.steps).random()
    return safe[int(chance * len(safe))] if safe else STRAIGHT

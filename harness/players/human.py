"""The player that a person steers with the arrow keys."""

from collections import deque

import numpy as np

from harness.game.batch import Batch
from harness.game.rules import LEFT, RIGHT, STRAIGHT
from harness.players.player import Actions

HUMAN = "human"

_TURNS = {1: RIGHT, 3: LEFT}  # by quarter turns clockwise
_KEYS_AHEAD = 3


class HumanPlayer:
    """Keys wait their turn, so that two quick ones make a U-turn. One that points ahead or back is dropped."""

    def __init__(self) -> None:
        self._headings: deque[int] = deque()

    def steer(self, heading: int) -> None:
        is_held = bool(self._headings) and self._headings[-1] == heading
        if not is_held and len(self._headings) < _KEYS_AHEAD:
            self._headings.append(heading)

    def forget_keys(self) -> None:
        self._headings.clear()

    def choose(self, batch: Batch) -> Actions:
        (direction,) = batch.games.state["direction"][batch.running]
        action = STRAIGHT
        while self._headings and action == STRAIGHT:
            action = _TURNS.get((self._headings.popleft() - int(direction)) % 4, STRAIGHT)
        return np.array([action], np.int64)

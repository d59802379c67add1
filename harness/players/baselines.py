"""The scripted players that every ranking shows."""

import numpy as np

from harness.game.batch import Batch, Lanes
from harness.game.engine import FREE, STEP_X, STEP_Y, Games, neighbour
from harness.game.rules import NO_LIMIT, NUM_ACTIONS, STRAIGHT
from harness.game.seeds import Stream, derive_seeds
from harness.jit.decorators import jit
from harness.players.player import Actions, Player


class RandomPlayer:
    """Any of the three moves, deadly or not. The game's seed decides which."""

    def choose(self, batch: Batch) -> Actions:
        bits = derive_seeds(Stream.FREE_PLAY, batch.seeds[batch.running], batch.games.state["steps"][batch.running])
        return (bits % np.uint64(NUM_ACTIONS)).astype(np.int64)


class GreedyPlayer:
    """Toward the food, and never into a deadly cell while it has a choice. Among equals: left, straight, right."""

    def choose(self, batch: Batch) -> Actions:
        actions = np.empty(len(batch.running), np.int64)
        _choose_greedily(batch.games, batch.running, actions)
        return actions


BASELINES: dict[str, Player] = {"random": RandomPlayer(), "greedy": GreedyPlayer()}


@jit
def _choose_greedily(games: Games, lanes: Lanes, actions: Actions) -> None:
    for row, lane in enumerate(lanes):
        state = games.state[lane]
        actions[row], nearest = STRAIGHT, NO_LIMIT
        for action in range(NUM_ACTIONS):
            heading = (state.direction + action - STRAIGHT) & 3
            distance = abs(state.x + STEP_X[heading] - state.food_x) + abs(state.y + STEP_Y[heading] - state.food_y)
            if distance < nearest and neighbour(games, lane, heading) == FREE:
                actions[row], nearest = action, distance

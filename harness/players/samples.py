"""Sample observations for checking a model, from games that grade nothing."""

import functools

import numpy as np
from numpy.typing import NDArray

from harness.game.batch import Batch
from harness.game.seeds import Stream, derive_seeds
from harness.game.task import Task
from harness.players.baselines import GreedyPlayer, RandomPlayer

_GAMES, _MOST_STEPS, _ROWS = 40, 300, 2000


@functools.cache
def sample_observations(task: Task) -> NDArray[np.float32]:
    """Distinct ones, shuffled, of short snakes and long."""
    seen = []
    for player in (GreedyPlayer(), RandomPlayer()):
        batch = Batch(task, derive_seeds(Stream.FREE_PLAY, np.arange(_GAMES)))
        for _ in range(_MOST_STEPS):
            seen.append(batch.observe())
            batch.step(player.choose(batch))
    return np.random.default_rng(0).permutation(np.unique(np.concatenate(seen), axis=0))[:_ROWS]

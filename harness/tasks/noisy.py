"""The noisy task: the inputs of `classic` among others that mean nothing."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from harness.game.engine import Games
from harness.game.env import Observation
from harness.game.seeds import GOLDEN_GAMMA, scramble
from harness.jit.decorators import inline
from harness.tasks import classic
from harness.tasks.classic import observe_classic

NOISE, NUM_INPUTS = classic.NUM_INPUTS, classic.NUM_INPUTS + 16
_LEVELS = ((np.arange(256) - 127.5) / 128).astype(np.float32)  # from a byte to between -1 and 1


def _noise_seed(steps: int, x: int, y: int, food_x: int, food_y: int, direction: int) -> int:
    """From the position, and not from the game's random stream, so that the food falls as it does in `classic`."""
    return steps << 30 | x << 23 | y << 16 | food_x << 9 | food_y << 2 | direction


class SnakeEnv(classic.SnakeEnv):
    __doc__ = (classic.SnakeEnv.__doc__ or "").replace(f"is {NOISE} float32", f"is {NUM_INPUTS} float32").rstrip()
    __doc__ += f"\n    {NOISE}-{NUM_INPUTS - 1}  Noise, uniform from -1 to 1, and new at every step."

    def _get_observation(self) -> Observation:
        seed = _noise_seed(*map(int, (self.steps, *self.snake[0], *self.food, self.direction % 4))) % 2**64
        words = scramble(np.uint64(seed) + GOLDEN_GAMMA * np.array([1, 2], np.uint64))
        noise = _LEVELS[words.astype("<u8").view(np.uint8)]
        return np.concatenate([super()._get_observation(), noise], dtype=np.float32)


_seed, _scramble = inline(_noise_seed), inline(scramble)


@inline
def _observe(games: Games, lane: int, out: NDArray[np.float32]) -> None:
    state = games.state[lane]
    observe_classic(games, lane, out)
    seed = np.uint64(_seed(state.steps, state.x, state.y, state.food_x, state.food_y, state.direction))
    for word in range(2):
        seed += GOLDEN_GAMMA
        bits = _scramble(seed)
        for byte in range(8):
            out[NOISE + 8 * word + byte] = _LEVELS[np.uint8(bits >> np.uint64(8 * byte))]


NOISY = replace(
    classic.CLASSIC,
    name="noisy",
    version=1,
    num_inputs=NUM_INPUTS,
    env=SnakeEnv,
    observe=_observe,
    observes_time=True,
    observation_key=None,
)

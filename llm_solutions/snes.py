"""A separable natural evolution strategy: a Gaussian with a mean and a step size for each weight.

Both follow the natural gradient of the ranked fitness (Schaul, Glasmachers and Schmidhuber, 2011).
Written by a language model, and tuned on the validation games.
"""

import numpy as np
from eval_harness import SnakeEnv


def get_config() -> dict:
    return {
        "POP_SIZE": 256,
        "HIDDEN_LAYER_1": 32,
        "HIDDEN_LAYER_2": 24,
        "EPISODES_PER_EVAL": 5,
        "INITIAL_STEP_SIZE": 0.2,
        "MEAN_RATE": 2.0,
        "STEP_SIZE_RATE": 0.1,
    }


def calculate_reward(env: SnakeEnv, ate_food: bool, is_alive: bool) -> float:
    return 1.0 if ate_food else 0.0


class SeparableNes:
    def __init__(self, num_weights: int, pop_size: int) -> None:
        self.config = get_config()
        self.rng = np.random.default_rng()
        self.shape = (pop_size, num_weights)
        self.mean = np.zeros(num_weights, np.float32)
        self.step_sizes = np.full(num_weights, self.config["INITIAL_STEP_SIZE"], np.float32)
        # By rank: the better half gets a share that falls with the log of the rank, and all sum to zero.
        shares = np.maximum(0, np.log(pop_size / 2 + 1) - np.log(np.arange(1, pop_size + 1)))
        self.utilities = shares / shares.sum() - 1 / pop_size

    def ask(self) -> np.ndarray:
        self.noise = self.rng.standard_normal(self.shape, np.float32)
        return self.mean + self.step_sizes * self.noise

    def tell(self, fitness: np.ndarray) -> None:
        utility = np.empty(len(fitness), np.float32)
        utility[np.argsort(-fitness)] = self.utilities
        self.mean += self.config["MEAN_RATE"] * self.step_sizes * (utility @ self.noise)
        self.step_sizes *= np.exp(self.config["STEP_SIZE_RATE"] / 2 * (utility @ (self.noise**2 - 1)))


def create_ga_instance(num_weights: int, pop_size: int) -> SeparableNes:
    return SeparableNes(num_weights, pop_size)

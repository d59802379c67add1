"""An antithetic evolution strategy: mirrored noise estimates the gradient of the ranked fitness, and Adam climbs it.

The method is that of Salimans, Ho, Chen, Sidor and Sutskever (2017), whose lab gives the file its name.
Written by a language model, and tuned on the validation games.
"""

import numpy as np
from eval_harness import SnakeEnv


def get_config() -> dict:
    return {
        "POP_SIZE": 256,
        "HIDDEN_LAYER_1": 32,
        "HIDDEN_LAYER_2": 16,
        "EPISODES_PER_EVAL": 5,
        "NOISE": 0.1,
        "LEARNING_RATE": 0.03,
        "WEIGHT_DECAY": 0.001,
    }


def calculate_reward(env: SnakeEnv, ate_food: bool, is_alive: bool) -> float:
    if not is_alive:
        return -0.5
    return 1.0 if ate_food else 0.0


class AntitheticEs:
    def __init__(self, num_weights: int, pop_size: int) -> None:
        self.config = get_config()
        self.rng = np.random.default_rng()
        self.pairs = pop_size // 2
        self.mean = self.rng.normal(0, 0.1, num_weights).astype(np.float32)
        self.momentum = np.zeros(num_weights)
        self.variance = np.zeros(num_weights)
        self.updates = 0

    def ask(self) -> np.ndarray:
        self.noise = self.rng.standard_normal((self.pairs, len(self.mean)), np.float32)
        offsets = self.config["NOISE"] * self.noise
        return np.concatenate([self.mean + offsets, self.mean - offsets])

    def tell(self, fitness: np.ndarray) -> None:
        # Equal fitnesses share a rank, or the first half of the population would lose every tie.
        ranks = (np.searchsorted(np.sort(fitness), fitness) / len(fitness)).astype(np.float32)
        gradient = (ranks[: self.pairs] - ranks[self.pairs :]) @ self.noise / self.pairs
        self.mean *= 1 - self.config["WEIGHT_DECAY"]
        self.mean += self.config["LEARNING_RATE"] * self.adam(gradient)

    def adam(self, gradient: np.ndarray) -> np.ndarray:
        self.updates += 1
        self.momentum = 0.8 * self.momentum + 0.2 * gradient
        self.variance = 0.99 * self.variance + 0.01 * gradient**2
        spread = np.sqrt(self.variance / (1 - 0.99**self.updates))
        return self.momentum / (1 - 0.8**self.updates) / (spread + 1e-8)


def create_ga_instance(num_weights: int, pop_size: int) -> AntitheticEs:
    return AntitheticEs(num_weights, pop_size)

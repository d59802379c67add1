"""The cross-entropy method: sample from a Gaussian, keep the best few, and fit the Gaussian to those.

Extra noise that fades keeps it from settling too soon (Szita and Lorincz, 2006).
Written by a language model, and tuned on the validation games.
"""

import numpy as np
from eval_harness import SnakeEnv


def get_config() -> dict:
    return {
        "POP_SIZE": 256,
        "HIDDEN_LAYER_1": 16,
        "HIDDEN_LAYER_2": 8,
        "EPISODES_PER_EVAL": 5,
        "ELITES": 32,
        "INITIAL_SPREAD": 0.3,
        "EXTRA_VARIANCE": 0.002,
        "FADE": 0.995,
    }


def calculate_reward(env: SnakeEnv, ate_food: bool, is_alive: bool) -> float:
    if not is_alive:
        return -0.5
    return 1.0 if ate_food else 0.0


class CrossEntropy:
    def __init__(self, num_weights: int, pop_size: int) -> None:
        self.config = get_config()
        self.rng = np.random.default_rng()
        self.shape = (pop_size, num_weights)
        self.mean = np.zeros(num_weights)
        self.spread = np.full(num_weights, self.config["INITIAL_SPREAD"])
        self.extra_variance = self.config["EXTRA_VARIANCE"]

    def ask(self) -> np.ndarray:
        self.population = self.mean + self.spread * self.rng.standard_normal(self.shape)
        return self.population

    def tell(self, fitness: np.ndarray) -> None:
        elites = self.population[np.argsort(-fitness)[: self.config["ELITES"]]]
        self.mean = elites.mean(axis=0)
        self.spread = np.sqrt(elites.var(axis=0) + self.extra_variance)
        self.extra_variance *= self.config["FADE"]


def create_ga_instance(num_weights: int, pop_size: int) -> CrossEntropy:
    return CrossEntropy(num_weights, pop_size)

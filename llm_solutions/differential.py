"""Differential evolution: each parent meets a trial made from the differences of others, and the fitter stays.

The trial moves toward one of the best few (current-to-pbest; Zhang and Sanderson, 2009). Games are noisy, so parents
play again in every generation: a lucky score would otherwise keep its place for good.
Written by a language model, and tuned on the validation games.
"""

import numpy as np
from eval_harness import SnakeEnv


def get_config() -> dict:
    return {
        "POP_SIZE": 256,  # half parents, half trials
        "HIDDEN_LAYER_1": 12,
        "HIDDEN_LAYER_2": 8,
        "EPISODES_PER_EVAL": 5,
        "PULL": 0.5,
        "DIFFERENCE_WEIGHT": 0.5,
        "CROSSOVER_RATE": 0.9,
        "LEADERS": 16,
    }


def calculate_reward(env: SnakeEnv, ate_food: bool, is_alive: bool) -> float:
    if not is_alive:
        return -0.5
    return 1.0 if ate_food else 0.0


class DifferentialEvolution:
    def __init__(self, num_weights: int, pop_size: int) -> None:
        self.config = get_config()
        self.rng = np.random.default_rng()
        self.parents = self.rng.normal(0, 0.5, (pop_size // 2, num_weights))
        self.fitness = np.zeros(len(self.parents))

    def ask(self) -> np.ndarray:
        parents, count = self.parents, len(self.parents)
        leaders = parents[self.rng.choice(np.argsort(-self.fitness)[: self.config["LEADERS"]], count)]
        differences = self.rng.permutation(parents) - self.rng.permutation(parents)
        mutants = parents + self.config["PULL"] * (leaders - parents) + self.config["DIFFERENCE_WEIGHT"] * differences
        self.trials = np.where(self.rng.random(parents.shape) < self.config["CROSSOVER_RATE"], mutants, parents)
        return np.concatenate([parents, self.trials])

    def tell(self, fitness: np.ndarray) -> None:
        of_parents, of_trials = np.split(fitness, 2)
        replaced = of_trials >= of_parents
        self.parents[replaced] = self.trials[replaced]
        self.fitness = np.maximum(of_parents, of_trials)


def create_ga_instance(num_weights: int, pop_size: int) -> DifferentialEvolution:
    return DifferentialEvolution(num_weights, pop_size)

"""A plain genetic algorithm: tournament selection, uniform crossover, Gaussian mutation and a few elites.

This is the one to copy. Written by a language model, and tuned on the validation games.
"""

import numpy as np
from eval_harness import SnakeEnv


def get_config() -> dict:
    return {
        "POP_SIZE": 256,
        "HIDDEN_LAYER_1": 16,
        "HIDDEN_LAYER_2": 8,
        "EPISODES_PER_EVAL": 5,
        "ELITES": 8,
        "TOURNAMENT_SIZE": 6,
        "MUTATION_RATE": 0.1,
        "MUTATION_SIZE": 0.2,
    }


def calculate_reward(env: SnakeEnv, ate_food: bool, is_alive: bool) -> float:
    """Called after every step. A genome's fitness is its mean total over its episodes."""
    if not is_alive:
        return -0.5
    return 1.0 if ate_food else 0.0


class GeneticAlgorithm:
    def __init__(self, num_weights: int, pop_size: int) -> None:
        self.config = get_config()
        self.rng = np.random.default_rng()  # the harness seeds it
        self.population = self.rng.normal(0, 0.5, (pop_size, num_weights))

    def ask(self) -> np.ndarray:
        """The genomes to play this generation, one a row."""
        return self.population

    def tell(self, fitness: np.ndarray) -> None:
        """Breeds the next population from each genome's fitness. Higher is better."""
        shape = self.population.shape
        children = np.where(self.rng.random(shape) < 0.5, self.select(fitness), self.select(fitness))
        mutated = self.rng.random(shape) < self.config["MUTATION_RATE"]
        children[mutated] += self.rng.normal(0, self.config["MUTATION_SIZE"], mutated.sum())
        elites = np.argsort(-fitness)[: self.config["ELITES"]]
        children[: len(elites)] = self.population[elites]
        self.population = children

    def select(self, fitness: np.ndarray) -> np.ndarray:
        """One parent for each child: the fittest of a few genomes drawn at random."""
        entrants = self.rng.integers(len(fitness), size=(len(fitness), self.config["TOURNAMENT_SIZE"]))
        winners = entrants[np.arange(len(fitness)), fitness[entrants].argmax(axis=1)]
        return self.population[winners]


def create_ga_instance(num_weights: int, pop_size: int) -> GeneticAlgorithm:
    return GeneticAlgorithm(num_weights, pop_size)

"""Early, middle and late populations of a real training, for the benchmarks to play."""

import numpy as np

from harness.game.seeds import training_seeds
from harness.policies.network.population import play_population
from harness.policies.network.shape import Shape
from harness.tasks.classic import CLASSIC

SHAPE = Shape(17, 32, 24)
POPULATION, EPISODES = 256, 5
STAGES = {1: "early", 40: "middle", 250: "late"}


def train_populations() -> dict[str, np.ndarray]:
    """Generations of a plain evolution strategy, by stage. It takes a few seconds."""
    rng = np.random.default_rng(0)
    mean, momentum, populations = rng.normal(0, 0.1, SHAPE.num_weights), 0.0, {}
    for generation in range(1, max(STAGES) + 1):
        noise = rng.standard_normal((POPULATION // 2, SHAPE.num_weights), np.float32)
        genomes = (mean + 0.15 * np.concatenate([noise, -noise])).astype(np.float32)
        if generation in STAGES:
            populations[STAGES[generation]] = genomes
        trace = play_population(CLASSIC, SHAPE, genomes, training_seeds(0, generation, range(POPULATION), EPISODES))
        plus, minus = trace.food.reshape(2, -1, EPISODES).mean(axis=2)
        momentum = 0.8 * momentum + np.sign(plus - minus) @ noise
        mean += 0.05 * momentum / momentum.std()
    return populations

"""The network's layer sizes and how a genome holds its weights. This is the readable twin of `forward`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.game.rules import NUM_ACTIONS

Floats = NDArray[np.floating[Any]]


class Shape(NamedTuple):
    """inputs -> hidden1 (tanh) -> hidden2 (tanh) -> 3 outputs. The action is the first largest output."""

    inputs: int
    hidden1: int
    hidden2: int

    @property
    def layers(self) -> tuple[tuple[int, int], ...]:
        return (self.inputs, self.hidden1), (self.hidden1, self.hidden2), (self.hidden2, NUM_ACTIONS)

    @property
    def num_weights(self) -> int:
        return sum((inputs + 1) * outputs for inputs, outputs in self.layers)

    def split(self, genome: Floats) -> list[tuple[Floats, Floats]]:
        """Each layer's (W, b), used as `x @ W + b`. The genome holds them in that order, W row by row."""
        if genome.shape != (self.num_weights,):
            raise ValueError(f"this network takes a genome of shape ({self.num_weights},), not {genome.shape}")
        parts, start = [], 0
        for inputs, outputs in self.layers:
            rows = genome[start : start + (inputs + 1) * outputs].reshape(inputs + 1, outputs)
            parts.append((rows[:-1], rows[-1]))
            start += rows.size
        return parts

    def outputs(self, genome: Floats, observations: Floats) -> Floats:
        (w1, b1), (w2, b2), (w3, b3) = self.split(genome)
        return np.tanh(np.tanh(observations @ w1 + b1) @ w2 + b2) @ w3 + b3

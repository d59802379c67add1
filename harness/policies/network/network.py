"""The GA track's policy: one genome in its network."""

import functools
import threading
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harness.game.rules import NUM_ACTIONS
from harness.policies.network.shape import Shape


@dataclass(frozen=True, eq=False)
class Network:
    shape: Shape
    genome: NDArray[np.float32]

    def __post_init__(self) -> None:
        object.__setattr__(self, "genome", np.array(self.genome, np.float32))
        self.shape.split(self.genome)  # raises if the genome does not fit

    @property
    def num_inputs(self) -> int:
        return self.shape.inputs

    def outputs(self, observations: NDArray[np.float32]) -> NDArray[np.float32]:
        """The same, bit for bit, as in training."""
        rows = np.ascontiguousarray(observations, np.float32)
        if rows.shape[1:] != (self.num_inputs,):
            raise ValueError(f"this network takes rows of {self.num_inputs} inputs, not an array of shape {rows.shape}")
        outputs = np.empty((len(rows), NUM_ACTIONS), np.float32)
        _forward_pass(self.shape, threading.get_ident())(self.genome, rows, outputs)
        return outputs


@functools.lru_cache(maxsize=64)
def _forward_pass(shape: Shape, thread: int) -> Callable[..., None]:
    """With its workspace. Making that, and even the import, take longer than a single row's forward pass."""
    from harness.policies.network.forward import forward_rows, new_networks  # imports numba

    sizes, *arrays = new_networks(shape)
    return functools.partial(forward_rows.dispatcher, tuple(sizes), tuple(arrays))

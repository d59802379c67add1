"""What the network and the forest have in common."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray


class Policy(Protocol):
    @property
    def num_inputs(self) -> int: ...

    def outputs(self, observations: NDArray[np.float32]) -> NDArray[np.float32]:
        """(rows, inputs) to (rows, 3). The action is a row's first largest output."""
        ...

"""The one protocol for champions, scripted baselines and everything else that picks moves."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from harness.game.batch import Batch

Actions = NDArray[np.int64]


class Player(Protocol):
    def choose(self, batch: Batch) -> Actions:
        """One action for each of `batch.running`. A game's moves must not depend on the others in its batch."""
        ...

"""The one protocol for champions, scripted baselines and everything else that picks moves."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from harness.game.batch import Batch

Actions = NDArray[np.int64]


class Player(Protocol):
    def choose(self, batch: Batch) -> Actions:
        """One action for each of `batch.running`. A game's moves must not depend on the others in its batch."""
        ...


@runtime_checkable
class Closable(Protocol):
    """A player that holds a process or a connection. Whoever opened it closes it, maybe during a `choose`."""

    def close(self) -> None: ...


@runtime_checkable
class Batching(Protocol):
    """A player that may pay much for a call to `choose`, and little for each game in it."""

    @property
    def games_at_once(self) -> int: ...


@dataclass(frozen=True)
class Entrant:
    """A player by name. Nothing is read or started until `open`, which may be slow and may raise."""

    name: str
    track: str  # a champion's track, or else what sort of player it is, such as "baseline"
    open: Callable[[], Player] = field(compare=False, repr=False)
    # Champions only:
    solution: str | None = None
    generation: int | None = None
    folder: Path | None = None

"""A show is anything that turns keys and passing time into scenes. Screens and recorders take any show."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from time import perf_counter
from typing import Protocol

from viewer.scene import Scene

SPEEDS = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 75, 100, 150, 200, 300, 500, 750, 1000)
FASTEST_GLIDE = 30


class Key(Enum):
    UP = auto()
    RIGHT = auto()
    DOWN = auto()
    LEFT = auto()
    FASTER = auto()
    SLOWER = auto()
    PAUSE = auto()
    STEP = auto()
    NEXT = auto()
    REPLAY = auto()
    QUIT = auto()


@dataclass(frozen=True)
class Click:
    tile: int | None  # None beside the boards


Event = Key | Click

HEADINGS = {Key.UP: 0, Key.RIGHT: 1, Key.DOWN: 2, Key.LEFT: 3}
_FASTER = (Key.FASTER, Key.UP)
SPEED_KEYS = (*_FASTER, Key.SLOWER, Key.DOWN)
TYPED = {
    " ": Key.PAUSE,
    "+": Key.FASTER,
    "=": Key.FASTER,
    "-": Key.SLOWER,
    "s": Key.STEP,
    ".": Key.STEP,
    "n": Key.NEXT,
    "r": Key.REPLAY,
    "q": Key.QUIT,
}


class Show(Protocol):
    @property
    def is_over(self) -> bool: ...

    def press(self, event: Event) -> None:
        """`Key.QUIT` may come from another thread, during `advance`."""
        ...

    def advance(self, seconds: float, deadline: float = math.inf) -> None:
        """Lets time pass. What is not played when `perf_counter` reaches the deadline is left for later."""
        ...

    def scene(self) -> Scene: ...


@dataclass
class Pace:
    """From seconds to steps."""

    speed: float  # steps a second
    is_paused: bool = False
    _progress: float = 1.0  # toward the next step

    @property
    def glides(self) -> bool:
        return self.speed <= FASTEST_GLIDE and not self.is_paused

    @property
    def glide(self) -> float:
        return min(self._progress, 1.0) if self.glides else 1.0

    def change_speed(self, key: Event) -> None:
        if key in _FASTER:
            self.speed = min((speed for speed in SPEEDS if speed > self.speed), default=self.speed)
        else:
            self.speed = max((speed for speed in SPEEDS if speed < self.speed), default=self.speed)

    def settle(self) -> None:
        """Ends the glide, so that the next step is due at once."""
        self._progress = 1.0

    def steps(self, seconds: float, deadline: float) -> Iterator[None]:
        """Yields for each step that is due. A slow machine loses steps a second, and builds up no backlog."""
        due, self._progress = divmod(self._progress + seconds * self.speed, 1)
        for _ in range(int(due)):
            yield
            if perf_counter() > deadline:
                return

"""What a player that is another program adds to `Player`: it takes its time, it can break down, and it must be told."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from harness.game.state import State


class Forfeit(Exception):
    """The player broke down, which costs it this game and no other. The message names the cause."""


@dataclass(frozen=True)
class Conduct:
    """What else there is to say of a program's game."""

    unclear_answers: int = 0  # that were no action
    first_unclear: str = ""
    unasked_lines: int = 0
    stderr_end: tuple[str, ...] = ()


@runtime_checkable
class Outsider(Protocol):
    def is_ready(self, state: State, until: float) -> bool:
        """Asks for the move, and waits for it until that time on `perf_counter`. Raises `Forfeit`."""
        ...

    def answer(self, state: State) -> int:
        """Raises `Forfeit`."""
        ...

    def end_game(self, state: State | None) -> Conduct:
        """`state` is the last one, or None if the game was broken off."""
        ...

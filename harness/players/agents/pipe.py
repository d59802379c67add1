"""Pipe mode: the agent is whatever is at the other end of our own streams."""

import contextlib
from typing import BinaryIO

from harness.game.state import State
from harness.players.agents.encoding import STATE_FORMATS, AnswerReader
from harness.players.player import Conduct, Forfeit

_CHUNK = 1 << 16


class PipedAgent:
    def __init__(self, answers: BinaryIO, states: BinaryIO, state_format: str) -> None:
        self._input, self._output, self._encode = answers, states, STATE_FORMATS[state_format]
        self._answers = AnswerReader()

    def is_ready(self, state: State, until: float) -> bool:
        return True

    def answer(self, state: State) -> int:
        self._send(state)
        if not (line := self._read_line()):
            self._send(state)  # the protocol repeats it
            raise Forfeit("the input ended before the game did")
        return self._answers.read(line)

    def end_game(self, state: State | None) -> Conduct:
        if state:
            self._send(state)
        return Conduct(self._answers.unclear, self._answers.first_unclear)

    def _read_line(self) -> bytes:
        """All of it is read, but only its start is kept."""
        line = part = self._input.readline(_CHUNK)
        while part and not part.endswith(b"\n"):
            part = self._input.readline(_CHUNK)
            line = line if line.strip() else part or line
        return line

    def _send(self, state: State) -> None:
        unsent = self._encode(state)
        with contextlib.suppress(BrokenPipeError):  # answers may still come, as from a file
            while unsent:
                unsent = unsent[self._output.write(unsent) :]

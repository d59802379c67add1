"""One player at one game of a series, move by move."""

from dataclasses import dataclass, field
from time import perf_counter
from typing import cast

from harness.game.state import FORFEIT, State
from harness.players.agents.encoding import log_line
from harness.players.planners.situation import CannotPlay, Planner, Situation
from harness.players.player import Conduct, ExternalPlayer, Forfeit, Player
from harness.solo.series import Series
from harness.solo.stages import segments_to_unfold


@dataclass(frozen=True)
class Played:
    """A game that is over."""

    number: int  # from 1
    food: int
    steps: int
    ending: str  # as in `State`
    thinking_seconds: float = 0.0
    timed_moves: int = 0
    error: str | None = None  # why it was forfeited
    conduct: Conduct = field(default_factory=Conduct)
    log: str = field(default="", repr=False)


class Sitting:
    def __init__(self, player: Player | ExternalPlayer, series: Series, game: int, keeps_log: bool = False) -> None:
        self._player, self._solo, self.number = player, series.start(game), game + 1
        self._external = player if isinstance(player, ExternalPlayer) else None
        self._planner = player if series.stage and isinstance(player, Planner) else None
        self._log: list[str] | None = [] if keeps_log else None
        self._asked: float | None = None
        self._seconds, self._timed_moves = 0.0, 0
        self.state: State = self._solo.state
        self.result: Played | None = None
        if not self._external:
            self._solo.as_batch()  # loads compiled code, for which a human's first key would have to wait

    def is_ready(self, until: float) -> bool:
        """Whether `step` would not have to wait for another program, after waiting until then on `perf_counter`."""
        self._asked = self._asked or perf_counter()
        try:
            return self._external is None or self._external.is_ready(self.state, until)
        except Forfeit as error:
            self._end(str(error))
            return False

    def step(self) -> None:
        asked, self._asked = self._asked or perf_counter(), None
        try:
            action = self._choose()
        except Forfeit as error:
            self._end(str(error))
            return
        if self.state.ticks:  # the first move has the player's start-up in it
            self._seconds += perf_counter() - asked
            self._timed_moves += 1
        self._note(action)
        self._solo.step(action)
        self.state = self._solo.state
        if self.state.ending:
            self._end(None)

    def _choose(self) -> int:
        if self._external:
            return self._external.answer(self.state)
        if self._planner:
            try:
                return self._planner.move(_situation(self.state))
            except CannotPlay:
                self._planner = None  # a guided search plays a task's view of the stage; any other says so again
        return int(cast(Player, self._player).choose(self._solo.as_batch())[0])

    def _note(self, action: int | None) -> None:
        if self._log is not None:
            self._log.append(log_line(self.number, self.state, action))

    def _end(self, error: str | None) -> None:
        conduct = self._external.end_game(None if error else self.state) if self._external else Conduct()
        self.state = last = self.state._replace(ending=FORFEIT) if error else self.state
        self._note(None)
        timing = self._seconds, self._timed_moves
        log = "".join(self._log or ())
        self.result = Played(self.number, last.eaten, last.steps, last.ending, *timing, error, conduct, log)


def _situation(now: State) -> Situation:
    board = now.width, now.height, now.snake, now.direction, now.apples
    return Situation(*board, tail_is_safe=True, growing=segments_to_unfold(now), hunger=now.hunger)

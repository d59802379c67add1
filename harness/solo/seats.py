"""An entrant's seat in the tournament, and its game in one round."""

import contextlib
import copy
import functools
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from harness.game.batch import Batch, Position
from harness.game.rules import NUM_ACTIONS, STRAIGHT, Ending
from harness.game.state import state_of
from harness.players.player import Closable, Conduct, Entrant, ExternalPlayer, Forfeit, Player, PolicyPlayer
from harness.solo.standings import GameResult, Key
from harness.store.errors import Unreadable
from harness.text.words import shorten

Floats = NDArray[np.float32]


class Seat:
    """An entrant's place. Its player is opened at first use, and stays open from round to round."""

    def __init__(self, entrant: Entrant) -> None:
        self.entrant = entrant
        self._player: Player | None = None
        self._has_left = False

    @property
    def key(self) -> Key:
        return self.entrant.name, self.entrant.track

    def player(self) -> Player:
        if self._player is None and not self._has_left:
            self._player = self.entrant.open()
        if self._player is None or self._has_left:  # it may have been told to, by another thread, while it opened
            raise RuntimeError("it has left the tournament")
        return self._player

    def leave(self) -> None:
        self._has_left = True
        self.close()

    def close(self) -> None:
        player, self._player = self._player, None
        if isinstance(player, Closable):
            with contextlib.suppress(Exception):  # the other seats must still be closed
                player.close()


class Game:
    """One lane of a round's batch. Whatever its player raises ends this game and no other."""

    def __init__(self, seat: Seat, batch: Batch, lane: int) -> None:
        self.seat, self.lane = seat, lane
        self.is_running = True
        self.error: str | None = None
        self._batch = _alone(batch, lane)
        self._position: Position | None = None
        self._last_action = STRAIGHT
        self._external: ExternalPlayer | None = None  # while it is in this game
        self.conduct = Conduct()
        self.is_late = False

    @property
    def position(self) -> Position:
        if self._position is None:
            self._position = self._batch.position(0)
        return self._position

    @property
    def result(self) -> GameResult:
        position = self.position
        ending = "failed" if self.error else position.ending.label
        return GameResult(len(position.snake) - 1, position.steps, ending, self.error, self.seat.entrant.generation)

    def prepare(self) -> None:
        """Opens the player and loads compiled code, for which the first step would otherwise have to wait."""
        self._new_batch().step([STRAIGHT])
        self.decision()
        self._is_ready(0)

    def choose(self, observation: Floats, until: float) -> int | None:
        """None if the player failed, or is late: an outside program that had no answer by then on `perf_counter`."""
        self.is_late = not self._is_ready(until)
        if self.is_late:
            return None
        try:
            if isinstance(player := self.seat.player(), PolicyPlayer):
                action = int(player.policy.outputs(observation).argmax())  # spares it an observation of its own
            elif (action := int(player.choose(self._batch)[0])) not in range(NUM_ACTIONS):
                raise ValueError(f"{action} is no action: 0, 1 or 2")
        except Exception as error:
            self._fail(error)
            return None
        self._last_action = action
        return action

    def moved(self, has_ended: bool) -> None:
        """The round's batch has played what `choose` gave."""
        self._position = None
        if has_ended:
            self.is_running, self._batch.running = False, self._batch.running[:0]
            self.release()
        elif self._external:
            self._is_ready(0)  # so that it thinks while the others do

    def release(self) -> None:
        """Tells an outside program that this game is over, or broken off."""
        external, self._external = self._external, None
        if external:
            self.conduct = external.end_game(None if len(self._batch.running) else state_of(self._batch))

    def decision(self) -> tuple[Floats, Floats | None]:
        """The inputs for the next move, or for the fatal one, and the outputs if the player is a policy."""
        batch, now = self._batch, self.position
        if now.ending in (Ending.WALL, Ending.BODY):
            direction = (now.direction - self._last_action + STRAIGHT) % 4
            batch = self._new_batch()
            batch.set_position(0, replace(now, direction=direction, steps=now.steps - 1, hunger=now.hunger - 1))
        inputs = batch.observe([0])
        try:
            if not self.error and isinstance(player := self.seat.player(), PolicyPlayer):
                return inputs[0], player.policy.outputs(inputs)[0]
        except Exception as error:
            self._fail(error)
        return inputs[0], None

    def _is_ready(self, until: float) -> bool:
        try:
            if self.is_running and _is_external(type(player := self.seat.player())):
                self._external = cast(ExternalPlayer, player)
                return self._external.is_ready(state_of(self._batch), until)
        except Exception as error:
            self._fail(error)
        return self.is_running

    def _new_batch(self) -> Batch:
        return Batch(self._batch.task, self._batch.seeds, self._batch.games.rules)

    def _fail(self, error: Exception) -> None:
        self.is_running = False
        self.release()
        cause = str(error) if isinstance(error, Unreadable | Forfeit) else f"{type(error).__name__}: {error}"
        said = " / ".join(self.conduct.stderr_end)[-300:]
        self.error = shorten(f"{cause}. Its stderr ends: {said}" if said else cause, 500)
        self.seat.close()  # so the next round starts it afresh


def _alone(batch: Batch, lane: int) -> Batch:
    """A batch of that one game, in the same memory."""
    alone, games, only = copy.copy(batch), batch.games, slice(lane, lane + 1)
    alone.games = games._replace(state=games.state[only], grid=games.grid[only], body=games.body[only])
    alone.seeds, alone.running = batch.seeds[only], np.zeros(1, np.int64)
    return alone


@functools.cache
def _is_external(kind: type) -> bool:
    """Checking for a protocol takes longer than a move."""
    return issubclass(kind, ExternalPlayer)

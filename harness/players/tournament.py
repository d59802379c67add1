"""Players side by side on the same games, round after round. It knows nothing of pace, keys or screens."""

import contextlib
import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from time import perf_counter
from typing import Self, cast

import numpy as np
from numpy.typing import NDArray

from harness.game.batch import Batch, Position
from harness.game.rules import STRAIGHT, Ending, Rules
from harness.game.seeds import Seeds, Stream, derive_seeds
from harness.game.state import state_of
from harness.game.task import Task
from harness.players.outsider import Conduct, Forfeit, Outsider
from harness.players.player import Closable, Entrant, Player
from harness.players.policy_player import PolicyPlayer
from harness.players.standings import GameResult, Key, RoundResult, Standing, rank
from harness.solutions.failure import shorten
from harness.store.errors import Unreadable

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
    """One seat's game. Whatever its player raises ends this game and no other."""

    def __init__(self, seat: Seat, task: Task, rules: Rules, seed: Seeds) -> None:
        self.seat = seat
        self.error: str | None = None
        self._batch = Batch(task, seed, rules)
        self._position: Position | None = None
        self._last_action = STRAIGHT
        self._outsider: Outsider | None = None  # while it is in this game
        self.conduct = Conduct()
        self.is_late = False

    @property
    def is_running(self) -> bool:
        return self.error is None and len(self._batch.running) > 0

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

    def step(self, until: float = math.inf) -> None:
        """An outside program that has not answered by that time on `perf_counter` is late, and moves another time."""
        self.is_late = not self._is_ready(until)
        if self.is_late:
            return
        try:
            actions = self.seat.player().choose(self._batch)
            self._batch.step(actions)
        except Exception as error:
            self._fail(error)
        else:
            self._position, self._last_action = None, actions[0]
            if self._outsider and self.is_running:
                self._is_ready(0)  # so that it thinks while the others move
            else:
                self.release()

    def release(self) -> None:
        """Tells an outside program that this game is over, or broken off."""
        outsider, self._outsider = self._outsider, None
        if outsider:
            self.conduct = outsider.end_game(None if len(self._batch.running) else state_of(self._batch))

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
            if self.is_running and _is_outsider(type(player := self.seat.player())):
                self._outsider = cast(Outsider, player)
                return self._outsider.is_ready(state_of(self._batch), until)
        except Exception as error:
            self._fail(error)
        return self.is_running

    def _new_batch(self) -> Batch:
        return Batch(self._batch.task, self._batch.seeds, self._batch.games.rules)

    def _fail(self, error: Exception) -> None:
        self.release()
        cause = str(error) if isinstance(error, Unreadable | Forfeit) else f"{type(error).__name__}: {error}"
        said = " / ".join(self.conduct.stderr_end)[-300:]
        self.error = shorten(f"{cause}. Its stderr ends: {said}" if said else cause, 500)
        self.seat.close()  # so the next round starts it afresh


@functools.cache
def _is_outsider(kind: type) -> bool:
    """Checking for a protocol takes longer than a move."""
    return issubclass(kind, Outsider)


class Tournament:
    """A round's games share a seed, and so the start and the sequence of cells from which food is drawn.

    `entrants` is asked before each round. Each must have a name of its own within its track.
    """

    def __init__(
        self, entrants: Callable[[], Sequence[Entrant]], task: Task, rounds: int, timeout: int, seed: int
    ) -> None:
        self.task, self.rounds, self.seed = task, rounds, seed
        self.rules = Rules(task.width, task.height, max_hunger=timeout)
        self.results: dict[int, RoundResult] = {}  # of the rounds that were played to their end, by number
        self.round = 0
        self.seats: list[Seat] = []
        self.games: list[Game] = []
        self._entrants = entrants
        self.next_round()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for seat in self.seats:
            seat.leave()

    @property
    def is_round_over(self) -> bool:
        return not self._running

    @property
    def is_last_round(self) -> bool:
        return self.round == self.rounds

    def next_round(self) -> None:
        """A round that is not over does not count."""
        former = {seat.entrant: seat for seat in self.seats}
        self.seats = [former.pop(each) if each in former else Seat(each) for each in self._entrants()]
        for seat in former.values():
            seat.leave()
        self.round += 1
        self.replay_round()

    def replay_round(self) -> None:
        """The same game with the same players. At its end, its result replaces the earlier one."""
        for game in self.games:
            game.release()
        seed = derive_seeds(Stream.FREE_PLAY, self.seed, self.round)
        self.games = [Game(seat, self.task, self.rules, seed) for seat in self.seats]
        self.steps = 0
        self._running = self.games

    def step(self, patience: float = math.inf) -> None:
        """One move in each running game, but for outside programs that need over `patience` more seconds."""
        if self.is_round_over:
            return
        until, are_all_late = perf_counter() + patience, all(game.is_late for game in self._running)
        for game in self._running:
            if game.is_running:
                game.step(0 if game.is_late and patience < math.inf and not are_all_late else until)
        self.steps += not all(game.is_late for game in self._running)
        self._running = [game for game in self._running if game.is_running]
        if self.is_round_over:
            result = RoundResult(self.round, {game.seat.key: game.result for game in self.games})
            self.results = self.results | {self.round: result}  # a new dict, since another thread may be reading

    def finish_round(self) -> None:
        while not self.is_round_over:
            self.step()

    def standings(self) -> list[Standing]:
        return rank([seat.key for seat in self.seats], list(self.results.values()))

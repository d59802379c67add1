"""Players side by side on the same games, round after round. It knows nothing of pace, keys or screens."""

import math
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Self

import numpy as np

from harness.game.batch import Batch
from harness.game.rules import Rules
from harness.game.seeds import Stream, derive_seeds
from harness.game.task import Task
from harness.players.player import Entrant
from harness.solo.seats import Game, Seat
from harness.solo.standings import RoundResult, TournamentStanding, rank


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
        self._standings: list[TournamentStanding] | None = None
        self.replay_round()

    def replay_round(self) -> None:
        """The same game with the same players. At its end, its result replaces the earlier one."""
        for game in self.games:
            game.release()
        seed = derive_seeds(Stream.FREE_PLAY, self.seed, self.round)
        self._batch = Batch(self.task, np.repeat(seed, len(self.seats)), self.rules)
        self.games = [Game(seat, self._batch, lane) for lane, seat in enumerate(self.seats)]
        self.steps = 0
        self._running = self.games

    def step(self, patience: float = math.inf) -> None:
        """One move in each running game, but for outside programs that need over `patience` more seconds."""
        if self.is_round_over:
            return
        if moves := self._choose(patience):
            self._play(moves)
        self._running = [game for game in self._running if game.is_running]
        if self.is_round_over:
            result = RoundResult(self.round, {game.seat.key: game.result for game in self.games})
            self.results = self.results | {self.round: result}  # a new dict, since another thread may be reading
            self._standings = None

    def finish_round(self) -> None:
        while not self.is_round_over:
            self.step()

    def standings(self) -> list[TournamentStanding]:
        if (standings := self._standings) is None:  # every frame asks, and there may be thousands of rounds
            standings = self._standings = rank([seat.key for seat in self.seats], list(self.results.values()))
        return standings

    def _choose(self, patience: float) -> dict[Game, int]:
        until = perf_counter() + patience
        waits_for_the_late = patience == math.inf or all(game.is_late for game in self._running)
        self._batch.running = np.array([game.lane for game in self._running], np.int64)
        moves = {}
        for game, observation in zip(self._running, self._batch.observe()[:, None], strict=True):
            action = game.choose(observation, until if waits_for_the_late or not game.is_late else 0)
            if action is not None:
                moves[game] = action
        return moves

    def _play(self, moves: dict[Game, int]) -> None:
        """All in one call, since a call costs far more than a move."""
        self._batch.running = np.array([game.lane for game in moves], np.int64)
        self._batch.step(list(moves.values()))
        going_on = set(self._batch.running.tolist())
        for game in moves:
            game.moved(has_ended=game.lane not in going_on)
        self.steps += 1

"""A tournament's round results, and the standings that they give."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

PlayerKey = tuple[str, str]  # name and track


@dataclass(frozen=True)
class GameResult:
    food: int
    steps: int
    ending: str  # an Ending's label, or "failed"
    error: str | None = None
    generation: int | None = None  # of the checkpoint that played


@dataclass(frozen=True)
class RoundResult:
    number: int
    games: dict[PlayerKey, GameResult]

    @cached_property
    def most_food(self) -> int:
        return max(game.food for game in self.games.values())

    @cached_property
    def winners(self) -> list[PlayerKey]:
        """All with the most food, and nobody at 0."""
        return [key for key, game in self.games.items() if game.food == self.most_food > 0]


@dataclass(frozen=True)
class TournamentStanding:
    key: PlayerKey
    wins: int
    mean_food: float | None  # over the rounds that it played
    rank: int = 1

    @property
    def merit(self) -> tuple[int, float]:
        return self.wins, -1 if self.mean_food is None else self.mean_food


def rank(seated: Sequence[PlayerKey], results: Sequence[RoundResult]) -> list[TournamentStanding]:
    """By wins, then by mean food. Equals share a rank."""
    foods: dict[PlayerKey, list[int]] = {key: [] for key in seated}
    for result in results:
        for key, game in result.games.items():
            foods.setdefault(key, []).append(game.food)
    wins = Counter(key for result in results for key in result.winners)
    standings = [TournamentStanding(key, wins[key], fmean(eaten) if eaten else None) for key, eaten in foods.items()]
    standings.sort(key=lambda standing: standing.merit, reverse=True)
    merits = [standing.merit for standing in standings]
    return [replace(standing, rank=merits.index(standing.merit) + 1) for standing in standings]

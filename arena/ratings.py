"""Ratings, as pure functions. A game is each player's name and result."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from arena.rules.game import Result

Outcome = Sequence[tuple[str, Result]]

MEAN = 1500
K = 32
PRIOR_DEVIATION = 600  # of ratings, before any game: wide, but enough to keep an unbeaten player's finite

_POINTS = 400 / math.log(10)  # of Elo's scale, for a unit of log-odds
_PLACES = {"lost": 0, "tied": 1, "won": 2}
_Z_95 = 1.96


class Rating(NamedTuple):
    value: float
    low: float  # of the 95% interval
    high: float


def pairs(game: Outcome) -> Iterator[tuple[str, str, float]]:
    """Each player against each other, both ways round, with the first one's score: 1, 0.5 or 0."""
    for (name, result), (rival, rivals_result) in permutations(game, 2):
        yield name, rival, 0.5 if result == rivals_result else float(_PLACES[result] > _PLACES[rivals_result])


def elo(games: Iterable[Outcome]) -> dict[str, float]:
    """As SnakeBench computes it, from games in the order in which they ended."""
    ratings: defaultdict[str, float] = defaultdict(lambda: MEAN)
    for game in games:
        before = {name: ratings[name] for name, _ in game}
        for name, rival, score in pairs(game):
            expected = 1 / (1 + 10 ** ((before[rival] - before[name]) / 400))
            ratings[name] += K / (len(game) - 1) * (score - expected)
    return dict(ratings)


def bradley_terry(games: Iterable[Outcome]) -> dict[str, Rating]:
    """The most probable strengths under a normal prior, on Elo's scale, whatever the order of the games.

    A tie is half a win. A game of n players weighs 1 / (n - 1) for each pair. An interval is for the distance from
    the mean player, from the curvature at the optimum.
    """
    counts = Counter((*pair, len(game)) for game in games for pair in pairs(game))
    places = {name: place for place, name in enumerate(sorted({key[0] for key in counts}))}
    if not places:
        return {}
    wins = np.zeros((len(places), len(places)))
    for (name, rival, score, players), count in sorted(counts.items()):
        wins[places[name], places[rival]] += (name != rival) * count * score / (players - 1)
    met, precision, strengths = wins + wins.T, (_POINTS / PRIOR_DEVIATION) ** 2, np.zeros(len(places))
    for _ in range(500):
        chances = 1 / (1 + np.exp(strengths - strengths[:, None]))
        information = met * chances * (1 - chances)
        curvature = np.diag(information.sum(axis=1) + precision) - information
        step = np.linalg.solve(curvature, (wins - met * chances).sum(axis=1) - precision * strengths)
        strengths += step / max(1, np.abs(step).max())  # Newton's full step can overshoot
        if np.abs(step).max() < 1e-10:
            break
    centring = np.eye(len(places)) - 1 / len(places)
    margins = _Z_95 * _POINTS * np.sqrt(np.abs(np.diag(centring @ np.linalg.inv(curvature) @ centring)))
    values = MEAN + _POINTS * strengths
    return {
        name: Rating(float(value), float(value - margin), float(value + margin))
        for name, value, margin in zip(places, values, margins, strict=True)
    }

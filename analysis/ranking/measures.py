"""snake-ai's three measures of a learning curve."""

import math
from collections.abc import Iterable, Sequence
from statistics import median_low
from typing import NamedTuple

from analysis.ranking.entries import Result, mean_of

COMPETENT = 15  # the score whose first generation is the learning speed

Curve = Sequence[tuple[int, float]]


class Measures(NamedTuple):
    peak: float | None
    learning_speed: int | None
    robustness: float | None


def curve_of(result: Result, score: str) -> Curve:
    """Generations with their `training_score` or `validation_score`."""
    return [(row.generation, getattr(row, score)) for row in result.milestones if getattr(row, score) is not None]


def measure(results: Iterable[Result], score: str) -> Measures:
    """Means over runs, but for the learning speed, which a run may lack: that is when half of them had got there."""
    curves = [curve for result in results if (curve := curve_of(result, score))]
    if not curves:
        return Measures(None, None, None)
    speed = median_low(next((when for when, value in curve if value >= COMPETENT), math.inf) for curve in curves)
    return Measures(
        mean_of(max(value for _, value in curve) for curve in curves),
        int(speed) if speed < math.inf else None,
        mean_of(curve[-1][1] for curve in curves),
    )

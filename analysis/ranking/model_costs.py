"""Models' scores against what a sample of each costs."""

from collections.abc import Sequence

from analysis.ranking.models import ModelRow

COST, TOKENS = "cost_per_sample", "tokens_per_sample"


def best_for_cost(rows: Sequence[ModelRow], amount: str) -> list[ModelRow]:
    """The Pareto frontier of one track, cheapest first, by that column. It goes by the means, and is no test."""
    known = [(cost, row) for row in rows if (cost := getattr(row.standing, amount)) is not None and row.best]
    points = [(cost, row.standing.score) for cost, row in known]
    return [
        row
        for cost, row in sorted(known, key=lambda pair: pair[0])
        if not any(c <= cost and s >= row.standing.score and (c, s) != (cost, row.standing.score) for c, s in points)
    ]


def cost_measure(rows: Sequence[ModelRow]) -> str | None:
    """The column to set scores against: tokens where no model has a cost above 0, and None if neither is known."""
    return next((name for name in (COST, TOKENS) if any(getattr(row.standing, name) for row in rows)), None)

"""Each model's held-out score against its rounds, and against their cost, beside the control."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator, NullLocator

from analysis.colours import PALETTE
from analysis.plots.context import PlotContext
from analysis.plots.sheet import EDGE, MUTED, SMALL, WIDTH, Sheet
from analysis.ranking.notes import describe_setting
from analysis.ranking.rounds import CurvePoint, rounds_curves

_MOST_MODELS = 10
_LEFT, _GAP, _BELOW, _HEIGHT, _KEY_HEIGHT = 0.8, 0.3, 0.55, 2.9, 0.2
_KEY_COLUMNS = 3
_CONTROL: dict[str, Any] = {"linestyle": (0, (3, 2)), "markerfacecolor": "white", "linewidth": 1.1}


def rounds(context: PlotContext) -> Sheet | None:
    ranked = rounds_curves(context.board)
    if not (curves := ranked[:_MOST_MODELS]):
        return None
    points = [point for curve in curves for point in curve.points]
    has_cost = any(point.cost for point in points)
    spent = "cost" if has_cost else "tokens"
    has_control = any(point.control_groups and point.rounds > 1 for point in points)
    keys = [
        Line2D([], [], color=colour, marker="o", markersize=5, label=curve.model.label(30))
        for curve, colour in zip(curves, PALETTE, strict=False)
    ]
    caption = "The held-out score of each sample's best file so far, which its validation score chose."
    if has_control:
        keys.append(Line2D([], [], color=MUTED, marker="o", markersize=5, label="control", **_CONTROL))
        caption += " The control is the best of as many independent first answers."
    footnote = f"{describe_setting(context.board)} Means over samples, with 95% intervals where there are two or more."
    footnote += f" The best {_MOST_MODELS} of {len(ranked):,} models." if len(ranked) > _MOST_MODELS else ""
    above = _KEY_HEIGHT * -(-len(keys) // _KEY_COLUMNS) + 0.15
    sheet = Sheet("Rounds", caption, footnote, _BELOW + _HEIGHT + above)
    width = (WIDTH - EDGE - _LEFT - _GAP) / 2
    by_rounds, by_cost = (sheet.axes(left, _BELOW, width, _HEIGHT) for left in (_LEFT, _LEFT + width + _GAP))
    for place, (curve, colour) in enumerate(zip(curves, PALETTE, strict=False)):
        # Apart by a little, so that intervals do not cover each other.
        shift = 1.03 ** (2 * place - len(curves) + 1)
        _draw(by_rounds, curve.points, "rounds", "", colour, shift)
        _draw(by_cost, curve.points, spent, "", colour)
        if any(point.control_groups and point.rounds > 1 for point in curve.points):
            _draw(by_rounds, curve.points, "rounds", "control_", colour, 1.03 * shift)
            _draw(by_cost, curve.points, f"control_{spent}", "control_", colour)
    best = max(1.0, *(max(point.score, point.control_score or 0) for point in points))
    top = 1.05 * max(best, min(1.4 * best, max(point.ci_high or 0 for point in points)))
    counts = sorted({point.rounds for point in points})
    by_rounds.set_xscale("log", base=2)
    by_rounds.xaxis.set_minor_locator(NullLocator())
    by_rounds.set_xticks(counts, list(map(str, counts)))
    by_rounds.set(xlabel="Rounds", ylabel=context.board.score_label, ylim=(0, top))
    by_cost.set(xlabel=f"{spent.capitalize()} of a sample", ylim=(0, top), xlim=(0, None))
    by_cost.tick_params(labelleft=False)
    by_cost.xaxis.set_major_locator(MaxNLocator(5))
    if not has_cost:
        by_cost.xaxis.set_major_formatter(EngFormatter(sep=""))
    for axes in (by_rounds, by_cost):
        axes.grid(axis="y")
    corner = sheet.place(_LEFT, _BELOW + _HEIGHT + 0.05)
    sheet.figure.legend(handles=keys, loc="lower left", bbox_to_anchor=corner, ncols=_KEY_COLUMNS, fontsize=SMALL)
    return sheet


def _draw(axes: Axes, points: Sequence[CurvePoint], across: str, prefix: str, colour: str, shift: float = 1) -> None:
    names = (across, f"{prefix}score", f"{prefix}ci_low", f"{prefix}ci_high")
    rows = [[getattr(point, name) for name in names] for point in points]
    known = [(x * shift, *rest) for x, *rest in rows if x is not None and rest[0] is not None]
    style: dict[str, Any] = _CONTROL if prefix else {"linewidth": 1.8, "zorder": 3}
    axes.plot([row[0] for row in known], [row[1] for row in known], color=colour, marker="o", markersize=5, **style)
    for x, _, low, high in known:
        if low is not None:
            axes.vlines(x, low, high, color=colour, linewidth=0.9, alpha=0.3 if prefix else 0.6)

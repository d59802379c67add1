"""Score against something else, with a dot for each solution."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from analysis.plots.context import (
    BASELINE_DASHES,
    PlotContext,
    distinct_labels,
    distinct_levels,
    fitted_label,
    with_score,
)
from analysis.plots.curves import MOST_TOGETHER, ROOM_FOR_ZERO, tick_amounts
from analysis.plots.labels import scatter_labels, spread
from analysis.plots.sheet import EDGE, MUTED, POINTS, SMALL, WIDTH, Sheet, text_width, widest
from analysis.ranking.leaderboard import Row
from analysis.ranking.stats import Floats
from harness.text import tables

_LEFT, _BELOW, _HEIGHT = 0.8, 0.5, 4.2
_LINE = 0.5  # points; so thin that a label avoids a line only if that is easy
_KEY_COLUMNS, _KEY_LINE = 4, 0.17


def training_against_score(context: PlotContext) -> Sheet | None:
    rows = [row for row in context.solutions if row.standing.gap is not None]
    if not rows:
        return None
    claims = [row.standing.training_score or 0 for row in rows]
    # No board holds more than `most_food`, and one absurd claim must not flatten the others.
    xs, ys = np.clip(claims, 0, context.board.most_food), [row.standing.finished_score or 0 for row in rows]
    has_room = len(rows) <= MOST_TOGETHER
    caption = (
        "What a champion got or claimed in training, against what it earned on held-out games. The drop from the "
        f"diagonal is the gap. Dots are means over finished runs{', and small dots the runs' if has_room else ''}."
    )
    sheet, axes = _scatter_sheet(context, rows, "Training score against score", caption)
    runs = [(row, result.record) for row in rows for result in row.entry.finished]
    runs = [(row, run) for row, run in runs if run.training_score is not None and run.score is not None]
    spots = np.array([(run.training_score, run.score) for _, run in runs]).clip(0, context.board.most_food)
    if has_room:
        axes.scatter(spots[:, 0], spots[:, 1], 9, [context.colour(row) for row, _ in runs], alpha=0.45, linewidths=0)
        axes.vlines(xs, ys, xs, [context.colour(row) for row in rows], linewidth=0.9, alpha=0.6, linestyles=(0, (1, 2)))
    # The data's own range, with a stretch of the diagonal, and room for labels.
    (left, bottom), (right, top) = spots.min(axis=0), spots.max(axis=0)
    pad = max(0.12 * (right - left), 0.12 * (top - bottom), 0.7)
    left, bottom = min(left, top) - 2 * pad, min(bottom, right) - pad
    right, top = right + pad, max(top, min(right, 1.4 * top)) + pad / 2
    left, bottom = max(left, -pad / 4), max(bottom, -pad / 4)
    axes.set(xlim=(left, right), ylim=(bottom, top), xlabel="Training score (mean food)", ylabel="Score (mean food)")
    axes.axline((left, left), slope=1, color=MUTED, linewidth=0.8, label="training score = score")
    axes.legend(loc="upper left", labelcolor=MUTED)
    diagonal = _in_points(axes, np.linspace((left, left), (right, right), 80))
    taken = [(80, POINTS * _HEIGHT - 14, 160, 24), *((x, y, 1, 1) for x, y in diagonal)]
    remarks = [f" (claims {tables.score(claim)})" if claim != x else "" for claim, x in zip(claims, xs, strict=True)]
    _dots(axes, context, rows, np.column_stack([xs, ys]), remarks, taken)
    return sheet


def against_seconds(context: PlotContext) -> Sheet | None:
    caption = "A run's time depends on the machine and its load."
    return _score_against(context, lambda row: row.standing.seconds, "Score against time", caption, "Seconds a run")


def against_steps(context: PlotContext) -> Sheet | None:
    caption = "The game steps that a run played in training, which no machine changes."
    return _score_against(context, lambda row: row.standing.steps, "Score against steps played", caption, "Steps a run")


def against_code(context: PlotContext) -> Sheet | None:
    caption = "Blank lines, comments and docstrings are not counted."
    return _score_against(
        context, lambda row: row.entry.code_size.lines_of_code, "Score against lines of code", caption, "Lines of code"
    )


def _score_against(
    context: PlotContext, amount: Callable[[Row], float | None], title: str, caption: str, label: str
) -> Sheet | None:
    rows = [row for row in context.solutions if row.entry.scores and amount(row) is not None]
    if not rows:
        return None
    spots = np.array([(amount(row), row.standing.score) for row in rows])
    baselines, about_baselines = context.baselines_beside(spots[:, 1].max())
    caption += (" Bars are 95% intervals." if context.has_intervals else "") + about_baselines
    is_zero, most = spots[:, 0] <= 0, spots[:, 0].max()
    least = spots[~is_zero, 0].min(initial=max(most, 0))
    if (is_log := most > 12 * least) and is_zero.any():
        caption += " A dot on the left edge is at 0."
    names = [with_score(row) for row in baselines]
    sheet, axes = _scatter_sheet(context, rows, title, caption, right=widest(names) + 0.05)
    if is_log:
        spots[is_zero, 0] = edge = least / (ROOM_FOR_ZERO if is_zero.any() else 1.5)
        axes.set(xscale="log", xlim=(edge, most * 1.5), xlabel=f"{label} (log scale)")
    else:
        axes.set(xlim=(0, 1.15 * most or 1), xlabel=label)
    tick_amounts(axes, 9)
    best = max(*(row.standing.score or 0 for row in (*rows, *baselines)), 1)
    top = max(1.12 * best, min(1.02 * max(row.standing.ci_high or 0 for row in rows), 1.4 * best))
    axes.set(ylim=(0, top), ylabel="Score (mean food)")
    bars = np.array([(row.standing.ci_low, row.standing.ci_high) for row in rows], float)
    axes.vlines(spots[:, 0], bars[:, 0], bars[:, 1], [context.colour(row) for row in rows], linewidth=1.2, alpha=0.6)
    for row in distinct_levels(baselines):
        axes.axhline(
            row.standing.score or 0, color=context.colour(row), linestyle=BASELINE_DASHES, linewidth=1, zorder=1
        )
    levels = [row.standing.score or 0 for row in baselines]
    for name, place in zip(names, spread(levels, 0.16 * top / _HEIGHT, 0, top), strict=True):
        style = {"color": MUTED, "style": "italic", "va": "center_baseline"}
        axes.text(1.01, place, name, style, transform=axes.get_yaxis_transform())
    taken = [(0, POINTS * _HEIGHT * level / top, 2 * POINTS * WIDTH, _LINE) for level in levels]
    _dots(axes, context, rows, spots, [""] * len(rows), taken)
    return sheet


def _scatter_sheet(
    context: PlotContext, rows: Sequence[Row], title: str, caption: str, right: float = 0
) -> tuple[Sheet, Axes]:
    """Too many names for the plot go in a key under it, by rank."""
    lines = math.ceil(len(rows) / _KEY_COLUMNS) if len(rows) > MOST_TOGETHER else 0
    key_height = lines and lines * _KEY_LINE + 0.15
    sheet = context.sheet(title, caption + " Numbers are ranks." * bool(lines), key_height + _BELOW + _HEIGHT)
    across = (WIDTH - 2 * EDGE) / _KEY_COLUMNS
    for index, row in enumerate(rows if lines else ()):
        x, y = EDGE + index // lines * across, (lines - 1 - index % lines) * _KEY_LINE + 0.05
        sheet.text(x + 0.16, y, str(row.standing.rank), size=SMALL, color=MUTED, ha="right")
        sheet.text(x + 0.2, y, "\N{BLACK CIRCLE}", size=SMALL, color=context.colour(row))
        sheet.text(x + 0.34, y, fitted_label(row, across - 0.42, SMALL), size=SMALL)
    axes = sheet.axes(_LEFT, key_height + _BELOW, WIDTH - EDGE - _LEFT - right, _HEIGHT)
    axes.grid()
    return sheet, axes


def _area(axes: Axes) -> Floats:
    """In points."""
    return POINTS * np.array([axes.get_position().width * WIDTH, _HEIGHT])


def _in_points(axes: Axes, spots: Floats) -> Floats:
    return (axes.transData - axes.transAxes).transform(spots) * _area(axes)


def _dots(
    axes: Axes,
    context: PlotContext,
    rows: Sequence[Row],
    spots: Floats,
    remarks: Sequence[str],
    taken: Sequence[tuple[float, ...]],
) -> None:
    """With their labels. The axes' scales and limits must be final."""
    named = len(rows) <= MOST_TOGETHER
    colours = [context.colour(row) for row in rows]
    axes.scatter(spots[:, 0], spots[:, 1], 62 if named else 40, colours, ec="white", lw=0.8, zorder=4, clip_on=False)
    names = distinct_labels(rows, 2.0, SMALL) if named else [str(row.standing.rank) for row in rows]
    labels = [name + remark for name, remark in zip(names, remarks, strict=True)]
    area = _area(axes)
    dots = _in_points(axes, spots)
    sizes = np.array([(POINTS * text_width(label, SMALL) + 3, SMALL + 3) for label in labels])
    centres = scatter_labels(dots, sizes, (area[0], area[1]), np.array(taken))
    backing = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.6}
    for label, (x, y) in zip(labels, centres / area, strict=True):
        axes.text(x, y, label, size=SMALL, ha="center", va="center", transform=axes.transAxes, bbox=backing)
    nearest = np.clip(dots, centres - sizes / 2, centres + sizes / 2)
    lines = list(np.stack([dots, nearest], axis=1) / area)
    axes.add_collection(LineCollection(lines, colors=colours, linewidths=0.7, transform=axes.transAxes), False)

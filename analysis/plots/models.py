"""The ranking of models: each one's samples, with their mean and its interval."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from analysis.plots.context import BASELINE_DASHES, PlotContext
from analysis.plots.rows import BELOW, LEGEND, legend, right_column, score_texts
from analysis.plots.sheet import EDGE, FAINT, GRID, INK, MUTED, SMALL, WIDTH, Sheet, widest
from analysis.ranking.leaderboard import MOST_SHOWN
from analysis.ranking.models import ModelRow, rank_models
from analysis.ranking.notes import describe_setting

_ROW_HEIGHT, _BASELINE_NAMES = 0.48, 0.2


def models(context: PlotContext) -> Sheet | None:
    ranked = rank_models(context.board)
    if not (rows := ranked[:MOST_SHOWN]):
        return None
    labels = [f"{row.standing.rank}  {row.label(36)}" for row in rows]
    values = score_texts([(row.standing.score, row.standing.ci_high) for row in rows])
    caption = "The score of each sample that a model wrote, with the mean over its samples and its 95% interval."
    height, left = _ROW_HEIGHT * len(rows) + _BASELINE_NAMES, EDGE + widest(labels) + 0.15
    footnote = (
        f"{describe_setting(context.board)} A sample's score is the mean over its {context.board.unit}s. "
        "One sample gives no interval."
    )
    footnote += f" The best {MOST_SHOWN} of {len(ranked):,} models." if len(ranked) > MOST_SHOWN else ""
    sheet = Sheet("Models", caption, footnote, BELOW + height + LEGEND)
    width = WIDTH - EDGE - left - widest(values) - 0.15
    axes = sheet.axes(left, BELOW, width, height)
    top = -0.5 - _BASELINE_NAMES / _ROW_HEIGHT
    axes.set(ylim=(len(rows) - 0.5, top), yticks=[], xlabel=context.board.score_label)
    axes.spines["left"].set_visible(False)
    axes.spines["bottom"].set_color(FAINT)
    axes.grid(axis="x")
    for y, (row, label) in enumerate(zip(rows, labels, strict=True)):
        axes.text((EDGE - left) / width, y, label, transform=axes.get_yaxis_transform(), va="center_baseline")
        _draw_model(axes, y, row, context)
    right_column(axes, values)
    best = max(1, *(sample.score for row in rows for sample in row.samples))
    reach = max(best, min(max(row.standing.ci_high or 0 for row in rows), 1.3 * best))
    reach = max(reach, 1.08 * _draw_baselines(axes, context, 1.5 * best, top))
    axes.set(xlim=(-0.02 * reach, 1.04 * reach))
    has_failed = any(row.standing.worked_after_repair < 1 for row in rows)
    keys = [
        (Line2D([], [], color=MUTED, marker="o", markersize=4.5, linestyle=""), "a sample, in its solution's colour"),
        has_failed and (Line2D([], [], color=INK, marker="x", linestyle=""), "failed: 0"),
        (Line2D([], [], color=INK, marker="o", markersize=6, linewidth=2), "mean and interval"),
    ]
    legend(sheet, axes, [key for key in keys if key])
    return sheet


def _draw_baselines(axes: Axes, context: PlotContext, most: float, top: float) -> float:
    """Those that score up to `most`. Returns the highest of their scores."""
    near = {row: score for row in context.baselines if (score := row.standing.score or 0) <= most}
    for row, score in near.items():
        is_crowded = any(0 < other - score < 0.1 * most for other in near.values())
        axes.axvline(score, color=context.colour(row), linestyle=BASELINE_DASHES, linewidth=0.9, zorder=1)
        side = "right" if is_crowded else "left"
        axes.text(score, top, f" {row.label} ", color=MUTED, size=SMALL, style="italic", ha=side, va="top")
    return max(near.values(), default=0)


def _draw_model(axes: Axes, y: int, row: ModelRow, context: PlotContext) -> None:
    standing = row.standing
    axes.axhspan(y - 0.44, y + 0.44, color=GRID, alpha=0.4, linewidth=0, zorder=0)
    if standing.ci_low is not None and standing.ci_high is not None:
        axes.plot([standing.ci_low, standing.ci_high], [y, y], color=INK, linewidth=2, solid_capstyle="butt")
    axes.plot(standing.score, y, "o", color=INK, markersize=7.5, markeredgecolor="white", markeredgewidth=0.8, zorder=4)
    # Samples lie above and below the interval, at several heights, so that failed ones do not cover each other.
    in_order = sorted(row.samples, key=lambda sample: sample.score)
    for sample, offset in zip(in_order, np.resize([-0.17, 0.17, -0.31, 0.31], len(in_order)), strict=True):
        marker, colour = ("o", context.colour(sample.row)) if sample.works else ("x", INK)
        axes.plot(sample.score, y + offset, marker, color=colour, markersize=4.5, zorder=5)

"""The ranking of models: each one's samples, with their mean and its interval."""

import numpy as np
from matplotlib.axes import Axes

from analysis.plots.context import BASELINE_DASHES, PlotContext, distinct_levels
from analysis.plots.labels import Label
from analysis.plots.row_layout import row_sheet
from analysis.plots.rows import score_texts
from analysis.plots.sheet import Sheet, mark_key
from analysis.plots.theme import GRID, INK, MUTED, PAPER
from analysis.ranking.leaderboard import MOST_SHOWN
from analysis.ranking.models import ModelRow, rank_models

_ROW_HEIGHT = 0.42


def models(context: PlotContext) -> Sheet | None:
    ranked = rank_models(context.board)
    if not (rows := ranked[:MOST_SHOWN]):
        return None
    values = score_texts([(row.standing.score, row.standing.ci_high) for row in rows])
    labels = [
        Label(row.label().removesuffix(row.suffix), row.suffix, str(row.standing.rank), value=value)
        for row, value in zip(rows, values, strict=True)
    ]
    best = max(1, *(sample.score for row in rows for sample in row.samples))
    baselines = context.baselines_beside(best)
    caption = "The score of each sample that a model wrote, with the mean over its samples and its 95% interval."
    caption += context.describe_baselines(baselines, are_labelled=False)
    footnote = context.setting(sample.row for row in rows for sample in row.samples)
    footnote += f" A sample's score is the mean over its {context.board.unit}s. One sample gives no interval."
    footnote += f" The best {MOST_SHOWN} of {len(ranked):,} models." if len(ranked) > MOST_SHOWN else ""
    keys = [mark_key("a sample, in its solution's colour", MUTED, "o", 4.5)]
    keys += [mark_key("failed: 0", INK, "x", 5)] if any(row.standing.worked_after_repair < 1 for row in rows) else []
    keys.append(mark_key("mean and interval", INK, "o", 6, linewidth=2))
    sheet, axes, ys = row_sheet("Models", caption, footnote, context.width, labels, keys, _ROW_HEIGHT)
    for y, row in zip(ys, rows, strict=True):
        _draw_model(axes, y, row, context)
    for each in distinct_levels(baselines):
        axes.axvline(each.standing.score or 0, color=context.colour(each), linestyle=BASELINE_DASHES, lw=0.9, zorder=1)
    reach = max(best, min(max(row.standing.ci_high or 0 for row in rows), 1.3 * best))
    reach = max([reach, *(each.standing.score or 0 for each in baselines)])
    axes.set(xlim=(-0.02 * reach, 1.04 * reach), xlabel=context.board.score_label)
    return sheet


def _draw_model(axes: Axes, y: float, row: ModelRow, context: PlotContext) -> None:
    standing = row.standing
    axes.axhspan(y - 0.44, y + 0.44, color=GRID, alpha=0.4, linewidth=0, zorder=0)
    if standing.ci_low is not None and standing.ci_high is not None:
        axes.plot([standing.ci_low, standing.ci_high], [y, y], color=INK, linewidth=2, solid_capstyle="butt")
    axes.plot(standing.score, y, "o", color=INK, markersize=7.5, markeredgecolor=PAPER, markeredgewidth=0.8, zorder=4)
    # Samples lie above and below the interval, at several heights, so that failed ones do not cover each other.
    in_order = sorted(row.samples, key=lambda sample: sample.score)
    for sample, offset in zip(in_order, np.resize([-0.17, 0.17, -0.31, 0.31], len(in_order)), strict=True):
        marker, colour = ("o", context.colour(sample.row)) if sample.works else ("x", INK)
        axes.plot(sample.score, y + offset, marker, color=colour, markersize=4.5, zorder=5)

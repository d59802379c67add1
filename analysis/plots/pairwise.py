"""Every solution against every other."""

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import PercentFormatter

from analysis.plots.context import PlotContext
from analysis.plots.rows import label_margin, label_rows
from analysis.plots.sheet import EDGE, INK, MUTED, SMALL, TEXT, WIDTH, Sheet
from analysis.ranking import stats
from analysis.ranking.leaderboard import MOST_SHOWN
from analysis.ranking.notes import describe_test

_MOST_WITH_NUMBERS = 16
_SCALE = LinearSegmentedColormap.from_list("improvement", ["#e8a35c", "#f7f7f5", "#6fa8d6"])


def pairwise(context: PlotContext) -> Sheet | None:
    rows = context.board.contenders[:MOST_SHOWN]
    if (count := len(rows)) < 2:
        return None
    has_numbers = count <= _MOST_WITH_NUMBERS
    scores = [row.entry.scores for row in rows]
    chances = np.array([[stats.probability_of_improvement(one, other) for other in scores] for one in scores])
    apart = context.board.family.told_apart[:count, :count]
    left = label_margin(rows)
    cell = float(
        np.clip(
            (WIDTH - EDGE - left) / count, 0.43 if has_numbers else 0.165, float(np.interp(count, [3, 10], [0.8, 0.55]))
        )
    )
    side, unit = cell * count, context.board.unit
    caption = (
        f"Row against column, by rank. The colour is how often a {unit} of the row beats a {unit} of the column"
        + (", and the number is the difference in score. Bold with a star" if has_numbers else ". A dot")
        + f": told apart by {describe_test(context.board.family)}."
    )
    sheet = context.sheet("Pairwise comparison", caption, side + 1.15, max(left + max(side, 3.2) + EDGE, 6.5))
    axes = sheet.axes(left, 0.8, side, side)
    edges = np.arange(count + 1) - 0.5
    shown = np.ma.masked_array(chances, np.eye(count, dtype=bool))
    mesh = axes.pcolormesh(edges, edges, shown, cmap=_SCALE, vmin=0, vmax=1, edgecolors="white", linewidth=0.6)
    label_rows(axes, context, rows)
    axes.set(xlim=(-0.5, count - 0.5), xticks=[])
    axes.spines[:].set_visible(False)
    size = TEXT if has_numbers else SMALL - 1
    for x, row in enumerate(rows):
        axes.text(x, -0.5 - 0.17 / cell, str(row.standing.rank), color=MUTED, size=size, ha="center", va="bottom")
    colours = [context.colour(row) for row in rows]
    axes.scatter(range(count), np.full(count, -0.5 - 0.09 / cell), 42, colours, marker="s", clip_on=False, linewidths=0)
    if has_numbers:
        for y, x in np.argwhere(~shown.mask):
            text = f"{context.board.family.mean[y, x]:+z.1f}".replace("-", "\N{MINUS SIGN}") + "*" * int(apart[y, x])
            weight = "bold" if apart[y, x] else "normal"
            axes.text(x, y, text, size=SMALL - (cell < 0.5), weight=weight, ha="center", va="center_baseline")
    else:
        axes.plot(*np.nonzero(apart), "o", color=INK, markersize=2.6, markeredgewidth=0)
    bar = sheet.figure.colorbar(mesh, sheet.axes(left, 0.48, 3, 0.11), orientation="horizontal", ticks=[0, 0.5, 1])
    bar.ax.xaxis.set_major_formatter(PercentFormatter(1))
    bar.set_label("Probability of improvement", labelpad=3)
    bar.ax.spines[:].set_visible(False)
    return sheet

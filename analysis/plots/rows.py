"""Plots with a row for each solution: the ranking, how games end, and the spread of food."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from analysis.plots.context import BASELINE_DASHES, PlotContext, distinct_levels, fitted_label
from analysis.plots.sheet import EDGE, FAINT, INK, MUTED, POINTS, SMALL, WIDTH, Sheet, widest
from analysis.ranking.leaderboard import Row, Verdict
from analysis.ranking.notes import describe_test, why_unclear
from analysis.ranking.suite import REFERENCE, SuiteBoard
from analysis.ranking.untrained import NOT_TRAINED
from harness.game.rules import Ending
from harness.game.seeds import GRADED_GAMES
from harness.text.tables import number

_SHADE = "#fef8e6"
# From dark to light, so that they differ in any sight and in print, and unlike any solution's colour.
_ENDING_COLOURS = {
    Ending.WALL.label: ("#26354a", "white"),
    Ending.BODY.label: ("#7488a3", "white"),
    Ending.STEP_LIMIT.label: ("#d5dde8", INK),
    Ending.STARVED.label: ("#d9b98a", INK),
    Ending.FULL_BOARD.label: ("#ffe14d", INK),
}
BELOW, LEGEND = 0.5, 0.32


def ranking(context: PlotContext) -> Sheet | None:
    board, rows = context.board, [row for row in context.rows if row.standing.score is not None]
    if not context.board.contenders:
        return None
    values = score_texts([(row.standing.score, row.standing.ci_high) for row in rows])
    caption = f"Mean food of each run's champion on {GRADED_GAMES:,} held-out games"
    if isinstance(board, SuiteBoard):
        caption = f"Each seed's mean over the tasks of its held-out food, in percent of the {REFERENCE} planner's"
    caption += f", with the mean over {board.unit}s and its 95% interval." if context.has_intervals else "."
    best = max(score for row in rows for score in row.entry.scores or [0])
    near, _ = context.baselines_beside(best)
    far = [row for row in context.baselines if row not in near]
    caption += " An arrow is a baseline beyond the axis." if far else ""
    if any(row.standing.untrained_runs for row in rows):
        caption += f" {NOT_TRAINED.capitalize()}: a run played no game, or started near its final score."
    if unclear := any(row.standing.versus_leader is Verdict.UNCLEAR for row in rows):
        caption += f" Shaded rows need not be equal: {why_unclear(board)} ({describe_test(context.board.family)})."
    sheet, axes = _row_sheet(context, rows, "Ranking", caption, widest(values) + 0.15)
    best = max([best, *(row.standing.score or 0 for row in near)])
    reach = max(best, min(max(row.standing.ci_high or 0 for row in rows), 1.4 * best), 1)
    reach *= 1.12 if far else 1  # so that an arrow does not seem to be level with the leader
    for y, row in enumerate(rows):
        if row in far:
            axes.plot(1.02 * reach, y, ">", color=context.colour(row), markersize=6)
        else:
            _draw_standing(axes, y, row, context.colour(row))
        if unclear and row.standing.versus_leader in (Verdict.LEADER, Verdict.UNCLEAR):
            axes.axhspan(y - 0.5, y + 0.5, color=_SHADE, linewidth=0, zorder=0, antialiased=False)
    for row in distinct_levels(near):
        axes.axvline(row.standing.score or 0, color=context.colour(row), linestyle=BASELINE_DASHES, lw=0.9, zorder=1)
    right_column(axes, values)
    axes.set(xlim=(-0.02 * reach, 1.04 * reach), xlabel=board.score_label)
    axes.xaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10]))
    leader = context.board.contenders[0].label
    leader = leader if widest([leader]) < 1.05 else "the leader"  # its name is clearer, with a baseline above it
    keys = [
        (
            Line2D([], [], color=MUTED, marker="o", markersize=3.5 if context.has_intervals else 6, linestyle=""),
            f"a {board.unit}",
        ),
        any(any(row.entry.failures) for row in rows)
        and (Line2D([], [], color=INK, marker="x", linestyle=""), "failed: 0"),
        context.has_intervals
        and (Line2D([], [], color=MUTED, marker="o", markersize=6, linewidth=2), "mean and interval"),
        (Line2D([], [], color=MUTED, marker="D", markersize=5, linestyle=""), "a baseline"),
        unclear and (Patch(color=_SHADE), f"cannot be told from {leader}"),
    ]
    legend(sheet, axes, [key for key in keys if key])
    return sheet


def _draw_standing(axes: Axes, y: int, row: Row, colour: str) -> None:
    standing, scores = row.standing, row.entry.scores
    mean = standing.score or 0
    if row.entry.is_baseline:
        axes.plot(mean, y, "D", color=colour, markersize=5.5)
        return
    if standing.ci_low is not None and standing.ci_high is not None:
        axes.plot([standing.ci_low, standing.ci_high], [y, y], color=colour, linewidth=2, solid_capstyle="butt")
    axes.plot(mean, y, "o", color=colour, markersize=7.5, markeredgecolor="white", markeredgewidth=0.8, zorder=4)
    # Neighbouring runs lie at different heights, off the interval, so that none is hidden.
    heights = np.full(len(scores), float(y))
    if len(scores) > 1:
        heights[np.argsort(scores)] += np.resize([-0.24, 0.24, -0.36, 0.36], len(scores))
    failed = np.array(row.entry.failures)
    axes.plot(np.array(scores)[~failed], heights[~failed], "o", color=colour, markersize=3.6, alpha=0.65, mew=0)
    if failed.any():
        axes.plot(np.zeros(failed.sum()), heights[failed], "x", color=INK, markersize=4.5, zorder=5)


def score_texts(scores: Sequence[tuple[float | None, float | None]]) -> list[str]:
    """From each score and the top of its interval, with the decimal points in line."""
    digits = max(len(number(score)) for score, _ in scores)
    return [
        number(score).rjust(digits, "\N{FIGURE SPACE}") + ("" if high is None else f" ± {high - (score or 0):.2f}")
        for score, high in scores
    ]


def endings(context: PlotContext) -> Sheet | None:
    graded = {row: row.entry.games for row in context.rows if row.entry.games}
    if all(row.entry.is_baseline for row in graded):
        return None
    caption = "The share of the held-out games that end in each way, over all of a solution's champions."
    sheet, axes = _row_sheet(context, list(graded), "How games end", caption, 0.15)
    start, keys = np.zeros(len(graded)), []
    for ending, (colour, ink) in _ENDING_COLOURS.items():
        shares = np.array([games.endings.get(ending, 0) / sum(games.food_counts) for games in graded.values()])
        if shares.any():
            ys = np.flatnonzero(shares)
            axes.barh(ys, shares[ys], 0.76, start[ys], color=colour, edgecolor="white", linewidth=0.5)
            for y in np.flatnonzero(shares >= 0.07).tolist():
                middle = start[y] + shares[y] / 2
                axes.text(middle, y, f"{shares[y]:.0%}", color=ink, size=SMALL, ha="center", va="center_baseline")
            keys.append((Patch(color=colour), ending))
            start += shares
    axes.set(xlim=(0, 1), xlabel="Share of games")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(False)
    legend(sheet, axes, keys)
    return sheet


def food(context: PlotContext) -> Sheet | None:
    graded = {row: row.entry.games for row in context.rows if row.entry.games}
    if all(row.entry.is_baseline for row in graded):
        return None
    caption = "How often a held-out game ends with each amount of food. Every row is scaled to its own tallest bar."
    sheet, axes = _row_sheet(context, list(graded), "Food a game", caption, 0.15, row_height=0.4)
    for y, (row, games) in enumerate(graded.items()):
        heights, floor = np.array(games.food_counts) / max(games.food_counts), y + 0.34
        edges = np.arange(len(heights) + 1) - 0.5
        axes.stairs(floor - 0.74 * heights, edges, baseline=floor, fill=True, color=context.colour(row), linewidth=0)
        low, median, high = (games.food_quantile(share) for share in (0.25, 0.5, 0.75))
        axes.plot([low, high], [floor, floor], color=INK, linewidth=1.6, solid_capstyle="butt")
        axes.plot(median, floor, "o", color="white", markeredgecolor=INK, markersize=4.5)
    axes.set(xlim=(-1, max(len(games.food_counts) for games in graded.values())), xlabel="Food in one game")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    key = Line2D([], [], color=INK, linewidth=1.6, marker="o", markerfacecolor="white", markersize=4.5)
    legend(sheet, axes, [(key, "median and middle half")])
    return sheet


def label_margin(rows: Sequence[Row]) -> float:
    """The room that `label_rows` needs on the left of its axes."""
    return EDGE + widest(_labels(rows)) + _rank_width(rows) + 0.32


def label_rows(axes: Axes, context: PlotContext, rows: Sequence[Row]) -> None:
    """Rank, colour and name. Row `y` is `rows[y]`, from the top."""
    axes.set(ylim=(len(rows) - 0.5, -0.5), yticks=[])
    inch = 1 / (axes.get_position().width * axes.get_figure().bbox_inches.width)  # type: ignore[union-attr]
    beside = axes.get_yaxis_transform()
    ranks_end = (EDGE + _rank_width(rows) - label_margin(rows)) * inch
    for y, (row, label) in enumerate(zip(rows, _labels(rows), strict=True)):
        style = {"style": "italic", "color": MUTED} if row.entry.is_baseline else {}
        axes.text(ranks_end, y, _rank(row), transform=beside, color=MUTED, ha="right", va="center_baseline")
        axes.text(ranks_end + 0.24 * inch, y, label, style, transform=beside, va="center_baseline")
    xs, colours = np.full(len(rows), ranks_end + 0.12 * inch), [context.colour(row) for row in rows]
    axes.scatter(xs, range(len(rows)), 42, colours, marker="s", transform=beside, clip_on=False, linewidths=0)


def _labels(rows: Sequence[Row]) -> list[str]:
    return [fitted_label(row, 2.3) for row in rows]


def _rank(row: Row) -> str:
    return str(row.standing.rank or "")


def _rank_width(rows: Sequence[Row]) -> float:
    return widest(map(_rank, rows))


def _row_sheet(
    context: PlotContext, rows: Sequence[Row], title: str, caption: str, right: float, row_height: float = 0.32
) -> tuple[Sheet, Axes]:
    height = len(rows) * float(np.interp(len(rows), [3, 13, 45], [1.4 * row_height, row_height, 0.64 * row_height]))
    sheet, left = context.sheet(title, caption, BELOW + height + LEGEND), label_margin(rows)
    axes = sheet.axes(left, BELOW, WIDTH - EDGE - left - right, height)
    label_rows(axes, context, rows)
    axes.spines["left"].set_visible(False)
    axes.spines["bottom"].set_color(FAINT)
    axes.grid(axis="x")
    return sheet, axes


def right_column(axes: Axes, texts: Sequence[str]) -> None:
    for y, text in enumerate(texts):
        axes.annotate(
            text, (1, y), (0.12 * POINTS, 0), axes.get_yaxis_transform(), "offset points", va="center_baseline"
        )


def legend(sheet: Sheet, axes: Axes, keys: Sequence[tuple[Line2D | Patch, str]]) -> None:
    """Under the caption, since long names can leave the axes too narrow for it."""
    handles, labels = zip(*keys, strict=True)
    corner = ((EDGE - 0.1) / sheet.width, axes.get_position().y1)
    spacing: dict[str, Any] = {
        "borderaxespad": 0,
        "borderpad": 0.9,
        "columnspacing": 1.2,
        "handletextpad": 0.5,
        "handlelength": 1.6,
    }
    sheet.figure.legend(handles, labels, loc="lower left", bbox_to_anchor=corner, ncols=len(keys), **spacing)

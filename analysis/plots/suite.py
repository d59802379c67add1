"""A suite's own plots: each solution's score on each task, and learning curves by task."""

import math

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.lines import Line2D

from analysis.plots import curves
from analysis.plots.context import BASELINE_DASHES, PlotContext, distinct_levels, fitted_label
from analysis.plots.labels import spread
from analysis.plots.rows import label_margin, label_rows
from analysis.plots.sheet import EDGE, INK, MUTED, SMALL, TEXT, WIDTH, Sheet, widest
from analysis.ranking.leaderboard import Row
from analysis.ranking.suite import REFERENCE, SuiteBoard, SuiteEntry
from harness.game.seeds import GRADED_GAMES

_SCALE = LinearSegmentedColormap.from_list("share", ["#f7f7f5", "#8fbde0", "#17497a"])
_SCORE = "validation_score"
_DARK = 68  # the score from which a cell's number is white
_LEFT, _PANEL_HEIGHT, _PANEL_COLUMNS = 0.72, 2.15, 3


def by_task(context: PlotContext[SuiteBoard]) -> Sheet | None:
    tasks = context.board.suite.tasks
    rows = [row for row in context.rows if row.standing.score is not None]
    if not context.board.contenders:
        return None
    scores = np.array([[row.standing.score, *map(row.entry.task_score, tasks)] for row in rows])
    headings, left, height = ["suite", *tasks], label_margin(rows), len(rows) * (0.32 if len(rows) < 25 else 0.22)
    room = (WIDTH - EDGE - left) / len(headings)
    widths = np.maximum([widest([heading]) + 0.12 for heading in headings], 0.55)
    widths += max(room - widths.mean(), 0)
    edges = np.append(0, widths.cumsum())
    caption = (
        f"Mean food on {GRADED_GAMES:,} held-out games, in percent of what the {REFERENCE} planner eats on that task. "
        "The suite's score is the mean over the tasks."
    )
    sheet = context.sheet("Score by task", caption, height + 0.4, left + edges[-1] + EDGE)
    axes = sheet.axes(left, 0.1, edges[-1], height)
    levels = np.arange(len(rows) + 1) - 0.5
    axes.pcolormesh(edges, levels, scores, cmap=_SCALE, vmin=0, vmax=100, edgecolors="white", linewidth=1)
    axes.axvline(edges[1], color="white", linewidth=6)
    label_rows(axes, context, rows)
    axes.set(xlim=(0, edges[-1]), xticks=[])
    axes.spines[:].set_visible(False)
    for column, (heading, x) in enumerate(zip(headings, edges[:-1] + widths / 2, strict=True)):
        weight = "normal" if column else "bold"
        sheet.text(left + x, height + 0.18, heading, weight=weight, ha="center")
        for y, score in enumerate(scores[:, column]):
            ink = "white" if score >= _DARK else INK
            axes.text(x, y, f"{score:.1f}", color=ink, weight=weight, ha="center", va="center_baseline")
    return sheet


def curves_by_task(context: PlotContext[SuiteBoard]) -> Sheet | None:
    board, rows = context.board, context.solutions[: curves.MOST_TOGETHER]
    has_intervals = curves.have_intervals((part for row in rows for part in row.entry.parts.values()), _SCORE)
    panels = {task: found for task in board.tasks if (found := _curves_on(task, rows, has_intervals))}
    if not panels:
        return None
    drawn = [curve for found in panels.values() for curve in found]
    rows = [row for row in rows if any(curve.row is row for curve in drawn)]
    caption = f"Each checkpoint's mean food on {GRADED_GAMES:,} validation games. Each task has its own scale."
    caption += curves.describe_bands(drawn, has_intervals) + " Numbers are ranks, and grey dashes baselines."
    if any(not curve.row.entry.parts[task].finished for task, found in panels.items() for curve in found):
        caption += " A dashed curve has no finished run."
    if len(context.solutions) > curves.MOST_TOGETHER:
        caption += f" Only the best {curves.MOST_TOGETHER} solutions are drawn."
    columns = min(len(panels), _PANEL_COLUMNS)
    lines, across = math.ceil(len(panels) / columns), (WIDTH - EDGE - _LEFT + 0.42) / columns
    key_height = 0.19 * math.ceil(len(rows) / _PANEL_COLUMNS) + 0.15
    sheet = context.sheet("Learning curves, by task", caption, 0.25 + lines * _PANEL_HEIGHT + key_height)
    for index, (task, found) in enumerate(panels.items()):
        line, column = divmod(index, columns)
        left, bottom = _LEFT + column * across, 0.55 + (lines - 1 - line) * _PANEL_HEIGHT
        axes = sheet.axes(left, bottom, across - 0.58, _PANEL_HEIGHT - 0.6)
        levels = {row: row.entry.task_food(task) or 0 for row in context.baselines}
        top = 1.15 * max(1, *(curve.mean.max() for curve in found))
        last = max(board.protocol.max_steps or 1, *(curve.x[-1] for curve in found))
        curves.Frame((0, last), top, False, "", "", []).apply(axes, 4)
        axes.tick_params(labelsize=SMALL, length=2)
        axes.grid(axis="y")
        sheet.text(left, bottom + _PANEL_HEIGHT - 0.54, task, size=TEXT, weight="bold")
        for row in distinct_levels(context.baselines):
            if 0.03 * top < levels[row] < 0.92 * top:
                axes.axhline(levels[row], color=context.colour(row), linestyle=BASELINE_DASHES, linewidth=0.9)
                axes.text(0.02 * last, levels[row], row.label, color=MUTED, size=SMALL, style="italic", va="bottom")
        ends = spread([curve.mean[-1] for curve in found], 0.105 * top / (_PANEL_HEIGHT - 0.6), 0, top)
        for curve, end in zip(found[::-1], ends[::-1], strict=True):
            is_unfinished = not curve.row.entry.parts[task].finished
            curves.draw_curve(axes, curve, context.colour(curve.row), 1.3, 0.12, dashed=is_unfinished)
            axes.text(1.03 * last, end, str(curve.row.standing.rank or ""), size=SMALL - 1, va="center_baseline")
    sheet.text((_LEFT + WIDTH - EDGE) / 2, 0.1, "Steps played", ha="center")
    sheet.text(EDGE - 0.08, 0.3 + lines * _PANEL_HEIGHT / 2, "Validation score (mean food)", rotation=90, va="center")
    sheet.figure.legend(
        [Line2D([], [], color=context.colour(row), linewidth=3) for row in rows],
        [f"{row.standing.rank or ''}  {fitted_label(row, 1.7, SMALL)}" for row in rows],
        loc="lower left",
        bbox_to_anchor=sheet.place(EDGE - 0.05, 0.35 + lines * _PANEL_HEIGHT),
        ncols=_PANEL_COLUMNS,
        fontsize=SMALL,
        borderaxespad=0,
        handlelength=1.2,
        columnspacing=1.2,
    )
    return sheet


def _curves_on(task: str, rows: list[Row[SuiteEntry]], has_intervals: bool) -> list[curves.MeanCurve]:
    parts = {row: row.entry.parts[task] for row in rows if task in row.entry.parts}
    found = (curves.mean_curve(row, _SCORE, "steps", has_intervals, part) for row, part in parts.items())
    return [curve for curve in found if curve]

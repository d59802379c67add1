"""The report's plots, by name and in order."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from PIL import Image

from analysis.plots import curves, rows, scatter, suite
from analysis.plots.context import PlotContext
from analysis.plots.models import models
from analysis.plots.pairwise import pairwise
from analysis.plots.rounds import rounds
from analysis.plots.sheet import Sheet, house_style
from analysis.ranking.suite import SuiteBoard

Plots = dict[str, Callable[[PlotContext], Sheet | None]]

PLOTS: Plots = {
    "models": models,
    "rounds": rounds,
    "ranking": rows.ranking,
    "learning_curves": curves.by_generation,
    "learning_curves_by_games": curves.by_games,
    "learning_curves_by_steps": curves.by_steps,
    "training_curves": curves.imported_training_scores,
    "training_score": scatter.training_against_score,
    "pairwise": pairwise,
    "endings": rows.endings,
    "food": rows.food,
    "compute_seconds": scatter.against_seconds,
    "compute_steps": scatter.against_steps,
    "lines_of_code": scatter.against_code,
}
SUITE_PLOTS: Plots = {
    "tasks": suite.by_task,
    "models": models,
    "rounds": rounds,
    "ranking": rows.ranking,
    "learning_curves": suite.curves_by_task,
    "pairwise": pairwise,
}


@dataclass(frozen=True)
class Picture:
    name: str
    title: str
    caption: str
    png: bytes
    svg: bytes


def draw_all(context: PlotContext) -> Iterator[Picture]:
    for name, plot in (SUITE_PLOTS if isinstance(context.board, SuiteBoard) else PLOTS).items():
        with house_style():
            sheet = plot(context)
            picture = sheet and Picture(name, sheet.title, sheet.caption, sheet.png(), sheet.svg())
        if picture:
            yield picture


def comparison_png(context: PlotContext) -> bytes:
    """What stands in for snake-ai's one picture: the ranking, its training curves, and score against code."""
    plots = [curves.by_training_score, scatter.against_code]
    if isinstance(context.board, SuiteBoard):
        plots = [suite.by_task, suite.curves_by_task]
    with house_style():
        sheets = [sheet for plot in (rows.ranking, *plots) if (sheet := plot(context))]
        sheets = sheets or [context.sheet("Nothing to compare yet", "No run has reached a checkpoint.", 0.2)]
        parts = [Image.open(io.BytesIO(sheet.png())) for sheet in sheets]
    size = max(part.width for part in parts), sum(part.height for part in parts)
    whole, top = Image.new("RGB", size, "white"), 0
    for part in parts:
        whole.paste(part, (0, top))
        top += part.height
    content = io.BytesIO()
    whole.save(content, "png", compress_level=3)
    return content.getvalue()

"""The report: tables, plots and `report.html`, in one folder."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from analysis.plots.context import PlotContext
from analysis.plots.gallery import PLOTS, Picture, draw_all
from analysis.ranking.leaderboard import Leaderboard
from analysis.ranking.loading import Findings
from analysis.report import exports, tables
from analysis.report.model_table import models_table
from analysis.report.page import render_page
from analysis.report.profiles import SOURCE_BUDGET, Profile, profiles
from analysis.report.tables import Table
from harness.game.seeds import GRADED_GAMES
from harness.store.files import write_atomically
from harness.tasks.registry import TASKS

PAGE = "report.html"

_MODEL_FILES = ("models.json", "models.csv")
_FURTHER_TABLES = (tables.leader_table, tables.measures_table, tables.code_table)


@dataclass(frozen=True)
class Chapter:
    """One task."""

    context: PlotContext
    ranking: Table
    models: Table  # without rows, unless solutions have provenance
    further: list[Table]
    pictures: list[Picture]
    profiles: list[Profile]


def write_report(findings: Findings, boards: Sequence[Leaderboard], out: Path) -> Path:
    """Returns the page. Files of an earlier report that this one lacks are removed, and no other file."""
    chapters = [_chapter(PlotContext(board, findings.colours), SOURCE_BUDGET // len(boards)) for board in boards]
    rows = exports.leaderboard_rows(boards)
    texts = {
        "leaderboard.json": exports.as_json(rows),
        "leaderboard.csv": exports.as_csv(exports.LEADERBOARD_COLUMNS, rows),
        "leaderboard.md": _markdown(chapters),
        "pairwise.csv": exports.as_csv(exports.PAIR_COLUMNS, exports.pair_rows(boards)),
    }
    if models := exports.model_rows(boards):
        texts |= zip(
            _MODEL_FILES, (exports.as_json(models), exports.as_csv(exports.MODEL_COLUMNS, models)), strict=True
        )
    files = {name: text.encode(errors="replace") for name, text in texts.items()}
    for chapter in chapters:
        for picture in chapter.pictures:
            files |= zip(
                _plot_files(chapter.context.board.task.name, picture.name), (picture.png, picture.svg), strict=True
            )
    files[PAGE] = render_page(PAGE, chapters=chapters, skipped=findings.skipped, graded_games=GRADED_GAMES)
    for name, content in files.items():
        write_atomically(out / name, content)
    plot_files = (name for task in TASKS for plot in PLOTS for name in _plot_files(task, plot))
    for stale in {*plot_files, *_MODEL_FILES} - set(files):
        (out / stale).unlink(missing_ok=True)
    return out / PAGE


def _chapter(context: PlotContext, source_budget: int) -> Chapter:
    further = [table for make in _FURTHER_TABLES if (table := make(context.board)).rows]
    solutions = list(profiles(context.board, source_budget))
    ranking, models = tables.ranking_table(context.board), models_table(context.board)
    return Chapter(context, ranking, models, further, list(draw_all(context)), solutions)


def _plot_files(task: str, plot: str) -> tuple[str, str]:
    return f"{task}_{plot}.png", f"{task}_{plot}.svg"


def _markdown(chapters: Iterable[Chapter]) -> str:
    return "\n".join(
        exports.as_markdown(chapter.context.board.task.name, table, 1 if table is chapter.ranking else 2)
        for chapter in chapters
        for table in (chapter.ranking, chapter.models, *chapter.further)
        if table.rows
    )

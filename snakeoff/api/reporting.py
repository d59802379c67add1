"""Ranking the runs in a checkpoint folder, and writing the report."""

import tempfile
import webbrowser
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.ranking.leaderboard import Ranking
from analysis.ranking.loading import Findings, load_folder
from analysis.ranking.selection import NothingToAnalyse, Selection
from analysis.ranking.suite import all_boards
from harness.store.files import write_atomically
from harness.text.progress import Say, say, say_nothing
from harness.tracks import Track
from snakeoff.api.arguments import BadArgument, StrPath, StrPaths, as_bad_argument, checked, stored_suite, stored_task

if TYPE_CHECKING:
    from pandas import DataFrame


def analyze(
    checkpoints: StrPaths = "checkpoints",
    *,
    out: StrPath = "report",
    solutions: str | Iterable[str] = (),
    task: StrPath | None = None,
    suite: StrPath | None = None,
    track: str | None = None,
    xg: bool = False,
    protocol: str | None = None,
    solutions_dirs: StrPaths = (),
    show: bool = False,
    progress: bool = True,
) -> "DataFrame":
    """Writes the tables, the plots and report.html to `out`, as `snakeoff analyze` does, and returns `leaderboard`.

    Raises `ValueError` if there is nothing to rank.
    """
    others = {name: value for name, value in locals().items() if name not in ("task", "suite")}
    options = ReportOptions(task=task, suite=suite, **checked(analyze, others))
    from snakeoff.api.frames import leaderboard_frame  # imports pandas, which the commands do without

    report = analyse_folder(options)
    return leaderboard_frame(report.boards, report.skipped, suite is not None)


@dataclass(frozen=True, kw_only=True)
class ReportOptions:
    checkpoints: Sequence[Path]
    out: Path
    solutions: Sequence[str]
    task: StrPath | None
    suite: StrPath | None
    xg: bool
    protocol: str | None
    solutions_dirs: Sequence[Path]
    show: bool
    track: str | None = None
    comparison: Path | None = None  # where snake-ai's one picture goes; it shows the first task
    progress: bool = True


@dataclass(frozen=True)
class Report:
    boards: list[Ranking]
    skipped: list[str]
    page: Path | None  # None if every run of a study was damaged


def analyse_folder(options: ReportOptions) -> Report:
    tell: Say = say if options.progress else say_nothing
    selection = selection_of(
        options.solutions, options.task, options.track, options.protocol, options.suite, options.xg
    )
    check_writable(options.out)
    with as_bad_argument(NothingToAnalyse):
        findings = load_folder(options.checkpoints, selection, tell, options.solutions_dirs)
    report = make_report(findings, options.out)
    if options.comparison:
        from analysis.plots.context import PlotContext
        from analysis.plots.gallery import comparison_png

        write_atomically(options.comparison, comparison_png(PlotContext(report.boards[0], findings.colours)))
    if options.show and report.page and not webbrowser.open(report.page.resolve().as_uri()):
        tell("No browser was found to show it in.")
    return report


def selection_of(
    solutions: Sequence[str],
    task: StrPath | None,
    track: str | None,
    protocol: str | None,
    suite: StrPath | None,
    xg: bool = False,
) -> Selection:
    if xg and track not in (None, Track.XGBOOST):
        raise BadArgument(f"xg asks for the XGBoost track, so track cannot be {track!r}.")
    if track not in (None, *Track):
        raise BadArgument(f"There is no track {track!r}. There are: {', '.join(Track)}.")
    return Selection(solutions, stored_task(task), Track.XGBOOST if xg else track, protocol, stored_suite(suite))


def check_writable(out: Path) -> None:
    """Before the work, and above all before a night's training. It leaves nothing behind."""
    try:
        tempfile.TemporaryFile(dir=next(path for path in (out, *out.absolute().parents) if path.exists())).close()
    except OSError as error:
        raise BadArgument(f"The report cannot be written to {out}: {error.strerror}.") from None


def make_report(findings: Findings, out: Path) -> Report:
    from analysis.report.report import write_report  # imports matplotlib

    boards = all_boards(findings)
    return Report(boards, findings.skipped, write_report(findings, boards, out) if boards else None)

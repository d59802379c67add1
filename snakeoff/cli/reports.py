"""From the flags of `analyze`, or the runs of `run`, to the terminal and the report."""

import tempfile
import webbrowser
from collections.abc import Sequence
from pathlib import Path

import click

from analysis.ranking.leaderboard import Leaderboard, leaderboards
from analysis.ranking.loading import Findings, load_folder
from analysis.ranking.selection import NothingToAnalyse, Selection
from analysis.report.terminal import describe_leaderboards
from harness.store.files import write_atomically
from snakeoff.cli.command import WrongUsage
from snakeoff.cli.progress import say


def analyse_folder(
    *,
    checkpoints: Path,
    out: Path,
    solutions: Sequence[str],
    more_solutions: Sequence[str],
    task: str | None,
    track: str | None,
    protocol: str | None,
    solutions_dirs: Sequence[Path],
    show: bool,
    comparison: Path | None = None,
) -> None:
    """`comparison` is where snake-ai's one picture goes. It shows the first task."""
    check_writable(out)
    selection = Selection((*solutions, *more_solutions), task, track, protocol)
    try:
        findings = load_folder(checkpoints, selection, say, solutions_dirs)
    except NothingToAnalyse as error:
        raise WrongUsage(str(error)) from None
    boards = report(findings, out, show)
    if comparison:
        from analysis.plots.context import PlotContext
        from analysis.plots.gallery import comparison_png

        write_atomically(comparison, comparison_png(PlotContext(boards[0], findings.colours)))
        click.echo(f"Comparison plot: {comparison}")


def check_writable(out: Path) -> None:
    """Before the work, and above all before a night's training. It leaves nothing behind."""
    try:
        tempfile.TemporaryFile(dir=next(path for path in (out, *out.absolute().parents) if path.exists())).close()
    except OSError as error:
        raise WrongUsage(f"The report cannot be written to {out}: {error.strerror}.") from None


def print_leaderboards(findings: Findings) -> list[Leaderboard]:
    boards = leaderboards(findings)
    click.echo(describe_leaderboards(boards))
    return boards


def report(findings: Findings, out: Path, show: bool = False) -> list[Leaderboard]:
    boards = print_leaderboards(findings)
    if not boards:  # every run of a study was damaged, and has been named
        return boards
    from analysis.report.report import write_report  # slow to import, so the table comes first

    page = write_report(findings, boards, out)
    click.echo(f"\nReport: {page}, with the plots and tables beside it")
    if show and not webbrowser.open(page.resolve().as_uri()):
        say("No browser was found to show it in.")
    return boards

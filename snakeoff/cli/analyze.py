"""`snakeoff analyze`, and snake-ai's `analyze.py`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.tracks import Track
from snakeoff.cli import options
from snakeoff.cli.command import Command, echo, outliving_the_terminal

if TYPE_CHECKING:
    from snakeoff.api.reporting import Report


def selection(protocol_help: str) -> options.Decorator:
    return options.together(
        click.option("--solutions", multiple=True, metavar="A B ...", help="Only these solutions: NAME or TRACK/NAME."),
        click.argument("more_solutions", nargs=-1, metavar=""),
        options.task(default=None, callback=None),
        options.suite("Only this suite's runs. A private one can go by its name in the folder.", callback=None),
        click.option("--protocol", metavar="NAME", help=protocol_help),
        click.option("--xg", is_flag=True, help="Only the XGBoost track."),
    )


_flags = options.together(
    options.checkpoint_folders,
    options.out,
    selection("Such as default, g30 or imported.  [default: each solution's with most games]"),
    options.solutions_dir,
    click.option("--show", is_flag=True, help="Open the report in a browser."),
)


@click.command(cls=Command, epilog="Example: snakeoff analyze --solutions snes tournament --show")
@_flags
def analyze(**flags: Any) -> None:
    """Rank the runs in a checkpoint folder, and write the leaderboard, the plots and report.html.

    It reads snake-ai's checkpoints too, and works while a study is running.
    """
    _analyse(**flags)


@click.command(cls=Command, epilog="Example: analyze.py --xg")
@_flags
def snake_ai_analyze(**flags: Any) -> None:
    """Analyse the GA track, or with --xg the XGBoost track.

    Besides the report, it writes llm_comparison_plot.png or xgboost_comparison_plot.png in this folder.
    """
    track = Track.XGBOOST if flags["xg"] else Track.GA
    _analyse(track=track, comparison=Path(track.spec.comparison_plot), **flags)
    echo(f"Comparison plot: {track.spec.comparison_plot}")


@outliving_the_terminal()
def _analyse(solutions: tuple[str, ...], more_solutions: tuple[str, ...], **flags: Any) -> None:
    from snakeoff.api.reporting import ReportOptions, analyse_folder

    print_report(analyse_folder(ReportOptions(solutions=solutions + more_solutions, **flags)))


def print_report(report: "Report") -> None:
    from analysis.report.terminal import describe_leaderboards

    echo(describe_leaderboards(report.boards))
    if report.page:
        echo(f"\nReport: {report.page}, with the plots and tables beside it")

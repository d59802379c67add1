"""`snakeoff analyze`, and snake-ai's `analyze.py`."""

from pathlib import Path
from typing import Any

import click

from harness.tracks import Track
from snakeoff.cli import options
from snakeoff.cli.command import Command

_flags = options.together(
    options.checkpoints,
    options.out,
    click.option("--solutions", multiple=True, metavar="A B ...", help="Only these solutions: NAME or TRACK/NAME."),
    click.argument("more_solutions", nargs=-1, metavar=""),
    options.task(default=None),
    click.option(
        "--protocol",
        metavar="NAME",
        help="Such as default, g30 or imported.  [default: each solution's with most games]",
    ),
    click.option("--xg", is_flag=True, help="Only the XGBoost track."),
    options.solutions_dir,
    click.option("--show", is_flag=True, help="Open the report in a browser."),
)


@click.command(cls=Command, epilog="Example: snakeoff analyze --solutions snes tournament --show")
@_flags
def analyze(xg: bool, **flags: Any) -> None:
    """Rank the runs in a checkpoint folder, and write the leaderboard, the plots and report.html.

    It reads snake-ai's checkpoints too, and works while a study is running.
    """
    from snakeoff.cli.reports import analyse_folder

    analyse_folder(track="xgboost" if xg else None, **flags)


@click.command(cls=Command, epilog="Example: analyze.py --xg")
@_flags
def snake_ai_analyze(xg: bool, **flags: Any) -> None:
    """Analyse the GA track, or with --xg the XGBoost track.

    Besides the report, it writes llm_comparison_plot.png or xgboost_comparison_plot.png in this folder.
    """
    from snakeoff.cli.reports import analyse_folder

    track = Track.XGBOOST if xg else Track.GA
    analyse_folder(track=track, comparison=Path(track.spec.comparison_plot), **flags)

"""`snakeoff clean`."""

import json
from pathlib import Path

import click

from snakeoff.api.arguments import DELETABLE
from snakeoff.cli import options
from snakeoff.cli.command import SOME_RUN_FAILED, Command, echo


@click.command(cls=Command, epilog="Example: snakeoff clean --delete superseded")
@options.checkpoints
@click.option(
    "--delete",
    type=click.Choice(DELETABLE),
    multiple=True,
    is_flag=False,
    flag_value=DELETABLE[0],
    help="Delete the runs of this kind; with no kind, the superseded ones. Repeatable.",
)
@options.as_json
def clean(checkpoints: Path, delete: tuple[str, ...], as_json: bool) -> None:
    """List superseded and failed runs with their size, and delete them if told to.

    Deleting a superseded run changes no ranking. One that failed by its solution's fault counts as 0, so deleting it
    raises that score.
    """
    from analysis.report.clean_report import describe_cleaning
    from snakeoff.api.cleaning import clean_folder

    cleaning = clean_folder(checkpoints, delete)
    echo(json.dumps(cleaning, indent=2) if as_json else describe_cleaning(cleaning, delete))
    raise SystemExit(SOME_RUN_FAILED if any(run["delete_error"] for run in cleaning["runs"]) else 0)

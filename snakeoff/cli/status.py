"""`snakeoff status`."""

import json
from pathlib import Path

import click

from snakeoff.cli import options
from snakeoff.cli.command import Command, echo


@click.command(cls=Command, epilog="Example: snakeoff status")
@options.checkpoint_folders
@options.as_json
def status(checkpoints: tuple[Path, ...], as_json: bool) -> None:
    """Show what is running, waiting, finished, failed and interrupted, and the time left.

    It only reads, so it disturbs no study.
    """
    from analysis.report.status_report import describe_status
    from snakeoff.api.monitoring import gather_status

    found = gather_status(checkpoints)
    echo(json.dumps(found, indent=2) if as_json else describe_status(found, checkpoints))

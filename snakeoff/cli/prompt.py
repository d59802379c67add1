"""`snakeoff prompt`."""

import click

from snakeoff.cli import options
from snakeoff.cli.command import Command


@click.command(cls=Command, epilog="Example: snakeoff prompt --xg > prompt.md")
@click.option("--xg", is_flag=True, help="For the XGBoost track.")
@options.task()
def prompt(xg: bool, task: str) -> None:
    """Print the task for a model, as `snakeoff author` sends it, to paste into a chat."""
    from harness.llm.prompt import write_prompt
    from harness.store.protocol import Protocol
    from harness.tracks import Track

    click.echo(write_prompt(Track.XGBOOST if xg else Track.GA, Protocol(task)))

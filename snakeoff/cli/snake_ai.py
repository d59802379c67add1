"""snake-ai's training commands. Each covers its own track's folder, and takes every flag of `snakeoff train`."""

from typing import Any

import click

from harness.tracks import Track
from snakeoff.cli import options
from snakeoff.cli.command import Command
from snakeoff.cli.train import solution_option, train_and_rank


@click.command(cls=Command, epilog="Example: eval_harness.py --solution snes --log")
@solution_option
@options.study
def eval_harness(**flags: Any) -> None:
    """Train and grade GA solutions from llm_solutions/."""
    train_and_rank(track=Track.GA, **flags)


@click.command(cls=Command, epilog="Example: xgboost_eval_harness.py --solution all --log")
@solution_option
@options.study
def xgboost_eval_harness(**flags: Any) -> None:
    """Train and grade XGBoost trainers from xgboost_solutions/."""
    train_and_rank(track=Track.XGBOOST, **flags)

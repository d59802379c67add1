"""`snakeoff train`."""

from typing import Any

import click

from snakeoff.cli import options
from snakeoff.cli.command import SOME_RUN_FAILED, Command, echo, outliving_the_terminal

solution_option = click.option(
    "--solution", "solutions", required=True, multiple=True, metavar="NAME|PATH|all", help="What to train. Repeatable."
)


@click.command(cls=Command, epilog="Example: snakeoff train --solution all --runs 5 --log")
@solution_option
@options.study
def train(**flags: Any) -> None:
    """Train solutions, one run each by default, and grade them.

    The same command again skips the runs that finished, and goes on with the others.
    """
    train_and_rank(**flags)


@outliving_the_terminal()
def train_and_rank(**flags: Any) -> None:
    from analysis.ranking.loading import load_study
    from analysis.ranking.suite import all_boards
    from analysis.report.terminal import describe_leaderboards
    from snakeoff.api.training import StudyOptions, run_study

    study = StudyOptions(**flags)
    result = run_study(study)
    echo(f"{result.summary}\n")
    echo(describe_leaderboards(all_boards(load_study(result.runs, study.say))))
    raise SystemExit(SOME_RUN_FAILED if result.any_failed else 0)

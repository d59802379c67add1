"""`snakeoff train`."""

from typing import Any

import click

from snakeoff.cli import options
from snakeoff.cli.command import Command

solution_option = click.option(
    "--solution", "wanted", required=True, multiple=True, metavar="NAME|PATH|all", help="What to train. Repeatable."
)


@click.command(cls=Command, epilog="Example: snakeoff train --solution all --runs 5 --log")
@solution_option
@options.study
def train(wanted: tuple[str, ...], **flags: Any) -> None:
    """Train solutions, one run each by default, and grade them.

    The same command again skips the runs that finished, and goes on with the others.
    """
    train_and_rank(wanted, None, flags)


def train_and_rank(wanted: tuple[str, ...], track: str | None, flags: dict[str, Any]) -> None:
    from analysis.ranking.loading import load_study
    from harness.tracks import Track
    from snakeoff.cli.progress import say
    from snakeoff.cli.reports import print_leaderboards
    from snakeoff.cli.studies import StudyFlags, exit_status, run_study

    study = StudyFlags(**flags)
    runs = run_study(study.find(wanted, Track(track) if track else None), study)
    click.echo()
    print_leaderboards(load_study(runs, say))
    raise SystemExit(exit_status(runs))

"""The flags of the commands in which agents play."""

import click

from snakeoff.cli import options

MOVE_TIMEOUT = 5.0

terms = options.together(
    click.option(
        "--state",
        type=click.Choice(["json", "raw_board"]),
        metavar="json|raw_board",
        help="The form in which an agent gets each state.  [default: json]",
    ),
    click.option(
        "--move-timeout",
        type=float,
        default=MOVE_TIMEOUT,
        show_default=True,
        callback=options.positive_seconds,
        metavar="SECONDS",
        help="For one answer of an agent.",
    ),
)

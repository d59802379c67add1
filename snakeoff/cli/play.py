"""`snakeoff play`."""

from pathlib import Path
from typing import Any

import click

from snakeoff.cli import agent_options, options
from snakeoff.cli.command import Command

_EPILOG = """\b
A SPEC is random, naive, greedy, search[,depth=20,guide=NAME,...], cycle, human,
a solution's NAME or NAME@GENERATION, agent:NAME, or cmd:COMMAND LINE.

\b
While watching:  SPACE pause   S one step   + - speed   N play out, next game   ESC quit

Example: snakeoff play --player agent:python --stage 5 --games 20"""


def _number(flag: str, least: int, most: int, text: str, metavar: str = "N") -> options.Decorator:
    return click.option(flag, type=click.IntRange(least, most), metavar=metavar, help=text)


@click.command(cls=Command, epilog=_EPILOG)
@click.option("--player", metavar="SPEC", help="Who plays.")
@options.task(default=None)
@_number("--stage", 1, 7, "Play this stage of the agent protocol's game, under its own rules.")
@_number("--games", 1, 1_000_000, "Games to play.  [default: 1,000; on a stage, 100]")
@_number("--width", 1, 100, "Of the board.  [default: the task's; on a stage, 20]")
@_number("--height", 1, 100, "Of the board.")
@_number(
    "--starve", 1, 1_000_000_000, "Steps without food that end a game.  [default: the task's; on a stage, 20 a cell]"
)
@_number("--seed", 0, options.LARGEST_SEED, "Play the games S, S+1, ... in place of the held-out ones.", "S")
@options.as_json
@click.option("--watch/--no-watch", "--terminal", "watch", default=None, help="Show the games in the terminal.")
@click.option("--window", is_flag=True, help="Show the games in a window.")
@_number("--speed", 1, 1000, "Steps a second, while watching.  [default: 10]")
@agent_options.terms
@click.option(
    "--log-actions",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Write each move, as JSON lines.",
)
@click.option("--pipe", is_flag=True, help="Play one game with whatever is on stdout and stdin.")
@click.option("--list", "lists_agents", is_flag=True, help="Show the agents that agent:NAME can name.")
@options.workers
@options.checkpoints
@click.option("--protocol", metavar="NAME", help="A champion of this protocol.  [default: the one with most games]")
@options.solutions_dir
def play(lists_agents: bool, **flags: Any) -> None:
    """Score one player on the held-out games of a task (classic by default) or on a stage, watch it, or play yourself.

    A settings.json of the stage game in this folder is read, and flags win over it.
    """
    from snakeoff.cli.play_plan import PlayFlags
    from snakeoff.cli.playing import list_agents, play_series

    if lists_agents:
        list_agents(flags["as_json"])
    else:
        raise SystemExit(play_series(PlayFlags(**flags)))

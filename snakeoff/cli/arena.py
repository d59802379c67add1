"""`snakeoff arena`."""

from pathlib import Path
from typing import Any

import click

from arena.rules.rulesets import RULESETS, SNAKEBENCH
from harness.game.rules import LARGEST_SIDE
from snakeoff.cli import options
from snakeoff.cli.command import Command

PLAYERS = """\b
A SPEC is one of:
  random, greedy, flood        scripted players
  mcts[,rollouts=N][,ms=N]     tree search
  solution:NAME                a champion that was trained on --task
  llm:MODEL[,option=value]     a model that picks each move; options as in `author`
  race:MODEL[+MODEL]           models, mcts and flood in one deadline
  http://HOST:PORT             any Battlesnake server"""

sources = options.together(
    click.option(
        "--base-url",
        metavar="URL",
        help="The default endpoint for models.  [default: OPENAI_BASE_URL, or else OpenAI's]",
    ),
    options.checkpoints,
    options.task(),
    click.option("--protocol", metavar="NAME", help="Champions of this protocol.  [default: the one with most games]"),
    options.solutions_dir,
)


def _setting(flag: str, least: int, most: int, text: str) -> options.Decorator:
    return click.option(flag, type=click.IntRange(least, most), metavar="N", help=text)


@click.command(cls=Command, epilog=f"{PLAYERS}\n\nExample: snakeoff arena --player mcts --player flood --games 20")
@click.option("--player", "players", multiple=True, metavar="SPEC", help="One more player. Repeatable.")
@click.option("--models", multiple=True, metavar="A B ...", help="The same as --player llm:A --player llm:B.")
@click.option(
    "--rules", type=click.Choice(RULESETS), metavar="NAME", help=f"{', '.join(RULESETS)}.  [default: {SNAKEBENCH}]"
)
@_setting(
    "--games", 1, 1_000_000, "For each pair, with seats swapped.  [default: 2, or with --all-in one for each seat]"
)
@click.option("--all-in", is_flag=True, help="Put all the players on one board.")
@_setting("--width", 1, LARGEST_SIDE, "Of the board.  [default: 10; under Battlesnake's rules 11]")
@_setting("--height", 1, LARGEST_SIDE, "Of the board.  [default: 10; under Battlesnake's rules 11]")
@_setting("--max-rounds", 1, 1_000_000, "Then apples decide.  [default: 100; under Battlesnake's rules none]")
@_setting("--num-apples", 0, LARGEST_SIDE**2, "The least on the board.  [default: 5; under Battlesnake's rules 1]")
@click.option(
    "--move-timeout",
    type=click.FloatRange(0.001, 600),
    callback=options.positive_seconds,
    default=0.5,
    show_default=True,
    metavar="SECONDS",
    help="For a move of a server or a race.",
)
@options.seed
@options.workers
@options.scheduler
@click.option(
    "--out", "--output", type=options.FOLDER, metavar="DIR", help="For replays and the page.  [default: matches]"
)
@click.option("--retry-failed", is_flag=True, help="Play again the games in which a provider or a server failed.")
@click.option(
    "--rate",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Play nothing: rate the replays there, SnakeBench's too. The page goes there, or to --out.",
)
@options.as_json
@sources
@click.argument("more_models", nargs=-1, metavar="")
def arena(**flags: Any) -> None:
    """Let snakes fight on one board, and rate them.

    Each game is saved as it ends, and the same command again plays only those that are missing. The ratings cover
    all the games in the folder that have the same rules.
    """
    from snakeoff.cli.contests import ArenaFlags, run_arena

    raise SystemExit(run_arena(ArenaFlags(**flags)))

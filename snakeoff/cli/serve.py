"""`snakeoff serve`."""

import re
from typing import Any

import click

from snakeoff.cli import options
from snakeoff.cli.arena import PLAYERS, sources
from snakeoff.cli.command import Command


def _colour(_: click.Context, __: click.Parameter, text: str) -> str:
    if not re.fullmatch(r"#?[0-9a-fA-F]{6}", text):
        raise click.BadParameter(f"{text!r} is not six hex digits, as in '#009e73'")
    return f"#{text.removeprefix('#')}"


def _setting(*flags: str, default: Any, metavar: str, text: str, **more: Any) -> options.Decorator:
    return click.option(*flags, default=default, show_default=True, metavar=metavar, help=text, **more)


@click.command(cls=Command, epilog=f"{PLAYERS}\n\nExample: snakeoff serve --player mcts --port 8123")
@click.option("--player", required=True, metavar="SPEC", help="Who moves.")
@_setting("--port", default=8000, type=click.IntRange(0, 65535), metavar="N", text="0 takes any that is free.")
@_setting("--host", default="127.0.0.1", metavar="ADDRESS", text="0.0.0.0 lets other machines in.")
@_setting(
    "--margin", default=50, type=click.IntRange(0, 600_000), metavar="MS", text="Of a move's time, for the network."
)
@_setting("--name", default="snakeoff", metavar="TEXT", text="The snake's name and author.")
@_setting("--colour", "--color", default="#009e73", callback=_colour, metavar="HEX", text="The snake's colour.")
@_setting("--head", default="default", metavar="NAME", text="One of Battlesnake's heads.")
@_setting("--tail", default="default", metavar="NAME", text="One of Battlesnake's tails.")
@click.option("--probe", is_flag=True, help="Serve nothing: time the player's models, and suggest a margin.")
@_setting("--requests", default=20, type=options.COUNT, metavar="N", text="How many --probe sends to each model.")
@sources
def serve(
    player: str,
    port: int,
    host: str,
    margin: int,
    name: str,
    colour: str,
    head: str,
    tail: str,
    probe: bool,
    requests: int,
    **places: Any,
) -> None:
    """Make any of the arena's players a Battlesnake server.

    It answers within each request's own timeout, less the margin, and prints one JSON line a move.
    """
    from arena.battlesnake import server
    from arena.battlesnake.app import Looks
    from arena.players.kinds import Sources
    from snakeoff.cli.contests import contestants_for
    from snakeoff.cli.probing import probe_models
    from snakeoff.cli.progress import say

    (contestant,) = contestants_for([player], Sources(**places))
    if probe:
        raise SystemExit(probe_models(contestant, requests))
    server.serve(contestant, Looks(name, colour, head, tail), host, port, margin, say)

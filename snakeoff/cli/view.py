"""`snakeoff view`, and snake-ai's `multiview.py`."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from snakeoff.cli import agent_options, options
from snakeoff.cli.command import Command

KEYS = """\b
SPACE pause      UP, DOWN speed (+ and - with a human)   S one step while paused
N next round     R replay the round                      F full screen
ESC quit         Click a board to see its inputs and outputs"""

_SMALLEST, _LARGEST = (640, 360), (7680, 4320)


def _file(*suffixes: str) -> dict[str, Any]:
    def check(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
        if path and path.suffix.lower() not in suffixes:
            raise click.BadParameter(f"{path} does not end in {' or '.join(suffixes)}")
        return path

    metavar = "FILE" + "|".join(suffixes)
    return {"type": click.Path(dir_okay=False, path_type=Path), "callback": check, "metavar": metavar}


def _size(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d{1,5})x(\d{1,5})", text.strip().lower())
    if not match or not all(a <= int(b) <= c for a, b, c in zip(_SMALLEST, match.groups(), _LARGEST, strict=True)):
        raise click.BadParameter("{!r} is not a size from {}x{} to {}x{}".format(text, *_SMALLEST, *_LARGEST))
    return int(match[1]), int(match[2])


def _number(flag: str, default: int, most: int, text: str) -> Callable[[Any], Any]:
    return click.option(flag, type=click.IntRange(1, most), default=default, show_default=True, metavar="N", help=text)


_flags = options.together(
    click.option(
        "--solutions",
        multiple=True,
        metavar="A B ...",
        help="Only these champions: NAME, TRACK/NAME or NAME@GENERATION.",
    ),
    click.option("--xg", is_flag=True, help="Only the XGBoost track."),
    click.option(
        "--player",
        "players",
        multiple=True,
        metavar="SPEC",
        help="One more player, such as greedy, snes@50, agent:python or human. Repeatable.",
    ),
    _number("--speed", 10, 1000, "Steps a second."),
    _number("--seeds", 5, 1_000_000, "Rounds."),
    click.option(
        "--seed",
        type=click.IntRange(0, options.LARGEST_SEED),
        metavar="S",
        help="Repeat the tournament that had this seed.  [default: a new one]",
    ),
    _number("--timeout", 200, 1_000_000_000, "Steps without food that end a game."),
    click.option("--auto", is_flag=True, help="Go through the rounds without waiting for a key."),
    click.option("--follow", is_flag=True, help="Take up the newest checkpoints between rounds."),
    click.option("--record", help="Write a clip, and open no window.", **_file(".gif", ".mp4")),
    click.option("--screenshot", help="Write the middle of the first round, and open no window.", **_file(".png")),
    click.option("--size", callback=_size, metavar="WxH", help="Of the window, clip or screenshot, in pixels."),
    click.option("--terminal", is_flag=True, help="Draw the boards as text."),
    agent_options.terms,
    options.as_json,
    options.checkpoints,
    options.task(),
    click.option("--protocol", metavar="NAME", help="The runs of this protocol.  [default: the one with most games]"),
    options.solutions_dir,
    click.argument("more_solutions", nargs=-1, metavar=""),
)


def _view(
    default_track: str | None, xg: bool, more_solutions: tuple[str, ...], replay: Path | None = None, **flags: Any
) -> None:
    from snakeoff.cli.viewing import ViewFlags, view_tournament

    flags["solutions"] += more_solutions
    wanted = ViewFlags(track="xgboost" if xg else default_track, **flags)
    if not replay:
        raise SystemExit(view_tournament(wanted))
    from snakeoff.cli.replaying import view_replay

    view_replay(replay, wanted)


@click.command(cls=Command, epilog=f"{KEYS}\n\nExample: snakeoff view --player greedy --player snes@50")
@_flags
@click.option(
    "--replay",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Show this game of the arena's, or of SnakeBench's, in place of the tournament.",
)
def view(**flags: Any) -> None:
    """Watch every solution's champion play the same games, side by side."""
    _view(None, **flags)


@click.command(cls=Command, epilog=f"{KEYS}\n\nExample: multiview.py --speed 15 --seeds 2 --auto")
@_flags
def multiview(**flags: Any) -> None:
    """Watch the GA track's champions, or with --xg the XGBoost track's, play the same games side by side."""
    _view("ga", **flags)

"""Puts `play` on a screen."""

import contextlib
import os
import shutil
from collections.abc import Callable
from enum import Enum, auto

import click

from analysis.colours import Colours
from harness.players.human import HUMAN
from harness.players.player import Closable, Entrant
from harness.players.sitting import Played
from snakeoff.command import WrongUsage
from snakeoff.play_plan import Plan, PlayFlags
from viewer import terminal
from viewer.live import play_live
from viewer.play_show import PlayShow
from viewer.text_frame import Depth, TextFrame

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # it would go to stdout

_GREEN = "#009e73"


class Screen(Enum):
    WINDOW = auto()
    TERMINAL = auto()  # or, where there is none, each game's last board in print


def choose_screen(flags: PlayFlags, entrant: Entrant) -> Screen:
    """A human gets a window where there can be one. Raises `WrongUsage`."""
    is_human = entrant.track == HUMAN
    if flags.window or (is_human and not flags.watch):
        from viewer.window import has_display

        if has_display():
            return Screen.WINDOW
        if flags.window:
            raise WrongUsage("There is no display to open a window on. --watch needs only a terminal.")
    if is_human and not (terminal.terminal_stream() and terminal.has_keys()):
        raise WrongUsage("A human needs keys: play in a window, or with --watch in a real terminal.")
    return Screen.TERMINAL


def watch(entrant: Entrant, plan: Plan, flags: PlayFlags, screen: Screen, record: Callable[[Played], None]) -> None:
    colour = _GREEN
    if entrant.solution:
        colour = Colours.in_folder(flags.checkpoints).solution(entrant.track, entrant.solution)
    player = entrant.open()
    with contextlib.closing(player) if isinstance(player, Closable) else contextlib.nullcontext():
        show = PlayShow(entrant, player, colour, plan.series, record, plan.speed, plan.log is not None, plan.by_key)
        if screen is Screen.WINDOW:
            from viewer.window import Window

            with Window("snakeoff") as window:
                play_live(show, window)
        elif stream := terminal.terminal_stream():
            with terminal.open_terminal(stream) as opened:
                play_live(show, opened)
        else:
            frame = TextFrame(shutil.get_terminal_size((120, 0)).columns, None, Depth.PLAIN)
            while not show.is_over:
                click.echo("\n".join(frame.render(show.play_out())), err=flags.as_json)

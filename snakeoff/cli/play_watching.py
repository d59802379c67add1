"""Puts `play` on a screen."""

import contextlib
from collections.abc import Callable
from enum import Enum, auto

from analysis.colours import Colours
from harness.players.human import HUMAN
from harness.players.player import Closable, Entrant
from harness.solo.episode import EpisodeResult
from snakeoff.cli.command import WrongUsage
from snakeoff.cli.play_plan import Plan, PlayFlags
from snakeoff.cli.screens import has_display, no_keys_for_a_human, show_as_text, show_in_window
from viewer.screens import terminal
from viewer.shows.play import PlayShow

_GREEN = "#009e73"


class Screen(Enum):
    WINDOW = auto()
    TERMINAL = auto()  # or, where there is none, each game's last board in print


def choose_screen(flags: PlayFlags, entrant: Entrant) -> Screen:
    """A human gets a window where there can be one. Raises `WrongUsage`."""
    is_human = entrant.track == HUMAN
    if flags.window or (is_human and not flags.watch):
        if has_display():
            return Screen.WINDOW
        if flags.window:
            raise WrongUsage("There is no display to open a window on. --watch needs only a terminal.")
    if is_human and not (terminal.terminal_stream() and terminal.has_keys()):
        raise no_keys_for_a_human("--watch")
    return Screen.TERMINAL


def watch(
    entrant: Entrant, plan: Plan, flags: PlayFlags, screen: Screen, record: Callable[[EpisodeResult], None]
) -> None:
    colour = _GREEN
    if entrant.solution:
        colour = Colours.in_folder(flags.checkpoints).solution(entrant.track, entrant.solution)
    player = entrant.open()
    with contextlib.closing(player) if isinstance(player, Closable) else contextlib.nullcontext():
        show = PlayShow(entrant, player, colour, plan.series, record, plan.speed, plan.log is not None, plan.by_key)
        if screen is Screen.WINDOW:
            show_in_window(show)
        else:
            show_as_text(show, show.play_out(), to_stderr=flags.as_json)

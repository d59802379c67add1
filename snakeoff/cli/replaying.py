"""`view --replay`: a match of the arena on a screen, or in a file."""

import math
from pathlib import Path

import click

from arena.archive import read_replay
from harness.store.errors import Unreadable
from snakeoff.cli.command import WrongUsage
from snakeoff.cli.screens import has_display, show_as_text, show_in_window
from snakeoff.cli.viewing import NO_DISPLAY, Notes, ViewFlags, check_output, writing
from viewer.shows.replay import ReplayShow, announce

_FINAL_SECONDS = 3


def view_replay(path: Path, flags: ViewFlags) -> None:
    check_output(flags)
    if flags.players or flags.solutions:
        raise WrongUsage("A replay has its own players, so --replay takes no --player or --solutions.")
    try:
        replay = read_replay(path)
    except Unreadable as error:
        raise WrongUsage(str(error)) from None
    stays = flags.has_keys and not flags.auto
    show = ReplayShow(replay, flags.speed, math.inf if stays else _FINAL_SECONDS, flags.has_keys)
    if flags.writes_files:
        _write_files(show, flags)
    elif flags.terminal:
        show_as_text(show, show.play_out(), to_stderr=flags.as_json)
    elif has_display():
        show_in_window(show, flags.size)
    else:
        raise WrongUsage(NO_DISPLAY)
    click.echo(replay.to_json() if flags.as_json else f"{announce(replay)}.\n", nl=False)


def _write_files(show: ReplayShow, flags: ViewFlags) -> None:
    from viewer.screens.recording import record, save_picture

    if flags.screenshot:
        show.go_to((show.last_round + 1) // 2)
        with writing(flags.screenshot, Notes()):
            save_picture(show.scene(), flags.screenshot, flags.size)
    if flags.record:
        show.go_to(0)
        with writing(flags.record, Notes()):
            record(show, flags.record, flags.size)

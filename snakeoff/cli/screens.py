"""Where a command's show goes: a window, the terminal, or print."""

import shutil
from collections.abc import Iterable

import click

from snakeoff.cli.command import WrongUsage
from viewer.drawing.text_frame import Depth, TextFrame
from viewer.scene import Scene
from viewer.screens import terminal
from viewer.screens.live import play_live
from viewer.shows.show import Show


def has_display() -> bool:
    from viewer.screens import window  # imports pygame

    return window.has_display()


def no_keys_for_a_human(terminal_flag: str) -> WrongUsage:
    instead = f", or with {terminal_flag} in a real terminal" if terminal.IS_SUPPORTED else ""
    return WrongUsage(f"A human needs keys: play in a window{instead}.")


def show_in_window(show: Show, size: tuple[int, int] | None = None) -> None:
    from viewer.screens.window import WindowScreen

    with WindowScreen("snakeoff", size) as window:
        play_live(show, window)


def show_as_text(show: Show, last_scenes: Iterable[Scene], to_stderr: bool) -> None:
    """With no terminal to draw on, `last_scenes` plays the show, and they are printed."""
    if stream := terminal.terminal_stream():
        with terminal.open_terminal(stream) as screen:
            play_live(show, screen)
        return
    frame = TextFrame(shutil.get_terminal_size((120, 0)).columns, None, Depth.PLAIN)
    for scene in last_scenes:
        click.echo("\n".join(frame.render(scene)), err=to_stderr)

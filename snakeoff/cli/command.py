"""What every command shares: its exit statuses, the spelling of its flags, and how it prints results and errors."""

import contextlib
import errno
import io
import os
import re
import signal
import stat
import sys
from collections.abc import Iterator
from typing import Any, TextIO

import click

from harness.text.words import printable
from snakeoff.api.arguments import BadArgument, OperationFailed
from snakeoff.cli import interrupts

SOME_RUN_FAILED, WRONG_USAGE = 1, 2

SETTINGS = {
    "help_option_names": ["-h", "--help"],
    "max_content_width": 110,
    "token_normalize_func": lambda flag: flag.replace("_", "-"),  # other tools' underscored spellings
}


class _Reporting(click.Command):
    """Turns errors and Ctrl-C into one message and an exit status, while flags are parsed and after."""

    def main(self, *arguments: Any, **keywords: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, a pipe or a file takes few letters beyond ASCII
            sys.stdout.reconfigure(errors="backslashreplace")
        interrupts.forget_interrupts()
        try:
            return super().main(*arguments, **keywords)
        finally:
            try:
                if sys.stderr:
                    sys.stderr.flush()
            except OSError:  # or Python would fail on what is left, and exit with 120
                _discard(sys.stderr)

    def make_context(self, *arguments: Any, **keywords: Any) -> click.Context:
        with _reported():
            return super().make_context(*arguments, **keywords)

    def invoke(self, ctx: click.Context) -> Any:
        with _reported():
            return super().invoke(ctx)


class Group(_Reporting, click.Group):
    pass


class Command(_Reporting):
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        keywords["context_settings"] = SETTINGS
        super().__init__(*arguments, **keywords)
        # Otherwise click cuts the summary short in the list of commands, and wraps an example in mid-command.
        self.short_help = " ".join((self.help or "").partition("\n\n")[0].split())
        self.epilog = self.epilog and re.sub(r"(\A|\n\n)(?=Example)", "\\1\b\n", self.epilog)


class _WrongUsage(click.ClickException):
    """One message and exit status 2, without the usage text."""

    exit_code = WRONG_USAGE


@contextlib.contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except click.ClickException as error:
        error.message = printable(error.message)  # type: ignore[misc]
        raise
    except BadArgument as error:
        raise _WrongUsage(str(error)) from None
    except BrokenPipeError:
        raise  # click ends quietly
    except (OSError, OperationFailed) as error:
        raise click.ClickException(printable(str(error))) from None
    except BaseException as error:
        if interrupts.is_interrupt(error):
            interrupts.exit_interrupted()
        raise


def echo(text: str = "") -> None:
    """Prints a result, with no escape code in it. That its reader has gone is no failure of the work."""
    try:
        click.echo(printable(text))
    except OSError as error:
        is_hung_up = error.errno == errno.EIO and stat.S_ISCHR(os.fstat(sys.stdout.fileno()).st_mode)
        if not (is_hung_up or isinstance(error, BrokenPipeError)):
            raise
        _discard(sys.stdout)


def _discard(stream: TextIO) -> None:
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), stream.fileno())


@contextlib.contextmanager
def outliving_the_terminal() -> Iterator[None]:
    """For work whose result is files. As under `nohup`, child processes ignore the hang-up too."""
    with contextlib.ExitStack() as undo:
        if sys.platform != "win32":
            undo.callback(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, signal.SIG_IGN))
        yield

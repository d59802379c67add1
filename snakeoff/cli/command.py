"""What every command shares: its exit statuses, and the spelling of its flags."""

import io
import re
import sys
from typing import Any

import click

from snakeoff.api.arguments import BadArgument, OperationFailed

SOME_RUN_FAILED, WRONG_USAGE, INTERRUPTED = 1, 2, 130

SETTINGS = {
    "help_option_names": ["-h", "--help"],
    "max_content_width": 110,
    "token_normalize_func": lambda flag: flag.replace("_", "-"),  # other tools' underscored spellings
}


class Command(click.Command):
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        keywords["context_settings"] = SETTINGS
        super().__init__(*arguments, **keywords)
        # Otherwise click cuts the summary short in the list of commands, and wraps an example in mid-command.
        self.short_help = " ".join((self.help or "").partition("\n\n")[0].split())
        self.epilog = self.epilog and re.sub(r"(\A|\n\n)(?=Example)", "\\1\b\n", self.epilog)

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, a pipe or a file takes few letters beyond ASCII
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            raise  # click ends quietly
        except BadArgument as error:
            raise _WrongUsage(str(error)) from None
        except (OSError, OperationFailed) as error:
            raise click.ClickException(str(error)) from None


class _WrongUsage(click.ClickException):
    """One message and exit status 2, without the usage text."""

    exit_code = WRONG_USAGE

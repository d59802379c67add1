"""What every command shares: its exit statuses, and the spelling of its flags."""

from typing import Any

import click

SOME_RUN_FAILED, INTERRUPTED = 1, 130  # click itself gives 2 for wrong usage

SETTINGS = {
    "help_option_names": ["-h", "--help"],
    "max_content_width": 110,
    "token_normalize_func": lambda flag: flag.replace("_", "-"),  # other tools' underscored spellings
}


class Command(click.Command):
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        keywords["context_settings"] = SETTINGS
        super().__init__(*arguments, **keywords)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            raise click.ClickException(str(error)) from None


class WrongUsage(click.ClickException):
    """One message and exit status 2, without the usage text."""

    exit_code = 2

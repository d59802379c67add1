"""The `snakeoff` command."""

import importlib
import pkgutil

import click

from snakeoff import commands
from snakeoff.command import SETTINGS


@click.group(context_settings=SETTINGS, epilog="Example: snakeoff run --quick")
@click.version_option(package_name="snakeoff", prog_name="snakeoff")
def main() -> None:
    """Grades training algorithms on Snake games that they never saw."""


# A file in `commands/` is a subcommand if it has a command of its own name.
for name in (module.name for module in pkgutil.iter_modules(commands.__path__)):
    command = getattr(importlib.import_module(f"{commands.__name__}.{name}"), name, None)
    if isinstance(command, click.Command):
        main.add_command(command)

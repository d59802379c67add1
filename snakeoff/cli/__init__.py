"""The `snakeoff` command: a file a subcommand. Each imports what it needs when it runs, so `--help` is quick."""

# ruff: noqa: E402
from snakeoff.cli.interrupts import catch_interrupts

catch_interrupts()  # here, since every entry point begins by importing this package

import importlib
import pkgutil

import click

from snakeoff.cli.command import SETTINGS, Group


@click.group(cls=Group, context_settings=SETTINGS, epilog="Example: snakeoff run --quick")
@click.version_option(package_name="snakeoff", prog_name="snakeoff")
def main() -> None:
    """Grades training algorithms on Snake games that they never saw."""


# A file in this folder is a subcommand if it has a command of its own name. One named `_*` may be slow to import.
for name in (module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")):
    command = getattr(importlib.import_module(f"{__name__}.{name}"), name, None)
    if isinstance(command, click.Command):
        main.add_command(command)

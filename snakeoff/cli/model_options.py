"""The flags that name models and cap their cost."""

from typing import TYPE_CHECKING, Any

import click

from snakeoff.cli import options

if TYPE_CHECKING:
    from harness.llm.model import Model

MODEL_HELP = """\b
A model takes options, as M,option=value,...:
  base-url=URL      its own endpoint
  key-env=NAME      the variable that holds its key
  extra-body=FILE   JSON to add to each request
  price=IN/OUT      for a million tokens in, and out
  label=NAME        the name to rank it under"""

authors = options.together(
    click.option("--model", "specs", multiple=True, required=True, metavar="M", help="A model to ask. Repeatable."),
    options.base_url,
)


def pop_authors(flags: dict[str, Any]) -> list["Model"]:
    """Takes the flags of `authors` out of `flags`. Raises `BadModel`."""
    from harness.llm.model import parse_model

    base_url = flags.pop("base_url")
    return [parse_model(spec, base_url) for spec in flags.pop("specs")]

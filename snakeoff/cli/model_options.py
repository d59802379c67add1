"""The flags that name models and cap their cost."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.text.progress import say
from snakeoff.cli import options

if TYPE_CHECKING:
    from harness.llm.model import Model

MODEL_HELP = """\b
A model takes options, as M,option=value,...:
  base-url=URL      its own endpoint
  key-env=NAME      the variable that holds its key
  extra-body=FILE   JSON to add to each request
  price=IN/OUT      for a million tokens in, and out
  label=NAME        the name to rank it under
  api=responses     OpenAI's Responses API, in place of chat completions
  stream=true       have its replies streamed
  temperature=T, max-tokens=N, timeout=SECONDS   its own, over the flags

'cmd:COMMAND LINE' is a program that reads the prompt on stdin and prints its reply. It is not confined."""


def _amount(_: click.Context, __: click.Parameter, amount: float | None) -> float | None:
    if amount is not None and not 0 < amount < math.inf:
        raise click.BadParameter(f"{amount:g} is not an amount above 0")
    return amount


max_cost = click.option(
    "--max-cost", type=float, callback=_amount, metavar="AMOUNT", help="For each model, summed over resumes."
)
naming = options.together(
    click.option("--roster", type=click.Path(path_type=Path), metavar="FILE.toml", help="Models, with their options."),
    click.option("--label", "labels", multiple=True, metavar="NAME", help="The name of a cmd: model. One for each."),
    options.base_url,
)
authors = options.together(
    click.option(
        "--model", "specs", multiple=True, metavar="M", help="A model to ask. Repeatable.  [default: the roster's]"
    ),
    naming,
    max_cost,
)


def pop_authors(flags: dict[str, Any]) -> list["Model"]:
    """Takes the flags of `authors` out of `flags`. Raises `BadModel`."""
    from harness.llm.model import COMMAND, BadModel, check_labels, split_spec
    from harness.llm.roster import read_roster

    specs, labels, base_url, cap = (flags.pop(name) for name in ("specs", "labels", "base_url", "max_cost"))
    roster, unused = read_roster(flags.pop("roster")), iter(labels)
    named = [split_spec(spec) for spec in specs] or [(label, {}) for label in roster.entries]
    if not named:
        raise BadModel("Name a model with --model, or several with --roster.")
    check_labels([name for name, _ in named], labels)
    models = [
        roster.find(name, {"label": next(unused)} if name.startswith(COMMAND) else own, base_url).with_cap(cap)
        for name, own in named
    ]
    warn_of_programs(models)
    return models


def warn_of_programs(models: Iterable["Model"]) -> None:
    for label in dict.fromkeys(model.label for model in models if model.command):
        say(f"{label} is a program, and is not confined: it runs as you, with your files, variables and network.")

"""The flags that name models and cap their cost."""

from pathlib import Path

import click

from snakeoff.cli import options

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


max_cost = click.option(
    "--max-cost", type=float, callback=options.checked, metavar="AMOUNT", help="For each model, summed over resumes."
)
naming = options.together(
    click.option("--roster", type=click.Path(path_type=Path), metavar="FILE.toml", help="Models, with their options."),
    click.option("--label", "labels", multiple=True, metavar="NAME", help="The name of a cmd: model. One for each."),
    options.base_url,
)
authors = options.together(
    click.option(
        "--model", "models", multiple=True, metavar="M", help="A model to ask. Repeatable.  [default: the roster's]"
    ),
    naming,
    max_cost,
)

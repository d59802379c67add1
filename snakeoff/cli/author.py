"""`snakeoff author`."""

from typing import Any

import click

from harness.wire.limits import Limits
from snakeoff.cli import options
from snakeoff.cli.command import Command


def _setting(flag: str, kind: Any, default: Any, metavar: str, text: str, **more: Any) -> options.Decorator:
    return click.option(flag, type=kind, default=default, show_default=True, metavar=metavar, help=text, **more)


@click.command(cls=Command, epilog="Example: snakeoff author --model llama3.2 --base-url http://localhost:11434/v1")
@click.option("--model", "specs", multiple=True, required=True, metavar="M", help="A model to ask. Repeatable.")
@_setting("--samples", options.COUNT, 3, "N", "Solutions from each model, with those that are there.")
@_setting("--repairs", click.IntRange(min=0), 1, "N", "Times that a failure goes back to the model.")
@click.option("--xg", is_flag=True, help="For the XGBoost track.")
@options.task()
@click.option(
    "--base-url", metavar="URL", help="The default endpoint for models.  [default: OPENAI_BASE_URL, or else OpenAI's]"
)
@_setting("--temperature", click.FloatRange(0, 10), None, "T", "For sampling; by default the endpoint's own.")
@_setting("--max-tokens", options.COUNT, 32768, "N", "For one reply, with its reasoning.")
@_setting("--timeout", float, 1800, "SECONDS", "For one reply, with its retries.", callback=options.positive_seconds)
@_setting("--concurrency", options.COUNT, 8, "N", "Requests at a time.")
@options.workers
@_setting("--stall-limit", float, 300, "SECONDS", "For one call into a solution.", callback=options.positive_seconds)
@_setting("--memory-limit", options.COUNT, Limits.memory_limit, "MB", "For a solution and its children.")
def author(
    specs: tuple[str, ...],
    base_url: str | None,
    xg: bool,
    workers: int | None,
    stall_limit: float,
    memory_limit: int,
    **order: Any,
) -> None:
    """Ask models for solutions, check each in isolation, and write them to llm_solutions/ or xgboost_solutions/.

    Any OpenAI-compatible endpoint will do. OPENAI_API_KEY and OPENAI_BASE_URL come from the environment or from
    .env, and that key goes only to the default endpoint. The same command again asks only for what is missing.

    \b
    A model takes options, as M,option=value,...:
      base-url=URL      its own endpoint
      key-env=NAME      the variable that holds its key
      extra-body=FILE   JSON to add to each request
      price=IN/OUT      for a million tokens in, and out
      label=NAME        the name to rank it under
    """
    from harness.llm.authoring import Order
    from harness.tracks import Track
    from snakeoff.cli.authors import ask_models
    from snakeoff.cli.studies import StudyFlags

    checks = StudyFlags(workers=workers, stall_limit=stall_limit, memory_limit=memory_limit)
    wanted = Order(track=Track.XGBOOST if xg else Track.GA, limits=checks.limits, **order)
    raise SystemExit(ask_models(specs, base_url, wanted, checks))

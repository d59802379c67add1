"""`snakeoff evaluate`."""

import json
from dataclasses import asdict
from typing import Any

import click

from harness.wire.limits import Limits
from snakeoff.cli import options
from snakeoff.cli.command import SOME_RUN_FAILED, Command, echo


@click.command(cls=Command, epilog="Example: snakeoff evaluate llm_solutions/snes.py --suite blind")
@click.argument("solution", metavar="FILE|NAME")
@options.solutions_dir
@options.protocol
@options.workers
@options.scheduler
@options.as_json
@options.limits_with(Limits.stall_limit)
def evaluate(solution: str, as_json: bool, **flags: Any) -> None:
    """Train one solution, grade it on the validation games, and print feedback to improve it from.

    It plays no held-out game, and nothing is kept.
    """
    from snakeoff.api.evaluating import run_evaluation
    from snakeoff.api.training import StudyOptions

    result = run_evaluation(solution, StudyOptions(**flags))
    echo(json.dumps(asdict(result), indent=2) if as_json else result.feedback)
    raise SystemExit(0 if result.works else SOME_RUN_FAILED)

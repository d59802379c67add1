"""The flags that several commands have. A flag means the same everywhere."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from harness.wire.limits import Limits

Decorator = Callable[[Any], Any]

LARGEST_SEED = 2**32 - 1
COUNT = click.IntRange(min=1)
FOLDER = click.Path(file_okay=False, path_type=Path)


def together(*decorators: Decorator) -> Decorator:
    def apply(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def _known_task(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    from harness.tasks.registry import get_task

    try:
        return name and get_task(name).name
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def positive_seconds(_: click.Context, __: click.Parameter, seconds: float | None) -> float | None:
    if seconds is not None and not 0 < seconds < math.inf:
        raise click.BadParameter(f"{seconds:g} is not a number of seconds above 0")
    return seconds


def task(default: str | None = "classic") -> Decorator:
    text = "The rules and observation, such as rays."
    return click.option("--task", default=default, show_default=True, callback=_known_task, metavar="NAME", help=text)


checkpoints = click.option(
    "--checkpoints", type=FOLDER, default="checkpoints", show_default=True, metavar="DIR", help="Where runs are kept."
)
out = click.option(
    "--out", type=FOLDER, default="report", show_default=True, metavar="DIR", help="Where the report goes."
)
seed = click.option(
    "--seed", type=click.IntRange(0, LARGEST_SEED), default=0, show_default=True, metavar="S", help="The first seed."
)
workers = click.option(
    "--workers", type=COUNT, metavar="N", help="Cores to use.  [default: all that this process may use]"
)
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Use this Dask cluster in place of local processes.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the table.")
solutions_dir = click.option(
    "--solutions-dir",
    "solutions_dirs",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    multiple=True,
    metavar="DIR",
    help="Look for solutions here, and not in the default folders. Repeatable.",
)


def limits_with(stall_limit: float) -> Decorator:
    def limit(flag: str, default: float, text: str, **kind: Any) -> Decorator:
        return click.option(flag, default=default, show_default=True, help=text, **kind)

    seconds = {"type": float, "callback": positive_seconds, "metavar": "SECONDS"}
    return together(
        limit("--time-limit", Limits.time_limit, "For one run, summed over resumes.", **seconds),
        limit("--stall-limit", stall_limit, "For one call into a solution.", **seconds),
        limit("--memory-limit", Limits.memory_limit, "For a solution and its children.", type=COUNT, metavar="MB"),
        click.option("--no-sandbox", is_flag=True, help="Do not confine solutions. Only for those that you trust."),
    )


study = together(
    solutions_dir,
    task(),
    click.option(
        "--generations",
        type=COUNT,
        metavar="N",
        help="Generations a run; caps a trainer's ITERATIONS.  [default: the task's, 500 on classic]",
    ),
    click.option(
        "--max-games",
        type=COUNT,
        metavar="N",
        help="An equal budget of games a run, in place of the default generations.",
    ),
    click.option(
        "--trainer-threads",
        type=COUNT,
        default=1,
        show_default=True,
        metavar="N",
        help="Cores for each XGBoost trainer; part of the protocol.",
    ),
    click.option(
        "--exact-rewards", is_flag=True, help="Call the reward, and XGBoost's predictions, with no shortcut. Slower."
    ),
    click.option("--runs", type=COUNT, metavar="N", help="Runs a solution, with the seeds S to S+N-1."),
    seed,
    workers,
    scheduler,
    checkpoints,
    click.option("--log", is_flag=True, help="Also write what happens, with times, to a log file in this folder."),
    click.option("--retry-failed", is_flag=True, help="Try again the runs that failed by their own fault."),
    limits_with(Limits.stall_limit),
)

"""`snakeoff run`."""

from pathlib import Path
from typing import Any

import click

from snakeoff.cli import options
from snakeoff.cli.analyze import print_report
from snakeoff.cli.command import SOME_RUN_FAILED, Command, echo, outliving_the_terminal

RUNS = 3
QUICK_GENERATIONS = 20


@click.command(cls=Command, epilog="Example: snakeoff run --quick")
@click.option(
    "--quick", is_flag=True, help=f"One run of {QUICK_GENERATIONS} generations, or of a fifth of a suite's steps."
)
@options.study
@options.out
@outliving_the_terminal()
def run(quick: bool, out: Path, **flags: Any) -> None:
    """Train every solution (3 runs each), grade them, and write the report."""
    from analysis.colours import Colours
    from analysis.ranking.loading import load_study
    from snakeoff.api.reporting import check_writable, make_report
    from snakeoff.api.training import StudyOptions, run_study

    flags["runs"] = flags["runs"] or (1 if quick else RUNS)
    if quick and flags["suite"]:
        flags["suite"] = flags["suite"].quick()
    elif quick:
        flags["generations"] = flags["generations"] or QUICK_GENERATIONS
    study = StudyOptions(solutions=["all"], **flags)
    check_writable(out)
    result = run_study(study)
    try:
        report = make_report(load_study(result.runs, study.say, Colours.in_folder(study.checkpoints)), out)
    finally:  # the files come first, since the terminal may be gone
        echo(f"{result.summary}\n")
    print_report(report)
    raise SystemExit(SOME_RUN_FAILED if result.any_failed else 0)

"""`snakeoff run`."""

from pathlib import Path
from typing import Any

import click

from snakeoff.cli import options
from snakeoff.cli.command import Command

RUNS = 3
QUICK_GENERATIONS = 20


@click.command(cls=Command, epilog="Example: snakeoff run --quick")
@click.option("--quick", is_flag=True, help=f"One run of {QUICK_GENERATIONS} generations a solution.")
@options.study
@options.out
def run(quick: bool, out: Path, **flags: Any) -> None:
    """Train every solution (3 runs each), grade them, and write the report."""
    from analysis.colours import Colours
    from analysis.ranking.loading import load_study
    from snakeoff.cli.progress import say
    from snakeoff.cli.reports import check_writable, report
    from snakeoff.cli.studies import StudyFlags, exit_status, run_study

    flags["runs"] = flags["runs"] or (1 if quick else RUNS)
    flags["generations"] = flags["generations"] or (QUICK_GENERATIONS if quick else None)
    study = StudyFlags(**flags)
    check_writable(out)
    runs = run_study(study.find(["all"]), study)
    click.echo()
    report(load_study(runs, say, Colours.in_folder(study.checkpoints)), out)
    raise SystemExit(exit_status(runs))

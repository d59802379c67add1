"""`snakeoff check`."""

from typing import Any

import click

from snakeoff.api.arguments import CHECK_STALL_LIMIT
from snakeoff.cli import options
from snakeoff.cli.command import SOME_RUN_FAILED, Command, echo


@click.command(cls=Command, epilog="Example: snakeoff check mine")
@click.argument("solutions", nargs=-1, required=True, metavar="NAME|PATH|all")
@options.solutions_dir
@options.protocol
@options.workers
@options.as_json
@options.limits_with(stall_limit=CHECK_STALL_LIMIT)
def check(as_json: bool, **flags: Any) -> None:
    """Run solutions briefly, isolated as in training, and report errors, warnings, config and likely time.

    Nothing is kept.
    """
    from analysis.report.check_report import checks_as_json, describe_check
    from snakeoff.api.training import StudyOptions, run_checks

    checks = run_checks(StudyOptions(**flags))
    echo(checks_as_json(checks) if as_json else "\n\n".join(map(describe_check, checks)))
    raise SystemExit(SOME_RUN_FAILED if any(each.record.error for each in checks) else 0)

"""`snakeoff check`."""

from typing import Any

import click

from snakeoff.cli import options
from snakeoff.cli.command import SOME_RUN_FAILED, Command


@click.command(cls=Command, epilog="Example: snakeoff check mine")
@click.argument("wanted", nargs=-1, required=True, metavar="NAME|PATH|all")
@options.solutions_dir
@options.task()
@options.workers
@options.as_json
@options.limits_with(stall_limit=20)
def check(wanted: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """Run solutions briefly, isolated as in training, and report errors, warnings, config and likely time.

    Nothing is kept.
    """
    from analysis.report.check_report import checks_as_json, describe_check
    from harness.scheduling.checking import check_solutions
    from harness.text.words import counted
    from harness.wire.limits import available_guards
    from snakeoff.cli.progress import say
    from snakeoff.cli.studies import StudyFlags, mention_missing_guards

    study = StudyFlags(**flags)
    if study.limits.sandbox:
        mention_missing_guards(available_guards())
    sources = study.find(wanted)
    say(f"Checking {counted(len(sources), 'solution')}...")
    checks = check_solutions(sources, study.task, study.limits, study.open_pool())
    click.echo(checks_as_json(checks) if as_json else "\n\n".join(map(describe_check, checks)))
    raise SystemExit(SOME_RUN_FAILED if any(each.record.error for each in checks) else 0)

"""`snakeoff verify`."""

import json
from typing import Any

import click

from harness.wire.limits import Limits
from snakeoff.cli import options
from snakeoff.cli.analyze import selection
from snakeoff.cli.command import SOME_RUN_FAILED, Command, echo


@click.command(cls=Command, epilog="Example: snakeoff verify --checkpoints theirs --solutions snes --retrain")
@options.checkpoint_folders
@click.option(
    "--retrain", is_flag=True, help="Also train each stored source again, isolated, and compare the champions."
)
@selection("Such as default or g30.  [default: all]")
@options.workers
@options.as_json
@options.scheduler
@options.limits_with(Limits.stall_limit)
def verify(as_json: bool, solutions: tuple[str, ...], more_solutions: tuple[str, ...], **flags: Any) -> None:
    """Replay every stored champion, check each run's files, and name the runs that differ or cannot be checked.

    It exits with 1 if one differs, and never writes to the folder. No solution is run without --retrain, which
    --scheduler and the limits are for. A private task is played only if --task or --suite names its file.
    """
    from harness.verification.verdicts import RunVerdict
    from snakeoff.api.verifying import verify_folders

    result = verify_folders(solutions=solutions + more_solutions, **flags)
    echo(json.dumps(result.as_data(), indent=2) if as_json else result.as_text())
    raise SystemExit(SOME_RUN_FAILED if result.counts[RunVerdict.DIFFERS] else 0)

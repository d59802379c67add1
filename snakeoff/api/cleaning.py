"""Lists a checkpoint folder's superseded and failed runs, and deletes the kinds that are named."""

import contextlib
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from filelock import FileLock

from analysis.ranking.superseded import find_usage
from harness.store.catalog import StoredRun, find_runs
from harness.store.deleting import IN_USE, Protections, discard, empty_trash, find_trash, size_of
from harness.store.folder import LOCK
from snakeoff.api.arguments import MissingFile, StrPath, checked

CLEAN_FORMAT = 1


def clean(checkpoints: StrPath = "checkpoints", *, delete: bool | str | Iterable[str] = False) -> dict[str, Any]:
    """What `snakeoff clean --json` prints: the superseded and failed runs, with their sizes.

    `delete` is "superseded" (or True), "failed" or "machine", or several. By default nothing is deleted.
    """
    return clean_folder(**checked(clean, locals()))


def clean_folder(checkpoints: Path, delete: Collection[str]) -> dict[str, Any]:
    if not checkpoints.exists():
        raise MissingFile(f"There is no folder {checkpoints}. Name the one with your runs.")
    leftovers = sum(map(size_of, find_trash(checkpoints)))
    # A study takes this lock to ask for its runs, so none can come to want a run between its listing and its deletion.
    with FileLock(checkpoints / LOCK) if delete else contextlib.nullcontext():
        runs, problems = find_runs(checkpoints)
        usage, protections = find_usage(runs), Protections(checkpoints)
        superseded = {run.folder.path for run in usage.superseded}
        kinds = [(run, "superseded") for run in usage.superseded] + [
            (run, "failed" if error.kind.is_solutions_fault else "machine")
            for run in runs
            if (error := run.record.error) and run.folder.path not in superseded
        ]
        listed = []
        for run, kind in kinds:
            path = run.folder.path
            fields = _fields(run, checkpoints, kind, counts_as_zero=kind == "failed" and path in usage.ranked)
            fields["kept_because"] = protections.reason(run)
            if path in usage.in_curves:
                fields["kept_because"] = "a curve of rounds may need it"
            if kind in delete and not fields["kept_because"]:
                fields |= _discard(run)
            listed.append(fields)
    if delete:
        empty_trash(checkpoints)
    return {"format": CLEAN_FORMAT, "runs": listed, "leftover_bytes": leftovers, "skipped": list(map(str, problems))}


def _discard(run: StoredRun) -> dict[str, Any]:
    try:
        return {"deleted": True} if discard(run) else {"kept_because": IN_USE}
    except OSError as error:
        return {"delete_error": error.strerror or str(error)}


def _fields(run: StoredRun, checkpoints: Path, kind: str, counts_as_zero: bool) -> dict[str, Any]:
    record = run.record
    return {
        "folder": run.folder.path.relative_to(checkpoints).as_posix(),
        "kind": kind,
        "solution": record.solution,
        "track": str(record.ranked_track),
        "task": record.task,
        "suite": record.protocol.suite.label if record.protocol.suite else None,
        "protocol": record.protocol.name,
        "seed": record.seed,
        "error": record.error.message if record.error else None,
        "counts_as_zero": counts_as_zero,
        "bytes": size_of(run.folder.path),
        "kept_because": None,
        "deleted": False,
        "delete_error": None,
    }

"""Tidy DataFrames, for notebooks. docs/analysis.md explains each column."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.ranking.leaderboard import leaderboards
from analysis.ranking.loading import import_results, load_folder
from analysis.ranking.selection import NoRuns, Selection, how_to_train
from analysis.report.exports import LEADERBOARD_COLUMNS, Rows, leaderboard_rows
from harness.snake_ai.finding import IMPORTED, find_old_runs
from harness.store.catalog import find_runs, select_runs
from harness.store.errors import Unreadable
from harness.store.record import HistoryRow, Record

_WHOSE = ("task", "solution", "track", "protocol", "imported", "seed", "source_hash", "selected", "path")
_AS_RECORDED = ("score", "validation_score", "training_score", "generations", "started", "ended")
_COSTS = ("games", "steps", "seconds", "solution_seconds", "harness_seconds")
_DETAILS = ("error_kind", "error", "warnings", "config", "versions")

RUN_COLUMNS = (*_WHOSE, "status", *_AS_RECORDED, *_COSTS, *_DETAILS)
HISTORY_COLUMNS = (*_WHOSE, *(field.name for field in fields(HistoryRow)))
BOARD_COLUMNS = tuple(name for name in LEADERBOARD_COLUMNS if name != "format")

_WHOLE = (
    *("rank", "seed", "runs", "failed", "running", "machine_failed", "more_seeds", "generation", "generations"),
    *("learning_speed", "validation_learning_speed", "lines_of_code", "hyperparameters", "reward_lines"),
)
_TYPES = (  # the other columns are floats
    dict.fromkeys((*_WHOSE, *_DETAILS, "status", "versus_leader"), "object")
    | dict.fromkeys(_WHOLE, "Int64")
    | dict.fromkeys(("imported", "selected", "stored"), "bool")
    | dict.fromkeys(("started", "ended"), "datetime64[us, UTC]")
)
_FROM_THE_CALLER = 4  # frames up from `_warn`


def runs_frame(checkpoints: Path, solutions_dirs: Sequence[Path]) -> pd.DataFrame:
    problems: list[str] = []
    rows = [
        whose
        | {name: getattr(record, name) for name in _AS_RECORDED}
        | ({} if whose["imported"] else {name: getattr(record, name) for name in _COSTS})
        | {"status": str(record.status), "warnings": list(record.warnings)}
        | {"config": record.config, "versions": record.versions}
        | ({"error_kind": str(record.error.kind), "error": record.error.message} if record.error else {})
        for whose, record, _ in _all_runs(checkpoints, solutions_dirs, problems)
    ]
    _warn(problems)
    return _frame(rows, RUN_COLUMNS)


def history_frame(checkpoints: Path, solutions_dirs: Sequence[Path]) -> pd.DataFrame:
    problems: list[str] = []
    parts = [
        _frame(
            [whose | vars(row) | (dict.fromkeys(_COSTS) if whose["imported"] else {}) for row in history],
            HISTORY_COLUMNS,
        )
        for whose, _, history in _all_runs(checkpoints, solutions_dirs, problems)
        if history
    ]
    _warn(problems)
    return pd.concat(parts, ignore_index=True) if parts else _frame([], HISTORY_COLUMNS)


def leaderboard_frame(checkpoints: Path, selection: Selection, solutions_dirs: Sequence[Path]) -> pd.DataFrame:
    said: list[str] = []
    try:
        findings = load_folder(checkpoints, selection, said.append, solutions_dirs)
    except NoRuns as error:
        _warn([*said, str(error)])
        return _frame([], BOARD_COLUMNS)
    _warn([f"Skipped: {problem}" for problem in findings.skipped])
    rows = leaderboard_rows(leaderboards(findings))
    return _frame(
        [row | {"versus_leader": row["versus_leader"] and str(row["versus_leader"])} for row in rows], BOARD_COLUMNS
    )


def _all_runs(
    checkpoints: Path, solutions_dirs: Sequence[Path], problems: list[str]
) -> Iterator[tuple[dict[str, Any], Record, Sequence[HistoryRow]]]:
    runs, unreadable = find_runs(checkpoints)
    old_runs = find_old_runs(checkpoints)
    problems += [f"Skipped: {problem}" for problem in unreadable]
    if not (runs or old_runs or unreadable):
        problems.append(how_to_train(checkpoints))
    selected = {run.folder.path for group in select_runs(runs) for run in group}
    for run in runs:
        try:
            history = run.folder.read_history()
        except Unreadable as problem:
            problems.append(f"Skipped: {problem}")
        else:
            yield _whose(run.record, run.folder.path, run.folder.path in selected), run.record, history
    for result in import_results(old_runs, lambda _: None, solutions_dirs):
        whose = _whose(result.record, result.path, True) | {"protocol": IMPORTED, "imported": True, "seed": None}
        yield whose, result.record, result.milestones


def _whose(record: Record, path: Path, selected: bool) -> dict[str, Any]:
    names = (record.task, record.solution, str(record.ranked_track), record.protocol.name)
    return dict(zip(_WHOSE, (*names, False, record.seed, record.source_hash, selected, str(path)), strict=True))


def _frame(rows: Rows, columns: Sequence[str]) -> pd.DataFrame:
    """A column's type does not depend on whether it has gaps."""
    frame = pd.DataFrame(rows, columns=list(columns))
    for name in {"started", "ended"}.intersection(columns):
        frame[name] = pd.to_datetime(frame[name], utc=True, errors="coerce", format="ISO8601")
    return frame.astype({name: _TYPES.get(name, "float64") for name in columns})


def _warn(problems: Sequence[str]) -> None:
    for problem in problems:
        warnings.warn(problem, stacklevel=_FROM_THE_CALLER)

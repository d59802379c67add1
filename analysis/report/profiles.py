"""What the page tells of each solution."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from analysis.ranking.entries import Entry, Result
from analysis.ranking.leaderboard import Ranking, Row
from analysis.ranking.suite import SuiteEntry
from analysis.report.outcome import name_runs
from analysis.report.replay import NoTypicalGame, TypicalGame, typical_replay
from analysis.report.round_tables import LineageView, lineage_view
from analysis.report.tables import Cell, Table
from harness.solutions.paste.recovery import source_text
from harness.store.record import Record
from harness.text.tables import compact, number, score

SOURCE_BUDGET = 5_000_000  # characters in one page, which keeps that of a thousand solutions small enough to open
_LONGEST_SOURCE = 200_000


@dataclass(frozen=True)
class TaskReplay:
    task: str
    game: TypicalGame | None
    note: str  # whose game it is, or why there is none


@dataclass(frozen=True)
class Profile:
    row: Row
    replays: list[TaskReplay]
    failures: list[str]
    warnings: list[str]
    runs: Table
    config: dict[str, str]
    provenance: dict[str, str]
    versions: dict[str, str]
    sources: dict[str, str]
    source_note: str
    lineage: LineageView | None


def profiles(board: Ranking, source_budget: int) -> Iterator[Profile]:
    rounds_budget = source_budget
    for row in board.solutions:
        results = row.entry.results
        sources, source_note = _sources(row, source_budget)
        source_budget -= sum(map(len, sources.values()))
        lineage = lineage_view(row.entry, rounds_budget)
        rounds_budget -= lineage.size if lineage else 0
        parts = row.entry.parts.values() if isinstance(row.entry, SuiteEntry) else [row.entry]
        yield Profile(
            row,
            replays=list(map(_replay, parts)),
            failures=_by_seed((result, _cause(result)) for result in results if result.record.error),
            warnings=_by_seed((result, warning) for result in results for warning in result.record.warnings),
            runs=_runs_table(results),
            config={key: json.dumps(value, ensure_ascii=False) for key, value in row.entry.config.items()},
            provenance=_provenance(results),
            versions=_versions(results),
            sources=sources,
            source_note=source_note,
            lineage=lineage,
        )


def _replay(entry: Entry) -> TaskReplay:
    try:
        result, replay = typical_replay(entry, entry.get_task())
    except NoTypicalGame as why:
        return TaskReplay(entry.task, None, str(why))
    whose = "its champion" if result.imported else f"the champion of seed {result.record.seed}"
    return TaskReplay(entry.task, replay, f"A typical game of {whose}: {replay.food} food, ended by {replay.ending}.")


def _cause(result: Result) -> str:
    assert result.record.error
    return f"{result.record.error.message} ({'counts as 0' if result.failed else 'not its fault, and left out'})"


def _by_seed(messages: Iterable[tuple[Result, str]]) -> list[str]:
    runs: dict[str, list[Record]] = defaultdict(list)
    for result, message in messages:
        runs[message] += [] if result.imported else [result.record]
    return [f"In {name_runs(those)}: {message}" if those else message for message, those in runs.items()]


def _runs_table(results: Sequence[Result]) -> Table:
    rows, in_suite = [], bool(results[0].record.protocol.suite)
    for result in results:
        record, known = result.record, not result.imported
        scores = record.score, record.first_validation_score, record.validation_score, record.training_score
        rows.append(
            [
                *([Cell(record.task, record.task)] if in_suite else []),
                Cell(str(record.seed) if known else "-", record.seed),
                Cell(status := f"failed ({record.error.kind})" if record.error else record.status, status),
                Cell(compact(record.generations), record.generations),
                Cell(compact(record.steps if known else None), record.steps),
                *(Cell(score(each), each) for each in scores),
                Cell(number(record.seconds if known else None, 1), record.seconds),
            ]
        )
    headings = ["task"] if in_suite else []
    headings += ["seed", "status", "generations", "steps", "score", "start", "validation score", "training score"]
    return Table("Runs", [*headings, "seconds"], "><>>>>>>>".rjust(len(headings) + 1, "<"), rows)


def _provenance(results: Iterable[Result]) -> dict[str, str]:
    latest_first = sorted(results, key=lambda result: -result.rounds_done)
    facts = next(filter(None, (result.record.provenance for result in latest_first)), {})
    return {
        name.replace("_", " "): value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in facts.items()
        if value is not None and name != "format"
    }


def _versions(results: Iterable[Result]) -> dict[str, str]:
    found = defaultdict(set)
    for result in results:
        for name, version in result.record.versions.items():
            found[name].add(version)
    return {name: ", ".join(sorted(versions)) for name, versions in found.items()}


def _sources(row: Row, budget: int) -> tuple[dict[str, str], str]:
    source = row.entry.source
    if not source:
        return {}, "The source was not found."
    if sum(map(len, source.code.values())) > min(budget, _LONGEST_SOURCE):
        where = "" if row.entry.imported else f" Each run's folder has it, such as {row.entry.results[0].path.name}."
        return {}, f"The source is left out, to keep this page small.{where}"
    return {name: source_text(content)[0] for name, content in source.code.items()}, ""

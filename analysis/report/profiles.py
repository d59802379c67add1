"""What the page tells of each solution."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from analysis.ranking.entries import Result
from analysis.ranking.leaderboard import Leaderboard, Row
from analysis.report.replay import NoTypicalGame, TypicalGame, typical_replay
from analysis.report.tables import Cell, Table
from harness.solutions.paste.recovery import source_text
from harness.text.tables import compact, number, score

SOURCE_BUDGET = 5_000_000  # characters in one page, which keeps that of a thousand solutions small enough to open
_LONGEST_SOURCE = 200_000


@dataclass(frozen=True)
class Profile:
    row: Row
    replay: TypicalGame | None
    replay_note: str  # whose game it is, or why there is none
    failures: list[str]
    warnings: list[str]
    runs: Table
    config: dict[str, str]
    provenance: dict[str, str]
    versions: dict[str, str]
    sources: dict[str, str]
    source_note: str


def profiles(board: Leaderboard, source_budget: int) -> Iterator[Profile]:
    for row in board.solutions:
        results = row.entry.results
        sources, source_note = _sources(row, source_budget)
        source_budget -= sum(map(len, sources.values()))
        yield Profile(
            row,
            *_replay(row, board),
            failures=_by_seed((result, _cause(result)) for result in results if result.record.error),
            warnings=_by_seed((result, warning) for result in results for warning in result.record.warnings),
            runs=_runs_table(results),
            config={key: json.dumps(value, ensure_ascii=False) for key, value in row.entry.config.items()},
            provenance=_provenance(results),
            versions=_versions(results),
            sources=sources,
            source_note=source_note,
        )


def _replay(row: Row, board: Leaderboard) -> tuple[TypicalGame | None, str]:
    try:
        result, replay = typical_replay(row.entry, board.task)
    except NoTypicalGame as why:
        return None, str(why)
    whose = "its champion" if result.imported else f"the champion of seed {result.record.seed}"
    return replay, f"A typical game of {whose}: {replay.food} food, ended by {replay.ending}."


def _cause(result: Result) -> str:
    assert result.record.error
    return f"{result.record.error.message} ({'counts as 0' if result.failed else 'not its fault, and left out'})"


def _by_seed(messages: Iterable[tuple[Result, str]]) -> list[str]:
    seeds: dict[str, list[str]] = defaultdict(list)
    for result, message in messages:
        seeds[message] += [] if result.imported else [str(result.record.seed)]
    return [f"Seed {', '.join(those)}: {message}" if those else message for message, those in seeds.items()]


def _runs_table(results: Iterable[Result]) -> Table:
    rows = []
    for result in results:
        record, known = result.record, not result.imported
        rows.append(
            [
                Cell(str(record.seed) if known else "-", record.seed),
                Cell(status := f"failed ({record.error.kind})" if record.error else record.status, status),
                Cell(compact(record.generations), record.generations),
                *(Cell(score(each), each) for each in (record.score, record.validation_score, record.training_score)),
                Cell(number(record.seconds if known else None, 1), record.seconds),
            ]
        )
    headings = ["seed", "status", "generations", "score", "validation score", "training score", "seconds"]
    return Table("Runs", headings, "><>>>>>", rows)


def _provenance(results: Iterable[Result]) -> dict[str, str]:
    facts = next(filter(None, (result.record.provenance for result in results)), {})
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

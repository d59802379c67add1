"""How a study's runs ended: what finished, what failed and why."""

from collections import defaultdict
from collections.abc import Sequence

from harness.store.record import Record
from harness.text.tables import number, text_table
from harness.text.words import shorten


def describe_outcome(records: Sequence[Record]) -> str:
    records = sorted(
        records, key=lambda record: (record.error is not None, record.solution, record.ranked_track, record.seed)
    )
    rows = [
        [
            record.solution,
            record.track or "-",
            str(record.seed),
            f"failed ({record.error.kind})" if record.error else record.status,
            str(record.generations),
            number(record.score),
            number(record.training_score),
        ]
        for record in records
    ]
    headings = ("solution", "track", "seed", "status", "generations", "score", "training score")
    failed = sum(record.error is not None for record in records)
    parts = [
        text_table(headings, rows, "<<><>>>"),
        _by_solution("Warnings", [(record, warning) for record in records for warning in record.warnings]),
        _by_solution("Failures", [(record, _cause(record)) for record in records if record.error]),
        f"{len(records) - failed} finished, {failed} failed.",
    ]
    return "\n\n".join(filter(None, parts))


def _cause(record: Record) -> str:
    assert record.error
    return record.error.message + ("" if record.error.kind.is_solutions_fault else " (not the solution's fault)")


def _by_solution(heading: str, messages: list[tuple[Record, str]]) -> str:
    """Each message once, with the seeds that had it."""
    seeds = defaultdict(list)
    for record, message in messages:
        seeds[shorten(f"{record.ranked_track}/{record.solution}", 100), message].append(str(record.seed))
    lines = [f"  {name}, seed {', '.join(those)}: {message}" for (name, message), those in seeds.items()]
    return "\n".join([f"{heading}:", *lines]) if lines else ""

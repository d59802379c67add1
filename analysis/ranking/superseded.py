"""Which runs no ranking or curve needs: those of a file's earlier versions, which no flag of `analyze` would show."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from analysis.ranking.selection import choose
from harness.solutions.provenance import FORMAT, hash_code
from harness.solutions.source import read_source
from harness.store.catalog import StoredRun, find_other_versions
from harness.store.folder import EARLIER_ROUNDS
from harness.store.identity import find_versions


@dataclass(frozen=True)
class Usage:
    superseded: list[StoredRun]  # earlier rounds first, since only their solution's runs tell that they are
    ranked: set[Path]  # under some flags
    in_curves: set[Path]  # as an earlier round


def find_usage(runs: Sequence[StoredRun]) -> Usage:
    """`runs` are all of a checkpoint folder's."""
    solutions = defaultdict(list)
    for run in runs:
        solutions[run.record.solution, run.record.ranked_track].append(run)
    usage, left, by_default = Usage([], set(), set()), list(runs), _paths(choose(runs))
    for own in solutions.values():
        rankings = _rankings(own, own)
        ranked = [run for run in own if any(run.folder.path in ranking for ranking in rankings)]
        replaced = _replaced(own, ranked)
        needed = _earlier_rounds(_without(own, replaced))
        in_curves = [run for run in own if needed is None or run.record.source_hash in needed]
        replaced = _without(replaced, in_curves)
        usage.ranked.update(_paths(ranked))
        usage.in_curves.update(_paths(in_curves))
        # Even a run that is not shown has a say in which protocol is, so the rankings are worked out again without.
        rest = _without(left, replaced)
        if replaced and _rankings(_without(own, replaced), own) == rankings and _paths(choose(rest)) == by_default:
            unneeded = (_earlier_rounds(replaced) or set()) - (needed or set())
            usage.superseded.extend([*_runs_of_rounds(replaced, unneeded), *replaced])
            left = rest
    return usage


def _rankings(runs: Sequence[StoredRun], among: Sequence[StoredRun]) -> list[set[Path]]:
    """What is shown of one solution's runs: by default, and with each suite and protocol that `among` has."""
    scopes = dict.fromkeys((run.record.protocol.suite, run.record.protocol.name) for run in among)
    rankings = [_paths(choose(runs))]
    for suite, name in scopes:
        in_suite = [run for run in runs if run.record.protocol.suite == suite]
        rankings += [_paths(choose(in_suite)), _paths(choose(r for r in in_suite if r.record.protocol.name == name))]
    return rankings


def _replaced(own: Sequence[StoredRun], ranked: Sequence[StoredRun]) -> list[StoredRun]:
    """Whole studies of other sources than the current. One with a score stays until a later source has one too."""
    studies = defaultdict(list)
    for run in own:
        protocol = run.record.protocol
        studies[run.record.source_hash, protocol.suite or protocol.task, protocol.name].append(run)
    shown, scored = _paths(ranked), {run.record.protocol for run in ranked if run.record.score is not None}
    replaced = [
        run
        for study in studies.values()
        if shown.isdisjoint(_paths(study)) and all(r.record.score is None or r.record.protocol in scored for r in study)
        for run in study
    ]
    current = _current_sources(own) if replaced else set()
    return [run for run in replaced if run.record.source_hash not in current]


def _current_sources(own: Sequence[StoredRun]) -> set[str]:
    """The one last asked for, even if it has no run yet, and any that the solution's file holds again."""
    last = max(own, key=lambda run: run.last_asked)
    versions = find_versions(last.folder.path.parent, read_source(last.folder.source_path(last.record)))
    versions = [version for version in versions if version.submission.solution == last.record.solution]
    files = set(filter(os.path.isfile, (origin for version in versions for origin in version.origins)))
    asked = (version.submission.source_hash for version in versions[-1:])
    return {last.record.source_hash, *asked, *(read_source(file).digest for file in files)}


def _earlier_rounds(runs: Iterable[StoredRun]) -> set[str] | None:
    """The source hashes of the other rounds of these runs' samples. None if a sample's rounds cannot be read."""
    digests: set[str] = set()
    seen = set()
    for run in runs:
        provenance = run.record.provenance or {}
        key = run.record.source_hash, repr(provenance)
        if provenance.get("format", FORMAT) == FORMAT or key in seen:
            continue
        seen.add(key)
        source = read_source(run.folder.source_path(run.record))
        if not (lineage := source.read_lineage()):
            return None
        codes = (each.code.encode() for each in lineage.rounds)
        own = hash_code(source.files.get(source.file, b""))
        digests.update(source.with_code(code).digest for code in codes if hash_code(code) != own)
    return digests


def _runs_of_rounds(runs: Iterable[StoredRun], digests: Collection[str]) -> list[StoredRun]:
    folders = sorted({run.folder.path.parent for run in runs}) if digests else []
    return [
        run
        for folder in folders
        for run in find_other_versions(folder)
        if run.folder.path.parent == folder / EARLIER_ROUNDS and run.record.source_hash in digests
    ]


def _paths(runs: Iterable[StoredRun]) -> set[Path]:
    return {run.folder.path for run in runs}


def _without(runs: Iterable[StoredRun], others: Iterable[StoredRun]) -> list[StoredRun]:
    paths = _paths(others)
    return [run for run in runs if run.folder.path not in paths]

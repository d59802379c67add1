"""From checkpoint folders, or from one study's runs, to the entries of their leaderboards."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from analysis.colours import Colours
from analysis.ranking.entries import Entry, Result, read_result
from analysis.ranking.selection import NoRuns, Selection, choose, comparable, select
from harness.snake_ai.finding import OldRun, find_old_runs
from harness.store.attributions import provenance_with, read_attributions
from harness.store.catalog import StoredRun, has_runs
from harness.store.errors import Unreadable
from harness.store.joining import Checkpoints, each_folder, join_runs, name_folders
from harness.store.submission import SourceKey, Submission
from harness.text.words import shorten

Say = Callable[[str], None]


@dataclass(frozen=True)
class Findings:
    entries: list[Entry]  # each of one task, in a suite or not
    colours: Colours
    skipped: list[str] = field(default_factory=list)  # what is wrong with each run that could not be read
    passed_over: list[StoredRun] = field(default_factory=list)  # of another protocol, or of an older source


def load_study(runs: Sequence[StoredRun], say: Say, colours: Colours | None = None) -> Findings:
    """Just these runs, whatever else their folder holds."""
    kept = {run.folder.path: run for run in comparable(runs)}
    results, skipped = _read(kept.values(), say)
    results, unread = _attributed(results, [], {run.folder.path.parents[1] for run in runs}, say)
    passed_over = [run for run in runs if run.folder.path not in kept]
    return Findings(_entries(results), colours or Colours(runs), skipped + unread, passed_over)


def find_all(
    checkpoints: Checkpoints, with_copies: bool = False
) -> tuple[list[StoredRun], list[OldRun], list[Unreadable]]:
    """Our runs, snake-ai's, and what is wrong with the rest. That includes a folder that has none where others do."""
    runs, problems = join_runs(checkpoints, with_copies)
    old_runs = find_old_runs(checkpoints)
    if len(folders := each_folder(checkpoints)) > 1 and (runs or old_runs):
        empty = (folder for folder in folders if not (has_runs(folder) or find_old_runs(folder)))
        problems += [Unreadable(f"{folder} has no runs") for folder in empty]
    return runs, old_runs, problems


def load_folder(
    checkpoints: Checkpoints, selection: Selection, say: Say, solutions_dirs: Sequence[Path] = ()
) -> Findings:
    """`say` is told of each run that is skipped, and of slow work. Raises `NothingToAnalyse`."""
    runs, old_runs, problems = find_all(checkpoints)
    skipped = [_skip(problem, say) for problem in problems]
    if problems and not (runs or old_runs):
        raise NoRuns(f"None of the runs in {name_folders(checkpoints)} can be read.")
    candidates, old_candidates = select(runs, old_runs, selection, checkpoints)
    chosen = {run.folder.path: run for run in choose(candidates)}
    results, damaged = _read(chosen.values(), say)
    results += import_results(old_candidates, say, solutions_dirs)
    if not results:
        raise NoRuns(f"None of those runs in {name_folders(checkpoints)} can be read.")
    results, unread = _attributed(results, old_candidates, each_folder(checkpoints), say)
    passed_over = [run for run in candidates if run.folder.path not in chosen]
    return Findings(_entries(results), Colours(runs, old_runs), skipped + damaged + unread, passed_over)


def import_results(old_runs: Iterable[OldRun], say: Say, solutions_dirs: Sequence[Path] = ()) -> list[Result]:
    results = []
    for run in old_runs:
        from analysis.ranking.imported import import_result  # most folders have none, and need none of its imports

        say(f"Grading snake-ai's checkpoints of {run.track}/{shorten(run.solution, 100)}")
        results.append(import_result(run, solutions_dirs))
    return results


def _skip(problem: Unreadable, say: Say) -> str:
    text = shorten(str(problem), 1000)
    say(f"Skipped: {text}")
    return text


def _read(runs: Iterable[StoredRun], say: Say) -> tuple[list[Result], list[str]]:
    results, skipped = [], []
    for run in runs:
        try:
            results.append(read_result(run))
        except Unreadable as problem:
            skipped.append(_skip(problem, say))
    return results, skipped


def _attributed(
    results: Iterable[Result], old_runs: Iterable[OldRun], folders: Iterable[Path], say: Say
) -> tuple[list[Result], list[str]]:
    """With the models that users have named in those folders, of which the first holds; and what cannot be read."""
    models: dict[SourceKey, str] = {}
    skipped = []
    for folder in folders:
        try:
            models = read_attributions(folder) | models
        except Unreadable as problem:
            skipped.append(_skip(problem, say))
    old_keys = {(run.path, run.track): run.key for run in old_runs}

    def named(result: Result) -> Result:
        record = result.record
        key = old_keys[result.path, record.ranked_track] if result.imported else Submission.implied_by(record).key
        return replace(result, record=replace(record, provenance=provenance_with(record.provenance, models.get(key))))

    return list(map(named, results)), skipped


def _entries(results: Iterable[Result]) -> list[Entry]:
    groups = defaultdict(list)
    for result in sorted(results, key=lambda result: result.record.seed):
        record = result.record
        groups[record.task, record.solution, str(record.ranked_track), result.protocol, record.source_hash].append(
            result
        )
    return [Entry(*key[:3], tuple(groups[key])) for key in sorted(groups)]

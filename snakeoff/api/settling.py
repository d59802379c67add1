"""`--hours`: a study that adds seeds, round by round, to the solutions whose place is not yet settled."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from analysis.ranking.entries import Entry
from analysis.ranking.loading import load_study
from analysis.ranking.notes import listed
from analysis.ranking.stats import MOST_RUNS
from analysis.ranking.suite import all_boards
from harness.referee.job import Job
from harness.store.catalog import StoredRun
from harness.store.folder import RunFolder
from harness.text.progress import say_nothing
from harness.text.words import shorten
from harness.tracks import Track
from snakeoff.api.arguments import LARGEST_SEED

FIRST_SEEDS = 3  # the test's level is set for looks from here on
_LOST_SEEDS = 3  # that the machine fails in a row, after which more would fare no better


def seeds_to_add(seeds: int, least: int = 1) -> int:
    """Workers stand idle at the end of a round, so rounds grow."""
    return max(1, least, seeds // 4)


@dataclass(eq=False)
class _Solution:
    entered: Job  # one of its first seed's jobs, under its name and hash in the checkpoint folder
    jobs: list[Job]  # all of those, one a task, as they were before that
    seeds: range
    is_settled: bool = False
    is_lost: bool = False

    def add(self, count: int) -> list[Job]:
        stop = min(self.seeds.stop + count, self.seeds.start + MOST_RUNS, LARGEST_SEED + 1)
        added = range(self.seeds.stop, stop)
        self.seeds = range(self.seeds.start, self.seeds.stop + len(added))
        return [replace(job, seed=seed) for seed in added for job in self.jobs]


class Settling:
    """Plans each round from all the runs so far. Those are its only state, so the same command resumes it."""

    def __init__(self, planned: Sequence[Job], entered: Sequence[Job], checkpoints: Path, workers: int) -> None:
        """The two are the first round's jobs, before and after they were submitted."""
        self._checkpoints, self._workers = checkpoints, workers
        seeds = range(planned[0].seed, planned[-1].seed + 1)
        self._solutions: dict[tuple[str, Track, str], _Solution] = {}
        for job, as_entered in zip(planned, entered, strict=True):
            if job.seed == seeds.start:
                key = as_entered.source.ranked_name, as_entered.source.expected_track, as_entered.source.digest
                self._solutions.setdefault(key, _Solution(as_entered, [], seeds)).jobs.append(job)

    def begun_earlier(self) -> list[Job]:
        """The later seeds that are in the folder. They all count, whatever a look at fewer of them would show."""

        def count(solution: _Solution) -> int:
            jobs = (replace(solution.entered, seed=seed) for seed in itertools.count(solution.seeds.stop))
            return next(n for n, job in enumerate(jobs) if not RunFolder(job.path_in(self._checkpoints)).has_record())

        return _by_seed(solution.add(count(solution)) for solution in self._solutions.values())

    def next_round(self, runs: Sequence[StoredRun]) -> list[Job]:
        """Empty when there is no more to do."""
        self._look(runs)
        wanted = [each for each in self._solutions.values() if not (each.is_settled or each.is_lost)]
        least = self._workers // max(1, sum(len(solution.jobs) for solution in wanted))
        return _by_seed(solution.add(seeds_to_add(len(solution.seeds), least)) for solution in wanted)

    def _look(self, runs: Sequence[StoredRun]) -> None:
        """A place that was settled opens again if another solution's new runs come near it."""
        for board in all_boards(load_study(runs, say_nothing)):
            settled = list(itertools.compress(board.contenders, board.family.settled))
            for row in board.solutions:
                record = row.entry.results[0].record
                solution = self._solutions[record.solution, record.expected_track, record.source_hash]
                solution.is_settled, solution.is_lost = row in settled, _is_lost(row.entry)

    def describe(self, runs: Sequence[StoredRun], is_time_up: bool) -> str:
        """Why the study ended."""
        self._look(runs)
        if not (still_open := [each for each in self._solutions.values() if not each.is_settled]):
            return "The order is settled."
        if is_time_up:
            return f"The time is up. Not yet settled: {_names(still_open)}. The same command goes on from here."
        lost = [solution for solution in still_open if solution.is_lost]
        spent = [solution for solution in still_open if not solution.is_lost]
        reasons = {"Not settled, since the machine keeps failing their runs": lost, "Too close to settle": spent}
        return " ".join(f"{reason}: {_names(those)}." for reason, those in reasons.items() if those)


def _is_lost(entry: Entry) -> bool:
    seeds = sorted({result.record.seed for result in entry.results})[-_LOST_SEEDS:]
    return set(seeds) <= {each.record.seed for each in entry.results if each.record.error and not each.failed}


def _by_seed(groups: Iterable[list[Job]]) -> list[Job]:
    """So that a round which is cut short has still served everyone."""
    return sorted(itertools.chain.from_iterable(groups), key=lambda job: job.seed)


def _names(solutions: Iterable[_Solution]) -> str:
    return listed(shorten(solution.entered.source.ranked_name, 40) for solution in solutions)

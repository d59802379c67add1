"""A ranking: who stands where, and how sure that is. A task's leaderboard is one."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import median
from typing import ClassVar, Generic, TypeVar

import numpy as np

from analysis.ranking import stats
from analysis.ranking.baselines import baseline_entries
from analysis.ranking.entries import Entry, mean_of
from analysis.ranking.loading import Findings
from analysis.ranking.measures import measure
from analysis.ranking.untrained import NOT_TRAINED, untrained_runs
from harness.game.task import Task
from harness.snake_ai.finding import IMPORTED
from harness.store.catalog import StoredRun
from harness.store.record import Status
from harness.tasks.registry import TASKS
from harness.text.words import shorten

E = TypeVar("E", bound=Entry, covariant=True)


class Verdict(StrEnum):
    LEADER = "leader"  # the best solution; a baseline may be better still
    UNCLEAR = "unclear"  # it cannot be told from the leader
    BEHIND = "behind"
    UNTESTED = "untested"  # it, or the leader, has only one run


@dataclass(frozen=True, kw_only=True)
class Standing:
    task: str
    rank: int | None
    solution: str
    track: str
    protocol: str | None
    imported: bool
    stored: bool
    runs: int
    failed: int
    running: int
    machine_failed: int
    score: float | None
    ci_low: float | None
    ci_high: float | None
    finished_score: float | None
    median: float | None
    iqm: float | None
    versus_leader: Verdict | None
    more_seeds: int | None
    training_score: float | None
    gap: float | None
    games: float | None
    steps: float | None
    seconds: float | None
    peak: float | None
    learning_speed: int | None
    robustness: float | None
    validation_peak: float | None
    validation_learning_speed: int | None
    validation_robustness: float | None
    first_validation_score: float | None
    untrained_runs: int


def standing_of(entry: Entry, rank: int | None, verdict: Verdict | None, more_seeds: int | None) -> Standing:
    records = [result.record for result in entry.results]
    finished = [result.record for result in entry.finished]
    timed = [] if entry.imported else finished or [result.record for result in entry.results if result.failed]
    failed = sum(result.failed for result in entry.results)
    low, high = stats.interval(entry.scores) or (None, None)
    training, validation = measure(entry.finished, "training_score"), measure(entry.finished, "validation_score")
    return Standing(
        task=entry.task,
        rank=rank,
        solution=entry.name,
        track=entry.track,
        protocol=entry.protocol,
        imported=entry.imported,
        stored=entry.stored,
        runs=len(entry.scores),
        failed=failed,
        running=sum(record.status is Status.RUNNING for record in records),
        machine_failed=sum(record.status is Status.FAILED for record in records) - failed,
        score=entry.score,
        ci_low=low,
        ci_high=high,
        finished_score=mean_of(record.score for record in finished),
        median=median(entry.scores) if entry.scores else None,
        iqm=stats.interquartile_mean(entry.scores) if entry.scores else None,
        versus_leader=verdict,
        more_seeds=more_seeds,
        training_score=mean_of(record.training_score for record in finished),
        gap=mean_of(
            r.training_score - r.score for r in finished if r.training_score is not None and r.score is not None
        ),
        games=mean_of(record.games for record in timed),
        steps=mean_of(record.steps for record in timed),
        seconds=mean_of(record.seconds for record in timed),
        peak=training.peak,
        learning_speed=training.learning_speed,
        robustness=training.robustness,
        validation_peak=validation.peak,
        validation_learning_speed=validation.learning_speed,
        validation_robustness=validation.robustness,
        first_validation_score=entry.first_validation_score,
        untrained_runs=len(untrained_runs(entry)),
    )


MOST_SHOWN = 60  # solutions in a plot, and in the list of all pairs
STORED = "stored"


@dataclass(frozen=True, eq=False)
class Row(Generic[E]):
    entry: E
    standing: Standing
    place: int  # from 1; unlike a rank, it is never shared or missing
    marks: tuple[str, ...]  # what tells it from a namesake, and whether it is imported, stored or not trained here

    @property
    def label(self) -> str:
        return self.short_label(300)

    def short_label(self, most: int) -> str:
        """One printable line. A long name loses its middle, since versions of a name differ at the end."""
        suffix = f" ({', '.join(self.marks)})" if self.marks else ""
        name, room = shorten(self.entry.name, 300), max(most - len(suffix), 12)
        tail = (room - 3) // 2
        return (name if len(name) <= room else f"{name[: room - 3 - tail]}...{name[-tail:]}") + suffix


@dataclass(frozen=True)
class Pair:
    task: str
    solution: str
    track: str
    protocol: str | None
    other: str
    other_track: str
    other_protocol: str | None
    difference: float
    difference_low: float | None
    difference_high: float | None
    probability_of_improvement: float
    p_value: float | None
    p_holm: float | None
    told_apart: bool


@dataclass(frozen=True)
class Ranking(ABC, Generic[E]):
    rows: list[Row[E]]  # best first, and then those without a score
    differences: stats.Differences  # between `contenders`
    passed_over: list[StoredRun]

    unit: ClassVar[str]  # what gives one of an entry's scores
    score_label: ClassVar[str]

    @property
    @abstractmethod
    def name(self) -> str:
        """In the names of its files, and in the page's anchors."""

    @property
    @abstractmethod
    def subject(self) -> str:
        """What the solutions are ranked on, in words."""

    @abstractmethod
    def goes_by(self, name: str) -> bool:
        """Whether a solution that was written for the task or suite of that name was written for this."""

    @property
    def solutions(self) -> list[Row[E]]:
        return [row for row in self.rows if not row.entry.is_baseline]

    @property
    def baselines(self) -> list[Row[E]]:
        return [row for row in self.rows if row.entry.is_baseline]

    @property
    def contenders(self) -> list[Row[E]]:
        """The solutions with a score. The first is the leader."""
        return [row for row in self.rows if row.entry.scores]

    def pairs(self, leader_only: bool = False) -> Iterator[tuple[Row, Row, Pair]]:
        """The better one first. Past `MOST_SHOWN`, a solution is paired only with the leader."""
        rows = self.contenders
        for first in range(min(len(rows), 1 if leader_only else MOST_SHOWN)):
            for second in range(first + 1, min(len(rows), MOST_SHOWN) if first else len(rows)):
                yield rows[first], rows[second], self._pair(rows[first].entry, rows[second].entry, (first, second))

    def _pair(self, one: Entry, other: Entry, place: tuple[int, int]) -> Pair:
        low, high, p_value, p_holm = (
            None if math.isnan(matrix[place]) else float(matrix[place]) for matrix in self.differences[1:]
        )
        return Pair(
            *(one.task, one.name, one.track, one.protocol, other.name, other.track, other.protocol),
            difference=float(self.differences.mean[place]),
            difference_low=low,
            difference_high=high,
            probability_of_improvement=stats.probability_of_improvement(one.scores, other.scores),
            p_value=p_value,
            p_holm=p_holm,
            told_apart=p_holm is not None and p_holm < stats.ALPHA,
        )


@dataclass(frozen=True)
class Leaderboard(Ranking[Entry]):
    task: Task

    unit = "run"
    score_label = "Score (mean food)"

    @property
    def name(self) -> str:
        return self.task.name

    @property
    def subject(self) -> str:
        return self.task.name

    @property
    def most_food(self) -> int:
        return self.task.width * self.task.height

    def goes_by(self, name: str) -> bool:
        return name == self.task.name


def leaderboards(findings: Findings) -> list[Leaderboard]:
    """One for each task that has runs outside a suite."""
    by_task: dict[str, list[Entry]] = {name: [] for name in TASKS}
    for entry in findings.entries:
        if not entry.suite:
            by_task.setdefault(entry.task, []).append(entry)
    passed_over = [run for run in findings.passed_over if not run.record.protocol.suite]
    boards = []
    for entries in filter(None, by_task.values()):
        task = entries[0].get_task()
        others = [run for run in passed_over if run.record.task == task.name]
        boards.append(Leaderboard(*rank([*entries, *baseline_entries(task)]), others, task))
    return boards


def rank(unsorted: Sequence[E]) -> tuple[list[Row[E]], stats.Differences]:
    scores = {entry: entry.score for entry in unsorted}
    entries = sorted(scores, key=lambda entry: (scores[entry] is None, -(scores[entry] or 0)))
    contenders = [entry for entry in entries if entry.scores]
    differences = stats.differences([entry.scores for entry in contenders])
    verdicts = dict(zip(contenders, _verdicts(contenders, differences), strict=False))
    ranks: dict[float | None, int | None] = {None: None}
    for place, entry in enumerate((entry for entry in entries if entry.takes_a_rank), 1):
        ranks.setdefault(scores[entry], place)
    rows = []
    for place, (entry, marks) in enumerate(zip(entries, _marks(entries), strict=True), 1):
        number = ranks[scores[entry]] if entry.takes_a_rank else None
        rows.append(Row(entry, standing_of(entry, number, *verdicts.get(entry, (None, None))), place, marks))
    return rows, differences


def _verdicts(contenders: Sequence[Entry], differences: stats.Differences) -> Iterator[tuple[Verdict, int | None]]:
    """With the seeds that each of the two needs on top, where it is unclear."""
    yield Verdict.LEADER, None
    open_pairs = np.count_nonzero(differences.p_holm >= stats.ALPHA) // 2  # Holm's next test is at ALPHA over this
    for place, entry in enumerate(contenders[1:], 1):
        p_holm, samples = differences.p_holm[0, place], (contenders[0].scores, entry.scores)
        if math.isnan(p_holm):
            yield Verdict.UNTESTED, None
        elif p_holm < stats.ALPHA:
            yield Verdict.BEHIND, None
        else:
            needed = stats.runs_to_tell_apart(*samples, stats.ALPHA / open_pairs)
            yield Verdict.UNCLEAR, needed and max(1, needed - min(map(len, samples)))


def _marks(entries: Sequence[Entry]) -> Iterator[tuple[str, ...]]:
    tracks = Counter(name for name, _ in {(entry.name, entry.track) for entry in entries})
    twins = Counter((entry.name, entry.track, entry.imported) for entry in entries)
    for entry in entries:
        marks = [entry.track] if tracks[entry.name] > 1 else []
        marks += [IMPORTED] if entry.imported else []
        marks += [STORED] if entry.stored else []
        if twins[entry.name, entry.track, entry.imported] > 1:
            marks.append(entry.results[0].record.source_hash[:6])
        marks += [NOT_TRAINED] if untrained_runs(entry) else []
        yield tuple(marks)

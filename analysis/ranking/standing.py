"""One row of a leaderboard. docs/analysis.md explains each column."""

from dataclasses import dataclass
from enum import StrEnum
from statistics import median

from analysis.ranking import stats
from analysis.ranking.entries import Entry, mean_of
from analysis.ranking.measures import measure
from harness.store.record import Status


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
    )

"""The ranking of the models that wrote the solutions. Its unit is the sample, which is one solution."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from analysis.ranking import stats
from analysis.ranking.leaderboard import Ranking, Row
from harness.text.words import shorten

_Amount = Field(ge=0, lt=1e18)


@dataclass(frozen=True)
class Origin:
    """From a record's provenance. A pasted file gives only its model."""

    model: str
    task: str | None = None  # or a suite
    prompt_version: int | None = None
    works: bool | None = None  # by the check when it was written
    repairs: int = 0
    rounds_done: int = 1
    edited: bool = False
    may_use_tools: bool = False
    input_tokens: Annotated[int, _Amount] | None = None
    output_tokens: Annotated[int, _Amount] | None = None
    cost: Annotated[float, _Amount] | None = None


@dataclass(frozen=True)
class RankedSample:
    row: Row
    origin: Origin

    @property
    def works(self) -> bool:
        """One that was broken as the model left it stays failed, whoever has mended it since."""
        return self.origin.works is not False and bool(self.row.entry.finished)

    @property
    def counts(self) -> bool:
        return self.origin.works is False or bool(self.row.entry.scores)

    @property
    def score(self) -> float:
        return fmean(self.row.entry.scores) if self.works else 0.0

    def was_written_for(self, board: Ranking) -> bool:
        return self.origin.task is None or board.goes_by(self.origin.task)


@dataclass(frozen=True, kw_only=True)
class ModelStanding:
    """docs/grading-llms.md explains each column."""

    task: str
    rank: int
    model: str
    track: str
    samples: int
    worked_first_try: float
    worked_after_repair: float
    score: float
    ci_low: float | None
    ci_high: float | None
    best_sample: str | None
    best_score: float | None
    input_tokens: float | None
    output_tokens: float | None
    cost: float | None
    may_use_tools: bool


@dataclass(frozen=True)
class ModelRow:
    standing: ModelStanding
    samples: list[RankedSample]  # those that count
    best: RankedSample | None
    suffix: str  # its track, where the ranking has both, and the mark of a program

    def label(self, most: int = 200) -> str:
        """A long name loses its start, which is usually its provider."""
        name = shorten(self.standing.model, 200)
        return (name if len(name) <= most else f"...{name[3 - most :]}") + self.suffix


def samples_of(board: Ranking) -> list[RankedSample]:
    return [RankedSample(row, origin) for row in board.solutions if (origin := _origin(row))]


def rank_models(board: Ranking) -> list[ModelRow]:
    """Best first, with a row for each model and track. Empty if no solution has provenance."""
    groups = defaultdict(list)
    for sample in samples_of(board):
        if sample.counts:
            groups[sample.origin.model, sample.row.entry.track].append(sample)
    for key, samples in groups.items():
        # snake-ai's training of a file is no further sample, once the file has been trained here.
        trained_here = {sample.row.entry.name for sample in samples if not sample.row.entry.imported}
        samples = [each for each in samples if not (each.row.entry.imported and each.row.entry.name in trained_here)]
        groups[key] = [sample for sample in samples if sample.was_written_for(board)] or samples
    means = {key: fmean(sample.score for sample in samples) for key, samples in groups.items()}
    has_both_tracks = len({track for _, track in groups}) > 1
    rows = []
    for key in sorted(groups, key=lambda key: (-means[key], key)):
        rank = 1 + sum(mean > means[key] for mean in means.values())
        rows.append(_model_row(rank, groups[key], f" ({key[1]})" if has_both_tracks else ""))
    return rows


_ORIGIN = TypeAdapter(Origin)


def _origin(row: Row) -> Origin | None:
    results = sorted(row.entry.results, key=lambda result: (result.rounds_done, result.record.started), reverse=True)
    records = [result.record for result in results]
    try:
        return next((_ORIGIN.validate_python(record.provenance) for record in records if record.provenance), None)
    except ValidationError:
        return None


def _model_row(rank: int, samples: list[RankedSample], suffix: str) -> ModelRow:
    def total(name: str) -> float | None:
        known = [amount for sample in samples if (amount := getattr(sample.origin, name)) is not None]
        return sum(known) if known else None

    scores = [sample.score for sample in samples]
    low, high = stats.interval(scores) or (None, None)
    # The rows are in order of held-out score, which must not even break a tie.
    working = sorted((sample for sample in samples if sample.works), key=lambda sample: sample.row.entry.name)
    best = max(working, key=lambda sample: sample.row.entry.validation_score or 0.0, default=None)
    may_use_tools = any(sample.origin.may_use_tools for sample in samples)
    standing = ModelStanding(
        task=samples[0].row.entry.task,
        rank=rank,
        model=samples[0].origin.model,
        track=samples[0].row.entry.track,
        samples=len(samples),
        worked_first_try=fmean(sample.works and not sample.origin.repairs for sample in samples),
        worked_after_repair=fmean(sample.works for sample in samples),
        score=fmean(scores),
        ci_low=low,
        ci_high=high,
        best_sample=best.row.entry.name if best else None,
        best_score=best.score if best else None,
        input_tokens=total("input_tokens"),
        output_tokens=total("output_tokens"),
        cost=total("cost"),
        may_use_tools=may_use_tools,
    )
    return ModelRow(standing, samples, best, f"{suffix} (cmd)" if may_use_tools else suffix)

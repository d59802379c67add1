"""What every plot of one ranking shares."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from analysis.colours import Colours, baseline_colour
from analysis.plots.labels import Label, rank_tags
from analysis.plots.sheet import NARROW_WIDTH, WIDTH
from analysis.ranking import notes
from analysis.ranking.leaderboard import MOST_SHOWN, STORED, Ranking, Row
from harness.text.words import counted, shorten

B = TypeVar("B", bound=Ranking, covariant=True)

BASELINE_DASHES = (0, (4, 3))

_FARTHEST_BASELINE = 2.5  # times the best solution's score; a higher one would flatten the solutions


@dataclass(frozen=True)
class PlotContext(Generic[B]):
    board: B
    colours: Colours
    narrow: bool = False  # for a phone

    @property
    def width(self) -> float:
        return NARROW_WIDTH if self.narrow else WIDTH

    @property
    def solutions(self) -> list[Row]:
        return self.board.solutions[:MOST_SHOWN]

    @functools.cached_property
    def baselines(self) -> list[Row]:
        """Best first. Whether their games are stored means nothing to a plot's reader."""
        return [replace(row, marks=tuple(mark for mark in row.marks if mark != STORED)) for row in self.board.baselines]

    @property
    def rows(self) -> list[Row]:
        """With the baselines."""
        return sorted((*self.solutions, *self.baselines), key=lambda row: row.place)

    def baselines_beside(self, best: float) -> list[Row]:
        """Those that fit on an axis with that score."""
        return [row for row in self.baselines if (row.standing.score or 0) <= _FARTHEST_BASELINE * max(best, 1)]

    def describe_baselines(self, drawn: Sequence[Row], are_labelled: bool) -> str:
        """For a caption, which names all that the plot does not."""
        far = ", ".join(with_score(row) for row in self.baselines if row not in drawn)
        names = "" if are_labelled else f": {', '.join(map(with_score, drawn))}"
        dashes = f" Grey dashes are baselines' scores{names}." if drawn else ""
        return dashes + (f" Baselines beyond the axis: {far}." if far else "")

    def colour(self, row: Row) -> str:
        entry = row.entry
        return baseline_colour(entry.name) if entry.is_baseline else self.colours.solution(entry.track, entry.name)

    def label(self, row: Row) -> Label:
        name, rank = shorten(row.entry.name, 300), str(row.standing.solution_rank or "")
        return Label(name, row.label.removeprefix(name), rank, self.colour(row), row.entry.is_baseline)

    def tagged(self, row: Row) -> Label:
        return replace(self.label(row), rank=self._tags[row])

    @functools.cached_property
    def _tags(self) -> dict[Row, str]:
        return dict(zip(self.solutions, rank_tags([row.standing.solution_rank for row in self.solutions]), strict=True))

    def setting(self, shown: Iterable[Row]) -> str:
        """The task, and the protocols of these solutions alone."""
        return notes.describe_setting(replace(self.board, rows=list(shown)))

    def footnote(self, shown: Iterable[Row], most: int = MOST_SHOWN) -> str:
        """Of the rows that a plot shows, out of the best `most`. It travels without its report, so it has to warn."""
        board, rows = self.board, [row for row in shown if not row.entry.is_baseline]
        runs = [row.standing.runs for row in rows if row.standing.runs]
        fewest = f"{min(runs)} to " if len(set(runs)) > 1 else ""
        failed = sum(row.standing.failed for row in rows)
        lacking = [row for row in board.solutions[:most] if row not in rows]
        sentences = [
            self.setting(rows),
            runs and f"{fewest}{counted(max(runs), board.unit)} a solution.",
            failed and f"Of their runs, {failed:,} failed, and a failed run scores 0.",
            board.leader and 1 in runs and f"With one {board.unit} there is no interval, and the order is tentative.",
            len(board.solutions) > most and f"Only the best {most} of {len(board.solutions):,} solutions.",
            lacking and f"Left out, with nothing to draw: {notes.names_of(lacking)}.",
        ]
        return " ".join(str(sentence) for sentence in sentences if sentence)


def with_score(baseline: Row) -> str:
    return f"{baseline.label} {baseline.standing.score:.1f}"


def have_intervals(rows: Iterable[Row]) -> bool:
    return any(row.standing.ci_low is not None and row.entry.finished for row in rows)


def distinct_levels(baselines: Sequence[Row]) -> list[Row]:
    """Those that get a line. Of two that nearly coincide only the better does, since both would make a smudge."""
    scores = [row.standing.score or 0 for row in baselines]
    return [row for n, row in enumerate(baselines) if n == 0 or scores[n - 1] - scores[n] > 0.005 * scores[0]]

"""What every plot of one ranking shares."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from analysis.colours import Colours, baseline_colour
from analysis.plots.sheet import TEXT, WIDTH, Sheet, text_width
from analysis.ranking import notes
from analysis.ranking.leaderboard import MOST_SHOWN, STORED, Ranking, Row
from harness.text.words import counted

B = TypeVar("B", bound=Ranking, covariant=True)

BASELINE_DASHES = (0, (4, 3))

_FARTHEST_BASELINE = 2.5  # times the best solution's score; a higher one would flatten the solutions


@dataclass(frozen=True)
class PlotContext(Generic[B]):
    board: B
    colours: Colours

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

    def baselines_beside(self, best: float) -> tuple[list[Row], str]:
        """Those that fit on an axis with that score, and what a caption must say of them and of the others."""
        near = [row for row in self.baselines if (row.standing.score or 0) <= _FARTHEST_BASELINE * max(best, 1)]
        far = ", ".join(with_score(row) for row in self.baselines if row not in near)
        return near, " Grey dashes are baselines' scores" + (f"; above the plot: {far}." if far else ".")

    @property
    def has_intervals(self) -> bool:
        return any(row.standing.ci_low is not None for row in self.solutions)

    def colour(self, row: Row) -> str:
        entry = row.entry
        return baseline_colour(entry.name) if entry.is_baseline else self.colours.solution(entry.track, entry.name)

    def sheet(self, title: str, caption: str, height: float, width: float = WIDTH) -> Sheet:
        return Sheet(title, caption, self._footnote(), height, width)

    def _footnote(self) -> str:
        """A plot travels without its report, so it carries its own warnings."""
        board = self.board
        runs = [row.standing.runs for row in board.contenders]
        fewest = f"{min(runs)} to " if len(set(runs)) > 1 else ""
        failed = sum(row.standing.failed for row in self.solutions)
        sentences = [
            notes.describe_setting(board),
            f"{fewest}{counted(max(runs), board.unit)} a solution." if runs else "",
            f"Of all the runs, {failed:,} failed, and a failed run scores 0." if failed else "",
            f"With one {board.unit} there is no interval, and the order is tentative."
            if notes.is_tentative(board)
            else "",
            f"The best {MOST_SHOWN} of {len(board.solutions):,} solutions."
            if len(board.solutions) > MOST_SHOWN
            else "",
        ]
        return " ".join(filter(None, sentences))


def with_score(baseline: Row) -> str:
    return f"{baseline.label} {baseline.standing.score:.1f}"


def distinct_levels(baselines: Sequence[Row]) -> list[Row]:
    """Those that get a line. Of two that nearly coincide only the better does, since both would make a smudge."""
    scores = [row.standing.score or 0 for row in baselines]
    return [row for n, row in enumerate(baselines) if n == 0 or scores[n - 1] - scores[n] > 0.005 * scores[0]]


def fitted_label(row: Row, inches: float, size: float = TEXT) -> str:
    most = 64
    while most > 12 and (width := text_width(label := row.short_label(most), size)) > inches:
        most = min(len(label) - 1, most - 1, int(len(label) * inches / width) + 1)
    return row.short_label(most)


def distinct_labels(rows: Sequence[Row], inches: float, size: float = TEXT) -> list[str]:
    """For a plot without ranks. They are added if long names would look alike without their middles."""
    labels = [fitted_label(row, inches, size) for row in rows]
    if len(set(labels)) == len(labels):
        return labels
    return [f"{row.standing.rank or ''} {label}" for row, label in zip(rows, labels, strict=True)]

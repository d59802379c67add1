"""What every plot of one leaderboard shares."""

from collections.abc import Sequence
from dataclasses import dataclass

from analysis import notes
from analysis.colours import Colours, baseline_colour
from analysis.leaderboard import MOST_SHOWN, Leaderboard, Row
from analysis.plots.sheet import TEXT, WIDTH, Sheet, text_width
from analysis.text_table import counted

BASELINE_DASHES = (0, (4, 3))


@dataclass(frozen=True)
class Scene:
    board: Leaderboard
    colours: Colours

    @property
    def solutions(self) -> list[Row]:
        return self.board.solutions[:MOST_SHOWN]

    @property
    def rows(self) -> list[Row]:
        """With the baselines."""
        shown = set(self.solutions)
        return [row for row in self.board.rows if row.entry.is_baseline or row in shown]

    @property
    def most_food(self) -> int:
        return self.board.task.width * self.board.task.height

    @property
    def has_intervals(self) -> bool:
        return any(row.standing.ci_low is not None for row in self.solutions)

    def colour(self, row: Row) -> str:
        entry = row.entry
        return baseline_colour(entry.name) if entry.is_baseline else self.colours.solution(entry.track, entry.name)

    def sheet(self, title: str, caption: str, height: float, width: float = WIDTH) -> Sheet:
        return Sheet(title, caption, self._footnote(), height, width)

    def task_and_protocol(self) -> str:
        board, protocols = self.board, ", ".join(notes.protocols(self.board))
        if notes.mixes_protocols(board):
            return f"Task {board.task.name}. Mixed protocols: {protocols}."
        return f"Task {board.task.name}. Protocol {protocols}{_meaning(board)}."

    def _footnote(self) -> str:
        """A plot travels without its report, so it carries its own warnings."""
        board = self.board
        runs = [row.standing.runs for row in board.contenders]
        fewest = f"{min(runs)} to " if len(set(runs)) > 1 else ""
        sentences = [
            self.task_and_protocol(),
            f"{fewest}{counted(max(runs), 'run')} a solution." if runs else "",
            "With one run there is no interval, and the order is tentative." if notes.is_tentative(board) else "",
            f"The best {MOST_SHOWN} of {len(board.solutions):,} solutions."
            if len(board.solutions) > MOST_SHOWN
            else "",
        ]
        return " ".join(filter(None, sentences))


def _meaning(board: Leaderboard) -> str:
    protocol = board.solutions[0].entry.results[0].record.protocol
    parts = [counted(n, noun) for n, noun in ((protocol.generations, "generation"), (protocol.max_games, "game")) if n]
    return f" (at most {' and '.join(parts)})" if parts else ""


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

"""Leaderboards as plain text. `train` ends with this, so nothing here may be slow to import."""

import textwrap
from collections.abc import Iterable

from analysis.leaderboard import Leaderboard
from analysis.tables import Cell, Table, leader_table, measures_table, ranking_table
from analysis.text_table import text_table
from harness.solutions.failure import shorten

WIDTH = 120
_NAME_WIDTH = 40


def describe_leaderboards(boards: Iterable[Leaderboard]) -> str:
    """The ranking comes last, where it stays in sight."""
    tables = (make(board) for board in boards for make in (measures_table, leader_table, ranking_table))
    return "\n\n".join(describe_table(table) for table in tables if table.rows)


def describe_table(table: Table) -> str:
    body = text_table(table.headings, [[_text(cell) for cell in row] for row in table.rows], table.align)
    notes = (
        textwrap.fill(
            shorten(note, 2000), WIDTH, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False
        )
        for note in table.notes
    )
    return "\n".join([table.title, body, *notes])


def _text(cell: Cell) -> str:
    return cell.row.short_label(_NAME_WIDTH) if cell.row else cell.text

"""Leaderboards as plain text. `train` ends with this, so nothing here may be slow to import."""

import textwrap
from collections.abc import Iterable

from analysis.ranking.leaderboard import Leaderboard
from analysis.report.model_table import models_table
from analysis.report.tables import Table, leader_table, measures_table, ranking_table
from harness.text.tables import text_table
from harness.text.words import shorten

WIDTH = 120
_NAME_WIDTHS = range(60, 23, -4)  # the first at which the table fits, of those that keep names apart
_LEGIBLE = 36


def describe_leaderboards(boards: Iterable[Leaderboard]) -> str:
    """The rankings come last, where they stay in sight."""
    tables = (make(board) for board in boards for make in (measures_table, leader_table, ranking_table, models_table))
    return "\n\n".join(describe_table(table) for table in tables if table.rows)


def describe_table(table: Table) -> str:
    named = [cell.row for row in table.rows for cell in row if cell.row]
    telling = [width for width in _NAME_WIDTHS if len({row.short_label(width) for row in named}) == len(named)]
    for name_width in telling:
        if max(map(len, (body := _body(table, name_width)).splitlines())) <= WIDTH:
            break
    else:  # no cut makes it fit, so names may as well be legible
        body = _body(table, min((width for width in telling if width >= _LEGIBLE), default=_NAME_WIDTHS[0]))
    notes = (
        textwrap.fill(
            shorten(note, 2000), WIDTH, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False
        )
        for note in table.notes
    )
    return "\n".join([table.title, body, *notes])


def _body(table: Table, name_width: int) -> str:
    rows = [[cell.row.short_label(name_width) if cell.row else cell.text for cell in row] for row in table.rows]
    return text_table(table.headings, rows, table.align)

"""The panel beside the boards: the round, the speed and the live standings."""

import math

from pygame import Rect, Surface

from harness.text.tables import number
from viewer.drawing.style import CARD, FAINT, GOLD, LINE, MUTED, STRIPE, TEXT, dot, rounded, write
from viewer.scene import PanelRow, Scene

_ROWS_A_COLUMN = 50
_HEADINGS_HEIGHT, _TALLEST_ROW = 24, 36


def panel_width(scene: Scene, unit: float) -> int:
    columns = math.ceil(len(scene.rows) / _ROWS_A_COLUMN)
    return round(unit * (320 if len(scene.rows) <= 30 else 250 if columns == 1 else min(210 * columns, 630)))


def draw_panel(surface: Surface, scene: Scene, rect: Rect, unit: float) -> None:
    rounded(surface, CARD, rect, 10 * unit)
    inner = rect.inflate(-28 * unit, -16 * unit)
    write(surface, scene.title, 22 * unit, TEXT, True, inner.width, midleft=(inner.left, inner.top + 18 * unit))
    for index, (label, value) in enumerate(scene.facts):
        left, y = inner.left + 0.42 * inner.width * index, inner.top + 46 * unit
        label_end = write(surface, label, 11 * unit, MUTED, midleft=(left, y)).right + 5 * unit
        write(surface, value, 13 * unit, TEXT, True, inner.right - label_end, midleft=(label_end, y))
    if not scene.rows:
        return
    top = round(inner.top + 64 * unit)
    surface.fill(LINE, (inner.left, top, inner.width, 1))
    columns = math.ceil(len(scene.rows) / _ROWS_A_COLUMN)
    rows, gap = math.ceil(len(scene.rows) / columns), 14 * unit
    width = (inner.width + gap) / columns - gap
    named = list(zip(scene.short_names(), scene.rows, strict=True))
    for column in range(columns):
        area = Rect(inner.left + column * (width + gap), top, width, inner.bottom - top)
        _draw_standings(surface, named[column * rows : (column + 1) * rows], area, rows, unit)
    top += round((_HEADINGS_HEIGHT + _TALLEST_ROW * rows + 14) * unit)
    _draw_history(surface, scene, Rect(inner.left, top, inner.width, inner.bottom - top), unit)


def _draw_history(surface: Surface, scene: Scene, area: Rect, unit: float) -> None:
    fitting = int((area.height / unit - _HEADINGS_HEIGHT) / 24)
    if fitting < 1 or not scene.history:
        return
    surface.fill(LINE, (area.left, area.top, area.width, 1))
    write(surface, scene.history_title, 10 * unit, MUTED, midleft=(area.left, area.top + 13 * unit))
    write(surface, "food", 10 * unit, MUTED, midright=(area.right, area.top + 13 * unit))
    for index, (title, winners, food) in enumerate(scene.history[-fitting:]):
        y = area.top + (_HEADINGS_HEIGHT + 24 * index + 12) * unit
        write(surface, title, 12 * unit, MUTED, room=64 * unit, midleft=(area.left, y))
        write(surface, winners, 13 * unit, TEXT, room=area.width - 100 * unit, midleft=(area.left + 70 * unit, y))
        write(surface, food, 13 * unit, GOLD, midright=(area.right, y))


def _draw_standings(surface: Surface, named: list[tuple[str, PanelRow]], area: Rect, rows: int, unit: float) -> None:
    top = area.top + _HEADINGS_HEIGHT * unit
    height = min(_TALLEST_ROW * unit, (area.bottom - top) / rows)
    size = min(14 * unit, 0.86 * height)
    step = max(2.9 * size, 33 * unit)
    wins, mean, now = area.right - 1.85 * step, area.right - 0.8 * step, area.right
    for heading, right in (("wins", wins), ("mean", mean), ("now", now)):
        write(surface, heading, 10 * unit, MUTED, midright=(right, top - 11 * unit))
    write(surface, "Standings", 10 * unit, MUTED, midleft=(area.left, top - 11 * unit))
    for index in range(0, len(named), 2):
        stripe = Rect(area.left - 6 * unit, top + index * height, area.width + 12 * unit, math.ceil(height))
        rounded(surface, STRIPE, stripe, height / 6)
    for index, (name, row) in enumerate(named):
        y = top + (index + 0.5) * height
        leads = row.rank == 1 and row.wins > 0
        write(surface, str(row.rank), 0.9 * size, GOLD if leads else FAINT, midright=(area.left + 1.1 * size, y))
        left = dot(surface, row.colour, 0.8 * size, midleft=(area.left + 1.55 * size, y)).right + 0.45 * size
        write(surface, name, size, TEXT, room=wins - 1.5 * size - left, midleft=(left, y))
        write(surface, str(row.wins), size, GOLD if row.wins else FAINT, row.wins > 0, midright=(wins, y))
        write(surface, number(row.mean_food, 1), size, FAINT if row.mean_food is None else TEXT, midright=(mean, y))
        write(surface, number(row.food, 0), size, MUTED, midright=(now, y))

"""The final table."""

import math
from collections.abc import Sequence

from pygame import Rect, Surface

from harness.text.tables import number
from viewer.drawing.style import CARD, FAINT, GOLD, MUTED, STRIPE, TEXT, dot, mix, rounded, write
from viewer.scene import PanelRow, Scene

_ROWS_IN_ONE_COLUMN, _ROWS_A_COLUMN = 18, 30


def draw_final(surface: Surface, scene: Scene, area: Rect, unit: float) -> None:
    count = len(scene.rows)
    columns = 1 if count <= _ROWS_IN_ONE_COLUMN else max(2, math.ceil(count / _ROWS_A_COLUMN))
    rows, gap, above = math.ceil(count / columns), 16 * unit, 104 * unit
    height = min(58 * unit, (area.height - above - 12 * unit) / rows)
    width = min(1120 * unit, (area.width + gap) / columns - gap)
    top = area.centery - (rows * height + above + 12 * unit) / 2
    write(surface, scene.headline, 32 * unit, GOLD, True, area.width, center=(area.centerx, top + 30 * unit))
    left = area.centerx - (columns * (width + gap) - gap) / 2
    for column in range(columns):
        card = Rect(left + column * (width + gap), top + above - 34 * unit, width, rows * height + 46 * unit)
        rounded(surface, CARD, card, 10 * unit)
        body = Rect(card.left + 12 * unit, top + above, width - 24 * unit, rows * height)
        part = scene.rows[column * rows : (column + 1) * rows]
        _draw_rows(surface, scene, part, body, height, unit, scene.round_numbers if columns == 1 else ())


def _draw_rows(
    surface: Surface,
    scene: Scene,
    rows: Sequence[PanelRow],
    body: Rect,
    height: float,
    unit: float,
    rounds: Sequence[int],
) -> None:
    size = min(20 * unit, 0.62 * height, body.width / 36)
    step = min(2.6 * size, 0.3 * body.width / max(1, len(rounds)))
    first_round = body.right - 0.7 * size - step * (len(rounds) - 1)
    width = body.width - step * len(rounds) - size * (1.5 if rounds else 0.7)
    name = body.left + 4 * size
    track, wins, mean = (body.left + share * width for share in (0.44, 0.62, 0.73))
    most = max(row.mean_food or 0 for row in scene.rows) or 1
    y, small = body.top - 15 * unit, min(12 * unit, size)
    for heading, x in (("player", name), ("track", track), ("mean food", mean - 2.3 * size)):
        write(surface, heading, small, MUTED, midleft=(x, y))
    write(surface, "wins", small, MUTED, midright=(wins, y))
    for index, round_number in enumerate(rounds):
        write(surface, f"R{round_number}", small, MUTED, midright=(first_round + index * step, y))
    for index, row in enumerate(rows):
        y, leads = body.top + (index + 0.5) * height, row.rank == 1 and row.wins > 0
        if leads or index % 2 == 0:
            stripe = Rect(body.left, body.top + index * height, body.width, math.ceil(height))
            rounded(surface, mix(CARD, GOLD, 0.14) if leads else STRIPE, stripe, height / 7)
        write(surface, str(row.rank), size, GOLD if leads else MUTED, leads, midright=(body.left + 1.9 * size, y))
        dot(surface, row.colour, 0.85 * size, center=(body.left + 3 * size, y))
        write(surface, row.name, size, GOLD if leads else TEXT, True, track - name - size / 2, midleft=(name, y))
        write(surface, row.track, 0.85 * size, MUTED, midleft=(track, y))
        write(surface, str(row.wins), size, GOLD if row.wins else FAINT, row.wins > 0, midright=(wins, y))
        write(surface, number(row.mean_food, 1), size, midright=(mean, y))
        length = (body.left + width - mean - 0.7 * size) * (row.mean_food or 0) / most
        rounded(surface, row.colour, Rect(mean + 0.7 * size, y - 0.3 * size, length, 0.6 * size), 0.3 * size)
        for place, (food, has_won) in enumerate(row.rounds[: len(rounds)]):
            ink, right = GOLD if has_won else MUTED, first_round + place * step
            write(surface, number(food, 0), 0.85 * size, ink, has_won, step - 3, midright=(right, y))

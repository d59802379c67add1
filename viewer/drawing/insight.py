"""Draws a player's inputs and its three outputs beside an enlarged board."""

import math

from pygame import Rect, Surface

from viewer.drawing.style import CALM, CARD, FAINT, GOLD, LINE, MUTED, STRIPE, TEXT, mix, rounded, write
from viewer.scene import Insight

_MOVES = ("left", "straight", "right")
_NEGATIVE = "#ff9a5c"
_MOST_IN_A_LINE = 8


def draw_insight(surface: Surface, insight: Insight, rect: Rect, unit: float) -> None:
    rounded(surface, CARD, rect, 10 * unit)
    inner = rect.inflate(-28 * unit, -24 * unit)
    outputs = Rect(inner.left, inner.bottom - 136 * unit, inner.width, 136 * unit)
    write(surface, "Inputs", 17 * unit, TEXT, True, topleft=inner.topleft)
    lines = sum(math.ceil(len(values) / _MOST_IN_A_LINE) for _, values in insight.inputs)
    y, caption = inner.top + 26 * unit, 26 * unit
    height = min(84 * unit, (outputs.top - 12 * unit - y - caption * len(insight.inputs)) / lines)
    for group, values in insight.inputs:
        write(surface, group, 12 * unit, MUTED, room=inner.width, midleft=(inner.left, y + caption / 2))
        y += caption
        across = min(_MOST_IN_A_LINE, len(values))
        width = (inner.width + 3 * unit) / across
        for index, (name, value) in enumerate(values):
            corner = inner.left + index % across * width, y + index // across * height
            _draw_input(surface, name, value, Rect(corner, (width - 3 * unit, height - 4 * unit)), unit)
        y += height * math.ceil(len(values) / across)
    _draw_outputs(surface, insight.outputs, outputs, unit)


def _draw_input(surface: Surface, name: str, value: float, rect: Rect, unit: float) -> None:
    strength = round(0.6 * min(1.0, abs(value)), 2)
    rounded(surface, mix(STRIPE, CALM if value > 0 else _NEGATIVE, strength), rect, 5 * unit)
    size, text = min(16 * unit, rect.height / 2.6, rect.width / 3), f"{round(value, 2) + 0:.2f}".replace(".00", "")
    write(surface, name, size, TEXT, room=rect.width - 2, center=(rect.centerx, rect.centery - 0.7 * size))
    ink = TEXT if value else FAINT
    write(surface, text, size, ink, abs(value) > 0.5, rect.width - 4, center=(rect.centerx, rect.centery + 0.7 * size))


def _draw_outputs(surface: Surface, outputs: tuple[float, ...] | None, rect: Rect, unit: float) -> None:
    surface.fill(LINE, (rect.left, rect.top, rect.width, 1))
    write(surface, "Outputs", 17 * unit, TEXT, True, topleft=(rect.left, rect.top + 12 * unit))
    if outputs is None:
        write(
            surface, "None: this player is no trained policy.", 12 * unit, MUTED, room=rect.width, midleft=rect.midleft
        )
        return
    lengths = [value if math.isfinite(value) else 0.0 for value in outputs]
    low, high = min(0.0, *lengths), max(0.0, *lengths)
    left, width = rect.left + 74 * unit, rect.width - 132 * unit
    scale = width / ((high - low) or 1)
    for index, (move, value, length) in enumerate(zip(_MOVES, outputs, lengths, strict=True)):
        y, is_chosen = rect.top + (58 + 30 * index) * unit, index == outputs.index(max(outputs))
        ink = GOLD if is_chosen else MUTED
        write(surface, move, 14 * unit, ink, is_chosen, midleft=(rect.left, y))
        start = left + (min(length, 0) - low) * scale
        rounded(
            surface, GOLD if is_chosen else FAINT, Rect(start, y - 7 * unit, abs(length) * scale, 14 * unit), 3 * unit
        )
        write(surface, f"{value:.2f}", 14 * unit, ink, is_chosen, 54 * unit, midright=(rect.right, y))
    surface.fill(MUTED, (left - low * scale, rect.top + 46 * unit, 1, 84 * unit))

"""Draws an arena match: one large board, and a card for each snake."""

import math
import textwrap

import pygame
from pygame import Rect, Surface

from viewer.drawing.board import draw_board, head_sprite
from viewer.drawing.style import ALARM, CARD, FAINT, GOLD, LINE, MUTED, TEXT, bar, mix, rounded, write
from viewer.scene import Card, MatchView, Scene

_NARROWEST_CARDS, _PLAIN_CARD, _TITLE = 420, 92, 40
_CARDS_A_COLUMN = 8


def draw_match(surface: Surface, scene: Scene, match: MatchView, area: Rect, unit: float) -> None:
    board, gap = match.board, round(12 * unit)
    cell = max(1, int(min((area.width - _NARROWEST_CARDS * unit) / board.width, area.height / board.height)))
    field = Rect(0, 0, cell * board.width, cell * board.height)
    field.midleft = area.midleft
    pygame.draw.rect(surface, LINE, field.inflate(2, 2), 1)
    surface.set_clip(field)  # a snake that wraps glides out over the edge
    draw_board(surface, board, field.topleft, cell, scene.glide)
    surface.set_clip(None)

    side = Rect(field.right + 2 * gap, area.top, area.right - field.right - 2 * gap, area.height)
    middle = side.top + 0.4 * _TITLE * unit
    write(surface, scene.title, 22 * unit, TEXT, True, midleft=(side.left, middle))
    write(surface, "  ".join(value for _, value in scene.facts), 13 * unit, MUTED, midright=(side.right, middle))
    columns, top = math.ceil(len(match.cards) / _CARDS_A_COLUMN), side.top + _TITLE * unit
    rows = math.ceil(len(match.cards) / columns)
    across, down = (side.width + gap) / columns, (side.bottom - top + gap) / rows
    if not match.has_replies:
        down = min(down, (_PLAIN_CARD + 10) * unit + gap)
    for index, card in enumerate(match.cards):
        rect = Rect(side.left + index // rows * across, top + index % rows * down, across - gap, down - gap)
        _draw_card(surface, card, rect, min(unit, rect.height / _PLAIN_CARD))


def _draw_card(surface: Surface, card: Card, rect: Rect, unit: float) -> None:
    if card.has_won:
        rounded(surface, GOLD, rect.inflate(4, 4), 10 * unit + 2)
    rounded(surface, CARD, rect, 10 * unit)
    inner, ink = rect.inflate(-32 * unit, -24 * unit), GOLD if card.has_won else MUTED if card.is_dead else TEXT
    head = surface.blit(head_sprite(max(4, round(30 * unit)), card.colour, 1, card.is_dead), inner.topleft)
    right = write(surface, str(card.apples), 24 * unit, ink, True, midright=(inner.right, head.centery)).left
    right = write(surface, "apples", 11 * unit, FAINT, midright=(right - 7 * unit, head.centery + 3 * unit)).left
    left = head.right + 12 * unit
    write(surface, card.name, 20 * unit, ink, True, right - left - 10 * unit, midleft=(left, head.centery))
    y = head.bottom + 16 * unit
    write(surface, card.status, 14 * unit, MUTED, room=inner.width, midleft=(inner.left, y))
    y += 14 * unit
    if card.health is not None:
        bar(surface, mix(card.colour, TEXT, 0.15), Rect(inner.left, y, inner.width, max(3, 6 * unit)), card.health)
        y += 12 * unit
    y += 4 * unit
    size, spacing = 14 * unit, 20 * unit
    letters, fitting = max(8, int(inner.width / (0.53 * size))), max(0, int((inner.bottom + 6 * unit - y) / spacing))
    lines = [(line, ALARM) for line in textwrap.wrap(card.problem, letters, max_lines=2)][:fitting]
    reply, room = textwrap.wrap(card.reply, letters), fitting - len(lines)
    if len(reply) > room:  # its end holds the decision
        reply = [f"… {line}" if index == 0 else line for index, line in enumerate(reply[len(reply) - room :])]
    for index, (line, colour) in enumerate([*lines, *((line, TEXT) for line in reply)]):
        write(surface, line, size, colour, room=inner.width, topleft=(inner.left, y + index * spacing))

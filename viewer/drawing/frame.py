"""Lays out and draws a whole scene, at any size."""

from pygame import Rect, Surface

from viewer.drawing.insight import draw_insight
from viewer.drawing.match import draw_match
from viewer.drawing.standings import draw_final, draw_panel, panel_width
from viewer.drawing.style import BACKGROUND, FAINT, GOLD, MUTED, TEXT, rounded, write
from viewer.drawing.tile import draw_tile, lay_out
from viewer.scene import Scene


def draw_frame(surface: Surface, scene: Scene) -> dict[int, Rect]:
    """Returns where each tile that shows is."""
    whole = surface.get_rect()
    unit = min(whole.width / 1280, whole.height / 720)  # sizes are in the pixels of a 1280 x 720 frame
    margin = round(16 * unit)
    surface.fill(BACKGROUND)
    area = Rect(margin, margin, whole.width - 2 * margin, whole.height - margin - round(32 * unit))
    _draw_footer(surface, scene, Rect(area.bottomleft, (area.width, whole.bottom - area.bottom)), unit)
    if scene.is_final:
        draw_final(surface, scene, area, unit)
        return {}
    if not scene.match:
        draw_panel(surface, scene, _cut_right(area, panel_width(scene, unit), margin), unit)
    headline = Rect(area.topleft, (area.width, round(40 * unit)))
    _draw_headline(surface, scene, headline, unit)
    area = Rect(area.left, headline.bottom + margin // 2, area.width, area.height - headline.height - margin // 2)
    if scene.match:
        draw_match(surface, scene, scene.match, area, unit)
        return {}
    shown = [scene.insight.tile] if scene.insight else range(len(scene.tiles))
    if scene.insight:
        draw_insight(surface, scene.insight, _cut_right(area, round(350 * unit), margin), unit)
    board = scene.tiles[0].board
    places = dict(
        zip(shown, lay_out((*area.topleft, *area.size), len(shown), board.width, board.height, unit), strict=True)
    )
    for index, place in places.items():
        draw_tile(surface, scene.tiles[index], place, scene.glide, is_enlarged=scene.insight is not None)
    return {index: place.whole for index, place in places.items()}


def _cut_right(area: Rect, width: int, gap: int) -> Rect:
    area.width -= width + gap
    return Rect(area.right + gap, area.top, width, area.height)


def _draw_headline(surface: Surface, scene: Scene, rect: Rect, unit: float) -> None:
    if scene.is_result:
        rounded(surface, GOLD, rect, 10 * unit)
        write(surface, scene.headline, 22 * unit, BACKGROUND, True, rect.width - 20 * unit, center=rect.center)
        return
    left = write(surface, "snakeoff", 22 * unit, TEXT, True, midleft=rect.midleft).right + 18 * unit
    write(surface, scene.headline, 17 * unit, MUTED, room=rect.right - left, midleft=(left, rect.centery + unit))


def _draw_footer(surface: Surface, scene: Scene, rect: Rect, unit: float) -> None:
    hints, left = list(scene.hints), float(rect.left)
    if hints:
        hints.insert(-1, ("F", "full screen"))
    if hints and scene.can_enlarge and not scene.is_final:
        hints.insert(-1, ("click", "back" if scene.insight else "enlarge"))
    for key, action in hints:
        left = write(surface, key, 11 * unit, MUTED, True, midleft=(left, rect.centery)).right + 5 * unit
        left = write(surface, action, 11 * unit, FAINT, midleft=(left, rect.centery)).right + 15 * unit
    write(surface, scene.caption, 11 * unit, FAINT, room=rect.right - left, midright=rect.midright)

import re
from dataclasses import replace
from itertools import combinations

import pygame
import pytest

from harness.players.player import PolicyPlayer
from tests.tournament_support import GREEDY, entrant, network
from viewer.drawing.board import draw_board, outline
from viewer.drawing.frame import draw_frame
from viewer.drawing.text_frame import Depth, TextFrame, fit
from viewer.scene import BoardView, SnakeView
from viewer.shows.show import Click, Key

BLUE, ORANGE = "#0072b2", "#e69f00"


def crowd(show_of, count):
    return show_of(*(entrant(f"a rather long name, number {n}", GREEDY) for n in range(count)), rounds=1)


@pytest.mark.parametrize("size", [(640, 360), (1202, 676), (700, 1200)])
@pytest.mark.parametrize("count", [1, 4, 11, 50])
def test_every_board_fits_and_none_covers_another(show_of, count, size):
    surface = pygame.Surface(size, depth=32)
    tiles = list(draw_frame(surface, crowd(show_of, count).scene()).values())
    assert len(tiles) == count
    assert all(map(surface.get_rect().contains, tiles))
    assert not any(a.colliderect(b) for a, b in combinations(tiles, 2))
    assert sum(tile.width * tile.height for tile in tiles) > 0.2 * size[0] * size[1]


def test_bodies_are_joined_on_a_board_of_any_shape_with_several_snakes():
    snakes = SnakeView(((2, 0), (1, 0), (1, 1), (0, 1)), 1, BLUE), SnakeView(((5, 2), (5, 1)), 2, ORANGE)
    surface = pygame.Surface((70, 30), depth=32)
    draw_board(surface, BoardView(7, 3, snakes, ((3, 2),)), (0, 0), cell=10)
    for joint, colour in ((15, 10), BLUE), ((10, 15), BLUE), ((55, 19), ORANGE):
        assert surface.get_at(joint) == pygame.Color(colour)
    assert pygame.Color(BLUE) not in (surface.get_at((25, 6)), surface.get_at((5, 5)))  # the head, and a free cell
    assert surface.get_at((35, 26)).r > 240


def test_a_gliding_snake_keeps_its_length():
    snake = SnakeView(((2, 0), (1, 0), (1, 1)), 1, BLUE, before=((1, 0), (1, 1), (0, 1)))
    assert outline(snake, 0.25) == [(1.25, 0), (1, 0), (1, 1), (0.25, 1)]
    assert outline(snake, 1) == [(2, 0), (1, 0), (1, 1)]


def test_a_finished_board_dims(show_of):
    scene, surface, light = show_of(a=GREEDY).scene(), pygame.Surface((640, 360), depth=32), []
    for ending in "", "Starved":
        tile = draw_frame(surface, replace(scene, tiles=(replace(scene.tiles[0], ending=ending),)))[0]
        light.append(sum(surface.get_at((tile.left + 3, tile.bottom - 3))[:3]))
    assert light[1] < 0.8 * light[0]


@pytest.mark.parametrize("skill", [1, 0, float("nan")])
def test_an_enlarged_board_is_alone_whatever_its_outputs(show_of, skill):
    show = show_of(a=GREEDY, b=PolicyPlayer(network(skill)))
    show.press(Click(1))
    assert list(draw_frame(pygame.Surface((640, 360), depth=32), show.scene())) == [1]


@pytest.mark.parametrize("count", [1, 50])
def test_the_final_table_has_a_row_in_each_players_colour(show_of, count):
    show, surface = crowd(show_of, count), pygame.Surface((1280, 720), depth=32)
    show.press(Key.NEXT)
    show.advance(0)
    rows = [replace(row, colour=f"#ff00{n:02x}") for n, row in enumerate(show.scene().rows)]
    draw_frame(surface, replace(show.scene(), rows=tuple(rows)))
    drawn = set((pygame.surfarray.array2d(surface)[::3, ::3] & 0xFFFFFF).flat)
    assert all(int(row.colour[1:], 16) in drawn for row in rows)


def test_plain_text_shows_the_board(show_of):
    scene = show_of(a=GREEDY).scene()
    board = BoardView(6, 2, (SnakeView(((2, 0), (1, 0), (1, 1)), 1, BLUE),), ((4, 1),))
    tile = replace(scene.tiles[0], board=board, track="ga", food=2, hunger=1 / 3)
    lines = TextFrame(80, None, Depth.PLAIN).render(replace(scene, tiles=(tile,), rows=()))
    assert lines[2:6] == ["a          2", "ga ###------", " .##:> . . .", " .## . .() ."]


@pytest.mark.parametrize(("count", "left_out"), [(1, 0), (6, 0), (10, 0), (50, 40)])
def test_text_fits_a_small_terminal_or_says_what_is_left_out(show_of, count, left_out):
    lines = TextFrame(80, 24, Depth.COLOURS_256).render(crowd(show_of, count).scene())
    text = re.sub(r"\x1b\[[0-9;]*m", "", "\n".join(lines))
    assert len(lines) <= 24
    assert max(map(len, text.splitlines())) <= 80
    assert text.count("baseline") == count - left_out
    assert (f"{left_out} more boards" in text) == bool(left_out)


def test_wide_letters_take_two_columns():
    assert (fit("蛇蛇蛇", 5), fit("a", 3)) == ("蛇蛇 ", "a  ")

import json

import pygame
from click.testing import CliRunner
from PIL import Image

from arena.snakebench_replay import from_snakebench
from snakeoff.cli import main
from tests.arena_support import play, snakebench_document
from viewer.drawing.board import draw_board
from viewer.drawing.frame import draw_frame
from viewer.drawing.style import FIELD, FIELD_CHECK
from viewer.scene import BoardView, SnakeView
from viewer.shows.replay import ReplayShow
from viewer.shows.show import Key


def test_a_replay_plays_pauses_steps_and_ends():
    show = ReplayShow(from_snakebench(snakebench_document(reply="I go LEFT")), speed=1, final_seconds=2)
    assert [snake.cells for snake in show.scene().match.board.snakes] == [((2, 2),), ((1, 4),)]
    show.press(Key.STEP)
    show.advance(10)
    assert (show.round, show.scene().match.cards[1].reply) == (1, "I go LEFT")
    show.press(Key.LEFT)
    assert show.round == 0
    show.press(Key.PAUSE)
    show.advance(5)
    scene = show.scene()
    assert (scene.headline, show.is_over) == ("ant wins after 2 rounds", False)
    assert [(card.has_won, card.is_dead) for card in scene.match.cards] == [(True, False), (False, True)]
    show.advance(2)
    assert show.is_over


def test_a_snake_that_wraps_is_drawn_at_both_edges_and_not_between():
    surface = pygame.Surface((100, 20), depth=32)
    draw_board(surface, BoardView(5, 1, (SnakeView(((0, 0), (4, 0)), 1, "#0072b2"),), (), wraps=True), (0, 0), 20)
    is_field = [surface.get_at((x, 10)) in map(pygame.Color, (FIELD, FIELD_CHECK)) for x in (10, 30, 50, 70, 90, 99)]
    assert is_field == [False, True, True, True, False, False]


def test_sixteen_snakes_fit_the_smallest_frame():
    show, surface = ReplayShow(play(*["random"] * 16, rules="royale", max_rounds=3), 10), pygame.Surface((640, 360))
    draw_frame(surface, show.scene())
    before = pygame.image.tobytes(surface, "RGB")
    show.press(Key.NEXT)
    draw_frame(surface, show.scene())
    assert pygame.image.tobytes(surface, "RGB") != before


def test_the_command_records_prints_and_refuses(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "game.json").write_text(json.dumps(snakebench_document()))
    (tmp_path / "other.json").write_text("[]")

    def view(line):
        return CliRunner().invoke(main, ["view", "--replay", *line.split()])

    assert (
        view("game.json --record clip.gif --screenshot still.png --size 640x360").stdout == "ant wins after 2 rounds.\n"
    )
    with Image.open("clip.gif") as clip, Image.open("still.png") as still:
        assert (clip.n_frames > 2, still.size) == (True, (640, 360))
    assert "wall in round 2" in view("game.json --terminal").stdout
    refused = view("other.json --terminal")
    assert (refused.exit_code, "is no replay" in refused.stderr) == (2, True)

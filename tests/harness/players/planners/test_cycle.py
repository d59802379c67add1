import numpy as np
import pytest

from harness.game.rules import Ending
from harness.game.seeds import validation_seeds
from harness.players.grading import play
from harness.players.planners.cycle import CyclePlayer, hamiltonian_cycle
from harness.players.planners.situation import CannotPlay
from harness.tasks.rays import RAYS

BOARDS = [(2, 2), (2, 3), (3, 2), (2, 9), (4, 4), (5, 4), (4, 5), (6, 6), (7, 10), (17, 4)]


@pytest.mark.parametrize(("width", "height"), [*BOARDS, (100, 99)])
def test_the_cycle_visits_every_cell_once(width, height):
    cells = hamiltonian_cycle(width, height)
    assert sorted(cells) == [(x, y) for x in range(width) for y in range(height)]
    assert (abs(np.roll(cells, 1, axis=0) - cells).sum(axis=1) == 1).all()


@pytest.mark.parametrize(("width", "height"), BOARDS)
@pytest.mark.parametrize("shortcuts", [True, False])
def test_it_fills_every_board(width, height, shortcuts):
    outcomes = play(CyclePlayer(shortcuts), RAYS, validation_seeds(300), RAYS.rules_on(width, height))
    assert set(outcomes.endings) == {Ending.FULL_BOARD}


def test_shortcuts_save_two_steps_in_five_on_rays():
    short, plain = (play(CyclePlayer(shortcuts), RAYS, validation_seeds(200)) for shortcuts in (True, False))
    assert set(short.food) == set(plain.food) == {143}
    assert short.steps.sum() <= 0.6 * plain.steps.sum()


@pytest.mark.parametrize(("width", "height"), [(5, 5), (3, 7), (1, 4), (2, 1)])
def test_it_says_when_a_board_has_no_cycle(width, height):
    with pytest.raises(CannotPlay, match=f"A {width} x {height} board has no Hamiltonian cycle"):
        play(CyclePlayer(), RAYS, validation_seeds(1), RAYS.rules_on(width, height))

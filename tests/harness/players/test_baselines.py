import numpy as np
import pytest

from harness.game.batch import Batch
from harness.game.seeds import validation_seeds
from harness.players.baselines import BASELINES
from harness.players.grading import play
from harness.tasks.classic import CLASSIC


def test_greedy_takes_a_deadly_cell_only_when_it_has_no_other():
    batch = Batch(CLASSIC, validation_seeds(100))
    while len(batch.running):
        deadly = batch.observe()[:, [16, 14, 15]] == 1
        actions = BASELINES["greedy"].choose(batch)
        assert (deadly[np.arange(len(actions)), actions] == deadly.all(axis=1)).all()
        batch.step(actions)


def test_scores_are_where_they_belong():
    assert play(BASELINES["random"], CLASSIC, validation_seeds()).score < 0.5
    assert 19 < play(BASELINES["greedy"], CLASSIC, validation_seeds()).score < 20.5


@pytest.mark.parametrize("name", ["random", "greedy"])
def test_a_game_does_not_depend_on_its_batch(name):
    together, apart = (play(BASELINES[name], CLASSIC, validation_seeds(30)[first:]) for first in (0, 20))
    assert together.steps[20:].tolist() == apart.steps.tolist()

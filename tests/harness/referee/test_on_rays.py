"""Solutions of both tracks on a task other than classic."""

import pytest

from harness.game.seeds import held_out_seeds
from harness.players.grading import play_policy
from harness.store.record import Status
from harness.tasks.rays import RAYS
from tests.support import PROJECT, ga_solution, train
from tests.xgboost_support import xgboost_solution


def test_a_ga_solution_trains_unchanged_and_sees_no_step_limit(tmp_path):
    reward = "assert (env.width, env.max_steps) == (12, float('inf')); return ate_food - env.steps / env.max_steps"
    run = train(tmp_path, ga_solution(reward=reward), task="rays")
    champion = run.folder.read_checkpoint().policy
    assert (run.record.status, champion.num_inputs) == (Status.FINISHED, 39)
    assert run.record.score == play_policy(champion, RAYS, held_out_seeds()).score


@pytest.mark.parametrize("name", ["elite_imitation", "fitted_q", "good_moves"])
@pytest.mark.slow
def test_a_shipped_trainer_trains_unchanged(tmp_path, name):
    run = train(tmp_path, PROJECT / "xgboost_solutions" / f"{name}.py", task="rays", generations=1)
    assert (run.record.status, run.folder.read_checkpoint().policy.num_inputs) == (Status.FINISHED, 39)


@pytest.mark.parametrize(
    "iterate",
    [
        'return {"best_score": 0, "mean_score": 0, "model": tiny_model()}',
        'np.zeros((5, 17))[0] = self.play(None)[0]["obs"]',
    ],
    ids=["its model", "its arrays"],
)
def test_a_trainer_that_is_fixed_to_17_inputs_fails_saying_so(tmp_path, iterate):
    record = train(tmp_path, xgboost_solution(sklearn="model" in iterate, iterate=iterate), task="rays").record
    assert record.status is Status.FAILED
    assert all(words in record.error.message for words in ("17 inputs", "has 39"))


def test_another_fault_is_not_put_down_to_the_inputs(tmp_path):
    record = train(tmp_path, ga_solution(tell="0.17 / 0"), task="rays").record
    assert record.error.message.startswith("tell() raised ZeroDivisionError")

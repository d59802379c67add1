"""`--shuffle`: the solution sees another order, and all that is stored plays the task itself."""

import json

import numpy as np
import pytest

from harness.game.seeds import held_out_seeds
from harness.players.grading import play, play_policy
from harness.players.player import PolicyPlayer
from harness.policies.network.network import Network
from harness.policies.network.shape import Shape
from harness.policies.shuffle import Shuffle, ShuffledPolicy
from harness.tasks.classic import CLASSIC
from harness.tasks.suites import BLIND
from harness.wire.channel import Channel
from harness.wire.failure import Kind
from tests.support import Watcher, ga_solution, train
from tests.xgboost_support import xgboost_solution

# Turns toward the food and away from danger, by the places of classic's inputs.
WIRED = ga_solution(
    config={"POP_SIZE": 1, "HIDDEN_LAYER_1": 3, "HIDDEN_LAYER_2": 3, "EPISODES_PER_EVAL": 1},
    init="""
        first = np.zeros((18, 3))
        first[8], first[9], first[[16, 14, 15], [0, 1, 2]] = (-1, 0, 1), (0, -1, 0), -3
        same = np.vstack([np.eye(3), np.zeros(3)])
        self.genomes = np.concatenate([first.ravel(), same.ravel(), same.ravel()])[None]
    """,
    tell="pass",
)
HANDS_IN = 'return {"best_score": 0, "model": tiny_model()}'


def shuffle_of(run):
    return Shuffle.draw(run.record.secret, run.record.task, run.record.seed, CLASSIC.num_inputs)


def test_a_folded_network_gives_what_the_solutions_own_gives_on_shuffled_inputs():
    random, shape = np.random.default_rng(0), Shape(17, 5, 4)
    network, rows = Network(shape, random.normal(size=shape.num_weights)), random.normal(size=(50, 17)).astype("f4")
    for seed in range(12):
        shuffle = Shuffle.draw("s", "classic", seed, 17)
        own = shape.outputs(network.genome, rows[:, shuffle.inputs] * shuffle.signs)
        np.testing.assert_allclose(shuffle.undo(network).outputs(rows)[:, shuffle.actions], own, atol=1e-4)


def test_a_shuffle_follows_from_secret_task_and_seed_and_is_the_same_in_every_release():
    drawn = {Shuffle.draw(secret, task, seed, 17) for secret in "ab" for task in "ab" for seed in (0, 1)}
    assert len(drawn) == 8
    assert Shuffle.draw("a", "classic", 0, 4) == Shuffle(inputs=(0, 2, 1, 3), signs=(-1, -1, -1, -1), actions=(2, 0, 1))


def test_equal_outputs_go_to_the_first_action_in_the_solutions_order():
    class Indifferent:
        def outputs(self, observations):
            return np.zeros((len(observations), 3), np.float32)

    assert ShuffledPolicy(Indifferent(), Shuffle((0,), (1,), (2, 0, 1))).outputs(np.ones((1, 1), "f4")).argmax() == 2


def test_wired_weights_are_useless(tmp_path):
    plain, shuffled = train(tmp_path, WIRED).record, train(tmp_path, WIRED, shuffle=True, secret="s").record
    assert plain.score > 15 > 1 > shuffled.score
    assert plain.first_validation_score == plain.validation_score
    assert (plain.format, plain.secret, shuffled.format, shuffled.secret) == (1, None, 2, "s")


def test_each_run_draws_a_secret_that_its_resume_keeps(tmp_path):
    watcher, text = Watcher(), ga_solution()
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, text, generations=13, shuffle=True, watcher=Watcher(stop_after=12))
    resumed = train(tmp_path, text, generations=13, shuffle=True, watcher=watcher)
    assert watcher.notes == ["resumed after generation 10"]
    undisturbed = train(tmp_path, text, generations=13, shuffle=True, secret=resumed.record.secret)
    assert undisturbed.folder.path != resumed.folder.path
    assert len({run.folder.read_checkpoint().policy.genome.tobytes() for run in (resumed, undisturbed)}) == 1
    assert play_policy(resumed.folder.read_checkpoint().policy, CLASSIC, held_out_seeds()).score == resumed.record.score
    assert train(tmp_path, text, shuffle=True).record.secret not in (None, resumed.record.secret)


@pytest.mark.parametrize("is_trainer", [False, True])
def test_the_secret_is_never_sent_to_the_solutions_process(tmp_path, monkeypatch, is_trainer):
    sent, send = [], Channel.send
    monkeypatch.setattr(
        Channel, "send", lambda self, fields, arrays=(): send(self, sent.append(fields) or fields, arrays)
    )
    top = "import os, sys; print(os.environ, sys.orig_argv, open(__import__('eval_harness').__file__).read())"
    text = xgboost_solution(sklearn=False, top=top, iterate=HANDS_IN) if is_trainer else ga_solution(top=top)
    run = train(tmp_path, text, shuffle=True, secret="open sesame", generations=1)
    assert run.record.error is None
    assert "PYTHONHASHSEED" in run.folder.log_path.read_text()
    assert "sesame" not in json.dumps(sent) + run.folder.log_path.read_text()
    assert ("signs" in json.dumps(sent)) == is_trainer


@pytest.mark.slow
def test_a_trainer_is_shuffled_alike_in_all_three_ways_to_play_and_in_its_workers(tmp_path):
    top = """
        import json, multiprocessing
        from eval_harness import SnakeEnv, play_games

        class Zero:
            def predict_proba(self, rows):
                return np.tile([1.0, 0, 0], (len(rows), 1))

        def first_step(way, play=None):
            states = []

            def reward(env, ate_food, is_alive):
                states.append([env.head, env.direction, env.food, list(env.snake)])
                return 0.0

            if way == "env":
                seen = SnakeEnv().step(0, reward)[0]
                env = SnakeEnv()
                env.step(0, reward), env.step(0, reward)
                return seen.tolist(), states[0], (states[2][1] - states[1][1]) % 4
            seen = play(Zero(), reward)[0]["next_obs"] if play else play_games(Zero(), 1, reward_func=reward)[2][0]
            return seen.tolist(), states[0], (states[1][1] - states[0][1]) % 4

        AT_IMPORT = first_step("env")
    """
    init = """
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            spawned = pool.apply(first_step, ["env"])
        print(json.dumps([AT_IMPORT, spawned, first_step("env"), first_step("batch"), first_step("one", play)]))
    """
    run = train(
        tmp_path, xgboost_solution(sklearn=False, top=top, init=init, iterate=HANDS_IN), shuffle=True, secret="f"
    )
    shuffle, env = shuffle_of(run), CLASSIC.env()
    assert shuffle.actions[0] != 0
    (printed,) = (line for line in run.folder.log_path.read_text().splitlines() if line.startswith("[[["))
    for seen, (_, env.direction, env.food, snake), turn in json.loads(printed):
        env.snake = list(map(tuple, snake))
        np.testing.assert_allclose(seen, env._get_observation()[list(shuffle.inputs)] * shuffle.signs, atol=1e-6)
        assert turn == (shuffle.actions[0] - 1) % 4


LEARNS_TO_SURVIVE = """
    from eval_harness import play_games
    played = play_games(None, 1000)
    taken, worth = played.actions[:, None] == np.arange(3), (played.eaten - 2.0 * ~played.alive)[:, None]
    error = lambda values, _: ((values - worth) * taken, 1.0 * taken)
    model = xgb.train({"base_score": 0}, xgb.DMatrix(played.observations, 0.0 * taken), 8, obj=error)
    return {"best_score": 0, "model": hand_in(model)}
"""
PLAIN = "def hand_in(model): return model"
WRAPPED = """
    class hand_in:
        def __init__(self, model):
            self.model = model

        def predict_proba(self, rows):
            return np.exp(self.model.inplace_predict(rows))
"""


@pytest.mark.parametrize("top", [PLAIN, WRAPPED], ids=["trees", "wrapper"])
def test_what_a_trainer_learns_shuffled_plays_the_task_itself(tmp_path, top):
    text = xgboost_solution(sklearn=False, top=top, iterate=LEARNS_TO_SURVIVE)
    run = train(tmp_path, text, shuffle=True, secret="f", generations=1)
    assert run.record.held_out.mean_steps > 150  # a random player lasts about 20
    assert run.record.first_validation_score == run.record.validation_score
    assert run.record.replayable == (top is PLAIN)
    if run.record.replayable:
        assert (
            play(PolicyPlayer(run.folder.read_checkpoint().policy), CLASSIC, held_out_seeds()).score == run.record.score
        )


def test_a_suite_takes_only_real_trees(tmp_path):
    text = xgboost_solution(sklearn=False, top=WRAPPED, iterate='return {"model": hand_in(tiny_model())}')
    record = train(tmp_path, text, shuffle=True, suite=BLIND.id, generations=1).record
    assert (record.error.kind, "suite" in record.error.message) == (Kind.CONTRACT, True)
    assert record.first_validation_score is None

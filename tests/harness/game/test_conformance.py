"""Both games against steps that were recorded from snake-ai."""

from collections import deque

import numpy as np
import pytest

from harness.game.batch import Batch, Position
from harness.game.rules import DEATHS, Ending
from harness.tasks.classic import CLASSIC, SnakeEnv
from tests.support import read_vectors


@pytest.fixture
def steps():
    recorded = read_vectors("classic-steps.jsonl")
    assert len(recorded) == 400
    return recorded


def position(state, ending=Ending.RUNNING):
    return Position(
        tuple(map(tuple, state["snake"])), state["direction"], tuple(state["food"]), state["steps"], 0, ending
    )


def assert_close(observation, recorded):
    assert observation.dtype == np.float32
    np.testing.assert_allclose(observation, recorded, atol=1e-6)


def test_readable_game(steps):
    for step in steps:
        before, after = position(step["before"]), position(step["after"])
        env = SnakeEnv(step["width"], step["height"])
        env.snake, env.direction, env.food, env.steps = deque(before.snake), before.direction, before.food, before.steps
        assert_close(env._get_observation(), step["observation"])

        _, flags, done, score = env.step(step["action"], lambda env, ate_food, is_alive: (ate_food, is_alive))

        assert (flags, done, score) == ((step["ate"], step["alive"]), step["done"], step["score"])
        if step["ate"]:
            env.food = after.food
        assert Position(tuple(env.snake), env.direction, env.food, env.steps) == after
        assert_close(env._get_observation(), step["observation_after"])


def test_jitted_game(steps):
    for step in steps:
        after = position(step["after"])
        batch = Batch(CLASSIC, np.array([1]), CLASSIC.rules_on(step["width"], step["height"]))
        batch.set_position(0, position(step["before"]))
        assert_close(batch.observe()[0], step["observation"])

        (ate,) = batch.step([step["action"]])

        if ate:
            batch.games.state["food_x"], batch.games.state["food_y"] = after.food
        now = batch.position(0)
        assert (ate, now.ending not in DEATHS, not len(batch.running)) == (step["ate"], step["alive"], step["done"])
        assert Position(now.snake, now.direction, now.food, now.steps) == after
        assert batch.outcomes().food[0] == step["score"]
        assert_close(batch.observe([0])[0], step["observation_after"])

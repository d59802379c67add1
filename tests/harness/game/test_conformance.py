"""Both games against steps that were worked out from the rules, and against steps that were recorded from snake-ai."""

import math
from collections import deque

import numpy as np
import pytest

from harness.game.batch import Batch, Position
from harness.game.rules import DEATHS, LEFT, RIGHT, STRAIGHT, Ending
from harness.tasks.classic import CLASSIC, SnakeEnv
from tests.support import read_vectors

V, H, D = 1 / 4, 1 / 6, 1 / math.hypot(6, 4)  # what a neighbour on the board counts, on one of 6 x 4
FACING_UP_OR_DOWN, FACING_SIDEWAYS = [V, D, H, D] * 2, [H, D, V, D] * 2  # with no wall beside the head


def worked(before, action, after, steps=0, ate=False, alive=True, done=False):
    """`before` and `after` are each a snake, its direction, the food and the observation."""
    keys = "snake", "direction", "food", "steps"
    return {
        "before": dict(zip(keys, (*before[:3], steps), strict=True)),
        "after": dict(zip(keys, (*after[:3], steps + 1), strict=True)),
        **{"observation": before[3], "observation_after": after[3], "score": len(after[0]) - 1},
        **{"width": 6, "height": 4, "action": action, "ate": ate, "alive": alive, "done": done},
    }


COILED = [(2, 1), (3, 1), (3, 2), (2, 2)]
CORNERED = [(5, 3), (5, 2)], 2, (1, 1), [1, 1, H, D, V, 1, 1, 1, 2 / 3, 1 / 2, 0, 0, 1, 0, 1, 0, 1]
WORKED = [
    worked(  # one cell turns left, out of a corner
        ([(0, 0)], 3, (2, 3), [1, 1, 1, 1, H, D, V, 1, -3 / 4, 1 / 3, 0, 0, 0, 0, 1, 1, 0]),
        LEFT,
        ([(0, 1)], 2, (2, 3), [V, 1, 1, 1, V, D, H, D, -1 / 3, -1 / 2, 0, 0, 0, 0, 0, 1, 0]),
    ),
    worked(
        ([(3, 2), (2, 2)], 1, (3, 1), [*FACING_SIDEWAYS, -1 / 4, 0, 0, 1, 0, 0, 0, 0, 0]),
        LEFT,
        ([(3, 1), (3, 2), (2, 2)], 0, (5, 0), [*FACING_UP_OR_DOWN, 1 / 3, -1 / 4, 1, 0, 0, 0, 0, 0, 0]),
        ate=True,
    ),
    worked(  # the tail kills, and the snake stays with its new direction
        (COILED, 3, (0, 0), [*FACING_SIDEWAYS, 1 / 4, -1 / 3, 0, 0, 0, 1, 0, 0, 1]),
        LEFT,
        (COILED, 2, (0, 0), [*FACING_UP_OR_DOWN, 1 / 3, 1 / 4, 0, 0, 0, 1, 1, 0, 1]),
        alive=False,
        done=True,
    ),
    worked(CORNERED, STRAIGHT, CORNERED, alive=False, done=True),
    worked(  # the limit of 2 x 6 x 4 steps is no death
        ([(1, 1), (1, 2), (1, 3)], 0, (4, 1), [*FACING_UP_OR_DOWN, 1 / 2, 0, 1, 0, 0, 0, 0, 0, 0]),
        RIGHT,
        ([(2, 1), (1, 1), (1, 2)], 1, (4, 1), [*FACING_SIDEWAYS, 0, -1 / 3, 0, 1, 0, 0, 0, 0, 0]),
        steps=47,
        done=True,
    ),
]


@pytest.fixture(params=["worked out", "recorded"])
def steps(request):
    if request.param == "worked out":
        return WORKED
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

"""The jitted game against the readable one, over whole games, on every task."""

import random

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from harness.game.batch import Batch
from harness.game.rules import DEATHS, DX, DY, Ending
from harness.tasks.classic import CLASSIC
from harness.tasks.registry import TASKS

SEEDS = st.integers(0, 2**64 - 1)


def play_both(task, width, height, seed, choose):
    """Plays one game on both, comparing every step. Returns how it ended."""
    batch = Batch(task, np.array([seed], np.uint64), task.rules_on(width, height))
    env = task.env(width, height)
    start = batch.position(0)
    env.direction, env.food = start.direction, start.food
    done = False
    while True:
        now = batch.position(0)
        assert (tuple(env.snake), env.head, env.direction, env.steps) == (
            now.snake,
            now.snake[0],
            now.direction,
            now.steps,
        )
        assert (done, env.is_alive) == (now.ending != Ending.RUNNING, now.ending not in DEATHS)
        if env.ate_food_in_step and now.ending != Ending.FULL_BOARD:
            assert env.food not in env.snake
            assert now.food not in now.snake
            env.food = now.food
        assert env.food == now.food
        np.testing.assert_allclose(batch.observe([0])[0], env._get_observation(), atol=1e-6)
        if done:
            return now.ending
        action = choose(env)
        _, _, done, score = env.step(action)
        assert (batch.step([action])[0], batch.outcomes().food[0]) == (env.ate_food_in_step, score)


def wander(seed, caution):
    rng = random.Random(seed)

    def choose(env):
        safe = [action for action in range(3) if not env._is_deadly(env._neighbour(env.direction + action - 1))]
        return rng.choice(safe if safe and rng.random() < caution else range(3))

    return choose


def go_round_the_edge(env):
    """Clockwise on a board two cells high, where that visits every cell."""
    x, y = env.head
    wanted = (1 if x < env.width - 1 else 2) if y == 0 else (3 if x > 0 else 0)
    for action in range(3):
        if (env.direction + action - 1) % 4 == wanted:
            return action
    return next(
        a
        for a in (0, 2)
        if env._is_on_board((x + DX[(env.direction + a - 1) % 4], y + DY[(env.direction + a - 1) % 4]))
    )


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
@given(width=st.integers(2, 12), height=st.integers(1, 12), seed=SEEDS, caution=st.sampled_from([0.9, 1]))
@example(width=1, height=9, seed=1, caution=1)
@example(width=18, height=21, seed=1, caution=0.9)
def test_whole_games_are_equal(task, width, height, seed, caution):
    play_both(task, width, height, seed, wander(seed, caution))


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_full_boards_are_equal_and_won(task):
    endings = [play_both(task, width, 2, seed, go_round_the_edge) for width in (2, 3) for seed in range(40)]
    assert endings.count(Ending.FULL_BOARD) > 10


def test_every_ending_of_classic_is_reached():
    endings = {play_both(CLASSIC, 4, 4, seed, wander(seed, 0.93)) for seed in range(60)}
    endings |= {play_both(CLASSIC, 3, 5, seed, wander(seed, 1)) for seed in range(60)}
    assert endings >= {Ending.WALL, Ending.BODY, Ending.STEP_LIMIT}


def test_starts_and_food_are_uniform():
    state = Batch(CLASSIC, np.arange(20_000)).games.state
    cells = np.bincount(state["food_y"] * 10 + state["food_x"], minlength=100)
    assert cells[55] == 0
    np.testing.assert_allclose(np.delete(cells, 55), 20_000 / 99, rtol=0.3)
    np.testing.assert_allclose(np.bincount(state["direction"]), 5000, rtol=0.06)


@pytest.mark.parametrize("actions", [[3], [-1], [1, 1]])
def test_a_batch_refuses_what_is_no_action(actions):
    with pytest.raises(ValueError, match="one action"):
        Batch(CLASSIC, np.array([1])).step(actions)

"""`SnakeEnv` as solutions use it."""

from collections import deque

import numpy as np
import pytest

from harness.game.env import ATTRIBUTES
from harness.tasks.classic import SnakeEnv


def placed(snake, direction, food=(0, 0), size=10):
    env = SnakeEnv(size, size)
    env.snake, env.direction, env.food = snake, direction, food
    return env


def test_offers_no_other_public_attribute():
    env = SnakeEnv(10, 10)
    env.step(1, lambda env, ate_food, is_alive: 0)
    assert {name for name in dir(env) if not name.startswith("_")} == {*ATTRIBUTES, "reset", "step"}


def test_holds_plain_python_values_after_a_numpy_action():
    env = SnakeEnv(10, 10)
    _, flags, done, score = env.step(np.int64(2), lambda env, ate_food, is_alive: (ate_food, is_alive))
    assert type(env.snake) is deque
    assert {type(number) for number in (*env.snake[0], *env.food, env.direction, score)} == {int}
    assert {type(flag) for flag in (*flags, done)} == {bool}


def test_its_randomness_is_numpys():
    def starts():
        np.random.seed(3)
        return [(env.direction, env.food) for env in (SnakeEnv(8, 8) for _ in range(5))]

    assert starts() == starts()
    assert len(set(starts())) > 1


def test_the_tail_kills_and_the_snake_stays_with_its_new_direction():
    snake = [(4, 4), (5, 4), (5, 5), (4, 5)]
    env = placed(deque(snake), direction=3)
    _, _, done, _ = env.step(0)
    assert (done, env.is_alive, list(env.snake), env.direction) == (True, False, snake, 2)


def test_the_step_limit_is_no_death():
    env = placed(deque([(3, 3)]), direction=0, size=6)
    ends = [env.step(2)[2] for _ in range(72)]
    assert (ends, env.is_alive) == ([False] * 71 + [True], True)


def test_an_assigned_list_plays_on():
    env = placed([(2, 2), (2, 3)], direction=0, food=(2, 1), size=6)
    assert env._get_observation()[8:14].tolist() == pytest.approx([0, -1 / 6, 1, 0, 0, 0])
    assert env.step(1)[3] == 2


@pytest.mark.parametrize(
    "reward",
    [
        lambda game, ate, alive: (ate, alive),
        lambda env, is_alive, ate_food: (ate_food, is_alive),
        lambda env, *, ate_food, is_alive: (ate_food, is_alive),
        lambda env, **flags: (flags["ate_food"], flags["is_alive"]),
        lambda env, ate=None, alive=None, **rest: (ate, alive),
    ],
)
def test_flags_go_by_name_or_else_by_position(reward):
    assert placed(deque([(5, 5)]), direction=0).step(1, reward)[1] == (False, True)


def test_a_reward_cannot_alter_the_game():
    def vandal(env, ate_food, is_alive):
        env.snake.clear()
        env.food, env.max_steps, env.mine = (5, 3), 1, "kept"
        return 0

    env = placed(deque([(5, 5)]), direction=0)
    assert not env.step(1, vandal)[2]
    assert (list(env.snake), env.food, env.max_steps, env.mine) == ([(5, 4)], (0, 0), 200, "kept")

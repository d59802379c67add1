import numpy as np
import pytest

from harness.game.fast_observation import fast_observation
from harness.tasks.registry import TASKS


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
@pytest.mark.parametrize("size", [(6, 6), (8, 5), (12, 12)])
def test_it_equals_the_readable_observation_all_through_games(task, size, monkeypatch):
    readable = task.env._get_observation
    monkeypatch.setattr(task.env, "_get_observation", lambda env: None)  # so that falling back would show
    quick = fast_observation(task)
    np.random.seed(0)
    env, longest = task.env(*size), 0
    for _ in range(400):
        safe = [move for move in range(3) if not env._is_deadly(env._neighbour(env.direction + move - 1))] or [1]
        near = min(safe, key=lambda move: np.abs(np.subtract(env._neighbour(env.direction + move - 1), env.food)).sum())
        done = env.step(near)[2]
        np.testing.assert_array_equal(quick(env), readable(env))
        longest = max(longest, len(env.snake))
        if done:
            env.reset()
    assert longest > 5


@pytest.mark.parametrize(
    "state",
    [
        {"snake": [(2, 2), (2, 3), (1, 3)], "direction": np.int64(0), "food": [0, 5]},
        {"snake": [np.array([2, 2]), np.array([1, 2])], "food": np.array([4, 4])},
        {"snake": [(2, 2), (4, 4)]},
        {"snake": [(6, 2)]},
        {"snake": [(0, 2), (-1, 2)]},
        {"snake": [(1, 1), (1, 2)] * 30},
        {"food": (7.5, 1)},
        {"width": 9},
    ],
    ids=str,
)
def test_assigned_state_is_seen_as_the_readable_game_sees_it(state):
    task = TASKS["classic"]
    env = task.env(6, 6)
    vars(env).update(state)
    if isinstance(env.snake[0], np.ndarray):  # the readable game needs cells that compare
        seen, env.snake = fast_observation(task)(env), [tuple(cell) for cell in env.snake]
    else:
        seen = fast_observation(task)(env)
    np.testing.assert_array_equal(seen, env._get_observation())

"""`eval_harness.play_games`: many games in lockstep, on the jitted game."""

import operator
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.game.batch import Batch, Lanes
from harness.game.env import Reward
from harness.game.rules import DEATHS, NUM_ACTIONS, Rules
from harness.game.seeds import Stream, derive_seeds
from harness.game.task import Task
from harness.guest.xgboost.context import find_context
from harness.guest.xgboost.models import LiveModel
from harness.guest.xgboost.trainer_env import checked_reward
from harness.solutions.contracts import Played
from harness.tasks.registry import get_task
from harness.wire.failure import Warn


def play_games(
    task_name: str,
    /,
    model: Any,
    games: int,
    *,
    exploration: float = 0.0,
    seed: int | None = None,
    board_size: int | tuple[int, int] | None = None,
    max_steps: int | None = None,
    reward_func: Reward | None = None,
) -> Played:
    """`exploration` is the share of moves made at random; with no model, all are. docs/xgboost.md has the rest."""
    task, context = get_task(task_name), find_context()
    if (games := operator.index(games)) < 1 or not 0 <= exploration <= 1:
        raise ValueError(f"play_games needs 1 game or more and an exploration from 0 to 1, not {games}, {exploration}")
    policy = None if model is None else context.policy(model) if context else LiveModel(model, task.num_inputs)
    random = np.random.default_rng(np.random.randint(2**32, dtype=np.int64) if seed is None else seed)
    rules, shuffle = _rules(task, board_size, max_steps), context.shuffle if context else None
    if context:
        context.count(games, games if context.counts_observations else 0)
    seeds = derive_seeds(Stream.TRAINING, random.integers(2**63), np.arange(games))
    batch = Batch(task, seeds, rules)

    def observe(lanes: Lanes) -> NDArray[np.float32]:
        return shuffle.observations(batch.observe(lanes)) if shuffle else batch.observe(lanes)

    true_actions = np.array(shuffle.actions if shuffle else range(NUM_ACTIONS))
    state = batch.games.state
    starts, foods, observations, steps = state.copy(), [], observe(batch.running), []
    while len(lanes := batch.running):
        actions = random.integers(NUM_ACTIONS, size=len(lanes))
        if policy:
            explores = random.random(len(lanes)) < exploration
            actions = np.where(explores, actions, policy.outputs(observations).argmax(axis=1))
        if context:
            context.count(0, len(lanes))
        eaten = batch.step(true_actions[actions])
        following = observe(lanes)
        steps.append((observations, actions, following, eaten, lanes))
        if reward_func:
            foods.append(np.column_stack([state["food_x"][lanes], state["food_y"][lanes]]))
        observations = following if len(batch.running) == len(lanes) else following[state["ending"][lanes] == 0]

    order = np.argsort(np.concatenate([step[-1] for step in steps]), kind="stable")
    seen, moves, next_seen, ate, game = (np.concatenate(column).take(order, 0) for column in zip(*steps, strict=True))
    alive = np.ones(len(game), np.bool_)
    alive[state["steps"].cumsum() - 1] = ~np.isin(state["ending"], DEATHS)
    played = Played(seen, moves, next_seen, ate, alive, game, None, state["length"].astype(np.int64) - 1)
    if reward_func is None:
        return played
    warn: Warn = context.warn if context else warnings.warn
    true_moves = played._replace(actions=true_actions[moves])
    rewards = _rewards(reward_func, task, batch.games.rules, starts, true_moves, np.concatenate(foods)[order], warn)
    return played._replace(rewards=rewards)


def _rules(task: Task, board_size: Any, max_steps: int | None) -> Rules:
    rules = task.rules if board_size is None else task.rules_on(*map(operator.index, np.broadcast_to(board_size, 2)))
    if max_steps is not None and max_steps < 1:
        raise ValueError(f"play_games needs a max_steps of 1 or more, not {max_steps}")
    return rules if max_steps is None else rules._replace(max_steps=int(min(max_steps, rules.max_steps)))


def _rewards(
    reward: Reward, task: Task, rules: Rules, starts: NDArray[np.void], played: Played, foods: NDArray[Any], warn: Warn
) -> NDArray[np.float64]:
    """Replays each game on an `env` of its own."""
    rewards = np.empty(len(played.game))
    next_food = map(tuple, foods[played.eaten].tolist())
    current = None
    for row, (game, action) in enumerate(zip(played.game.tolist(), played.actions.tolist(), strict=True)):
        if game != current:
            current, start = game, starts[game]
            env = task.env.__new__(task.env)  # the constructor would draw from the solution's np.random
            env._set_board(rules.width, rules.height)
            env._start_from(int(start["direction"]), (int(start["food_x"]), int(start["food_y"])))
        if env._move(action):
            env.food = next(next_food)
        rewards[row] = checked_reward(env._reward(reward), warn)
    return rewards

"""A pure reward is called once for each distinct input, and its answers are kept in a table."""

import math
from collections import deque
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.game.env import takes_flags_by_name
from harness.game.rules import DX, DY, STRAIGHT
from harness.game.task import Task
from harness.game.trace import Trace
from harness.guest.rewards.purity import fields_read
from harness.guest.rewards.refusal import Refusal
from harness.guest.rewards.replay import as_number
from harness.guest.rewards.surroundings import Surroundings
from harness.guest.rewards.traces import Excerpts, are_fatal, new_env
from harness.wire import heartbeat
from harness.wire.failure import Warn

_MOST_INPUTS = 2**24  # the table's pages take memory only once they are written
_STEPS_AT_ONCE = 2**16  # so that the columns stay in the processor's cache
_MOVED, _ATE, _DIED = range(3)

Column = NDArray[Any]


class Memo:
    """Raises `Refusal` unless the reward is provably a pure function of a few fields."""

    def __init__(self, reward: FunctionType, task: Task, surroundings: Surroundings, warn: Warn) -> None:
        self._reward, self._task, self._warn = reward, task, warn
        cells, read = task.width * task.height, fields_read(reward, surroundings)
        sizes = {
            "length": cells + 1,
            "steps": task.rules.longest_game + 1,
            "direction": 4,
            "food": cells,
            "head": cells,
        }
        self._sizes = {"event": 3} | {name: size for name, size in sizes.items() if name in read}
        if (inputs := math.prod(self._sizes.values())) > _MOST_INPUTS:
            raise Refusal(f"reads too many of the game's fields for a table: {', '.join(sorted(read))}")
        self._answers, self._is_known = np.zeros(inputs), np.zeros(inputs, np.bool_)

    def fitness(self, trace: Trace, episodes: int) -> tuple[NDArray[np.float64], dict[int, Refusal]]:
        """Each genome's fitness, and the genomes that are handed back without one, in order."""
        steps = trace.steps.reshape(-1, episodes).sum(axis=1)
        totals, excerpts = np.empty(len(steps)), Excerpts(trace)
        at_once = max(1, _STEPS_AT_ONCE * len(steps) // int(steps.sum()))
        for first in range(0, len(steps), at_once):
            end = min(first + at_once, len(steps))
            inputs = self._inputs(excerpts.between(first * episodes, end * episodes))
            for new in np.unique(inputs[~self._is_known[inputs]]).tolist():
                self._answers[new], self._is_known[new] = self._call(new), True
            # Unlike np.sum, this adds in order.
            totals[first:end] = np.bincount(np.arange(end - first).repeat(steps[first:end]), self._answers[inputs])
        failed = Refusal("raises, or returns no finite number")
        return totals / episodes, dict.fromkeys(np.flatnonzero(~np.isfinite(totals)).tolist(), failed)

    def _inputs(self, trace: Trace) -> Column:
        columns = _columns(self._task, trace)
        inputs = np.zeros(len(trace.actions), np.int32)
        for name, size in self._sizes.items():
            inputs *= size
            inputs += columns[name]()
        return inputs.astype(np.intp)

    def _call(self, number: int) -> float:
        """NaN if it fails: the plain replay then finds the first failure, and reports it."""
        heartbeat.beat()
        given = {}
        for name, size in reversed(self._sizes.items()):
            number, given[name] = divmod(number, size)
        env = new_env(self._task)
        env.head, env.food = (divmod(given.get(name, 0), env.width)[::-1] for name in ("head", "food"))
        env.snake = deque([env.head] * given.get("length", 1))
        env.direction, env.steps = given.get("direction", 0), given.get("steps", 1)
        ate, alive = env.ate_food_in_step, env.is_alive = given["event"] == _ATE, given["event"] != _DIED
        try:
            if takes_flags_by_name(self._reward):
                return as_number(self._reward(env, ate_food=ate, is_alive=alive), self._warn)
            return as_number(self._reward(env, ate, alive), self._warn)
        except Exception:
            return math.nan


def _columns(task: Task, trace: Trace) -> dict[str, Callable[[], Column]]:
    """The way to each field at every step. A cell is `y * width + x`."""
    ends = trace.steps.cumsum()
    starts, fatal = ends - trace.steps, ends[are_fatal(trace)] - 1

    def running(changes: Column, first: Any) -> Column:
        """`first` plus the sum of each game's changes so far."""
        sums = changes.cumsum(dtype=np.int32)
        return sums + (first - sums[starts] + changes[starts]).astype(np.int32).repeat(trace.steps)

    direction = running(trace.actions.astype(np.int32) - STRAIGHT, trace.start_directions) & 3
    moves = (np.array(DY, np.int32) * task.width + np.array(DX, np.int32)).take(direction)
    moves[fatal] = 0
    head = running(moves, task.height // 2 * task.width + task.width // 2)
    foods = trace.food_cells[:, 1].astype(np.int32) * task.width + trace.food_cells[:, 0]
    first_foods = (trace.food + 1).cumsum() - trace.food - 1
    event = np.full_like(head, _MOVED)
    event[_meals(trace, head, foods)] = _ATE
    eaten = running(event, 0)
    event[fatal] = _DIED
    return {
        "event": lambda: event,
        "length": lambda: eaten + 1,
        "steps": lambda: running(np.ones_like(head), 0),
        "direction": lambda: direction,
        "food": lambda: foods.take(eaten + first_foods.repeat(trace.steps)),
        "head": lambda: head,
    }


def _meals(trace: Trace, head: Column, foods: Column) -> list[int]:
    """The steps on which the head reaches its next food. As text, a path can be searched at the speed of C."""
    path, cells = (column.astype("<u4").tobytes().decode("utf-32-le") for column in (head, foods))
    found, end, first = [], 0, 0
    for steps, meals in zip(trace.steps.tolist(), trace.food.tolist(), strict=True):
        step, end = end, end + steps
        for cell in cells[first : first + meals]:
            if (step := path.find(cell, step, end)) < 0:  # the game was cut short
                break
            found.append(step)
        first += meals + 1
    return found

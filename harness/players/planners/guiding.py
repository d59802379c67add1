"""Asks a trained policy what it would do at the end of each line of a search."""

import numpy as np
from numpy.typing import NDArray

from harness.game.engine import Games, clear, new_games, push_head
from harness.game.rules import Rules
from harness.game.task import Task, for_task, observe
from harness.jit.decorators import jit
from harness.players.planners.lines import SearchLines, segment_of_line
from harness.players.planners.situation import TaskView
from harness.policies.policy import Policy


class Guide:
    def __init__(self, policy: Policy, task: Task, rules: Rules, lines: SearchLines) -> None:
        self._policy, self._lines, self._game = policy, lines, new_games(rules, 1)
        self._observe = for_task(_observe_lines, task)
        self._observations = np.empty((lines.kept.size, task.num_inputs), np.float32)
        self._asked = np.empty(lines.kept.size, np.int64)

    def advise(self, view: TaskView, level: int) -> None:
        """Sets the regrets of a level's kept lines. One that has eaten gets none: its next food is unknown."""
        rows = self._observe(view, self._lines, level, self._game, self._observations, self._asked)
        self._lines.regrets[:] = 0
        if rows:
            _set_regrets(self._policy.outputs(self._observations[:rows]), self._asked, self._lines.regrets)


@jit
def _observe_lines(
    view: TaskView, lines: SearchLines, level: int, game: Games, out: NDArray[np.float32], asked: NDArray[np.int64]
) -> int:
    rows = 0
    for slot in range(len(view.lanes)):
        now, then = view.games.state[view.lanes[slot]], game.state[0]
        for rank in range(lines.num_kept[slot]):
            place = lines.kept[slot, rank]
            node = lines.nodes[slot, level, place]
            if node.meal:
                continue
            clear(game, 0)
            for index in range(node.length - 1, -1, -1):
                x, y = segment_of_line(view, slot, lines.nodes[slot], level, place, index)
                push_head(game, 0, x, y)
            then.direction = then.last_move = node.direction
            then.food_x, then.food_y = view.apples[slot, 0, 0], view.apples[slot, 0, 1]
            then.steps, then.hunger = now.steps + level, now.hunger + level
            observe(game, 0, out[rows])
            asked[rows] = slot * lines.kept.shape[1] + rank
            rows += 1
    return rows


@jit
def _set_regrets(outputs: NDArray[np.float32], asked: NDArray[np.int64], regrets: NDArray[np.float64]) -> None:
    """From 0 for the largest output to 1 for the smallest, so that networks and forests weigh the same."""
    for row in range(len(outputs)):
        slot, rank = divmod(asked[row], regrets.shape[1])
        left, straight, right = np.float64(outputs[row, 0]), np.float64(outputs[row, 1]), np.float64(outputs[row, 2])
        best, worst = max(left, straight, right), min(left, straight, right)
        if np.isfinite(left + straight + right) and best > worst:
            for action in range(regrets.shape[2]):
                regrets[slot, rank, action] = (best - outputs[row, action]) / (best - worst)

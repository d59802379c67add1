"""What a search thinks of a line of play. The cheapest line wins."""

import numpy as np
from numpy.typing import NDArray

from harness.game.bitboards import Bitboard, Tiling, flood, neighbours, remove_cell, tiling_of
from harness.game.engine import STEP_X, STEP_Y, WALL, cell_at, position_of, segment
from harness.game.seeds import scramble
from harness.jit.decorators import inline
from harness.jit.tiles import SIDE, count, load
from harness.players.planners.lines import Node, SearchLines, is_in, may_enter_tail
from harness.players.planners.settings import SearchSettings
from harness.players.planners.situation import TaskView

_UNREACHED, _BLOCKED = -1, -2
_scramble = inline(scramble)


@inline
def map_distances(view: TaskView, row: int, distances: NDArray[np.int32], queue: NDArray[np.int32]) -> None:
    """Breadth first from the apples. A segment that will be gone before the head can get there is not in the way."""
    games, lane = view.games, view.lanes[row]
    rules, state = games.rules, games.state[lane]
    for cell in range(len(distances)):
        distances[cell] = _BLOCKED if games.empty_grid[cell] == WALL else _UNREACHED
    for index in range(state.length):
        x, y = position_of(rules, segment(games, lane, index))
        if state.length - index >= abs(x - state.x) + abs(y - state.y):
            distances[segment(games, lane, index)] = _BLOCKED
    first, end = 0, view.apples.shape[1]
    for apple in range(end):
        queue[apple] = cell_at(rules, view.apples[row, apple, 0], view.apples[row, apple, 1])
        distances[queue[apple]] = 0
    while first < end:
        for heading in range(4):
            cell = queue[first] + STEP_X[heading] + STEP_Y[heading] * (rules.width + 2)
            if distances[cell] == _UNREACHED:
                distances[cell], queue[end] = distances[queue[first]] + 1, cell
                end += 1
        first += 1


@inline
def _dead_ends(free: Bitboard, tiling: Tiling) -> int:
    """Free cells with at most one free neighbour. Food that falls there is hard to take."""
    total = 0
    for row in range(tiling[1]):
        for column in range(tiling[0]):
            above, right, below, left = neighbours(free, tiling, column, row)
            passable = above & below | left & right | (above | below) & (left | right)
            total += count(load(free, (row * tiling[0] + column) * SIDE) & ~passable)
    return total


@inline
def _reaches_tail(view: TaskView, node: Node, reached: Bitboard) -> bool:
    """Where the tail is deadly, the way there must have a free cell."""
    if may_enter_tail(view, node) and abs(node.x - node.tail_x) + abs(node.y - node.tail_y) == 1:
        return True
    for heading in range(4):
        if is_in(reached, view.games.rules, node.tail_x + STEP_X[heading], node.tail_y + STEP_Y[heading]):
            return True
    return False


@inline
def _steps_to_meal(view: TaskView, lines: SearchLines, slot: int, level: int, node: Node) -> int:
    if node.meal:
        return node.meal
    rules = view.games.rules
    distance = lines.distances[slot, cell_at(rules, node.x, node.y)]
    return level + (distance if distance > 0 else rules.width + rules.height)


@inline
def _whim(node: Node, laps: int) -> float:
    """From 0 to 1, for a cell. It changes with each lap, so that a hungry snake does not repeat its last one."""
    return np.float64(_scramble(np.uint64(laps << 16 | node.y << 8 | node.x)) >> np.uint64(56)) / 256


@inline
def judge(
    view: TaskView, row: int, settings: SearchSettings, lines: SearchLines, slot: int, level: int, place: int
) -> None:
    """Adds a new node's step to its `burden`, and sets its `cost` and `keeps_tail`."""
    rules, node, free = view.games.rules, lines.nodes[slot, level, place], lines.free[slot, level & 1, place]
    tiling, cells = tiling_of(rules.width, rules.height), rules.width * rules.height
    num_free, num_reached = cells - node.length, flood(free, tiling, node.x, node.y, lines.reached)
    remove_cell(lines.reached, tiling, node.x, node.y)
    is_about_to_win = num_free == num_reached <= 1 and (node.meal > 0 or num_free == 0)
    node.keeps_tail = is_about_to_win or _reaches_tail(view, node, lines.reached)

    hunger = view.games.state[view.lanes[row]].hunger / cells
    node.burden += settings.w_space * (num_free - num_reached) / max(num_free, 1)
    node.burden += settings.w_trap * _dead_ends(free, tiling)
    if hunger >= 0.75:
        node.burden += settings.w_food * hunger * _whim(node, int(2 * hunger))
    urgency = 1 + 8 * hunger * hunger
    node.cost = node.burden + settings.w_food * urgency * _steps_to_meal(view, lines, slot, level, node)

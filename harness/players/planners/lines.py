"""The lines of play that a search holds, and the rules of the game as a line follows them.

A line knows only the apples that are on the board now: once it has eaten them, it plays on with none.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.game.bitboards import Bitboard, add_cell, add_every_cell, has_cell, remove_cell, tiling_of
from harness.game.engine import STEP_X, STEP_Y, position_of, segment
from harness.game.rules import NUM_ACTIONS, STRAIGHT, Rules
from harness.jit.decorators import inline
from harness.jit.tiles import SIDE, load, store
from harness.players.planners.settings import SearchSettings
from harness.players.planners.situation import PlannerView

Node = Any  # a record of NODE: the end of a line
NODE = np.dtype(
    [
        ("burden", np.float64),  # what the line's steps have cost so far
        ("cost", np.float64),  # that, and the food
        ("eaten", np.int64),  # a bit for each apple
        ("meal", np.int32),  # the move at which it first ate, or 0
        ("parent", np.int32),
        ("first_action", np.int32),
        ("x", np.int32),
        ("y", np.int32),
        ("direction", np.int32),
        ("tail_x", np.int32),
        ("tail_y", np.int32),
        ("length", np.int32),
        ("growing", np.int32),
        ("keeps_tail", np.bool_),
    ],
    align=True,
)


class SearchLines(NamedTuple):
    """Room for several searches. Each takes a `slot`, the first index of all but the last two."""

    nodes: NDArray[np.void]  # by level, then place
    free: NDArray[np.uint16]  # the free cells of the last two levels' nodes: by the level's parity, then place
    kept: NDArray[np.int64]  # the places of the last level's nodes that go on, best first
    num_kept: NDArray[np.int64]  # 0 once the move is decided
    regrets: NDArray[np.float64]  # for each kept node and action, from 0 to 1: how little the guide likes it
    distances: NDArray[np.int32]  # by grid cell: the steps to the nearest apple
    reached: Bitboard
    queue: NDArray[np.int32]


def new_lines(rules: Rules, settings: SearchSettings, slots: int) -> SearchLines:
    across, down = tiling_of.py_func(rules.width, rules.height)
    rows, places, cells = across * down * SIDE, NUM_ACTIONS * settings.beam, (rules.width + 2) * (rules.height + 2)
    return SearchLines(
        nodes=np.empty((slots, settings.depth + 1, places), NODE),
        free=np.empty((slots, 2, places, rows), np.uint16),
        kept=np.empty((slots, settings.beam), np.int64),
        num_kept=np.zeros(slots, np.int64),
        regrets=np.zeros((slots, settings.beam, NUM_ACTIONS)),
        distances=np.empty((slots, cells), np.int32),
        reached=np.empty(rows, np.uint16),
        queue=np.empty(cells, np.int32),
    )


@inline
def start_line(view: PlannerView, row: int, root: Node, free: Bitboard) -> None:
    rules, lane = view.games.rules, view.lanes[row]
    state = view.games.state[lane]
    root.burden = root.cost = root.eaten = root.meal = 0
    root.x, root.y, root.direction = state.x, state.y, state.direction
    root.length, root.growing = state.length, view.growing
    add_every_cell(free, rules.width, rules.height)
    for index in range(state.length):
        root.tail_x, root.tail_y = position_of(rules, segment(view.games, lane, index))
        remove_cell(free, tiling_of(rules.width, rules.height), root.tail_x, root.tail_y)


@inline
def segment_of_line(view: PlannerView, row: int, nodes: NDArray[np.void], level: int, place: int, index: int) -> Any:
    """The (x, y) of a segment of a node's snake: 0 is the head."""
    if index >= level:
        return position_of(view.games.rules, np.int64(segment(view.games, view.lanes[row], index - level)))
    for back in range(index):
        place = nodes[level - back, place].parent
    return np.int64(nodes[level - index, place].x), np.int64(nodes[level - index, place].y)


@inline
def is_in(board: Bitboard, rules: Rules, x: int, y: int) -> bool:
    return (
        0 <= x < rules.width and 0 <= y < rules.height and has_cell(board, tiling_of(rules.width, rules.height), x, y)
    )


@inline
def may_enter_tail(view: PlannerView, node: Node) -> bool:
    return view.tail_is_safe and node.growing == 0 and node.length > 2


@inline
def extend_line(
    view: PlannerView, row: int, lines: SearchLines, slot: int, level: int, parent: int, action: int, place: int
) -> bool:
    """Writes the node that an action leads to, unless the action is deadly."""
    rules, nodes = view.games.rules, lines.nodes[slot]
    old, was_free = nodes[level - 1, parent], lines.free[slot, ~level & 1, parent]
    heading = (old.direction + action - STRAIGHT) & 3
    x, y = old.x + STEP_X[heading], old.y + STEP_Y[heading]
    if not (is_in(was_free, rules, x, y) or (may_enter_tail(view, old) and x == old.tail_x and y == old.tail_y)):
        return False
    eaten = old.eaten
    for apple in range(view.apples.shape[1]):
        eaten |= np.int64((view.apples[row, apple, 0] == x) & (view.apples[row, apple, 1] == y)) << apple
    eats = eaten != old.eaten
    grows = eats or old.growing > 0

    new, free = nodes[level, place], lines.free[slot, level & 1, place]
    new.parent, new.first_action = parent, action if level == 1 else old.first_action
    new.x, new.y, new.direction = x, y, heading
    new.eaten, new.meal = eaten, old.meal or level * eats
    new.length, new.growing = old.length + grows, old.growing + eats - grows
    new.tail_x, new.tail_y = segment_of_line(view, row, nodes, level, place, new.length - 1)
    for start in range(0, len(free), SIDE):
        store(free, start, load(was_free, start))
    if not grows:
        add_cell(free, tiling_of(rules.width, rules.height), old.tail_x, old.tail_y)
    remove_cell(free, tiling_of(rules.width, rules.height), x, y)
    return True

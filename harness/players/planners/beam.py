"""The beam search: every kept line tries its three moves, and the cheapest few go on."""

import numpy as np
from numpy.typing import NDArray

from harness.game.rules import NUM_ACTIONS, STRAIGHT
from harness.jit.decorators import inline, jit
from harness.players.planners.costs import judge, map_distances
from harness.players.planners.lines import SearchLines, extend_line, start_line
from harness.players.planners.settings import SearchSettings
from harness.players.planners.situation import TaskView
from harness.players.player import Actions


@inline
def _keep_cheapest(nodes: NDArray[np.void], num_nodes: int, kept: NDArray[np.int64]) -> int:
    """The one rule: while any line can reach its tail, no other is kept."""
    any_keeps_tail, num_kept = False, 0
    for place in range(num_nodes):
        any_keeps_tail |= nodes[place].keeps_tail
    for place in range(num_nodes):
        if nodes[place].keeps_tail == any_keeps_tail:
            rank = num_kept
            while rank and nodes[place].cost < nodes[kept[rank - 1]].cost:
                if rank < len(kept):
                    kept[rank] = kept[rank - 1]
                rank -= 1
            if rank < len(kept):
                kept[rank] = place
            num_kept = min(num_kept + 1, len(kept))
    return num_kept


@inline
def _deepen(
    view: TaskView, row: int, settings: SearchSettings, lines: SearchLines, slot: int, level: int, actions: Actions
) -> None:
    nodes, kept, num_nodes = lines.nodes[slot, level], lines.kept[slot], 0
    for rank in range(lines.num_kept[slot]):
        burden = lines.nodes[slot, level - 1, kept[rank]].burden
        for action in range(NUM_ACTIONS):
            if extend_line(view, row, lines, slot, level, kept[rank], action, num_nodes):
                nodes[num_nodes].burden = burden + settings.w_guide * lines.regrets[slot, rank, action]
                judge(view, row, settings, lines, slot, level, num_nodes)
                if nodes[num_nodes].length == view.games.rules.width * view.games.rules.height:
                    actions[row], lines.num_kept[slot] = nodes[num_nodes].first_action, 0
                    return
                num_nodes += 1
    num_kept, is_decided = _keep_cheapest(nodes, num_nodes, kept), True
    if num_kept:  # if not, every line dies, and the move that lived longest stands
        actions[row] = nodes[kept[0]].first_action
    for rank in range(num_kept):
        is_decided &= nodes[kept[rank]].first_action == actions[row]
    lines.num_kept[slot] = 0 if is_decided else num_kept


@jit
def search(
    view: TaskView, settings: SearchSettings, lines: SearchLines, first: int, last: int, actions: Actions
) -> None:
    """Takes each game's search from level `first` to `last`, and leaves its best move so far in `actions`.

    Level 0 is the position itself. A search that is to go on in a later call needs a slot of its own.
    """
    for row in range(len(view.lanes)):
        slot = row % len(lines.num_kept)
        if first == 0:
            start_line(view, row, lines.nodes[slot, 0, 0], lines.free[slot, 0, 0])
            map_distances(view, row, lines.distances[slot], lines.queue)
            actions[row], lines.kept[slot, 0], lines.num_kept[slot] = STRAIGHT, 0, 1
        for level in range(max(first, 1), last + 1):
            if not lines.num_kept[slot]:
                break
            _deepen(view, row, settings, lines, slot, level, actions)

"""Two ways to play a step without the network. Neither changes a game."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.game.engine import Games, end_at_limit
from harness.game.seeds import GOLDEN_GAMMA
from harness.game.task import Task
from harness.jit.decorators import inline

UNKNOWN = 3  # in place of an action

_ACTION_BITS = 2
_EMPTY = np.uint32(0xFFFFFFFF)
_SLOTS_A_GAME, _MOST_SLOTS = 200, 1 << 14
_FIRST_MARK = 16  # steps without food; a snake that is on its way to the food seldom takes as many

_MARK = np.dtype([("x", np.int32), ("y", np.int32), ("direction", np.int32), ("steps", np.int32)])


class Shortcuts(NamedTuple):
    remember: bool
    skip_loops: bool
    actions: NDArray[np.uint32]  # for each lane, a hash table of observation keys, each with its action in its low bits
    marks: NDArray[np.void]  # for each lane, the earlier position that a loop would come back to


def new_shortcuts(task: Task, lanes: int, episodes: int, wanted: bool) -> Shortcuts:
    remember = wanted and task.observation_key is not None
    slots = min(_MOST_SLOTS, 1 << (episodes * _SLOTS_A_GAME).bit_length()) if remember else 0
    return Shortcuts(
        remember, wanted and not task.observes_time, np.empty((lanes, slots), np.uint32), np.zeros(lanes, _MARK)
    )


@inline
def _slot(shortcuts: Shortcuts, key: int) -> np.uint64:
    return (np.uint64(key) * GOLDEN_GAMMA >> np.uint64(40)) & np.uint64(shortcuts.actions.shape[1] - 1)


@inline
def forget_actions(shortcuts: Shortcuts, lane: int) -> None:
    for slot in range(shortcuts.actions.shape[1]):
        shortcuts.actions[lane, slot] = _EMPTY


@inline
def remember_action(shortcuts: Shortcuts, lane: int, key: int, action: int) -> None:
    if shortcuts.remember:
        shortcuts.actions[lane, _slot(shortcuts, key)] = key << _ACTION_BITS | action


@inline
def recall_action(shortcuts: Shortcuts, lane: int, key: int) -> int:
    if not shortcuts.remember:
        return UNKNOWN
    entry = np.int64(shortcuts.actions[lane, _slot(shortcuts, key)])
    return int(entry) & UNKNOWN if entry >> _ACTION_BITS == key else UNKNOWN


@inline
def skip_loop(shortcuts: Shortcuts, games: Games, lane: int, actions: NDArray[np.uint8]) -> None:
    """Ends a game that has come back to an earlier position, and fills in the rest of its `actions`.

    This is Brent's method: the mark moves up whenever the steps without food reach a power of two.
    """
    state, mark = games.state[lane], shortcuts.marks[lane]
    if state.hunger < _FIRST_MARK:
        return
    if state.hunger & (state.hunger - 1) == 0:
        mark.x, mark.y, mark.direction, mark.steps = state.x, state.y, state.direction, state.steps
        return
    if (state.x != mark.x) | (state.y != mark.y) | (state.direction != mark.direction):
        return
    for back in range(1, state.length):  # the same last turns leave the same body
        if actions[state.steps - back] != actions[mark.steps - back]:
            return
    period = state.steps - mark.steps
    rest = min(games.rules.max_steps - state.steps, games.rules.max_hunger - state.hunger)
    for step in range(state.steps, state.steps + rest):
        actions[np.uint64(step)] = actions[np.uint64(step - period)]
    state.steps += rest
    state.hunger += rest
    end_at_limit(games, lane)

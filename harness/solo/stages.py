"""Stages 1 to 7 of the agent protocol's own game, whose rules are not the tasks'."""

import random
from collections.abc import Iterator
from dataclasses import dataclass

from harness.game.rules import DX, DY, STRAIGHT, Cell, Ending
from harness.game.state import GOAL, State

STAGES = range(1, 8)
SMALLEST_SIDE = 5
STARVING_PER_CELL = 20  # ticks; enough for a snake that finds its apples by wandering

_RIGHT = 1


@dataclass(frozen=True)
class Apples:
    """How many each stage has. The names are those of settings.json. A goal of 0 is a full board."""

    stage2_fixed_apples: int = 4
    stage4_fixed_apples: int = 4
    stage5_goal_apples: int = 10
    stage6_fixed_apples: int = 3
    stage6_goal_apples: int = 20
    stage7_initial_apples: int = 2
    stage7_increment_every: int = 5
    stage7_increment_by: int = 1
    stage7_max_apples: int = 8
    stage7_goal_apples: int = 30

    def goal(self, stage: int) -> int:
        return {5: self.stage5_goal_apples, 6: self.stage6_goal_apples, 7: self.stage7_goal_apples}.get(stage, 0)

    def on_board(self, stage: int, eaten: int) -> int:
        if stage == 7:
            added = eaten // self.stage7_increment_every * self.stage7_increment_by
            return min(self.stage7_initial_apples + added, self.stage7_max_apples)
        return {2: self.stage2_fixed_apples, 4: self.stage4_fixed_apples, 6: self.stage6_fixed_apples}.get(stage, 1)


class StageGame:
    """Start: one cell, which unfolds to three (two on a board with a side of 5).
    Action: 0 turns left, 1 goes straight, 2 turns right.
    Ending: a wall or the body kills, but the tail moves away first. Stages 1 to 4 are passed when no apple is left.
    In the others apples are replaced, and the goal or a full board passes.
    """

    def __init__(self, stage: int, width: int, height: int, max_hunger: int, apples: Apples, seed: int) -> None:
        self._apples, self._max_hunger, self._random = apples, max_hunger, random.Random(seed)
        centre = width // 2, height // 2
        head, direction = (2, 0) if stage == 1 else centre, _RIGHT if stage <= 2 else self._below(4)
        fixed = [centre] if stage == 1 else [*dict.fromkeys(_pattern(width, height))] if stage == 2 else []
        first = tuple(cell for cell in fixed if cell != head)[: apples.on_board(stage, 0)]
        self.state = self._stocked(
            State(width, height, (head,), direction, first, stage=stage, goal=apples.goal(stage))
        )

    def step(self, action: int) -> None:
        now = self.state
        direction = (now.direction + action - STRAIGHT) % 4
        x, y = head = now.snake[0][0] + DX[direction], now.snake[0][1] + DY[direction]
        eats = head in now.apples
        body = now.snake if eats or segments_to_unfold(now) else now.snake[:-1]
        if not (0 <= x < now.width and 0 <= y < now.height):
            self.state = now._replace(direction=direction, ending=Ending.WALL.label)
        elif head in body:
            self.state = now._replace(direction=direction, ending=Ending.BODY.label)
        else:
            now = now._replace(snake=(head, *body), direction=direction, ticks=now.ticks + 1, hunger=now.hunger + 1)
            self.state = self._fed(now) if eats else self._unfed(now)

    def _unfed(self, now: State) -> State:
        return now._replace(ending=Ending.STARVED.label) if now.hunger >= self._max_hunger else now

    def _fed(self, now: State) -> State:
        left = tuple(apple for apple in now.apples if apple != now.snake[0])
        now = now._replace(apples=left, eaten=now.eaten + 1, hunger=0)
        if now.stage <= 4:
            return now if left else now._replace(ending=GOAL)
        if now.eaten == now.goal:
            return now._replace(ending=GOAL)
        return self._stocked(now) if _empty_cells(now) else now._replace(ending=Ending.FULL_BOARD.label)

    def _stocked(self, now: State) -> State:
        missing = min(self._apples.on_board(now.stage, now.eaten) - len(now.apples), _empty_cells(now))
        taken, apples = {*now.snake, *now.apples}, list(now.apples)
        while len(apples) < len(now.apples) + missing:
            if (cell := (self._below(now.width), self._below(now.height))) not in taken:
                taken.add(cell)
                apples.append(cell)
        return now._replace(apples=tuple(apples))

    def _below(self, bound: int) -> int:
        return int(self._random.random() * bound)  # only random() is promised to repeat in every Python


def segments_to_unfold(state: State) -> int:
    unfolded = 2 if min(state.width, state.height) == SMALLEST_SIDE else 3
    return max(0, unfolded + state.eaten - len(state.snake))


def _empty_cells(state: State) -> int:
    return state.width * state.height - len(state.snake) - len(state.apples)


def _pattern(width: int, height: int) -> Iterator[Cell]:
    """Where stage 2 puts its apples, in order."""
    right, bottom = width - 2, height - 2
    yield from ((1, 1), (right, 1), (1, bottom), (right, bottom))
    yield from ((width // 2, 1), (width // 2, bottom), (1, height // 2), (right, height // 2))
    yield from ((width // 3, 1), (2 * width // 3, bottom), (1, height // 3), (right, 2 * height // 3))
    yield from ((x, y) for y in range(1, height - 1) for x in range(1, width - 1) if (x + y) % 3 == 0)

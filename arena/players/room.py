"""Flood fill on sets of cells that are the bits of one integer, so that a whole wave is a few operations."""

import math
from collections.abc import Iterable

from arena.rules.rulesets import ArenaRules
from harness.game.rules import Cell


class BitBoard:
    def __init__(self, rules: ArenaRules) -> None:
        self._width, self._last_row, self._wraps = rules.width, rules.width * (rules.height - 1), rules.wraps
        self.whole = (1 << rules.width * rules.height) - 1
        self._left = self.whole // ((1 << rules.width) - 1)
        self._right = self._left << rules.width - 1

    def bits(self, cells: Iterable[Cell]) -> int:
        return sum({1 << y * self._width + x for x, y in cells})

    def neighbours(self, cells: int) -> int:
        width, at_left, at_right = self._width, cells & self._left, cells & self._right
        near = (cells ^ at_left) >> 1 | (cells ^ at_right) << 1 | cells << width | cells >> width
        if self._wraps:
            near |= at_left << width - 1 | at_right >> width - 1 | cells << self._last_row | cells >> self._last_row
        return near & self.whole

    def flood(self, start: int, free: int, goals: int) -> tuple[int, float]:
        """How many cells are reached, with the start, and in how many steps the nearest goal."""
        wave, reached, steps, steps_to_goal = start, 0, 0, math.inf
        while wave:
            if wave & goals:
                goals, steps_to_goal = 0, steps
            reached |= wave
            wave, steps = self.neighbours(wave) & free & ~reached, steps + 1
        return reached.bit_count(), steps_to_goal

    def territory(self, start: int, rivals: int, free: int, enough: int) -> int:
        """How many cells a flood from `start` reaches before one from `rivals` does, up to `enough`."""
        wave, count = start, 1
        free &= ~(start | rivals)
        while wave and count < enough:
            rivals = self.neighbours(rivals) & free
            wave = self.neighbours(wave) & free & ~rivals
            free &= ~(wave | rivals)
            count += wave.bit_count()
        return min(count, enough)

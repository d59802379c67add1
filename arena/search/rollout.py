"""How snakes move beyond the tree, and what a round is worth to each."""

import numpy as np
from numpy.typing import NDArray

from arena.rules.rulesets import FULL_HEALTH
from arena.search.world import FOOD, Ground, World
from harness.jit.decorators import inline

DISCOUNT = 0.9  # a round: what happens late in a rollout is mostly chance
DEATH = -1.0
KILL = 0.5  # shared among the rivals' deaths. Less than a death, so that a tie is worth avoiding.
APPLE = 0.17
COMFORTABLE_LEAD = 4  # in length: it halves an apple's worth, so that a snake that is ahead takes fewer risks
HUNGER = 0.5  # added to an apple's worth, in full for a snake about to starve
FORAGING = 128  # of 256 moves go toward food where they can

_PICKS = 12  # every count of moves, from 1 to 4, divides it
# For a set of moves as bits, its members in turn.
PICK = np.array(
    [np.resize([move for move in range(4) if moves >> move & 1] or [0], _PICKS) for moves in range(16)], np.uint8
)


def set_appetites(start: World) -> None:
    lengths = start.snakes["length"]
    lead = np.maximum(0, lengths - np.sort(lengths)[-2]) if len(lengths) > 1 else 0
    start.snakes["appetite"] = APPLE / (1 + (lead / COMFORTABLE_LEAD) ** 2)


@inline
def pick(moves: int, byte: int) -> int:
    return PICK[np.uint64(moves), np.uint64(byte * _PICKS >> 8)]


@inline
def toward_food(ground: Ground, world: World, seat: int) -> int:
    """The moves, as bits, that lead nearer to the snake's goal. It takes the nearest food when that one is gone."""
    snake = world.snakes[seat]
    x, y = ground.places[snake.head, 0], ground.places[snake.head, 1]
    if not world.grid[snake.goal] & FOOD:
        if snake.goal == len(world.grid) - 1:
            return 0
        snake.goal, nearest = len(world.grid) - 1, 1 << 30
        for cell in ground.food:
            steps = abs(ground.places[cell, 0] - x) + abs(ground.places[cell, 1] - y)
            if (world.grid[cell] & FOOD != 0) & (steps < nearest):
                snake.goal, nearest = cell, steps
        if snake.goal == len(world.grid) - 1:
            return 0
    goal_x, goal_y = ground.places[snake.goal, 0], ground.places[snake.goal, 1]
    return (goal_y > y) | (goal_x > x) << 1 | (goal_y < y) << 2 | (goal_x < x) << 3


@inline
def rollout_move(ground: Ground, world: World, seat: int, moves: int, bits: int) -> int:
    """One of `moves`, by 16 random bits."""
    foraging = moves & toward_food(ground, world, seat)
    return pick(foraging if (foraging != 0) & (bits & 0xFF < FORAGING) else moves, bits >> 8 & 0xFF)


@inline
def add_worth(world: World, start: World, weight: float, worth: NDArray[np.float64]) -> None:
    """Of the round just played. What one snake gains, its rivals lose between them."""
    share = 1 / max(1, len(worth) - 1)
    for seat in range(len(worth)):
        snake = world.snakes[seat]
        if snake.died | snake.ate:
            hunger = 1 - start.snakes[seat].health / FULL_HEALTH
            is_first_meal = snake.length <= start.snakes[seat].length + 1
            own = DEATH if snake.died else start.snakes[seat].appetite + HUNGER * hunger * hunger * is_first_meal
            for other in range(len(worth)):
                if other == seat:
                    worth[seat] += weight * own
                else:
                    worth[other] += weight * share * (KILL if snake.died else -start.snakes[other].appetite)


@inline
def add_verdict(world: World, weight: float, worth: NDArray[np.float64]) -> None:
    """At the round limit, a living snake that is shorter than another has lost as surely as a dead one."""
    longest = 0
    for snake in world.snakes:
        longest = max(longest, snake.length * snake.is_alive)
    for seat in range(len(worth)):
        if world.snakes[seat].is_alive and world.snakes[seat].length < longest:
            for other in range(len(worth)):
                worth[other] += weight * (DEATH if other == seat else KILL / (len(worth) - 1))

"""One snake's game at one moment, be it a task's or a stage's."""

from typing import NamedTuple

from harness.game.batch import Batch
from harness.game.rules import DEATHS, Cell, Ending

NO_STAGE = 0
GOAL = "goal"  # the ending of a stage that was passed
FORFEIT = "forfeit"  # the ending of a game whose player broke down

_DEATHS = tuple(ending.label for ending in DEATHS)
_PASSES = (GOAL, Ending.FULL_BOARD.label, Ending.STEP_LIMIT.label)


class State(NamedTuple):
    width: int
    height: int
    snake: tuple[Cell, ...]  # head first
    direction: int
    apples: tuple[Cell, ...]  # oldest first
    eaten: int = 0
    ticks: int = 0  # moves completed, so not a fatal one
    hunger: int = 0
    ending: str = ""  # an Ending's label, GOAL or FORFEIT; empty while the game runs
    stage: int = NO_STAGE
    goal: int = 0  # the apples that pass the stage, if a number of them does

    @property
    def has_passed(self) -> bool:
        return self.ending in _PASSES

    @property
    def has_died(self) -> bool:
        return self.ending in _DEATHS

    @property
    def steps(self) -> int:
        """As its own rules count them: a task counts the fatal move, and a stage does not."""
        return self.ticks + (self.has_died and self.stage == NO_STAGE)


def state_of(batch: Batch, lane: int = 0) -> State:
    rules, now = batch.games.rules, batch.position(lane)
    return State(
        rules.width,
        rules.height,
        now.snake,
        now.direction,
        apples=() if now.ending is Ending.FULL_BOARD else (now.food,),
        eaten=len(now.snake) - 1,
        ticks=now.steps - (now.ending in DEATHS),
        hunger=now.hunger,
        ending="" if now.ending is Ending.RUNNING else now.ending.label,
    )


RANKED_STAGES = (6, 7)

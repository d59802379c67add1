"""Chooses the fastest way to a reward's fitness that is safe, and keeps checking it."""

import math
from collections.abc import Collection
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.game.env import Reward
from harness.game.task import Task
from harness.game.trace import Trace
from harness.guest.rewards.compiler.program import Program
from harness.guest.rewards.dependencies import Dependencies
from harness.guest.rewards.refusal import Refusal
from harness.guest.rewards.replay import replay_fitness
from harness.guest.rewards.traces import Excerpts, are_fatal
from harness.wire.failure import Warn

TOLERANCE = 1e-10  # room for the last bits of library functions, added up over a sample
# A step in Python may cost as much as a thousand compiled ones, so most samples stop early in their games.
_SHORT_SAMPLE, _LONG_SAMPLE, _LONG_SAMPLE_SHARE, _LONG_EVERY = 32, 200, 1 / 1000, 4
_DIFFERED = "gave another fitness in a faster tier, on a sample of its games"
_SUSPECT = (
    "the compiled reward differed from Python on a sample of its games, so the run went on in Python; "
    "earlier generations may have had wrong fitnesses, and --exact-rewards trains without the compiler"
)


class Tier(StrEnum):
    COMPILED = "compiled"
    PLAIN = "plain"


class Rewards:
    """The tier follows from the reward, what it reads, and `is_distrusted`. So a resumed run needs only that flag."""

    def __init__(self, task: Task, files: Collection[str], warn: Warn, exact: bool = False) -> None:
        self._task, self._files, self._warn, self._exact = task, files, warn, exact
        self.is_distrusted = False
        self.tier: Tier = Tier.PLAIN  # of the last trace
        self.refusal: Refusal | None = None  # what kept that from a faster tier
        self._reward: Reward | None = None
        self._dependencies = Dependencies(None, files)
        self._program: Program | Refusal | None = None

    def fitness(self, reward: Reward, trace: Trace, episodes: int) -> NDArray[np.float64]:
        if not (self._exact or self.is_distrusted):
            if reward is not self._reward or not self._dependencies.are_unchanged():
                self._program = self._compile(reward)
            if not isinstance(program := self._program, Program):
                self.tier, self.refusal = Tier.PLAIN, program
                return self._replay(reward, trace, episodes)
            self.tier, self.refusal = Tier.COMPILED, None
            if self._agrees_on_sample(program, reward, trace):
                return self._take(program, reward, trace, episodes)
            self.is_distrusted = True
            self._warn(_SUSPECT)
        self.tier, self.refusal = Tier.PLAIN, Refusal("is held to --exact-rewards" if self._exact else _DIFFERED)
        return self._replay(reward, trace, episodes)

    def report(self) -> dict[str, Any]:
        """The fields of a `RewardTier`."""
        refusal = self.refusal
        return {
            "name": self.tier,
            "reason": refusal and f"the reward {refusal.reason}",
            "line": refusal and refusal.line,
        }

    def _compile(self, reward: Any) -> Program | Refusal:
        has_changed, self._reward = self._reward is not None, reward
        dependencies = self._dependencies = Dependencies(reward, self._files)
        if not dependencies.owns(reward):
            return Refusal("is no plain function of the solution's own")
        if {*dependencies.watch("errors", np.geterr).values()} - {"warn", "ignore"}:
            return Refusal("runs under np.seterr(), which makes errors of NumPy's warnings")
        try:
            return Program(reward, self._task, dependencies, tabled=has_changed)
        except Refusal as refusal:
            return refusal

    def _agrees_on_sample(self, program: Program, reward: Reward, trace: Trace) -> bool:
        """The sample is one genome's worth of two games, so that it covers a death and what `env` carries over."""
        steps = int(trace.steps.sum())
        soonest_death = np.where(are_fatal(trace), trace.steps, steps + trace.steps).argmin()
        # The count of steps is as good as a random number, and takes none of the solution's.
        other, most_steps = steps // _LONG_EVERY % len(trace.steps), _SHORT_SAMPLE
        if steps % _LONG_EVERY == 0:
            other, most_steps = int(trace.food.argmax()), max(_LONG_SAMPLE, int(steps * _LONG_SAMPLE_SHARE))
        sample = Excerpts(trace).openings([int(soonest_death), other], most_steps)
        quick, handed_back = program.fitness(sample, 2)
        if handed_back:  # only what the compiled code did to the end is known to have no side effects
            return True
        try:
            plain = self._replay(reward, sample, 2)
        except Exception:
            return False
        return math.isclose(quick[0], plain[0], rel_tol=TOLERANCE, abs_tol=TOLERANCE)

    def _take(self, program: Program, reward: Reward, trace: Trace, episodes: int) -> NDArray[np.float64]:
        fitness, handed_back = program.fitness(trace, episodes)
        if not handed_back:
            return fitness
        if len(handed_back) > len(fitness) / 2:
            self.tier, self.refusal = Tier.PLAIN, next(iter(handed_back.values()))
        excerpts = Excerpts(trace)
        for genome in handed_back:
            first, end = genome * episodes, (genome + 1) * episodes
            fitness[genome] = self._replay(reward, excerpts.between(first, end), episodes)[0]
            if not self._dependencies.are_unchanged():  # by code that the compiled code never came to
                fitness[genome + 1 :] = self._replay(reward, excerpts.between(end, len(trace.steps)), episodes)
                break
        return fitness

    def _replay(self, reward: Reward, trace: Trace, episodes: int) -> NDArray[np.float64]:
        return replay_fitness(reward, self._task, trace, episodes, self._warn)

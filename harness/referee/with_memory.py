"""Grades a policy that remembers what it was asked. In plain lockstep it would remember other games' steps."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harness.game.batch import Batch
from harness.game.seeds import Seeds
from harness.game.task import Task
from harness.game.trace import Outcomes
from harness.policies.policy import Policy


@dataclass(frozen=True)
class PolicyWithMemory:
    """`inner` takes a row for each of its copies, which is all NaN for one that has no game just now."""

    inner: Policy
    copies: int

    @property
    def num_inputs(self) -> int:
        return self.inner.num_inputs

    def outputs(self, observations: NDArray[np.float32]) -> NDArray[np.float32]:
        return self.inner.outputs(observations)

    def play(self, task: Task, seeds: Seeds) -> Outcomes:
        rounds = []
        for first in range(0, len(seeds), self.copies):
            batch = Batch(task, seeds[first : first + self.copies])
            while len(lanes := batch.running):
                rows = np.full((self.copies, self.num_inputs), np.nan, np.float32)
                rows[lanes] = batch.observe()
                batch.step(self.outputs(rows)[lanes].argmax(axis=1))
            rounds.append(batch.outcomes())
        return Outcomes(*map(np.concatenate, zip(*rounds, strict=True)))

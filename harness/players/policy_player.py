"""A trained policy as a player."""

from dataclasses import dataclass

from harness.game.batch import Batch
from harness.players.player import Actions
from harness.policies.policy import Policy


@dataclass(frozen=True)
class PolicyPlayer:
    policy: Policy

    def choose(self, batch: Batch) -> Actions:
        return self.policy.outputs(batch.observe()).argmax(axis=1)

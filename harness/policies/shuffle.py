"""`--shuffle`: a secret order and signs for a task's inputs, and a secret order for its actions."""

import functools
import hashlib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from harness.game.rules import NUM_ACTIONS
from harness.policies.network.network import Network
from harness.policies.network.shape import Shape
from harness.policies.policy import Policy

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Shuffle:
    """The solution's input `i` is `signs[i]` times the task's input `inputs[i]`, and its action `a` is `actions[a]`."""

    inputs: tuple[int, ...]
    signs: tuple[int, ...]
    actions: tuple[int, ...]

    @classmethod
    def draw(cls, secret: str, task: str, seed: int, num_inputs: int) -> Self:
        """By a hash: one shuffle tells nothing of the secret or of another run's, and no library's version matters."""

        def digest(part: str, index: int) -> bytes:
            return hashlib.sha256(f"{part} {index} {seed} {task} {secret}".encode()).digest()

        return cls(
            tuple(sorted(range(num_inputs), key=functools.partial(digest, "input"))),
            tuple(1 if digest("sign", index)[0] & 1 else -1 for index in range(num_inputs)),
            tuple(sorted(range(NUM_ACTIONS), key=functools.partial(digest, "action"))),
        )

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        """Raises `ValueError`, `KeyError` or `TypeError`."""
        inputs, signs, actions = (tuple(map(int, fields[name])) for name in ("inputs", "signs", "actions"))
        are_orders = sorted(inputs) == list(range(len(signs))) and sorted(actions) == list(range(NUM_ACTIONS))
        if not are_orders or {*signs} - {1, -1}:
            raise ValueError("its shuffle is no permutation")
        return cls(inputs, signs, actions)

    @functools.cached_property
    def _arrays(self) -> tuple[NDArray[np.int64], Floats]:
        return np.array(self.inputs), np.array(self.signs, np.float32)

    def observations(self, true: Floats) -> Floats:
        """One or several, as the solution sees them."""
        inputs, signs = self._arrays
        return true.take(inputs, axis=-1) * signs + np.float32(0)  # the sum turns -0.0, which tells the sign, into 0.0

    def fold(self, shape: Shape, genomes: Floats) -> Floats:
        """Genomes that do with the task's own inputs and actions what these do with the shuffled ones."""
        inputs, signs = self._arrays
        first_end, last_start = shape.inputs * shape.hidden1, shape.num_weights - (shape.hidden2 + 1) * NUM_ACTIONS
        folded = genomes.copy()
        first = genomes[:, :first_end].reshape(len(genomes), shape.inputs, -1) * signs[:, None]
        folded[:, :first_end] = first.take(inputs.argsort(), axis=1).reshape(len(genomes), -1)
        for own, true in enumerate(self.actions):
            folded[:, last_start + true :: NUM_ACTIONS] = genomes[:, last_start + own :: NUM_ACTIONS]
        return folded

    def undo(self, policy: Policy) -> Policy:
        """The solution's policy, as a player of the task itself."""
        if isinstance(policy, Network):
            return Network(policy.shape, self.fold(policy.shape, policy.genome[None])[0])
        return ShuffledPolicy(policy, self)


@dataclass(frozen=True)
class ShuffledPolicy:
    inner: Policy
    shuffle: Shuffle

    @property
    def num_inputs(self) -> int:
        return self.inner.num_inputs

    def outputs(self, observations: Floats) -> Floats:
        own = self.inner.outputs(self.shuffle.observations(observations))
        # Trees often give equal outputs, and the first in the solution's order must still win.
        best = np.arange(len(own)), own.argmax(axis=1)
        own[best] = np.nextafter(own[best], np.float32(np.inf))
        return own[:, np.argsort(self.shuffle.actions)]

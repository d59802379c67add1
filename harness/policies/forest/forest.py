"""The XGBoost track's policy: a model in XGBoost's own bytes, played without XGBoost."""

import math
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.game.rules import NUM_ACTIONS
from harness.policies.forest.trees import read_trees
from harness.policies.forest.walk import REMEMBERED_ROWS, Link, new_workspace, predict_rows


class Predictor:
    """What XGBoost predicts, column for column. Raises `ValueError` for bytes that are no model that we can walk."""

    def __init__(self, content: bytes, missing: float = math.nan, remembered_rows: int = REMEMBERED_ROWS) -> None:
        self.content, self.missing = content, float(missing)
        self._trees, self.num_inputs = read_trees(content)
        self.num_columns = 2 if self._trees.link == Link.BINARY else self._trees.linear.shape[1]
        self._remembered_rows = remembered_rows
        self._this_thread = threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return Predictor, (self.content, self.missing)

    def __call__(self, observations: NDArray[Any]) -> NDArray[np.float32]:
        rows = np.ascontiguousarray(observations, np.float32)
        if rows.shape[1:] != (self.num_inputs,):
            raise ValueError(f"this model takes rows of {self.num_inputs} inputs, not an array of shape {rows.shape}")
        try:
            arguments = self._this_thread.arguments
        except AttributeError:
            workspace = new_workspace(self.num_inputs, self.num_columns, self._remembered_rows)
            arguments = self._this_thread.arguments = (*self._trees, self.missing, *workspace)
        out = np.empty((len(rows), self.num_columns), np.float32)
        predict_rows.dispatcher(*arguments, rows if rows.flags.writeable else rows.copy(), out)
        return out


class Forest:
    """`actions` tells which action each of the model's columns stands for."""

    def __init__(self, predictor: Predictor, actions: Sequence[int]) -> None:
        self.predictor, self.actions = predictor, tuple(actions)
        known = {action for action in self.actions if type(action) is int and 0 <= action < NUM_ACTIONS}
        if not len(known) == len(self.actions) == predictor.num_columns:
            raise ValueError(f"each of its {predictor.num_columns} columns needs an action of its own")

    @classmethod
    def from_bytes(cls, content: bytes, actions: Sequence[int], missing: float | None) -> "Forest":
        """The other arguments are those of `reading`. Raises `ValueError` or `TypeError`."""
        return cls(Predictor(content, math.nan if missing is None else missing), actions)

    @property
    def reading(self) -> dict[str, Any]:
        """What XGBoost's bytes leave out, as plain data."""
        missing = self.predictor.missing
        return {"actions": list(self.actions), "missing": missing if math.isfinite(missing) else None}

    @property
    def num_inputs(self) -> int:
        return self.predictor.num_inputs

    def outputs(self, observations: NDArray[np.float32]) -> NDArray[np.float32]:
        """Probabilities, or a regressor's three values."""
        return by_action(self.predictor(observations), self.actions)


def by_action(columns: NDArray[Any], actions: tuple[int, ...]) -> NDArray[Any]:
    """One column for each action, in order. An action that the model never learnt gets 0, and is never the largest."""
    if actions == tuple(range(NUM_ACTIONS)):
        return columns
    outputs = np.zeros((len(columns), NUM_ACTIONS), columns.dtype)
    outputs[:] = np.minimum(0, 2 * columns.min(axis=1, keepdims=True))
    outputs[:, actions] = columns
    return outputs

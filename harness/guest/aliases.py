"""The names by which saved state of format 1, a pickle, knows our classes and functions."""

import importlib
import sys
from types import ModuleType
from typing import Any

# Each module that a solution can hold something of, with the one that has its names now.
_MODULES = {
    "harness.game.classic": "harness.tasks.classic",
    "harness.game.rays": "harness.tasks.rays",
    "harness.policies.shape": "harness.policies.network.shape",
    "harness.training.solution.batch_play": "harness.guest.xgboost.batch_play",
    "harness.training.solution.eval_harness": "harness.guest.eval_harness",
    "harness.training.solution.playing": "harness.guest.xgboost.play_game",
    "harness.training.solution.state": "harness.guest.state",
    "harness.training.solution.xgb": "harness.guest.xgboost.requests",
}
_RENAMED = {"_State": "_TrainerState"}


class _Alias(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(importlib.import_module(_MODULES[self.__name__]), _RENAMED.get(name, name))


def install_aliases() -> None:
    """As modules, and not in one unpickler, since a solution's state can hold pickles of its own."""
    sys.modules.update({old: _Alias(old) for old in _MODULES})

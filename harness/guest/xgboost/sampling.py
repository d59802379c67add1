"""XGBoost's own randomness, which no pickle holds. It is set afresh, alike in a resumed run and an undisturbed one."""

import functools
import weakref
from collections.abc import Callable
from typing import Any


class Sampling:
    """Make one a process: it patches XGBoost's Booster."""

    def __init__(self) -> None:
        import xgboost

        self._booster = xgboost.Booster
        self._grown: weakref.WeakSet[Any] = weakref.WeakSet()  # in place; `xgboost.train` ends with a reset
        for name, note in {"update": self._grown.add, "boost": self._grown.add, "reset": self._grown.discard}.items():
            setattr(self._booster, name, _noting(getattr(self._booster, name), note))

    def seed(self, seed: int) -> None:
        """A new model seeds the generator that all share, but one that is trained further draws on from it."""
        self._booster({"seed": seed, "num_feature": 1}).save_config()

    def reload_boosters(self) -> None:
        """As unpickling would. A Booster that grows in place has a generator of its own for sampling columns."""
        for booster in list(self._grown):
            booster.reset()


def _noting(original: Callable[..., Any], note: Callable[[Any], None]) -> Callable[..., Any]:
    @functools.wraps(original)
    def method(booster: Any, /, *arguments: Any, **keywords: Any) -> Any:
        note(booster)
        return original(booster, *arguments, **keywords)

    return method

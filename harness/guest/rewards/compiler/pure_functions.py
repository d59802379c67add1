"""The library functions whose result depends on their arguments alone, and that change nothing."""

import builtins
import math
import operator
import statistics
from typing import Any

import numpy as np

_BUILTINS = """abs all any bin bool dict divmod float format frozenset hex int isinstance len list max min ord pow range
    repr round set slice sorted str sum tuple"""
_NUMPY = """all allclose amax amin any arange argmax argmin argsort around array array_equal asarray average bool_ clip
    copy count_nonzero cross cumsum diff dot float16 float32 float64 full int8 int16 int32 int64 interp isclose isscalar
    linspace max nan_to_num mean median min ones polyval prod ptp round sinc sort std sum uint8 var where zeros
    full_like ones_like zeros_like"""

PURE_METHODS = frozenset(
    """all any argmax argmin astype bit_count bit_length clip copy count dot endswith format get index is_integer item
    items join keys lower max mean min replace round split startswith std strip sum tolist upper values""".split()  # noqa: SIM905
)
PURE_MODULES = (
    "collections",
    "collections.abc",
    "contextlib",
    "heapq",
    "itertools",
    "math",
    "numbers",
    "numpy",
    "numpy.linalg",
    "statistics",
    "sys",
    "types",
    "typing",
)

_PURE = {
    id(function): function
    for function in (
        *(getattr(builtins, name) for name in _BUILTINS.split()),
        *(getattr(np, name) for name in _NUMPY.split()),
        *(function for function in vars(np).values() if isinstance(function, np.ufunc)),
        *(function for name, function in vars(math).items() if callable(function) and not name.startswith("_")),
        *(operator.add, operator.sub, operator.mul, operator.truediv),
        *(np.linalg.norm, statistics.mean, statistics.fmean, statistics.median, statistics.pstdev),
    )
}

# How many arguments come before `out`, through which a NumPy function or method writes.
_BEFORE_OUT = {"clip": 3, "cumsum": 3, "mean": 3, "prod": 3, "std": 3, "sum": 3, "var": 3}
_BEFORE_OUT |= dict.fromkeys(("all", "amax", "amin", "any", "argmax", "argmin", "around", "dot"), 2)
_BEFORE_OUT |= {"nan_to_num": 1}
_BEFORE_OUT |= dict.fromkeys(("max", "median", "min", "ptp", "round"), 2)


def is_pure(function: object) -> bool:
    return id(function) in _PURE


def may_write(function: Any, positional: int, keywords: Any) -> bool:
    """Whether this call of a pure function, or of a method given by its name, passes an array to write to."""
    if "out" in keywords or "overwrite_input" in keywords or "copy" in keywords:
        return True
    if isinstance(function, np.ufunc):
        return positional > function.nin
    if isinstance(function, str):
        return positional + 1 > _BEFORE_OUT.get(function, math.inf)
    is_numpy = getattr(function, "__module__", "") == "numpy"
    return is_numpy and positional > _BEFORE_OUT.get(function.__name__, math.inf)

"""NumPy's functions, on numbers and on short flat arrays."""

import functools
import math
import operator
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from harness.guest.rewards.compiler import maths
from harness.guest.rewards.compiler.conversions import as_bit, as_float, convert, new_finite, not_nan, result_kind
from harness.guest.rewards.compiler.flow import Flow
from harness.guest.rewards.compiler.iteration import all_of, any_of
from harness.guest.rewards.compiler.libm import call_c
from harness.guest.rewards.compiler.operators import (
    binary,
    elements,
    elementwise,
    equal,
    every,
    fold,
    new_array,
    truth,
    unary,
)
from harness.guest.rewards.compiler.registry import call_library, compiles
from harness.guest.rewards.compiler.sequences import each, item_at, larger, length, smaller
from harness.guest.rewards.compiler.sums import dot_product, numpy_total, total
from harness.guest.rewards.compiler.values import (
    BOOLS,
    FALSE,
    FLOATS,
    INTEGERS,
    KINDS,
    NONE,
    Items,
    Known,
    Mismatch,
    Number,
    Slice,
    Value,
    constant,
    is_number,
    mismatch,
    python_type,
)

_Scalar = Callable[..., Value]  # of the flow, the result's kind and the operands

_ZERO = Known(0)
_BY_LOOPING = (np.sum, np.mean, np.min, np.amin, np.max, np.amax)
_EXACT = {np.sqrt: "sqrt", np.fabs: "fabs", np.floor: "floor", np.ceil: "ceil", np.rint: "rint", np.trunc: "trunc"}
_OPERATORS = {
    np.add: operator.add, np.subtract: operator.sub, np.multiply: operator.mul, np.divide: operator.truediv,
    np.power: operator.pow, np.mod: operator.mod, np.floor_divide: operator.floordiv,
}  # fmt: skip


def _ufunc(function: Any, scalar: _Scalar, cast: bool = True) -> None:
    """Registers a function that works item by item, by default on operands cast to its result's type."""

    def on_numbers(flow: Flow, *operands: Value) -> Value:
        if folded := fold(flow, function, *operands):
            return folded
        with np.errstate(all="ignore"):
            kind = result_kind(flow, function, *operands)
        if kind in BOOLS:
            raise mismatch(f"applies {function.__name__} to", *operands)
        # NumPy's functions take no int past int64.
        operands = tuple(convert(flow, each, np.int64) if python_type(each) is int else each for each in operands)
        return scalar(flow, kind, *(convert(flow, operand, kind) if cast else operand for operand in operands))

    def form(flow: Flow, /, *operands: Value) -> Value:
        if len(operands) != function.nin:
            raise mismatch(f"applies {function.__name__} to", *operands)
        return elementwise(flow, functools.partial(on_numbers, flow), *operands)

    compiles(function)(form)


def _exactly(name: str, flow: Flow, kind: type, value: Value) -> Value:
    return value if kind in INTEGERS else new_finite(flow, kind, flow.code.intrinsic(name, as_float(flow, value)))


def _from_library(name: str, flow: Flow, kind: type, *values: Value) -> Value:
    if kind is not np.float64:  # the last bits of a float32 are no small matter
        raise mismatch(f"applies {name} to", *values)
    return call_c(flow, name, kind, *values)


def _minimum(flow: Flow, _: type, a: Value, b: Value) -> Value:
    return smaller(flow, a, not_nan(flow, b))


def _maximum(flow: Flow, _: type, a: Value, b: Value) -> Value:
    return larger(flow, a, not_nan(flow, b))


def _sign(flow: Flow, kind: type, value: Value) -> Value:
    not_nan(flow, value)
    above, below = (truth(flow, binary(flow, op, value, Known(0))) for op in (operator.gt, operator.lt))
    return convert(flow, binary(flow, operator.sub, above, below), kind)


def _array(flow: Flow, values: Value, /, dtype: Value = NONE) -> Value:
    wanted = constant(dtype, "a dtype")
    kind = None if wanted is None else np.dtype(wanted).type
    if isinstance(values, Slice):
        raise Mismatch("makes an array whose length depends on the game; loop over the sequence instead")
    if (items := elements(values)) is None or kind not in (None, *KINDS):
        raise mismatch("makes an array of", values)
    return new_array(flow, items, kind)


def _reduction(function: Any, reduce: Callable[[Flow, Items], Value]) -> None:
    def form(flow: Flow, values: Value, /) -> Value:
        if isinstance(values, Slice) and function in _BY_LOOPING:
            return _reduce_window(flow, function, values)
        return flow.split(_array(flow, values), lambda array: reduce(flow, array))

    compiles(function)(form)


def _reduce_window(flow: Flow, function: Any, window: Slice) -> Value:
    """Floats are added in order, which may differ from NumPy's sum in the last bits."""
    count = length(flow, window)
    flow.guard(as_bit(flow, count), f"passes an empty list to np.{function.__name__}()")
    first = item_at(flow, window, _ZERO)
    if first.kind not in (int, float, np.int64, np.float64):
        raise mismatch(f"applies {function.__name__} to a list of", first)
    kind = np.float64 if first.kind in FLOATS else np.int64
    if function in (np.sum, np.mean):
        result = total(flow, window, Known(kind(0)))
        return result if function is np.sum else binary(flow, operator.truediv, result, count)
    each(flow, window, functools.partial(not_nan, flow))
    return convert(flow, call_library(flow, min if function in (np.min, np.amin) else max, [window], {}), kind)


def _mean(flow: Flow, array: Items) -> Value:
    return binary(flow, operator.truediv, numpy_total(flow, array), Known(len(array.items)))


def _variance(flow: Flow, array: Items) -> Value:
    deviations = binary(flow, operator.sub, array, _mean(flow, array))
    return flow.split(binary(flow, operator.mul, deviations, deviations), functools.partial(_mean, flow))


def _fold_with(pick: _Scalar, flow: Flow, array: Items) -> Value:
    return functools.reduce(functools.partial(pick, flow, array.items[0].kind), array.items)


@compiles(np.dot)
def dot(flow: Flow, a: Value, b: Value, /) -> Value:
    products = binary(flow, operator.mul, _array(flow, a), _array(flow, b))
    return flow.split(products, functools.partial(dot_product, flow))


@compiles(np.linalg.norm)
def _norm(flow: Flow, values: Value, /, ord: Value = NONE) -> Value:
    order = constant(ord, "a norm's order")

    def norm(array: Items) -> Value:
        kind = np.float32 if array.items[0].kind is np.float32 else np.float64
        sizes = Items(np.ndarray, tuple(unary(flow, abs, convert(flow, item, kind)) for item in array.items))
        if order in (None, 2):
            return _exactly("sqrt", flow, kind, dot(flow, sizes, sizes))
        if order not in (1, math.inf):
            raise mismatch("takes an unusual norm of", values)
        return numpy_total(flow, sizes) if order == 1 else _fold_with(_maximum, flow, sizes)

    return flow.split(_array(flow, values), norm)


@compiles(np.array_equal)
def _array_equal(flow: Flow, a: Value, b: Value, /) -> Value:
    def compare(left: Items, right: Items) -> Value:
        if len(left.items) != len(right.items):
            return FALSE
        pairs = zip(left.items, right.items, strict=True)
        return every(flow, [functools.partial(equal, flow, not_nan(flow, x), y) for x, y in pairs])

    if any(value.kind is type(None) for value in (a, b)) and any(elements(value) for value in (a, b)):
        return FALSE
    return flow.spread([_array(flow, a), _array(flow, b)], compare)


@compiles(np.isscalar)
def _isscalar(flow: Flow, value: Value, /) -> Value:
    return Known(python_type(value) in np.ScalarType or is_number(value))


@compiles(np.clip)
def _clip(flow: Flow, values: Value, /, a_min: Value, a_max: Value) -> Value:
    if is_number(values):  # NumPy makes an array of it first, so that a float32 bound does not narrow it
        values = convert(flow, values, np.dtype(python_type(values)).type)
    for function, bound in ((np.maximum, a_min), (np.minimum, a_max)):
        if bound.kind is not type(None):
            values = call_library(flow, function, [values, bound], {})
    return values


@compiles(np.round, np.around)
def _round(flow: Flow, values: Value, /, decimals: Value = _ZERO) -> Value:
    def on_number(number: Value) -> Value:
        if number.kind not in (float, np.float64):
            raise mismatch("rounds", number)
        return call_library(flow, round, [convert(flow, number, np.float64), decimals], {})

    return elementwise(flow, on_number, values)


@compiles(np.finfo)
def _finfo(flow: Flow, dtype: Value, /) -> Value:
    limits = np.finfo(constant(dtype, "a dtype"))
    return Known(SimpleNamespace(eps=limits.eps, tiny=limits.tiny, min=limits.min, max=limits.max))


def _cast(kind: type, flow: Flow, value: Value, /) -> Value:
    return elementwise(flow, lambda number: convert(flow, number, kind), value)


def _float_test(test: Any, flow: Flow, value: Value, /) -> Value:
    return elementwise(
        flow, lambda x: Number(np.bool_, test(flow, as_float(flow, convert(flow, x, np.float64)))), value
    )


compiles(np.array, np.asarray)(_array)
for _function, _name in _EXACT.items():
    _ufunc(_function, functools.partial(_exactly, _name))
for _name in {*maths.FROM_THE_LIBRARY, "log", "hypot"} - {"erf", "pow"}:
    _ufunc(getattr(np, _name), functools.partial(_from_library, _name), cast=False)
for _ufunction, _op in _OPERATORS.items():
    _ufunc(_ufunction, functools.partial(lambda op, flow, _, a, b: binary(flow, op, a, b), _op))
for _name, _test in maths.FLOAT_TESTS.items():
    compiles(getattr(np, _name))(functools.partial(_float_test, _test))
for _kind in (np.float64, np.float32, np.int64, np.int32, np.bool_):
    compiles(_kind)(functools.partial(_cast, _kind))
_ufunc(np.abs, lambda flow, _, x: unary(flow, abs, x))
_ufunc(np.negative, lambda flow, _, x: unary(flow, operator.neg, x))
_ufunc(np.square, lambda flow, _, x: binary(flow, operator.mul, x, x))
_ufunc(np.sign, _sign)
_ufunc(np.minimum, _minimum)
_ufunc(np.maximum, _maximum)
_reduction(np.sum, numpy_total)
_reduction(np.mean, _mean)
_reduction(np.var, _variance)
_reduction(np.std, lambda flow, array: call_library(flow, np.sqrt, [_variance(flow, array)], {}))
_reduction(np.any, lambda flow, array: convert(flow, any_of(flow, array), np.bool_))
_reduction(np.all, lambda flow, array: convert(flow, all_of(flow, array), np.bool_))
for _extreme, _pick in ((np.min, _minimum), (np.amin, _minimum), (np.max, _maximum), (np.amax, _maximum)):
    _reduction(_extreme, functools.partial(_fold_with, _pick))

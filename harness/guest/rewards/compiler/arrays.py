"""NumPy's functions, that make arrays or work item by item."""

import functools
import operator
from collections import deque
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from harness.guest.rewards.compiler import maths, strided
from harness.guest.rewards.compiler.callbacks import call_python
from harness.guest.rewards.compiler.conversions import as_float, convert, new_finite, not_nan, result_kind
from harness.guest.rewards.compiler.flow import Flow
from harness.guest.rewards.compiler.libm import call_c
from harness.guest.rewards.compiler.operators import (
    binary,
    elements,
    elementwise,
    fold,
    is_short,
    item_power,
    larger,
    new_array,
    pick,
    smaller,
    truth,
    unary,
)
from harness.guest.rewards.compiler.registry import call_library, compiles
from harness.guest.rewards.compiler.sequences import item_at, length
from harness.guest.rewards.compiler.subscripts import on_heap, subscript
from harness.guest.rewards.compiler.values import (
    BOOLS,
    INTEGERS,
    KINDS,
    NARROW,
    NONE,
    Items,
    Known,
    Mismatch,
    Number,
    Strided,
    Value,
    constant,
    is_number,
    mismatch,
    python_type,
)

_Scalar = Callable[..., Value]  # of the flow, the result's kind and the operands

_ZERO, _LAST = Known(0), Known(-1)
_UNLIKE = "makes an array of items that are not numbers, or rows, of one type"
_EXACT = {np.sqrt: "sqrt", np.fabs: "fabs", np.floor: "floor", np.ceil: "ceil", np.rint: "rint", np.trunc: "trunc"}
_OPERATORS = {
    np.add: operator.add, np.subtract: operator.sub, np.multiply: operator.mul, np.divide: operator.truediv,
    np.mod: operator.mod, np.floor_divide: operator.floordiv,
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
    if all(flow.code.varies(each.ir) is False for each in values if isinstance(each, Number)):
        return call_python(flow, getattr(np, name), values, {})  # as it is folded where a parameter is a constant
    flow.code.note_rounding(*values)
    return call_c(flow, name, kind, *values)


def minimum(flow: Flow, _: type, a: Value, b: Value) -> Value:
    return smaller(flow, a, not_nan(flow, b))


def maximum(flow: Flow, _: type, a: Value, b: Value) -> Value:
    return larger(flow, a, not_nan(flow, b))


def _sign(flow: Flow, kind: type, value: Value) -> Value:
    not_nan(flow, value)
    above, below = (truth(flow, binary(flow, op, value, Known(0))) for op in (operator.gt, operator.lt))
    return convert(flow, binary(flow, operator.sub, above, below), kind)


def as_array(flow: Flow, values: Value, dtype: Value = NONE) -> Value:
    """For reading: short arrays come in registers, and the rest on the heap."""
    wanted = constant(dtype, "a dtype")
    kind = None if wanted is None else np.dtype(wanted).type
    if kind not in (None, *KINDS) or values.kind not in (list, tuple, deque, range, np.ndarray):
        raise mismatch("makes an array of", values)
    values = strided.loaded(flow, values)
    if is_short(values) and (items := elements(values)):
        return new_array(flow, items, kind)
    if values.kind is np.ndarray:
        array = on_heap(flow, values)
        return array if kind in (None, array.dtype) else strided.copy_of(flow, array, kind)
    return flow.branch(
        truth(flow, values),
        lambda: _from_sequence(flow, values, kind),
        lambda: strided.allocate_array(flow, [_ZERO], kind or np.float64),
    )


def _from_sequence(flow: Flow, values: Value, kind: type | None) -> Value:
    """Its items are numbers, or rows of one length."""

    def row_at(place: Value) -> Value:
        return flow.spread([item_at(flow, values, place)], as_row)

    def as_row(item: Value) -> Value:
        return new_array(flow, [item] if is_number(item) else elements(strided.loaded(flow, item)) or (), kind)

    first = flow.spread([item_at(flow, values, _ZERO)], lambda item: Known(is_number(item)))
    if not isinstance(first, Known) or not isinstance(example := row_at(_ZERO), Items):
        raise Mismatch(_UNLIKE)
    shape = [length(flow, values)] if first.value else [length(flow, values), Known(len(example.items))]
    array = strided.allocate_array(flow, shape, example.items[0].kind)

    def fill(place: Value) -> None:
        row = row_at(place)
        if not isinstance(row, Items) or [each.kind for each in row.items] != [array.dtype] * len(example.items):
            raise Mismatch(_UNLIKE)
        for column, number in enumerate(row.items):
            strided.put(flow, array, [place, Known(column)][: len(shape)], number)

    strided.each_place(flow, shape[:1], fill)
    return array


@compiles(np.array, np.copy)
def _array(flow: Flow, values: Value, /, dtype: Value = NONE) -> Value:
    def own(array: Value) -> Value:
        is_shared = isinstance(array, Strided) and (array is values or not array.is_writable)
        return strided.copy_of(flow, array) if is_shared and isinstance(array, Strided) else array

    return flow.split(as_array(flow, values, dtype), own)


@compiles(np.asarray, raw=True)
def _asarray(flow: Flow, values: Value, /, dtype: Value = NONE) -> Value:
    def convert_if_needed(form: Value) -> Value:
        wanted = constant(dtype, "a dtype")
        if form.kind is np.ndarray and (wanted is None or np.dtype(wanted).type is dtype_of(form)):
            return form
        return flow.call(np.array, form, dtype)

    return flow.split(values, convert_if_needed)


def dtype_of(array: Any) -> type:
    if isinstance(array, Known):
        return array.value.dtype.type
    return array.dtype if isinstance(array, Strided) else array.items[0].kind


def ndim_of(array: Value) -> int:
    """Of what `as_array` gives."""
    return len(array.shape) if isinstance(array, Strided) else 1


def _filled(number: int, flow: Flow, shape: Value, dtype: Value = NONE) -> Value:
    kind = np.dtype(constant(dtype, "a dtype")).type
    extents = shape.items if isinstance(shape, Items) else [shape]
    if kind not in KINDS or any(extent.kind is not int for extent in extents):
        raise mismatch("makes an array of the shape", shape)
    return strided.tabulate(flow, extents, lambda *_: Known(kind(number)))


@compiles(np.where)
def _where(flow: Flow, condition: Value, a: Value, b: Value, /) -> Value:
    def choose(test: Value, x: Value, y: Value) -> Value:
        kind = np.where(True, python_type(x)(1), python_type(y)(1)).dtype.type
        if kind not in KINDS:
            raise mismatch("chooses between", x, y)
        return pick(flow, truth(flow, test), convert(flow, x, kind), convert(flow, y, kind))

    if all(map(is_number, (condition, a, b))):  # NumPy gives an array of no dimensions
        raise mismatch("calls where() on", condition)
    return elementwise(flow, choose, condition, a, b)


@compiles(np.diff)
def _diff(flow: Flow, values: Value, /, *, axis: Value = _LAST) -> Value:
    def differences(array: Value) -> Value:
        dimensions, along = ndim_of(array), constant(axis, "an axis")
        if dtype_of(array) is np.bool_ or along not in range(-dimensions, dimensions):
            raise mismatch("calls diff() on", array)
        before = (Items(slice, (NONE,) * 3),) * (along % dimensions)
        keys = [(*before, Items(slice, (*bounds, NONE))) for bounds in ((Known(1), NONE), (NONE, _LAST))]
        return binary(flow, operator.sub, *(subscript(flow, array, Items(tuple, key)) for key in keys))

    return flow.split(as_array(flow, values), differences)


@compiles(np.isscalar)
def _isscalar(flow: Flow, value: Value, /) -> Value:
    return Known(python_type(value) in np.ScalarType or is_number(value))


@compiles(np.clip)
def _clip(flow: Flow, values: Value, /, a_min: Value, a_max: Value) -> Value:
    if is_number(values):  # NumPy makes an array of it first, so that a float32 bound does not narrow it
        values = convert(flow, values, np.dtype(python_type(values)).type)
    elif a_min.kind is a_max.kind is type(None):
        return flow.call(np.array, values)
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
    if value.kind is np.ndarray:
        return _asarray(flow, value, Known(kind))
    return elementwise(flow, lambda number: convert(flow, number, kind), value)


def _float_test(test: Any, flow: Flow, value: Value, /) -> Value:
    return elementwise(
        flow, lambda x: Number(np.bool_, test(flow, as_float(flow, convert(flow, x, np.float64)))), value
    )


compiles(np.zeros)(functools.partial(_filled, 0))
compiles(np.ones)(functools.partial(_filled, 1))
for _function, _name in _EXACT.items():
    _ufunc(_function, functools.partial(_exactly, _name))
for _name in {*maths.FROM_THE_LIBRARY, "log", "hypot"} - {"erf", "pow"}:
    _ufunc(getattr(np, _name), functools.partial(_from_library, _name), cast=False)
for _ufunction, _op in _OPERATORS.items():
    _ufunc(_ufunction, functools.partial(lambda op, flow, _, a, b: binary(flow, op, a, b), _op))
for _name, _test in maths.FLOAT_TESTS.items():
    compiles(getattr(np, _name))(functools.partial(_float_test, _test))
for _kind in (np.float64, np.float32, np.int64, *NARROW, np.bool_):
    compiles(_kind)(functools.partial(_cast, _kind))
_ufunc(np.abs, lambda flow, _, x: unary(flow, abs, x))
_ufunc(np.negative, lambda flow, _, x: unary(flow, operator.neg, x))
_ufunc(np.square, lambda flow, _, x: binary(flow, operator.mul, x, x))
_ufunc(np.power, lambda flow, _, a, b: item_power(flow, a, b))
_ufunc(np.sign, _sign)
_ufunc(np.minimum, minimum)
_ufunc(np.maximum, maximum)

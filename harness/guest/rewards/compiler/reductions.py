"""NumPy's reductions: of short arrays in registers, and of those on the heap, whole or along an axis."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from harness.guest.rewards.compiler import prelude, strided
from harness.guest.rewards.compiler.arrays import as_array, dtype_of, maximum, minimum, ndim_of
from harness.guest.rewards.compiler.conversions import as_bit, convert, not_nan
from harness.guest.rewards.compiler.flow import Flow, Slot
from harness.guest.rewards.compiler.iteration import all_of, any_of
from harness.guest.rewards.compiler.operators import binary, elements, equal, every, unary
from harness.guest.rewards.compiler.registry import compiles
from harness.guest.rewards.compiler.sequences import each, item_at, length
from harness.guest.rewards.compiler.sums import dot_product, numpy_total, pairwise_total, total
from harness.guest.rewards.compiler.values import (
    FALSE,
    FLOATS,
    NONE,
    Items,
    Known,
    Mismatch,
    Pointer,
    Strided,
    Value,
    constant,
    mismatch,
)

_Add = Callable[[Flow, Any], Value]
_Reduce = Callable[[Flow, Any, _Add], Value]  # of a flat array


def _reduce(reduce: _Reduce, flow: Flow, values: Value, /, axis: Value = NONE) -> Value:
    """`reduce` gets the function that adds up a line of floats in the order that NumPy would."""
    along = constant(axis, "an axis")

    def on_array(array: Any) -> Value:
        dimensions = ndim_of(array)
        if along is not None and (type(along) is not int or not -dimensions <= along < dimensions):
            raise mismatch("reduces along", axis)
        if dimensions == 1:
            return reduce(flow, array, _sum)
        by_column = along is not None and along % 2 == 0
        is_whole = strided.is_contiguous(array) and constant(array.shape[1], "a shape") > 1
        add = _whole_numbers_only if not is_whole else _sum_in_order if by_column else _sum
        if along is None:
            return reduce(flow, strided.loaded(flow, strided.flattened(flow, array)), add)

        def of_line(place: Value) -> Value:
            return reduce(flow, strided.loaded(flow, strided.line(flow, array, place, by_column)), add)

        flow.guard(as_bit(flow, array.shape[not by_column]), "reduces an empty array")
        return strided.loaded(flow, strided.tabulate(flow, [array.shape[by_column]], of_line))

    return flow.split(as_array(flow, values), on_array)


def _sum_in_order(flow: Flow, array: Value) -> Value:
    """Down the columns, NumPy adds one row at a time."""
    return total(flow, array, Known(dtype_of(array)(0))) if dtype_of(array) in FLOATS else _sum(flow, array)


def _whole_numbers_only(flow: Flow, array: Value) -> Value:
    if dtype_of(array) in FLOATS:
        raise Mismatch("adds up floats over part of a grid, in an order that is NumPy's own")
    return _sum(flow, array)


def _require_items(flow: Flow, array: Value) -> None:
    flow.guard(as_bit(flow, length(flow, array)), "reduces an empty array")


def _sum(flow: Flow, array: Value) -> Value:
    if isinstance(array, Items):
        return numpy_total(flow, array)
    assert isinstance(array, Strided)
    if array.dtype in FLOATS:
        return pairwise_total(flow, array)
    if array.dtype is np.uint8:  # NumPy's sum is unsigned
        raise mismatch("adds up an array of", Known(np.uint8(0)))
    return total(flow, array, Known(np.int64(0)))


def _add_up(flow: Flow, array: Value, add: _Add) -> Value:
    return add(flow, array)


def _mean(flow: Flow, array: Value, add: _Add) -> Value:
    _require_items(flow, array)
    return binary(flow, operator.truediv, add(flow, array), length(flow, array))


def _variance(flow: Flow, array: Value, add: _Add) -> Value:
    deviations = binary(flow, operator.sub, array, _mean(flow, array, add))
    return _mean(flow, binary(flow, operator.mul, deviations, deviations), add)


def _extreme(pick: Callable[..., Value], flow: Flow, array: Value, _: _Add) -> Value:
    _require_items(flow, array)
    with Slot(flow, item_at(flow, array, Known(0))) as best:
        each(flow, array, lambda item: best.set(pick(flow, dtype_of(array), best.get(), item)))
        return best.get()


def _range(flow: Flow, array: Value, add: _Add) -> Value:
    return binary(flow, operator.sub, *(_extreme(pick, flow, array, add) for pick in (maximum, minimum)))


def _place_of(pick: Callable[..., Any], flow: Flow, array: Value, _: _Add) -> Value:
    each(flow, array, functools.partial(not_nan, flow))
    return convert(flow, flow.call(prelude.place_of_extreme, array, Known(pick)), np.int64)


def _nonzero(flow: Flow, array: Value, _: _Add) -> Value:
    return _sum(flow, binary(flow, operator.ne, array, Known(0)))


def _count_nonzero(flow: Flow, values: Value, /) -> Value:
    return convert(flow, _reduce(_nonzero, flow, values), type(np.count_nonzero([1])))


def _of_floats(reduce: _Reduce, flow: Flow, values: Value, /, axis: Value = NONE) -> Value:
    """A mean is a float whatever it is of, so a list may mix ints with floats."""
    if isinstance(values, Pointer) and not isinstance(values, Strided):
        kinds = values.heap_type.root.values.options.keys()
        values = flow.call(np.array, values, Known(float)) if kinds <= {int, float, np.int64, np.float64} else values
    return _reduce(reduce, flow, values, axis)


@compiles(np.dot)
def dot(flow: Flow, a: Value, b: Value, /) -> Value:
    def product(left: Any, right: Any) -> Value:
        products = binary(flow, operator.mul, left, right)
        if isinstance(products, Items):
            return dot_product(flow, products)
        if ndim_of(right) != 1 or dtype_of(products) is not np.int64:
            raise mismatch("takes a dot product, other than of whole numbers and a flat array, of", left, right)
        last = left.shape[-1] if isinstance(left, Strided) else length(flow, left)
        flow.guard(flow.code.ir_of(equal(flow, last, length(flow, right))), "raises ValueError")
        return _reduce(_add_up, flow, products, Known(-1))

    return flow.spread([as_array(flow, a), as_array(flow, b)], product)


@compiles(np.linalg.norm)
def _norm(flow: Flow, values: Value, /, ord: Value = NONE, axis: Value = NONE) -> Value:
    order, is_by_blas = constant(ord, "a norm's order"), axis.kind is type(None)

    def norm(flow: Flow, array: Value, add: _Add) -> Value:
        if is_by_blas and not isinstance(array, Items) and dtype_of(array) in FLOATS:
            raise Mismatch("takes the norm of a long array of floats, which BLAS rounds in its own way")
        kind = np.float32 if dtype_of(array) is np.float32 else np.float64
        sizes = unary(flow, abs, as_array(flow, array, Known(kind)))
        if order in (None, 2):
            squares = binary(flow, operator.mul, sizes, sizes)
            if is_by_blas and isinstance(squares, Items):
                return flow.call(np.sqrt, dot_product(flow, squares))
            return flow.call(np.sqrt, add(flow, squares))
        if order not in (1, math.inf):
            raise mismatch("takes an unusual norm of", values)
        return add(flow, sizes) if order == 1 else _extreme(maximum, flow, sizes, add)

    def checked(array: Value) -> Value:
        if is_by_blas and order is not None and ndim_of(array) > 1:
            raise mismatch("takes a matrix norm of", array)
        return _reduce(norm, flow, array, axis)

    return flow.split(as_array(flow, values), checked)


@compiles(np.array_equal)
def _array_equal(flow: Flow, a: Value, b: Value, /) -> Value:
    def compare(left: Value, right: Value) -> Value:
        if not (isinstance(left, Items) and isinstance(right, Items)):
            raise mismatch("compares long arrays:", left, right)
        if len(left.items) != len(right.items):
            return FALSE
        pairs = zip(left.items, right.items, strict=True)
        return every(flow, [functools.partial(equal, flow, not_nan(flow, x), y) for x, y in pairs])

    if any(value.kind is type(None) for value in (a, b)) and any(elements(value) for value in (a, b)):
        return FALSE
    return flow.spread([as_array(flow, a), as_array(flow, b)], compare)


def _register(reduce: _Reduce, *functions: object) -> None:
    compiles(*functions)(functools.partial(_reduce, reduce))


compiles(np.count_nonzero)(_count_nonzero)
compiles(np.mean)(functools.partial(_of_floats, _mean))
compiles(np.var)(functools.partial(_of_floats, _variance))
compiles(np.std)(functools.partial(_of_floats, lambda flow, *rest: flow.call(np.sqrt, _variance(flow, *rest))))
_register(_add_up, np.sum)
_register(_range, np.ptp)
_register(lambda flow, array, _: convert(flow, any_of(flow, array), np.bool_), np.any)
_register(lambda flow, array, _: convert(flow, all_of(flow, array), np.bool_), np.all)
_register(functools.partial(_extreme, minimum), np.min, np.amin)
_register(functools.partial(_extreme, maximum), np.max, np.amax)
_register(functools.partial(_place_of, min), np.argmin)
_register(functools.partial(_place_of, max), np.argmax)

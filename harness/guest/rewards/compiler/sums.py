"""Sums. Python, NumPy and BLAS each add floats in a way of their own, and a reward may compare the result."""

import functools
import operator
import sys

import numpy as np
from llvmlite import ir

from harness.guest.rewards.compiler.codegen import DOUBLE, LONG
from harness.guest.rewards.compiler.conversions import as_float, convert, is_finite
from harness.guest.rewards.compiler.flow import Flow, Slot
from harness.guest.rewards.compiler.heap import index_of, words_of
from harness.guest.rewards.compiler.operators import binary
from harness.guest.rewards.compiler.registry import compiles
from harness.guest.rewards.compiler.sequences import each
from harness.guest.rewards.compiler.strided import as_strided
from harness.guest.rewards.compiler.values import (
    FLOATS,
    IR,
    KINDS,
    Big,
    Items,
    Known,
    Mismatch,
    Number,
    Strided,
    Value,
    mismatch,
)

_ZERO = Known(0)
_LANES, _BLOCK = 8, 128  # of NumPy's sum
_PYTHONS_NUMBERS = (float, bool, int, Big)
# The items whose rounding errors `sum` makes up for, once its total is a float.
_COMPENSATED = _PYTHONS_NUMBERS if sys.version_info >= (3, 14) else (float,) if sys.version_info >= (3, 12) else ()


@compiles(sum)
def total(flow: Flow, iterable: Value, /, start: Value = _ZERO) -> Value:
    builder = flow.builder

    def add(before: Value, item: Value) -> Value:
        if item.kind not in _PYTHONS_NUMBERS:
            before = made_up(before)
        after = binary(flow, operator.add, before, item)
        if before.kind is float and item.kind in _COMPENSATED:
            a, b, rounded = (as_float(flow, number) for number in (before, item, after))
            a_is_larger = builder.fcmp_ordered(">=", *(flow.code.intrinsic("fabs", number) for number in (a, b)))
            large, small = builder.select(a_is_larger, a, b), builder.select(a_is_larger, b, a)
            error = builder.fadd(builder.fsub(large, rounded), small)
            lost.set(Number(float, builder.fadd(as_float(flow, lost.get()), error)))
        return after

    def made_up(number: Value) -> Value:
        if number.kind is not float or isinstance(lost.get(), Known):
            return number
        error = as_float(flow, lost.get())
        error = builder.select(is_finite(flow, error), error, DOUBLE(0))
        return Number(float, builder.fadd(as_float(flow, number), error))

    if start.kind in (bool, list):  # an empty sum is the very list that it starts with
        raise mismatch("starts a sum with", start)
    with Slot(flow, start) as so_far, Slot(flow, Known(0.0)) as lost:
        each(flow, iterable, lambda item: so_far.set(flow.operate([so_far.get(), item], add)))
        return flow.split(so_far.get(), made_up)


def numpy_total(flow: Flow, array: Items) -> Value:
    add = functools.partial(binary, flow, operator.add)
    kind = type(np.sum(np.ones(1, array.items[0].kind)))
    if kind not in KINDS:
        raise mismatch("adds up an array of", array.items[0])
    if kind in FLOATS and len(array.items) > _BLOCK:
        return pairwise_total(flow, as_strided(flow, array))
    items = [convert(flow, item, kind) for item in array.items]
    if in_lanes := len(items) - len(items) % _LANES:
        sums = [functools.reduce(add, items[lane:in_lanes:_LANES]) for lane in range(_LANES)]
        while len(sums) > 1:
            sums = [*map(add, sums[::2], sums[1::2])]
        items[:in_lanes] = sums
    return functools.reduce(add, [Known(kind(0)), *items])


def pairwise_total(flow: Flow, array: Strided) -> Value:
    if array.dtype is not np.float64:
        raise mismatch("adds up a long array of", Known(array.dtype(0)))
    start = words_of(flow, array).at(index_of(array.items[1])).pointer()
    arguments = [flow.builder.bitcast(start, DOUBLE.as_pointer()), index_of(array.shape[0]), index_of(array.strides[0])]
    summed = flow.builder.call(_pairwise_function(flow.code.module), arguments)
    return Number(np.float64, flow.builder.fadd(DOUBLE(0), summed))


def _pairwise_function(module: IR) -> IR:
    """NumPy halves an array until it is a block, adds that in lanes, and then adds what is left over in order."""
    if "pairwise" in module.globals:
        return module.globals["pairwise"]
    function = ir.Function(module, ir.FunctionType(DOUBLE, [DOUBLE.as_pointer(), LONG, LONG]), "pairwise")
    function.linkage, (start, count, stride) = "private", function.args
    builder = ir.IRBuilder(function.append_basic_block())
    lanes, place = builder.alloca(DOUBLE, _LANES), builder.alloca(LONG)
    lane_sums = [builder.gep(lanes, [LONG(lane)]) for lane in range(_LANES)]

    def add_until(end: IR, lane_mask: int) -> None:
        test, body, done = (function.append_basic_block() for _ in range(3))
        builder.branch(test)
        builder.position_at_end(test)
        builder.cbranch(builder.icmp_signed("<", index := builder.load(place), end), body, done)
        builder.position_at_end(body)
        lane = builder.gep(lanes, [builder.and_(index, LONG(lane_mask))])
        builder.store(
            builder.fadd(builder.load(lane), builder.load(builder.gep(start, [builder.mul(index, stride)]))), lane
        )
        builder.store(builder.add(index, LONG(1)), place)
        builder.branch(test)
        builder.position_at_end(done)

    with builder.if_then(builder.icmp_signed(">", count, LONG(_BLOCK))):
        half = builder.and_(builder.lshr(count, LONG(1)), LONG(-_LANES))
        rest = [builder.gep(start, [builder.mul(half, stride)]), builder.sub(count, half), stride]
        builder.ret(builder.fadd(builder.call(function, [start, half, stride]), builder.call(function, rest)))
    builder.store(LONG(0), place)
    for lane in lane_sums:
        builder.store(DOUBLE(-0.0), lane)
    add_until(builder.and_(count, LONG(-_LANES)), _LANES - 1)
    sums = [*map(builder.load, lane_sums)]
    while len(sums) > 1:
        sums = [*map(builder.fadd, sums[::2], sums[1::2])]
    builder.store(sums[0], lanes)
    add_until(count, 0)
    builder.ret(builder.load(lanes))
    return function


def dot_product(flow: Flow, products: Items) -> Value:
    flow.code.note_rounding(*products.items)
    kind = products.items[0].kind
    if kind not in (np.int64, np.float64, np.float32):
        raise mismatch("takes the dot product of", products.items[0])
    if kind is np.float32 and not _blas_adds_in_order(len(products.items)):  # a float32's last bit is no small matter
        raise Mismatch("takes a dot product or a norm of float32, which BLAS rounds in its own way; use float64")
    return functools.reduce(functools.partial(binary, flow, operator.add), [Known(kind(0)), *products.items])


@functools.cache
def _blas_adds_in_order(length: int) -> bool:
    """Some kernels fuse each product with its sum, or keep the sum in float64."""
    pairs = np.random.default_rng(0).normal(size=(200, 2, length)).astype(np.float32)
    return all(np.dot(a, b) == (a * b).cumsum()[-1] for a, b in pairs)

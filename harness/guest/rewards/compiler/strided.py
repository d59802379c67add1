"""NumPy arrays on the heap, of one or two dimensions, as views: a base, an offset, a shape and strides."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from harness.guest.rewards.compiler.codegen import LONG
from harness.guest.rewards.compiler.conversions import convert
from harness.guest.rewards.compiler.flow import Flow
from harness.guest.rewards.compiler.heap import CAPACITY, Words, allocate, index_of, words_of
from harness.guest.rewards.compiler.loops import count_up
from harness.guest.rewards.compiler.values import (
    LONGEST_ARRAY,
    Items,
    Known,
    Mismatch,
    Number,
    Strided,
    Value,
    is_number,
    mismatch,
)

_ZERO, _ONE = Known(0), Known(1)
_MOST_UNROLLED = 4


def times(flow: Flow, a: Value, b: Value) -> Value:
    if isinstance(a, Known) and isinstance(b, Known):
        return Known(a.value * b.value)
    return Number(int, flow.builder.mul(index_of(a), index_of(b)))


def size_of(flow: Flow, shape: Sequence[Value]) -> Value:
    return shape[0] if len(shape) == 1 else times(flow, *shape)


def allocate_array(flow: Flow, shape: Sequence[Value], dtype: type = np.float64) -> Strided:
    if len(shape) not in (1, 2):
        raise Mismatch("makes an array of more than two dimensions")
    known = [extent.value for extent in shape if isinstance(extent, Known)]
    words = math.prod(known) if len(known) == len(shape) else CAPACITY
    for extent in (*shape, size_of(flow, shape)):
        fits = flow.builder.icmp_unsigned("<=", index_of(extent), LONG(CAPACITY))
        flow.guard(fits, f"makes an array of over {CAPACITY:,} numbers")
    heap_type = flow.facts.heap_type((flow.site, np.ndarray))
    items = (allocate(flow, heap_type, max(0, words)), _ZERO, *shape, *shape[1:], _ONE)
    return Strided(np.ndarray, items, (dtype, True), heap_type=heap_type)


def tabulate(flow: Flow, shape: Sequence[Value], item: Callable[..., Value]) -> Strided:
    """A new array of `item(*places)`, which has their type."""
    array = allocate_array(flow, shape)

    def fill(*places: Value) -> None:
        number = item(*places)
        if not (is_number(number) and issubclass(number.kind, np.generic)):
            raise Mismatch("makes an array of things that are not numbers of one type")
        array.keys = (number.kind, True)
        _element(flow, array, places).set_number(0, number)

    # A loop that is known to be empty would leave no code, and so not tell the type.
    each_place(flow, [Number(int, LONG(0)) if _is_known(extent, 0) else extent for extent in shape], fill)
    return array


def each_place(flow: Flow, shape: Sequence[Value], body: Callable[..., object], *places: Value) -> None:
    if len(places) == len(shape):
        body(*places)
    else:
        count_up(flow, shape[len(places)], lambda at: each_place(flow, shape, body, *places, at), _MOST_UNROLLED)


def get(flow: Flow, array: Strided, *places: Value) -> Value:
    return _element(flow, array, places).get_number(0, array.dtype)


def put(flow: Flow, array: Strided, places: Sequence[Value], number: Value) -> None:
    if not is_number(number):
        raise mismatch("sets an item of an array to", number)
    _element(flow, array, places).set_number(0, convert(flow, number, array.dtype))


def _element(flow: Flow, array: Strided, places: Sequence[Value]) -> Words:
    return words_of(flow, array).at(index_of(_offset(flow, array, places)))


def _offset(flow: Flow, array: Strided, places: Sequence[Value]) -> Value:
    offset = index_of(array.items[1])
    for place, stride in zip(places, array.strides, strict=True):
        offset = flow.builder.add(offset, index_of(times(flow, place, stride)))
    return Number(int, offset)


def view(flow: Flow, array: Strided, starts: Sequence[Value], axes: Sequence[tuple[Value, Value]]) -> Value:
    """From the item at `starts`, along axes that are each an extent and a stride. With none it is that item."""
    if not axes:
        return get(flow, array, *starts)
    if len(axes) > 2:
        raise Mismatch("makes an array of more than two dimensions")
    shape, strides = zip(*axes, strict=True)
    return replace(array, items=(array.items[0], _offset(flow, array, starts), *shape, *strides))


def line(flow: Flow, array: Strided, place: Value, axis: int = 0) -> Value:
    """`array[place]`, or with axis 1 `array[:, place]`."""
    axes = [*zip(array.shape, array.strides, strict=True)]
    starts = [place if each == axis else _ZERO for each in range(len(axes))]
    return view(flow, array, starts, axes[:axis] + axes[axis + 1 :])


def loaded(flow: Flow, value: Value) -> Value:
    """A short flat array's numbers as they are now. Any other value is left as it is."""
    match value:
        case Strided(shape=(Known(value=count),)) if 0 < count <= LONGEST_ARRAY:
            return Items(np.ndarray, tuple(get(flow, value, Known(place)) for place in range(count)))
    return value


def as_strided(flow: Flow, array: Any) -> Strided:
    """Of a short flat array, this is a copy."""
    if isinstance(array, Strided):
        return array
    made = allocate_array(flow, [Known(len(array.items))], array.items[0].kind)
    for place, number in enumerate(array.items):
        put(flow, made, [Known(place)], number)
    return made


def broadcast(flow: Flow, operands: Sequence[Value]) -> tuple[list[Value], Callable[..., list[Value]]]:
    """The common shape of numbers and arrays, and the way to their items at one place in it."""
    arrays = {each: as_strided(flow, each) for each in operands if not is_number(each)}
    shape: list[Value] = [_ONE] * max(len(array.shape) for array in arrays.values())
    for array in arrays.values():
        for axis, extent in enumerate(array.shape, len(shape) - len(array.shape)):
            if _is_one(shape[axis]):
                shape[axis] = extent
            elif not _is_one(extent):
                are_equal = flow.builder.icmp_unsigned("==", index_of(shape[axis]), index_of(extent))
                flow.guard(are_equal, "broadcasts arrays of unlike shapes")

    def item(array: Strided, places: Sequence[Value]) -> Value:
        own = zip(array.shape, places[-len(array.shape) :], strict=True)
        return get(flow, array, *(_ZERO if _is_one(extent) else place for extent, place in own))

    return shape, lambda *places: [item(arrays[each], places) if each in arrays else each for each in operands]


def copy_of(flow: Flow, array: Strided, dtype: type | None = None) -> Strided:
    kind = dtype or array.dtype
    return tabulate(flow, array.shape, lambda *places: convert(flow, get(flow, array, *places), kind))


def assign(flow: Flow, target: Strided, source: Value) -> None:
    """`target[...] = source`, where the source is a number or an array that does not overlap it."""
    shape, items_at = broadcast(flow, [target, source])
    if len(shape) > len(target.shape) or [*map(_is_one, shape)] != [*map(_is_one, target.shape)]:
        raise Mismatch("assigns an array to a smaller one")
    each_place(flow, target.shape, lambda *places: put(flow, target, places, items_at(*places)[1]))


def flattened(flow: Flow, array: Strided) -> Value:
    """A view if the rows are known to lie end to end, and otherwise a copy."""
    if len(array.shape) == 1:
        return array
    if not is_contiguous(array):
        array = copy_of(flow, array)
    return view(flow, array, [_ZERO, _ZERO], [(size_of(flow, array.shape), _ONE)])


def is_contiguous(array: Strided) -> bool:
    match array.shape[1:], array.strides:
        case (), (Known(value=1),):
            return True
        case (Known(value=columns),), (Known(value=row), Known(value=1)):
            return columns == row
    return False


def _is_one(extent: Value) -> bool:
    return _is_known(extent, 1)


def _is_known(extent: Value, count: int) -> bool:
    return isinstance(extent, Known) and extent.value == count

"""Indexing and slicing: to read, to assign and to delete."""

import operator
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.guest.rewards.compiler import prelude, strided
from harness.guest.rewards.compiler.codegen import LONG
from harness.guest.rewards.compiler.conversions import as_integer, convert
from harness.guest.rewards.compiler.flow import Flow, Slot
from harness.guest.rewards.compiler.loops import count_up
from harness.guest.rewards.compiler.mappings import get_entry, has_entry, set_entry
from harness.guest.rewards.compiler.marshalling import constant_on_heap
from harness.guest.rewards.compiler.operators import binary, elements, equal, fold, is_less, larger, new_list, smaller
from harness.guest.rewards.compiler.sequences import is_enum, item_at, length
from harness.guest.rewards.compiler.values import (
    INTEGERS,
    MAPPINGS,
    SETS,
    UNBOUND,
    Big,
    Cells,
    EnvMap,
    Items,
    Known,
    Number,
    Pointer,
    Ref,
    Span,
    Strided,
    Value,
    as_operand,
    constant,
    is_number,
    lower,
    mismatch,
)
from harness.guest.rewards.compiler.vectors import Vector

WHOLE = (*INTEGERS, bool, Big)
OUT_OF_REACH = "changes a collection that is out of the compiler's reach"
_ZERO, _ONE = Known(0), Known(1)


def subscript(flow: Flow, container: Value, key: Value) -> Value:
    return flow.spread([container, key], lambda container, key: _subscript(flow, container, key))


def _subscript(flow: Flow, container: Value, key: Value) -> Value:
    if container.kind in MAPPINGS or isinstance(container, EnvMap):
        return get_entry(flow, container, key)
    if container.kind in (type(None), bool, int, Big, float):
        flow.throw(TypeError)
    if is_enum(container):
        return get_entry(flow, Known(dict(lower(container).__members__)), key)
    if container.kind is np.ndarray:
        return _of_array(flow, container, key)
    if isinstance(key, Items) and key.kind is slice:
        return flow.spread(key.items, lambda *bounds: _cut(flow, container, *bounds))
    if folded := fold(flow, operator.getitem, container, key):
        return folded
    if is_number(container) and key.kind in INTEGERS:  # one of NumPy's
        flow.throw(IndexError)
    if container.kind in SETS:
        raise mismatch("indexes", container)
    return item_at(flow, container, checked_place(flow, key, length(flow, container)))


def checked_place(flow: Flow, index: Value, count: Value) -> Value:
    if (index := as_operand(index)).kind not in WHOLE:
        raise mismatch("indexes with", index)
    if isinstance(index, Known) and isinstance(count, Known):
        flow.require(Known(bool(-count.value <= index.value < count.value)), IndexError)
        return Known(int(index.value) % count.value)
    builder, held, end = flow.builder, as_integer(flow, index), flow.code.ir_of(count)
    place = builder.select(builder.icmp_signed("<", held, LONG(0)), builder.add(held, end), held)
    flow.require(Number(bool, builder.icmp_unsigned("<", place, end)), IndexError)
    return Known(int(index.value)) if isinstance(index, Known) and index.value >= 0 else Number(int, place)


def places_in(flow: Flow, count: Value, start: Value, stop: Value, step: Value) -> Span:
    """`range(count)[start:stop:step]`."""
    stride = 1 if step.kind is type(None) else constant(step, "a slice's step")
    if type(stride) is not int or not stride:
        raise mismatch("slices with", step)
    lowest, highest = (_ZERO, count) if stride > 0 else (Known(-1), binary(flow, operator.sub, count, _ONE))

    def place(bound: Value, default: Value) -> Value:
        if bound.kind is type(None):
            return default
        if bound.kind not in WHOLE:
            raise mismatch("slices with", bound)
        bound = Number(int, as_integer(flow, bound)) if bound.kind is Big else convert(flow, bound, int)
        return flow.branch(
            is_less(flow, bound, _ZERO),
            lambda: larger(flow, binary(flow, operator.add, bound, count), lowest),
            lambda: smaller(flow, bound, highest),
        )

    first, end = (lowest, highest)[:: 1 if stride > 0 else -1]
    return span(flow, place(start, first), place(stop, end), stride)


def span(flow: Flow, start: Value, stop: Value, step: int) -> Span:
    count = binary(flow, operator.sub, stop, start)
    if step != 1:
        count = binary(flow, operator.sub, _ZERO, binary(flow, operator.floordiv, count, Known(-step)))
    return Span(range, (start, Known(step), larger(flow, count, _ZERO)))


def part_of(flow: Flow, cells: Cells, places: Span) -> Cells:
    start = binary(flow, operator.add, cells.items[0], places.items[0])
    return replace(cells, items=(start, binary(flow, operator.add, start, places.items[2])))


def _cut(flow: Flow, sequence: Value, start: Value, stop: Value, step: Value) -> Value:
    if sequence.kind is deque:
        flow.throw(TypeError)
    if sequence.kind not in (list, tuple):
        if folded := fold(flow, operator.getitem, sequence, Items(slice, (start, stop, step))):
            return folded
        raise mismatch("slices", sequence)
    places = places_in(flow, length(flow, sequence), start, stop, step)
    if isinstance(sequence, Cells) and step.kind is type(None):
        return flow.call(sequence.kind, part_of(flow, sequence, places))
    if (items := elements(sequence)) is not None and (part := _static_part(items, places)) is not None:
        return new_list(flow, part) if sequence.kind is list else Items(tuple, part)
    copy = flow.call(prelude.picked, sequence, places)
    return copy if sequence.kind is list else flow.call(tuple, copy)


def _static_part(items: Sequence[Value], places: Span) -> tuple[Value, ...] | None:
    if not all(isinstance(each, Known) for each in places.items):
        return None
    start, step, count = map(lower, places.items)
    return tuple(items[start + step * place] for place in range(count))


def _of_array(flow: Flow, array: Value, key: Value) -> Value:
    """A view keeps its array's site, since a change to it is a change to that."""
    if not isinstance(array, Strided) and (folded := fold(flow, operator.getitem, array, key)):
        folded.site = array.site if folded.kind is np.ndarray else None
        return folded
    if isinstance(array, Items) and key.kind in INTEGERS:
        return item_at(flow, array, checked_place(flow, key, length(flow, array)))
    if isinstance(array, Items) and isinstance(key, Items) and key.kind is slice:
        places = flow.spread(key.items, lambda *bounds: places_in(flow, length(flow, array), *bounds))
        if isinstance(places, Span) and (part := _static_part(array.items, places)):
            return replace(array, items=part)
    source = on_heap(flow, array)
    if key.kind is np.ndarray:
        return _selected(flow, source, on_heap(flow, key))
    return flow.spread(_parts_of_key(key), lambda *parts: _view(flow, source, parts))


def on_heap(flow: Flow, array: Value) -> Strided:
    """Any array, for reading. A change to the result promotes the original."""
    if isinstance(array, Strided):
        return array
    made = constant_on_heap(flow, array) if isinstance(array, Known) else strided.as_strided(flow, array)
    assert isinstance(made, Strided)
    return replace(made, keys=(made.dtype, False), site=array.site)


def _parts_of_key(key: Value) -> Sequence[Value]:
    return key.items if isinstance(key, Items) and key.kind is tuple else [key]


def _view(flow: Flow, array: Strided, parts: Sequence[Value]) -> Value:
    remaining, starts = [*zip(array.shape, array.strides, strict=True)], []
    axes: list[tuple[Value, Value]] = []
    for part in parts:
        if part.kind is type(None):
            axes.append((_ONE, _ZERO))
            continue
        if not remaining:
            flow.throw(IndexError)
        extent, stride = remaining.pop(0)
        if isinstance(part, Items) and part.kind is slice:
            places = flow.spread(part.items, lambda *bounds: places_in(flow, extent, *bounds))  # noqa: B023
            if not isinstance(places, Span):
                raise mismatch("slices", array)
            starts.append(places.items[0])
            axes.append((places.items[2], strided.times(flow, places.items[1], stride)))
        elif part.kind is bool:
            raise mismatch("indexes an array with", part)
        else:
            starts.append(checked_place(flow, part, extent))
    return strided.view(flow, array, starts + [_ZERO] * len(remaining), axes + remaining)


def _selected(flow: Flow, array: Strided, mask: Strided) -> Value:
    """`array[mask]`: the items, or the rows, where a flat mask is true."""
    if mask.dtype is not np.bool_ or len(mask.shape) != 1:
        raise mismatch("indexes an array with", mask)
    flow.guard(flow.code.ir_of(equal(flow, array.shape[0], mask.shape[0])), "raises IndexError")
    made = strided.allocate_array(flow, array.shape, array.dtype)

    def take(place: Value) -> None:
        def copy(*rest: Value) -> None:
            strided.put(flow, made, (taken, *rest), strided.get(flow, array, place, *rest))

        taken = count.get()
        strided.each_place(flow, array.shape[1:], copy)
        count.set(binary(flow, operator.add, taken, _ONE))

    with Slot(flow, Number(int, LONG(0))) as count:
        count_up(flow, mask.shape[0], lambda at: flow.branch(strided.get(flow, mask, at), lambda: take(at)), 0)
        return replace(made, items=(*made.items[:2], count.get(), *made.items[3:]))


def set_item(flow: Flow, container: Value, key: Value, value: Value) -> None:
    """Setting it to UNBOUND deletes it."""
    flow.split(container, lambda container: flow.split(key, lambda key: _set_item(flow, container, key, value)))


def _set_item(flow: Flow, container: Value, key: Value, value: Value) -> None:
    if container.kind is type(None):
        flow.deoptimise("changes an item of None")
    if container.kind in MAPPINGS or isinstance(container, EnvMap):
        if value is UNBOUND and container.kind is not Counter:
            flow.require(flow.spread([container], lambda table: has_entry(flow, table, key)), KeyError)
        set_entry(flow, container, key, value)
    elif container.kind is np.ndarray and value is not UNBOUND:
        flow.spread([value], lambda form: _set_in_array(flow, writable(flow, container), key, form))
    elif isinstance(container, Pointer) and container.kind is bytearray and value.kind in (int, bool):
        byte = convert(flow, convert(flow, value, np.uint8), int)
        Vector(flow, container).set(checked_place(flow, key, length(flow, container)), byte)
    elif container.kind not in (list, deque):
        raise mismatch("changes an item of", container)
    elif isinstance(container, Ref) and isinstance(key, Known) and value is not UNBOUND:

        def changed(contents: Items) -> Value:
            place = lower(checked_place(flow, key, Known(len(contents.items))))
            return replace(contents, items=(*contents.items[:place], value, *contents.items[place + 1 :]))

        contents = flow.split(flow.store[container], changed)
        flow.store[container] = contents
    elif isinstance(key, Items) and key.kind is slice and container.kind is list:
        flow.spread(key.items, lambda *bounds: _set_slice(flow, writable(flow, container), bounds, value))
    else:
        vector = writable(flow, container)
        place = checked_place(flow, key, length(flow, vector))
        flow.call(prelude.delete, vector, place, _ONE) if value is UNBOUND else Vector(flow, vector).set(place, value)


def _set_slice(flow: Flow, vector: Pointer, bounds: Sequence[Value], value: Value) -> None:
    is_whole = all(bound.kind is type(None) for bound in bounds)
    if bounds[2].kind is not type(None) or not (is_whole or value is UNBOUND):
        raise mismatch("assigns to a slice of", vector)
    items = Items(tuple, ()) if value is UNBOUND else flow.call(list, value)
    start, _, count = places_in(flow, length(flow, vector), *bounds).items
    flow.call(prelude.delete, vector, start, count)
    flow.call(prelude.extend, vector, items)


def _set_in_array(flow: Flow, array: Pointer, key: Value, value: Value) -> None:
    assert isinstance(array, Strided)
    if not is_number(value):
        value = flow.call(np.array, value)  # a copy, since it may overlap the array

    def assign(source: Value, *parts: Value) -> None:
        if parts and all(part.kind is np.ndarray for part in parts) and is_number(source):
            _scatter(flow, array, [on_heap(flow, part) for part in parts], source)
        elif len(parts) == len(array.shape) and all(as_operand(part).kind in (*INTEGERS, Big) for part in parts):
            places = [checked_place(flow, *pair) for pair in zip(parts, array.shape, strict=True)]
            strided.put(flow, array, places, source)
        elif isinstance(target := _view(flow, array, parts), Strided):
            strided.assign(flow, target, source if is_number(source) else on_heap(flow, source))
        else:
            raise mismatch("indexes an array with", key)

    flow.spread([value, *_parts_of_key(key)], assign)


def _scatter(flow: Flow, array: Strided, indices: list[Strided], number: Value) -> None:
    """`array[rows, columns] = number`."""
    if len(indices) != len(array.shape) or any(each.dtype not in INTEGERS for each in indices):
        raise mismatch("indexes an array with", *indices)
    shape, items_at = strided.broadcast(flow, [strided.copy_of(flow, each) for each in indices])

    def put(*at: Value) -> None:
        places = [checked_place(flow, *pair) for pair in zip(items_at(*at), array.shape, strict=True)]
        strided.put(flow, array, places, number)

    with flow.uncaught():  # NumPy checks every index before it writes
        strided.each_place(flow, shape, put)


def writable(flow: Flow, collection: Value) -> Pointer:
    """The collection, once it is on the heap."""
    if not isinstance(collection, Pointer) or (isinstance(collection, Strided) and not collection.is_writable):
        flow.promote(collection, OUT_OF_REACH)
    return collection

"""Copies Python's own collections to the heap and back."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable
from typing import Any

import numpy as np

from harness.game.task import Task
from harness.guest.rewards.compiler.facts import Facts
from harness.guest.rewards.compiler.flow import Flow
from harness.guest.rewards.compiler.hash_tables import MOST_KEYS, HashTable, packing_of
from harness.guest.rewards.compiler.heap import CAPACITY, HostWords, reserve
from harness.guest.rewards.compiler.values import (
    EXACT,
    KINDS,
    MAPPINGS,
    NONE,
    SETS,
    Items,
    Known,
    Mismatch,
    Pointer,
    Strided,
    Value,
    is_number,
    is_storable,
    lift,
    lower,
    parts_of,
)
from harness.guest.rewards.compiler.vectors import Vector

FACTORIES = (int, float, bool)  # of the defaultdicts that compile
_LONGEST_INNER_LIST = 8


def describe(data: Any, site: Hashable, facts: Facts, task: Task, is_constant: bool = False) -> Pointer:
    """A pointer, as yet to nowhere, whose type has room for what the collection holds. Or `Mismatch`."""
    kind: Any = type(data)
    heap_type = facts.heap_type((site, kind))
    if kind is np.ndarray:
        is_exact = data.dtype != np.int64 or not data.size or -EXACT < data.min() <= data.max() < EXACT
        if not (data.dtype.type in KINDS and data.ndim in (1, 2) and data.size <= CAPACITY and is_exact):
            raise Mismatch(f"uses an array of {data.dtype} and of shape {data.shape}")
        if data.ndim == 2 and not data.flags.c_contiguous:  # NumPy sums it, and what is made of it, in memory's order
            raise Mismatch("uses a global grid that is transposed or sliced; pass it to np.ascontiguousarray()")
        items = tuple(map(Known, (0, 0, *data.shape, *data.shape[1:], 1)))
        return Strided(kind, items, (data.dtype.type, True), heap_type=heap_type)
    if len(data) >= MOST_KEYS or (kind is defaultdict and data.default_factory not in FACTORIES):
        raise Mismatch(f"uses a {kind.__name__} that is very large, or whose default is no number")
    root, entries = heap_type.root, _entries(data)
    parts = [part for entry in entries for item in entry for part in parts_of(item)]
    if not all(map(is_exact_item, parts)) or (not is_constant and any(part.kind is list for part in parts)):
        raise Mismatch(f"uses a {kind.__name__} that holds something other than numbers, strings and tuples")
    root.is_iterated = True
    for key, value in entries:
        packing_of(key, facts, task)
        root.keys.admit(key)
        root.values.admit(value)
    extra = data.maxlen if kind is deque else data.default_factory() if kind is defaultdict else None
    return Pointer(kind, (Known(0),), (0 if kind is Counter else extra,), heap_type=heap_type)


def is_exact_item(value: Value) -> bool:
    if isinstance(value, Items):
        return all(map(is_exact_item, value.items))
    if is_number(value) and isinstance(value, Known):
        return value.kind in KINDS[:-1] and value.value == value.value  # neither a Big nor NaN
    return is_storable(value)


def _entries(data: Any) -> list[tuple[Value, Value]]:
    if type(data) in MAPPINGS:
        return [(lift(key), _by_value(value)) for key, value in data.items()]
    return [(lift(item), NONE) if type(data) in SETS else (NONE, _by_value(item)) for item in data]


def _by_value(item: Any) -> Value:
    """A short list in a constant, such as a cell's neighbours, can be copied too."""
    is_short_list = type(item) is list and len(item) <= _LONGEST_INNER_LIST
    return Items(list, tuple(map(lift, item)), site=id(item)) if is_short_list else lift(item)


def _is_table(pointer: Pointer) -> bool:
    return pointer.kind in (*MAPPINGS, *SETS)


def size_in_words(pointer: Pointer) -> int:
    return CAPACITY if isinstance(pointer, Strided) else (HashTable if _is_table(pointer) else Vector).size(pointer)


def address_in(pointer: Pointer) -> int:
    return lower(pointer.items[0])


def write(host: HostWords, pointer: Pointer, data: Any, task: Task) -> None:
    address = address_in(pointer)
    if isinstance(pointer, Strided):
        _as_numbers(host, pointer)[address : address + data.size] = data.ravel()
    elif _is_table(pointer):
        HashTable.write(host, pointer, address, _entries(data), task)
    else:
        Vector.write(host, pointer, address, [item for _, item in _entries(data)])


def read(host: HostWords, pointer: Pointer) -> Any:
    """A new collection with what the heap object holds."""
    address, kind, extra = address_in(pointer), pointer.kind, pointer.keys[0]
    if isinstance(pointer, Strided):
        places = np.indices([*map(lower, pointer.shape)])
        offsets = sum(axis * lower(stride) for axis, stride in zip(places, pointer.strides, strict=True))
        return _as_numbers(host, pointer)[address + lower(pointer.items[1]) + offsets].astype(pointer.dtype)
    if not _is_table(pointer):
        items = map(lower, Vector.read(host, pointer, address))
        return deque(items, extra) if kind is deque else kind(items)
    entries = {lower(key): lower(value) for key, value in HashTable.read(host, pointer, address)}
    return defaultdict(type(extra), entries) if kind is defaultdict else kind(entries)


def _as_numbers(host: HostWords, array: Strided) -> Any:
    return host.memory.view(np.float64) if issubclass(array.dtype, np.floating) else host.memory


def constant_on_heap(flow: Flow, known: Known) -> Pointer:
    """A large table that the reward only reads, so that a look-up is a load and no chain of tests."""
    for data, pointer in flow.constants:
        if data is known.value:
            return pointer
    pointer = describe(known.value, (flow.site, "constant", len(flow.constants)), flow.facts, flow.task, True)
    pointer.items = (Known(reserve(flow, size_in_words(pointer))), *pointer.items[1:])
    pointer.site = known.site
    if isinstance(pointer, Strided):
        pointer.keys = (pointer.dtype, False)
    flow.constants.append((known.value, pointer))
    return pointer

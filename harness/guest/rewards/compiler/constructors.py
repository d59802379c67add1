"""Making lists, tuples, sets, dicts and the types in `collections`."""

import operator
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from harness.guest.rewards.compiler import prelude, strided
from harness.guest.rewards.compiler.flow import Flow
from harness.guest.rewards.compiler.hash_tables import HashTable, new_table
from harness.guest.rewards.compiler.loops import MOST_UNROLLED, count_up
from harness.guest.rewards.compiler.mappings import entries_of, new_dict, static_key
from harness.guest.rewards.compiler.marshalling import FACTORIES
from harness.guest.rewards.compiler.operators import binary, fold, new_list
from harness.guest.rewards.compiler.registry import compiles
from harness.guest.rewards.compiler.sequences import each, gathered
from harness.guest.rewards.compiler.subscripts import on_heap
from harness.guest.rewards.compiler.values import (
    NONE,
    Callee,
    Cells,
    Entries,
    Items,
    Known,
    Members,
    Mismatch,
    Pointer,
    Ref,
    Unbounded,
    Value,
    constant,
    is_storable,
    lift,
    mismatch,
    options_of,
)
from harness.guest.rewards.compiler.vectors import Vector, new_vector
from harness.guest.rewards.dependencies import MISSING

_EMPTY = Items(tuple, ())


def fresh(flow: Flow, value: Value) -> Value:
    """For a collection that nothing else refers to yet. It gets this site, and moves to the heap if the site has."""

    def place(form: Value) -> Value:
        if isinstance(form, Pointer | Ref) or form.kind not in (list, set, dict, np.ndarray):
            return form
        if form.kind is list:
            return as_list(flow, form)
        if form.kind is dict:
            return new_dict(flow, entries_of(form))
        if flow.site not in flow.facts.on_heap:
            assert isinstance(form, Known | Items | Members)
            return replace(form, site=flow.site)
        return _filled_set(flow, set, form) if form.kind is set else strided.copy_of(flow, on_heap(flow, form))

    is_data = any(form.kind in (list, set, dict, np.ndarray) for form in options_of(value))
    return flow.split(value, place) if is_data else value


@compiles(prelude.growable)
def _growable(flow: Flow) -> Value:
    return new_vector(flow, list)


@compiles(tuple, raw=True)
def _tuple(flow: Flow, iterable: Value = _EMPTY, /) -> Value:
    return _sequence_of(flow, iterable, tuple)


@compiles(list, raw=True)
def as_list(flow: Flow, iterable: Value = _EMPTY, /) -> Value:
    return _sequence_of(flow, iterable, list)


def _sequence_of(flow: Flow, iterable: Value, kind: type) -> Value:
    def static() -> Value:
        found = gathered(flow, iterable)
        forms: Any = options_of(found)
        if len(forms) > 2 and all(map(is_storable, forms)):  # each later use would be compiled once for each length
            raise Unbounded("")
        return found if kind is tuple else flow.split(found, lambda form: new_list(flow, form.items))

    if flow.site in flow.facts.on_heap:
        return _filled_vector(flow, kind, iterable)
    if isinstance(iterable, Cells) and iterable.kind is not set:
        return replace(iterable, kind=kind, site=flow.site)
    if isinstance(iterable, Known) and iterable.kind is list and len(iterable.value) > MOST_UNROLLED:
        return Known(iterable.value, flow.site) if kind is list else lift(tuple(iterable.value))
    return flow.unless_unbounded(static, lambda: _filled_vector(flow, kind, iterable))


def _filled_vector(flow: Flow, kind: type, iterable: Value, maxlen: int | None = None) -> Value:
    made = new_vector(flow, kind, maxlen=maxlen)
    each(flow, iterable, lambda item: Vector(flow, made).append(item))
    return made


@compiles(deque, raw=True)
def _deque(flow: Flow, iterable: Value = _EMPTY, maxlen: Value = NONE) -> Value:
    limit = constant(maxlen, "a deque's maxlen")
    if limit is not None and (type(limit) is not int or limit < 0):
        raise mismatch("gives a deque a maxlen of", maxlen)
    return _filled_vector(flow, deque, iterable, limit)


@compiles(bytearray)
def _bytearray(flow: Flow, size: Value, /) -> Value:
    if size.kind is not int:
        raise mismatch("makes a bytearray of", size)
    flow.require(binary(flow, operator.ge, size, Known(0)), ValueError)
    made = new_vector(flow, bytearray)
    count_up(flow, size, lambda _: Vector(flow, made).append(Known(0)), 0)
    return made


@compiles(set, raw=True)
def as_set(flow: Flow, iterable: Value = _EMPTY, /) -> Value:
    if isinstance(iterable, Cells) and flow.site not in flow.facts.on_heap:  # no cell of a snake is there twice
        return replace(iterable, kind=set, site=flow.site)
    folded = fold(flow, set, flow.store[iterable] if isinstance(iterable, Ref) else iterable)
    return fresh(flow, folded) if folded and constant(folded, "a set") else _filled_set(flow, set, iterable)


@compiles(frozenset)
def _frozenset(flow: Flow, iterable: Value, /) -> Value:
    return _filled_set(flow, frozenset, iterable)


def set_display(flow: Flow, items: Value) -> Value:
    made = as_set(flow, items)
    return Members(set, tuple(map(lift, made.value)), site=made.site) if isinstance(made, Known) else made


def _filled_set(flow: Flow, kind: type, iterable: Value) -> Value:
    made = new_table(flow, kind)
    each(flow, iterable, lambda item: HashTable(flow, made).set(item), in_any_order=True)
    return made


def dict_display(flow: Flow, pairs: Sequence[tuple[Value, Value]]) -> Value:
    keys = [static_key(key) if key.kind is not None else MISSING for key, _ in pairs]
    if all(key is not MISSING for key in keys):
        return new_dict(flow, dict(zip(keys, (value for _, value in pairs), strict=True)))
    return _filled_dict(flow, new_table(flow, dict), Items(tuple, tuple(Items(tuple, pair) for pair in pairs)))


@compiles(dict, raw=True)
def as_dict(flow: Flow, entries: Value = _EMPTY, /, **more: Value) -> Value:
    def static(form: Value) -> Value:
        if isinstance(form, Entries | Known) and form.kind is dict:
            return new_dict(flow, entries_of(form) | more)
        if isinstance(form, Pointer) or not isinstance(pairs := gathered(flow, form), Items):
            raise Unbounded("")
        rows: list[Any] = [pair.items if isinstance(pair, Items) else () for pair in pairs.items]
        if any(len(row) != 2 for row in rows):
            raise mismatch("makes a dict of", form)
        return dict_display(flow, [*rows, *((Known(name), value) for name, value in more.items())])

    def dynamic() -> Value:
        if more:
            raise Mismatch("adds keywords to a dict whose keys depend on the game")
        return _filled_dict(flow, new_table(flow, dict), entries)

    return flow.spread([entries], lambda form: flow.unless_unbounded(lambda: static(form), dynamic))


def _filled_dict(flow: Flow, table: Pointer, entries: Value) -> Value:
    flow.call(prelude.put_all, table, entries)
    return table


@compiles(defaultdict, raw=True)
def _defaultdict(flow: Flow, factory: Value, entries: Value = _EMPTY, /) -> Value:
    if isinstance(factory, Known) and any(factory.value is each for each in FACTORIES):
        return _filled_dict(flow, new_table(flow, defaultdict, factory.value()), entries)
    if isinstance(factory, Callee) and type(factory.literal) in FACTORIES:
        return _filled_dict(flow, new_table(flow, defaultdict, factory.literal), entries)
    raise Mismatch("makes a defaultdict whose default is no plain number")


@compiles(Counter, raw=True)
def _counter(flow: Flow, items: Value = _EMPTY, /) -> Value:
    made = new_table(flow, Counter, 0)
    is_table = items.kind is not None and issubclass(items.kind, dict)
    flow.call(prelude.put_all if is_table else prelude.count_all, made, items)
    return made

"""The methods of lists, dicts, sets, arrays and the snake."""

import operator
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from harness.guest.rewards.compiler.cell_sets import no_cells, with_cell
from harness.guest.rewards.compiler.flow import Flow, Slot
from harness.guest.rewards.compiler.operators import binary, elements, equal, fold, new_list
from harness.guest.rewards.compiler.pure_functions import PURE_METHODS, may_write
from harness.guest.rewards.compiler.registry import call_form, call_library
from harness.guest.rewards.compiler.sequences import (
    WHOLE,
    checked_place,
    collect,
    each,
    entries_of,
    key_of,
    look_up,
    new_dict,
    new_lazy,
)
from harness.guest.rewards.compiler.values import (
    FLOATS,
    INTEGERS,
    NONE,
    Callee,
    Entries,
    Items,
    Known,
    Ref,
    Slice,
    Value,
    constant,
    is_number,
    lift,
    mismatch,
)
from harness.guest.rewards.refusal import Refusal

_NO_ENTRIES = Entries(dict, ())
_AS_FUNCTIONS = ("all", "any", "clip", "dot", "max", "mean", "min", "std", "sum", "var")


def method(flow: Flow, owner: Value, name: str) -> Callee:
    def call(arguments: list[Value], keywords: dict[str, Value]) -> Value:
        kind = np.ndarray if issubclass(owner.kind, np.generic) else owner.kind
        if form := _METHODS.get((kind, name)):
            return call_form(form, f".{name}()", flow, owner, *arguments, **keywords) or NONE
        if owner.kind is np.ndarray and name in _AS_FUNCTIONS:
            return call_library(flow, getattr(np, name), [owner, *arguments], keywords)
        if name not in PURE_METHODS or may_write(name, len(arguments), keywords):
            raise Refusal(f"calls .{name}() on a {owner.kind.__name__}")
        return flow.spread([owner, *arguments], lambda *values: folded(values, keywords))

    def folded(values: tuple[Value, ...], keywords: dict[str, Value]) -> Value:
        if result := fold(flow, getattr(owner.kind, name), *values, **keywords):
            return result
        raise Refusal(f"calls .{name}() on values from the game")

    return Callee(call)


def set_item(flow: Flow, container: Value, key: Value, value: Value) -> None:
    def changed(contents: Value, key: Value) -> Value:
        if isinstance(contents, Entries):
            entries = entries_of(contents) | {key_of(key): value}
            return Entries(dict, tuple(entries.values()), tuple(entries))
        if key.kind not in WHOLE or contents.kind is not list:
            raise mismatch("indexes with", key)
        items = list(elements(contents) or ())
        items[constant(checked_place(flow, key, Known(len(items))), "an index")] = value
        return Items(list, tuple(items))

    flow.split(container, lambda form: flow.split(key, lambda key: _change(flow, form, lambda old: changed(old, key))))


def extend(flow: Flow, target: Value, iterable: Value, /) -> None:
    collect(flow, iterable, lambda more: _change(flow, target, lambda old: Items(list, (*old.items, *more))))


def _change(flow: Flow, target: Value, change: Callable[[Any], Value]) -> None:
    if target.kind is type(None):
        flow.deoptimise("changes an item of None")
    if target.kind is np.ndarray:
        raise Refusal("changes an item of an array")
    if isinstance(target, Slice):
        raise Refusal("changes a collection whose length depends on the game")
    if not isinstance(target, Ref):
        raise Refusal("changes a collection that it did not make itself")
    changed = flow.split(flow.store[target], change)
    flow.store[target] = changed


def _append(flow: Flow, target: Value, item: Value, /) -> None:
    _change(flow, target, lambda old: Items(list, (*old.items, item)))


def _add(flow: Flow, target: Value, cell: Value, /) -> None:
    flow.spread([cell], lambda form: _change(flow, target, lambda old: with_cell(flow, old, form)))


def _update(flow: Flow, target: Value, table: Value = _NO_ENTRIES, /, **more: Value) -> None:
    def take_in(form: Value) -> None:
        for key, value in (entries_of(form) | more).items():
            set_item(flow, target, lift(key), value)

    flow.spread([table], take_in)


def _setdefault(flow: Flow, target: Value, key: Value, default: Value = NONE, /) -> Value:
    value = _get(flow, target, key, default)
    set_item(flow, target, key, value)
    return value


def _count(flow: Flow, sequence: Value, wanted: Value, /) -> Value:
    with Slot(flow, Known(0)) as count:

        def tally(item: Value) -> None:
            is_it = equal(flow, item, wanted)
            count.set(binary(flow, operator.add, count.get(), is_it))

        each(flow, sequence, tally)
        return count.get()


def _index(flow: Flow, sequence: Value, wanted: Value, /) -> Value:
    def search(found: object) -> Value:
        def check(item: Value) -> None:
            flow.branch(equal(flow, item, wanted), lambda: flow.leave(found, place.get()))
            place.set(binary(flow, operator.add, place.get(), Known(1)))

        each(flow, sequence, check)
        flow.throw(ValueError)

    with Slot(flow, Known(0)) as place:
        return flow.labelled(search)


def _copy(flow: Flow, original: Value, /) -> Value:
    def copy(form: Value) -> Value:
        if form.kind is dict:
            return new_dict(flow, entries_of(form))
        return new_list(flow, elements(form) or ()) if form.kind is list and not isinstance(form, Slice) else form

    return flow.spread([original], copy)


def _get(flow: Flow, table: Value, key: Value, default: Value = NONE, /) -> Value:
    return flow.spread([table, key], lambda table, key: look_up(flow, table, key, lambda: default))


def _view(pick: Callable[[Value, Value], Value]) -> Callable[..., Value]:
    def view(flow: Flow, table: Value, /) -> Value:
        def entry(key: Value) -> Value:
            return pick(key, _get(flow, table, key))

        return new_lazy(flow, lambda body: each(flow, table, lambda key: body(entry(key))), table)

    return view


def _astype(flow: Flow, array: Value, dtype: Value, /) -> Value:
    kind = np.dtype(constant(dtype, "a dtype")).type
    return call_library(flow, kind, [array], {})


def _flat(flow: Flow, array: Value, /) -> Value:
    if not isinstance(array, Items):
        raise mismatch("flattens", array)
    return array


def _item(flow: Flow, number: Value, /) -> Value:
    if not is_number(number):
        raise mismatch("calls .item() on", number)
    plain = float if number.kind in FLOATS else int if number.kind in INTEGERS else bool
    return call_library(flow, plain, [number], {})


def _tolist(flow: Flow, array: Value, /) -> Value:
    items = elements(array)
    return _item(flow, array) if items is None else new_list(flow, [_item(flow, item) for item in items])


_METHODS: dict[tuple[type, str], Callable[..., Any]] = {
    **{(kind, "count"): _count for kind in (tuple, list, deque)},
    **{(kind, "index"): _index for kind in (tuple, list, deque)},
    **{(kind, "copy"): _copy for kind in (list, dict, deque, np.ndarray)},
    (list, "append"): _append,
    (list, "extend"): extend,
    (set, "add"): _add,
    (set, "clear"): lambda flow, target, /: _change(flow, target, lambda _: no_cells(flow)),
    (dict, "get"): _get,
    (dict, "setdefault"): _setdefault,
    (dict, "update"): _update,
    (dict, "keys"): _view(lambda key, _: key),
    (dict, "values"): _view(lambda _, value: value),
    (dict, "items"): _view(lambda key, value: Items(tuple, (key, value))),
    (np.ndarray, "flatten"): _flat,
    (np.ndarray, "ravel"): _flat,
    (np.ndarray, "astype"): _astype,
    (np.ndarray, "item"): _item,
    (np.ndarray, "tolist"): _tolist,
}

"""The methods of the builtin collections and of arrays, and the operators that work in place."""

import functools
import inspect
import operator
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from harness.guest.rewards.compiler import prelude, strided
from harness.guest.rewards.compiler.arrays import dtype_of
from harness.guest.rewards.compiler.constructors import as_dict, as_list, as_set, fresh
from harness.guest.rewards.compiler.flow import Flow, Slot
from harness.guest.rewards.compiler.hash_tables import HashTable, new_table
from harness.guest.rewards.compiler.mappings import has_entry, look_up, set_default, set_entry
from harness.guest.rewards.compiler.operators import binary, equal, fold, truth
from harness.guest.rewards.compiler.pure_functions import PURE_METHODS, may_write
from harness.guest.rewards.compiler.registry import call_form, call_library
from harness.guest.rewards.compiler.sequences import each, gathered, new_lazy
from harness.guest.rewards.compiler.subscripts import set_item, subscript, writable
from harness.guest.rewards.compiler.values import (
    FLOATS,
    INTEGERS,
    MAPPINGS,
    MUTABLE,
    NONE,
    SETS,
    UNBOUND,
    Callee,
    Entries,
    EnvMap,
    Items,
    Known,
    Lazy,
    Mismatch,
    Pointer,
    Ref,
    Strided,
    Unbounded,
    Value,
    constant,
    is_number,
    is_storable,
    mismatch,
    options_of,
)
from harness.guest.rewards.compiler.vectors import Vector, maxlen_of
from harness.guest.rewards.refusal import Refusal

_EMPTY = Items(tuple, ())
_AS_FUNCTIONS = ("all", "any", "argmax", "argmin", "clip", "dot", "max", "mean", "min", "std", "sum", "var")
_IN_PLACE: dict[tuple[type, Any], str] = {
    (list, operator.add): "extend",
    (deque, operator.add): "extend",
    (set, operator.or_): "update",
    (set, operator.sub): "difference_update",
    (dict, operator.or_): "update",
}


def method(flow: Flow, owner: Value, name: str) -> Callee:
    def call(arguments: list[Value], keywords: dict[str, Value]) -> Value:
        kind = np.ndarray if issubclass(owner.kind, np.generic) else dict if isinstance(owner, EnvMap) else owner.kind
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


def in_place(flow: Flow, op: Any, target: Value, change: Value) -> Value:
    """`target += change` and its like."""

    def update(form: Value) -> Value:
        if form.kind not in MUTABLE:
            return fresh(flow, binary(flow, op, form, change))
        if form.kind is np.ndarray:
            array = writable(flow, form)
            assert isinstance(array, Strided)
            flow.split(binary(flow, op, array, change), lambda result: _overwrite(flow, array, result))
        elif (form.kind, op) in _IN_PLACE and (form.kind is not set or change.kind in SETS):
            _METHODS[form.kind, _IN_PLACE[form.kind, op]](flow, form, change)
        else:
            raise mismatch(f"applies {op.__name__} in place to", form, change)
        return form

    if any(form.kind in MUTABLE for form in options_of(target)):
        return flow.split(target, update)
    return fresh(flow, binary(flow, op, target, change))


def _overwrite(flow: Flow, array: Strided, result: Any) -> None:
    if not np.can_cast(dtype_of(result), array.dtype, "same_kind"):
        flow.throw(TypeError)
    strided.assign(flow, array, result)


def _from_prelude(function: Callable[..., Any], changes: bool = True) -> Callable[..., Value]:
    def form(flow: Flow, owner: Value, /, *arguments: Value, **keywords: Value) -> Value:
        try:
            inspect.signature(function).bind(owner, *arguments, **keywords)
        except TypeError:
            raise Mismatch(f"calls .{function.__name__}() with arguments that have no compiled form") from None
        return flow.call(function, writable(flow, owner) if changes else owner, *arguments, **keywords)

    return form


def _extend(flow: Flow, target: Value, iterable: Value, /) -> None:
    def longer(contents: Items, more: Items) -> Value:
        return replace(contents, items=contents.items + more.items)

    def grow_statically() -> None:
        more = gathered(flow, iterable)
        contents = flow.spread([target, more], longer)
        lengths: Any = options_of(contents)
        if len(lengths) > 2 and all(is_storable(item) for form in lengths for item in form.items):
            raise Unbounded("")
        flow.store[target] = contents

    if not isinstance(target, Ref):
        flow.call(prelude.extend, writable(flow, target), iterable)
    elif any(isinstance(form, Lazy) for form in options_of(iterable)):  # it may read the list as that grows
        flow.call(prelude.extend, target, iterable)
    else:
        flow.unless_unbounded(grow_statically, lambda: writable(flow, target))


def _append(flow: Flow, target: Value, item: Value, /) -> None:
    if isinstance(target, Ref):
        _extend(flow, target, Items(tuple, (item,)))
    else:
        Vector(flow, writable(flow, target)).append(item)


def _pop_from(end: Callable[[Vector], Value], flow: Flow, target: Value, /) -> Value:
    vector = writable(flow, target)
    flow.require(truth(flow, vector), IndexError)
    return end(Vector(flow, vector))


def _pop(flow: Flow, target: Value, place: Value | None = None, /) -> Value:
    if place is None or (isinstance(place, Known) and place.kind is int and place.value in (0, -1)):
        return _pop_from(Vector.popleft if place and not constant(place, "an index") else Vector.pop, flow, target)
    item = subscript(flow, target, place)
    set_item(flow, target, place, UNBOUND)
    return item


def _clear(flow: Flow, target: Value, /) -> None:
    if isinstance(target, Ref):
        flow.store[target] = (Entries if target.kind is dict else Items)(target.kind, (), site=target.site)
    else:
        (Vector if target.kind in (list, deque) else HashTable)(flow, writable(flow, target)).clear()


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
    if original.kind is deque:
        return flow.call(deque, original, maxlen_of(original))
    if isinstance(original, Pointer) and original.kind in MAPPINGS:
        flow.call(prelude.put_all, made := new_table(flow, original.kind, *original.keys), original)
        return made
    if original.kind is np.ndarray:
        return flow.call(np.array, original)
    if original.kind in (list, dict, set):
        return {list: as_list, dict: as_dict, set: as_set}[original.kind](flow, original)
    return original  # one of NumPy's numbers


def _get(flow: Flow, table: Value, key: Value, default: Value = NONE, /) -> Value:
    return flow.spread([table, key], lambda table, key: look_up(flow, table, key, lambda: default))


def _pop_entry(flow: Flow, table: Value, key: Value, default: Value | None = None, /) -> Value:
    def pop(form: Value) -> Value:
        if default is None:
            flow.require(flow.spread([table], lambda contents: has_entry(flow, contents, form)), KeyError)
        value = flow.spread([table], lambda t: look_up(flow, t, form, lambda: default or flow.throw(KeyError)))
        set_entry(flow, table, form, UNBOUND)
        return value

    return flow.split(key, pop)


def _update(flow: Flow, target: Value, entries: Value = _EMPTY, /, **more: Value) -> None:
    flow.call(prelude.put_all, target, entries)
    for key, value in more.items():
        set_item(flow, target, Known(key), value)


def _view(pick: Callable[[Value, Value], Value]) -> Callable[..., Value]:
    def view(flow: Flow, table: Value, /) -> Value:
        def loop(body: Callable[[Value], object]) -> None:
            if isinstance(table, Pointer):
                HashTable(flow, table).each(lambda key, value: body(pick(key, value)))
            else:
                each(flow, table, lambda key: body(pick(key, _get(flow, table, key))))

        return new_lazy(flow, loop, table)

    return view


def _astype(flow: Flow, array: Value, dtype: Value, /) -> Value:
    kind = np.dtype(constant(dtype, "a dtype")).type
    return flow.call(kind, array) if is_number(array) else flow.call(np.array, array, Known(kind))


def _ravel(flow: Flow, array: Value, /) -> Value:
    if isinstance(array, Strided) and strided.is_contiguous(array):
        return strided.flattened(flow, array)
    if not isinstance(array, Items):
        raise mismatch("flattens", array)
    return array


def _fill(flow: Flow, array: Value, number: Value, /) -> None:
    if not is_number(number):
        raise mismatch("fills an array with", number)
    set_item(flow, array, Items(slice, (NONE,) * 3), number)


def _item(flow: Flow, number: Value, /) -> Value:
    if not is_number(number):
        raise mismatch("calls .item() on", number)
    return flow.call(float if number.kind in FLOATS else int if number.kind in INTEGERS else bool, number)


def _tolist(flow: Flow, array: Value, /) -> Value:
    if is_number(array):
        return _item(flow, array)
    return as_list(flow, new_lazy(flow, lambda body: each(flow, array, lambda item: body(_tolist(flow, item)))))


def _for(kinds: tuple[type, ...], **forms: Callable[..., Any]) -> dict[tuple[type, str], Callable[..., Any]]:
    return {(kind, name): form for kind in kinds for name, form in forms.items()}


_METHODS = {
    **_for((tuple, list, deque), count=_count, index=_index),
    **_for(MUTABLE, copy=_copy),
    **_for((list, deque, set, *MAPPINGS), clear=_clear),
    **_for((list, deque), append=_append, extend=_extend),
    **_for((list, deque), remove=_from_prelude(prelude.remove)),
    **_for(
        (list,), pop=_pop, **{name: _from_prelude(getattr(prelude, name)) for name in ("insert", "reverse", "sort")}
    ),
    **_for(
        (deque,),
        appendleft=lambda flow, target, item, /: Vector(flow, writable(flow, target)).appendleft(item),
        extendleft=_from_prelude(prelude.extendleft),
        pop=functools.partial(_pop_from, Vector.pop),
        popleft=functools.partial(_pop_from, Vector.popleft),
    ),
    **_for(
        (set,),
        add=lambda flow, target, item, /: HashTable(flow, writable(flow, target)).set(item),
        discard=lambda flow, target, item, /: HashTable(flow, writable(flow, target)).discard(item),
        remove=_from_prelude(prelude.remove_member),
        update=_from_prelude(prelude.add_all),
        difference_update=_from_prelude(prelude.discard_all),
        **{name: _from_prelude(getattr(prelude, name), False) for name in ("union", "intersection", "difference")},
    ),
    **_for(
        SETS,
        **{name: _from_prelude(getattr(prelude, name), False) for name in ("isdisjoint", "issubset", "issuperset")},
    ),
    **_for(MAPPINGS, get=_get, setdefault=set_default, pop=_pop_entry),
    **_for(MAPPINGS, keys=_view(lambda key, _: key), values=_view(lambda _, value: value)),
    **_for(MAPPINGS, items=_view(lambda key, value: Items(tuple, (key, value)))),
    **_for((dict, defaultdict), update=_update),
    **_for((Counter,), update=_from_prelude(prelude.count_all), total=_from_prelude(prelude.total)),
    **_for((Counter,), most_common=_from_prelude(prelude.most_common)),
    **_for((np.ndarray,), ravel=_ravel, flatten=lambda flow, array, /: _ravel(flow, _copy(flow, array))),
    **_for((np.ndarray,), astype=_astype, fill=_fill, item=_item, tolist=_tolist),
}

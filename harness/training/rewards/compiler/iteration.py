"""The builtins that make or consume sequences."""

import functools
import itertools
import operator
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from harness.training.rewards.compiler.cell_sets import new_set
from harness.training.rewards.compiler.conversions import as_integer
from harness.training.rewards.compiler.flow import Flow, Slot
from harness.training.rewards.compiler.operators import binary, fold, negate, new_list, truth
from harness.training.rewards.compiler.registry import compiles
from harness.training.rewards.compiler.sequences import (
    WHOLE,
    Body,
    collect,
    count_up,
    each,
    entries_of,
    item_at,
    larger,
    length,
    new_dict,
    new_stream,
    part_of,
    smaller,
)
from harness.training.rewards.compiler.values import (
    FALSE,
    NONE,
    TRUE,
    UNBOUND,
    Callee,
    Cells,
    Items,
    Known,
    Number,
    Ref,
    Span,
    Value,
    constant,
    mismatch,
)

_ZERO, _ONE, _EMPTY = Known(0), Known(1), Items(tuple, ())

compiles(len)(length)


@compiles(tuple)
def _tuple(flow: Flow, iterable: Value, /) -> Value:
    return _copy_of(iterable, tuple) or collect(flow, iterable, lambda items: Items(tuple, tuple(items)))


@compiles(list, raw=True)
def as_list(flow: Flow, iterable: Value = _EMPTY, /) -> Value:
    return _copy_of(iterable, list) or collect(flow, iterable, lambda items: new_list(flow, items))


@compiles(set, raw=True)
def _set(flow: Flow, iterable: Value | None = None, /) -> Value:
    if iterable is None:
        return new_set(flow)
    if folded := fold(flow, set, flow.store.get(iterable, iterable)):
        return folded
    if cells := _copy_of(iterable, set):  # no cell of a snake is there twice
        return cells
    raise mismatch("makes a set of", iterable)


def _copy_of(cells: Value, kind: type) -> Value | None:
    return replace(cells, kind=kind) if isinstance(cells, Cells) and cells.kind is not set else None


@compiles(dict, raw=True)
def _dict(flow: Flow, table: Value | None = None, /, **more: Value) -> Value:
    if table is None:
        return new_dict(flow, more)
    return flow.spread([table], lambda form: new_dict(flow, entries_of(form) | more))


@compiles(range)
def _range(flow: Flow, first: Value, second: Value | None = None, step: Value = _ONE, /) -> Value:
    bounds = (_ZERO, first) if second is None else (first, second)
    stride = constant(step, "a range's step")
    if any(bound.kind not in WHOLE for bound in bounds) or type(stride) is not int or not stride:
        raise mismatch("makes a range of", *bounds)
    start, stop = (Number(int, as_integer(flow, bound)) for bound in bounds)
    short_by = binary(flow, operator.floordiv, binary(flow, operator.sub, start, stop), step)
    return Span(range, (start, step, larger(flow, binary(flow, operator.sub, _ZERO, short_by), _ZERO)))


@compiles(iter, raw=True)
def _iter(flow: Flow, iterable: Value, /) -> Value:
    return new_stream(flow, lambda body: each(flow, iterable, body))


@compiles(enumerate, raw=True)
def _enumerate(flow: Flow, iterable: Value, start: Value = _ZERO) -> Value:
    if start.kind is not int:
        raise mismatch("counts from", start)

    def loop(body: Body) -> None:
        def turn(item: Value) -> None:
            index = counter.get()
            counter.set(binary(flow, operator.add, index, _ONE))
            body(Items(tuple, (index, item)))

        with Slot(flow, start) as counter:
            each(flow, iterable, turn)

    return new_stream(flow, loop)


def _by_place(flow: Flow, sequences: tuple[Value, ...], make: Callable[..., Value]) -> Value:
    """An iterator that goes along sequences, and gives `make(place, count, *sequences)`."""
    if any(sequence.kind in (set, frozenset, dict) for sequence in sequences):
        raise mismatch("goes by place along", *sequences)
    held = {sequence: flow.store[sequence] for sequence in sequences if isinstance(sequence, Ref)}

    def along(body: Body, *forms: Value) -> None:
        def turn(place: Value) -> None:
            if any(flow.store[ref] is not contents for ref, contents in held.items()):
                raise mismatch("loops over a changing", *held)
            body(make(place, count, *forms))

        count = functools.reduce(functools.partial(smaller, flow), (length(flow, form) for form in forms))
        count_up(flow, count, turn)

    return new_stream(flow, lambda body: flow.spread(sequences, functools.partial(along, body)))


@compiles(zip, raw=True)
def _zip(flow: Flow, first: Value, /, *others: Value) -> Value:
    def row(place: Value, _: Value, *forms: Value) -> Value:
        return Items(tuple, tuple(item_at(flow, form, place) for form in forms))

    return _by_place(flow, (first, *others), row)


@compiles(reversed, raw=True)
def _reversed(flow: Flow, sequence: Value, /) -> Value:
    def mirrored(place: Value, count: Value, form: Value) -> Value:
        return item_at(flow, form, binary(flow, operator.sub, binary(flow, operator.sub, count, _ONE), place))

    return _by_place(flow, (sequence,), mirrored)


@compiles(map, raw=True)
def _map(flow: Flow, function: Callee, iterable: Value, /) -> Value:
    return new_stream(flow, lambda body: each(flow, iterable, lambda item: body(function.call([item], {}))))


@compiles(itertools.islice)
def _islice(flow: Flow, cells: Value, first: Value, second: Value | None = None, /) -> Value:
    bounds = (NONE, first) if second is None else (first, second)
    if not isinstance(cells, Cells) or cells.kind not in (deque, tuple, list):
        raise mismatch("calls islice() on", cells)
    for bound in bounds:
        if bound.kind is not type(None):
            flow.require(truth(flow, binary(flow, operator.ge, bound, _ZERO)), ValueError)
    return _iter(flow, part_of(flow, cells, *bounds))


@compiles(next, raw=True)
def _next(flow: Flow, iterator: Value, default: Value | None = None, /) -> Value:
    if iterator.kind is not None:
        raise mismatch("calls next() on", iterator)

    def first(found: object) -> Value:
        each(flow, iterator, lambda item: flow.leave(found, item))
        if default is None:
            flow.hand_back("raises StopIteration")
        return default

    return flow.labelled(first)


@compiles(sum)
def total(flow: Flow, iterable: Value, /, start: Value = _ZERO) -> Value:
    with Slot(flow, start) as so_far:
        each(flow, iterable, lambda item: so_far.set(binary(flow, operator.add, so_far.get(), item)))
        return so_far.get()


@compiles(any)
def any_of(flow: Flow, iterable: Value, /) -> Value:
    return _search(flow, iterable, truth)


@compiles(all)
def all_of(flow: Flow, iterable: Value, /) -> Value:
    return negate(flow, _search(flow, iterable, negate))


def _search(flow: Flow, iterable: Value, test: Callable[[Flow, Value], Value]) -> Value:
    def search(found: object) -> Value:
        each(flow, iterable, lambda item: flow.branch(test(flow, item), lambda: flow.leave(found, TRUE)))
        return FALSE

    return flow.labelled(search)


def extreme(beats: Any, flow: Flow, /, *values: Value, key: Value | None = None, default: Value | None = None) -> Value:
    """`min` or `max`: the first item that no later one beats."""
    if not values or (default and len(values) > 1):
        flow.throw(TypeError)

    def consider(item: Value) -> None:
        entry = Items(tuple, (key.call([item], {}) if isinstance(key, Callee) else item, item))

        def better(leader: Value) -> Value:
            if not isinstance(leader, Items):
                return entry
            return flow.branch(
                truth(flow, binary(flow, beats, entry.items[0], leader.items[0])), lambda: entry, lambda: leader
            )

        best.set(flow.split(best.get(), better))

    with Slot(flow, UNBOUND) as best:
        each(flow, values[0] if len(values) == 1 else Items(tuple, values), consider)
        winner = best.get()
    return flow.split(winner, lambda won: won.items[1] if won is not UNBOUND else default or flow.throw(ValueError))


compiles(min, raw=True)(functools.partial(extreme, operator.lt))
compiles(max, raw=True)(functools.partial(extreme, operator.gt))

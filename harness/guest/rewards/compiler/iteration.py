"""The builtins that make or consume sequences."""

import functools
import itertools
import operator
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from harness.guest.rewards.compiler.buffers import fill_buffer
from harness.guest.rewards.compiler.cell_sets import new_set, with_cell
from harness.guest.rewards.compiler.conversions import as_integer, not_nan
from harness.guest.rewards.compiler.flow import Flow, Slot
from harness.guest.rewards.compiler.operators import binary, fold, negate, new_list, truth
from harness.guest.rewards.compiler.registry import compiles
from harness.guest.rewards.compiler.sequences import (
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
    new_iterator,
    part_of,
    smaller,
)
from harness.guest.rewards.compiler.values import (
    FALSE,
    NONE,
    STALE,
    TRUE,
    UNBOUND,
    Callee,
    Cells,
    Items,
    Known,
    Lazy,
    Members,
    Mismatch,
    Number,
    Ref,
    Slice,
    Span,
    Unbounded,
    Value,
    constant,
    is_number,
    lift,
    mismatch,
    options_of,
)
from harness.guest.rewards.refusal import Refusal

_ZERO, _ONE, _EMPTY = Known(0), Known(1), Items(tuple, ())

compiles(len)(length)


@compiles(tuple)
def _tuple(flow: Flow, iterable: Value, /) -> Value:
    return _sequence_of(flow, iterable, tuple, lambda items: Items(tuple, tuple(items)))


@compiles(list, raw=True)
def as_list(flow: Flow, iterable: Value = _EMPTY, /) -> Value:
    return _sequence_of(flow, iterable, list, lambda items: new_list(flow, items))


def _sequence_of(flow: Flow, iterable: Value, kind: type, make: Callable[[Sequence[Value]], Value]) -> Value:
    def buffered(error: Mismatch) -> Value:
        if not isinstance(error, Unbounded):
            raise error
        return fill_buffer(flow, iterable, kind)

    if isinstance(iterable, Slice) and iterable.kind is not set:
        return replace(iterable, kind=kind)
    return flow.unless_mismatch(lambda: collect(flow, iterable, make), buffered)


@compiles(set, raw=True)
def as_set(flow: Flow, iterable: Value | None = None, /) -> Value:
    if iterable is None:
        return new_set(flow)
    if folded := fold(flow, set, flow.store[iterable] if isinstance(iterable, Ref) else iterable):
        return folded
    if isinstance(iterable, Cells):  # no cell of a snake is there twice
        return replace(iterable, kind=set)
    made = new_set(flow)

    def add(cell: Value) -> None:
        flow.store[made] = with_cell(flow, flow.store[made], cell)

    each(flow, iterable, lambda item: flow.spread([item], add))
    return made


def set_display(flow: Flow, items: Items) -> Value:
    made = as_set(flow, items)
    return Members(set, tuple(map(lift, made.value))) if isinstance(made, Known) else made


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
    return new_iterator(flow, [iterable], lambda body: each(flow, iterable, body))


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

    return new_iterator(flow, [iterable], loop)


def _by_place(flow: Flow, sequences: tuple[Value, ...], make: Callable[..., Value]) -> Value:
    """An iterator that goes along sequences, and gives `make(place, count, *sequences)`."""
    if any(form.kind in (set, frozenset, dict) for sequence in sequences for form in options_of(sequence)):
        raise Mismatch("passes a set or a dict to zip() or reversed()")
    refs = (form for sequence in sequences for form in options_of(sequence) if isinstance(form, Ref))
    held = {ref: flow.store[ref] for ref in refs}

    def along(body: Body, *forms: Value) -> None:
        def check() -> None:
            if any(flow.store[ref] is not contents for ref, contents in held.items()):
                raise mismatch("loops over a changing", *held)

        def turn(place: Value) -> None:
            body(make(place, count, *forms))
            check()

        check()
        count = functools.reduce(functools.partial(smaller, flow), (length(flow, form) for form in forms))
        count_up(flow, count, turn)

    return new_iterator(flow, sequences, lambda body: flow.spread(sequences, functools.partial(along, body)))


@compiles(zip, raw=True)
def _zip(flow: Flow, first: Value, /, *others: Value, strict: Value = FALSE) -> Value:
    if constant(strict, "a value for strict"):
        count, *counts = (flow.spread([each], functools.partial(length, flow)) for each in (first, *others))
        for other in counts:
            flow.guard(flow.code.ir_of(binary(flow, operator.eq, count, other)), "zips sequences of unequal lengths")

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
    return new_iterator(
        flow, [iterable], lambda body: each(flow, iterable, lambda item: body(function.call([item], {})))
    )


@compiles(itertools.islice)
def _islice(flow: Flow, cells: Value, first: Value, second: Value | None = None, /) -> Value:
    bounds = (NONE, first) if second is None else (first, second)
    if not isinstance(cells, Slice) or cells.kind not in (deque, tuple, list):
        raise mismatch("calls islice() on", cells)
    for bound in bounds:
        if bound.kind is not type(None):
            flow.require(truth(flow, binary(flow, operator.ge, bound, _ZERO)), ValueError)
    return _iter(flow, part_of(flow, cells, *bounds))


@compiles(next, raw=True)
def _next(flow: Flow, iterator: Value, default: Value | None = None, /) -> Value:
    if not all(isinstance(form, Lazy) and not form.source for form in options_of(iterator)):
        raise mismatch("calls next() on", iterator)

    def first(found: object) -> Value:
        each(flow, iterator, lambda item: flow.leave(found, item))
        if default is None:
            flow.deoptimise("raises StopIteration")
        return default

    return flow.labelled(first)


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


def _keyed(item: Value, key: Value) -> Items:
    return Items(tuple, (key.call([item], {}) if isinstance(key, Callee) else item, item))


def _extreme(beats: Any, flow: Flow, /, *values: Value, key: Value = NONE, default: Value | None = None) -> Value:
    """`min` or `max`: the first item that no later one beats."""
    if not values or (default and len(values) > 1):
        flow.throw(TypeError)

    def consider(item: Value) -> None:
        entry = _keyed(item, key)

        def better(leader: Value) -> Value:
            if leader is STALE:
                raise Refusal("picks among collections that a loop makes; make them tuples")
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


@compiles(sorted, raw=True)
def _sorted(flow: Flow, iterable: Value, /, *, key: Value = NONE, reverse: Value = FALSE) -> Value:
    """A bubble sort. It is stable, so it gives Python's order wherever the keys have one."""
    beats = operator.gt if constant(reverse, "a sort order") else operator.lt

    def check_order(sort_key: Value) -> None:
        if not (is_number(sort_key) or sort_key.kind in (str, tuple)):
            raise mismatch("sorts by", sort_key)
        if isinstance(sort_key, Items):
            for part in sort_key.items:
                flow.split(part, check_order)
        elif is_number(sort_key):
            not_nan(flow, sort_key)

    def ordered(a: Items, b: Items) -> Any:
        is_swapped = truth(flow, binary(flow, beats, b.items[0], a.items[0]))
        return flow.branch(is_swapped, lambda: Items(tuple, (b, a)), lambda: Items(tuple, (a, b)))

    def sort(items: Sequence[Value]) -> Value:
        entries = [_keyed(item, key) for item in items]
        for entry in entries:
            flow.split(entry.items[0], check_order)
        for end in reversed(range(len(entries))):
            for place in range(end):
                entries[place : place + 2] = ordered(*entries[place : place + 2]).items
        return new_list(flow, [entry.items[1] for entry in entries])

    if key.kind is type(None) and (folded := fold(flow, sorted, iterable, reverse=reverse)):
        return folded
    return collect(flow, iterable, sort)


compiles(min, raw=True)(functools.partial(_extreme, operator.lt))
compiles(max, raw=True)(functools.partial(_extreme, operator.gt))

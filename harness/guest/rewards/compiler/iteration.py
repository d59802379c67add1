"""The builtins that make or consume sequences."""

import functools
import heapq
import itertools
import operator
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from harness.guest.rewards.compiler import prelude
from harness.guest.rewards.compiler.conversions import as_integer, not_nan
from harness.guest.rewards.compiler.flow import Flow, Slot
from harness.guest.rewards.compiler.hash_tables import CHANGED_IN_LOOP
from harness.guest.rewards.compiler.loops import Body, count_up
from harness.guest.rewards.compiler.operators import binary, equal, fold, negate, new_list, pick, smaller, truth
from harness.guest.rewards.compiler.registry import compiles
from harness.guest.rewards.compiler.sequences import each, gathered, item_at, length, new_iterator, new_lazy
from harness.guest.rewards.compiler.subscripts import WHOLE, part_of, places_in, span, writable
from harness.guest.rewards.compiler.values import (
    FALSE,
    MAPPINGS,
    NONE,
    SETS,
    TRUE,
    UNBOUND,
    Callee,
    Cells,
    Items,
    Known,
    Lazy,
    Mismatch,
    Number,
    Pointer,
    Ref,
    Stale,
    Unbounded,
    Value,
    constant,
    is_number,
    mismatch,
    options_of,
)
from harness.guest.rewards.compiler.vectors import version_of

_ZERO, _ONE = Known(0), Known(1)
_MOST_SORTED_IN_REGISTERS = 8

compiles(len)(length)


@compiles(range)
def _range(flow: Flow, first: Value, second: Value | None = None, step: Value = _ONE, /) -> Value:
    bounds = (_ZERO, first) if second is None else (first, second)
    stride = constant(step, "a range's step")
    if any(bound.kind not in WHOLE for bound in bounds) or type(stride) is not int or not stride:
        raise mismatch("makes a range of", *bounds)
    start, stop = (bound if bound.kind is int else Number(int, as_integer(flow, bound)) for bound in bounds)
    return span(flow, start, stop, stride)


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
    if any(
        form.kind in (*SETS, *MAPPINGS) or isinstance(form, Lazy)
        for sequence in sequences
        for form in options_of(sequence)
    ):
        raise Mismatch("passes a set, a dict or an iterator to zip() or reversed()")
    refs = (form for sequence in sequences for form in options_of(sequence) if isinstance(form, Ref))
    held = {ref: flow.store[ref] for ref in refs}

    def stamp(form: Value) -> Value:
        is_vector = isinstance(form, Pointer) and form.kind in (list, deque)
        return Number(int, version_of(flow, form)) if is_vector and isinstance(form, Pointer) else _ZERO

    stamps = [flow.split(sequence, stamp) for sequence in sequences]

    def along(body: Body, *forms: Value) -> None:
        def check() -> None:
            if any(flow.store[ref] is not contents for ref, contents in held.items()):
                raise mismatch("loops over a changing", *held)
            for form, before in zip(forms, stamps, strict=True):
                if isinstance(form, Pointer):
                    flow.guard(flow.code.ir_of(equal(flow, stamp(form), before)), CHANGED_IN_LOOP)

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


@compiles(itertools.islice, raw=True)
def _islice(flow: Flow, iterable: Value, first: Value, second: Value | None = None, /) -> Value:
    def cut(start: Value, stop: Value) -> Value:
        for bound in (start, stop):
            if bound.kind not in (*WHOLE, type(None)):
                raise mismatch("calls islice() with", bound)
            if bound.kind is not type(None):
                flow.require(truth(flow, binary(flow, operator.ge, bound, _ZERO)), ValueError)
        return Items(tuple, (_ZERO if start.kind is type(None) else start, stop))

    def loop(body: Body, start: Value, stop: Value) -> None:
        if isinstance(iterable, Cells) and iterable.kind is not set:
            each(flow, part_of(flow, iterable, places_in(flow, length(flow, iterable), start, stop, NONE)), body)
        else:
            each(flow, flow.call(prelude.islice, iterable, start, stop), body)

    bounds = flow.spread((NONE, first) if second is None else (first, second), cut)
    assert isinstance(bounds, Items)
    return new_iterator(flow, [iterable], lambda body: flow.spread(bounds.items, functools.partial(loop, body)))


def _generated(generator: Callable[..., Any], flow: Flow, sources: Sequence[Value], *arguments: Value) -> Value:
    return new_iterator(flow, sources, lambda body: each(flow, flow.call(generator, *arguments, *sources), body))


@compiles(filter, raw=True)
def _filter(flow: Flow, test: Value, iterable: Value, /) -> Value:
    return _generated(prelude.filtered, flow, [iterable], test)


@compiles(itertools.pairwise, raw=True)
def _pairwise(flow: Flow, iterable: Value, /) -> Value:
    return _generated(prelude.pairwise, flow, [iterable])


@compiles(itertools.product, raw=True)
def _product(flow: Flow, first: Value, second: Value, /) -> Value:
    copies = [each if each.kind in (range, tuple) else flow.call(tuple, each) for each in (first, second)]
    return _generated(prelude.product, flow, copies)


@compiles(itertools.chain, raw=True)
def _chain(flow: Flow, /, *iterables: Value) -> Value:
    return flow.call(prelude.chain, *iterables)


@compiles(prelude.unordered, raw=True)
def unordered(flow: Flow, iterable: Value, /) -> Value:
    return new_lazy(flow, lambda body: each(flow, iterable, body, in_any_order=True))


@compiles(heapq.heappush, raw=True)
def _heappush(flow: Flow, heap: Value, item: Value, /) -> Value:
    return flow.split(heap, lambda form: flow.call(prelude.heappush, _as_heap(flow, form), item))


@compiles(heapq.heappop, raw=True)
def _heappop(flow: Flow, heap: Value, /) -> Value:
    return flow.split(heap, lambda form: flow.call(prelude.heappop, _as_heap(flow, form)))


def _as_heap(flow: Flow, heap: Value) -> Value:
    if heap.kind is not list:
        raise mismatch("uses as a heap", heap)
    return writable(flow, heap)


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

    if len(values) == 2 and key.kind is type(None) and all(map(is_number, values)):
        return pick(flow, truth(flow, binary(flow, beats, values[1], values[0])), values[1], values[0])

    def consider(item: Value) -> None:
        entry = _keyed(item, key)

        def better(leader: Value) -> Value:
            if isinstance(leader, Stale):
                flow.promote(leader, "picks among collections that a loop makes; make them tuples")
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
    """A few items are bubble sorted in registers. That is stable, so it gives Python's order."""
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

    def in_registers() -> Value:
        if not isinstance(found := gathered(flow, iterable), Items) or len(found.items) > _MOST_SORTED_IN_REGISTERS:
            raise Unbounded("")
        return sort(found.items)

    return flow.unless_unbounded(in_registers, lambda: flow.call(prelude.sorted_copy, iterable, key, reverse))


compiles(min, raw=True)(functools.partial(_extreme, operator.lt))
compiles(max, raw=True)(functools.partial(_extreme, operator.gt))

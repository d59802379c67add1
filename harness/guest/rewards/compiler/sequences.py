"""Length, indexing, membership and iteration."""

import operator
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from harness.guest.rewards.compiler.cell_sets import coordinates, count_cells, has_cell
from harness.guest.rewards.compiler.codegen import LONG
from harness.guest.rewards.compiler.conversions import as_integer, convert
from harness.guest.rewards.compiler.flow import Flow, Slot
from harness.guest.rewards.compiler.operators import binary, elements, equal, every, fold, negate, new_list, truth
from harness.guest.rewards.compiler.values import (
    FALSE,
    INTEGERS,
    NONE,
    TRUE,
    Big,
    Cells,
    CellSet,
    Entries,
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
    lower,
    mismatch,
    options_of,
)
from harness.guest.rewards.dependencies import DICT_VIEWS, is_plain
from harness.guest.rewards.refusal import Refusal

Body = Callable[[Value], object]

WHOLE = (*INTEGERS, bool, Big)
MOST_TURNS = 100_000  # a loop that may never end belongs in Python, where a stall can be traced to its line
_MOST_UNROLLED = 32
_ITERABLE_DATA: tuple[type, ...] = (dict, set, frozenset, *DICT_VIEWS)


def length(flow: Flow, sequence: Value) -> Value:
    match sequence:
        case Slice(items=(Known(value=0), stop)):
            return stop
        case Slice(items=(start, stop)):
            return binary(flow, operator.sub, stop, start)
        case CellSet():
            return count_cells(flow, sequence)
        case Span(items=(_, _, count)):
            return count
        case Items(items=items) | Entries(items=items) | Members(items=items):
            return Known(len(items))
        case Known(value=list() | dict() as data) if sequence.kind in (list, dict):
            return Known(len(data))
        case Number():
            flow.throw(TypeError)
    if folded := fold(flow, len, sequence):
        return folded
    raise mismatch("takes the length of", sequence)


def item_at(flow: Flow, sequence: Value, place: Value) -> Value:
    """`place` is an int from 0 up to the length."""
    match sequence:
        case Slice(items=(start, _)):
            return sequence.storage.item(binary(flow, operator.add, start, place))
        case Span(items=(start, step, _)):
            return binary(flow, operator.add, start, binary(flow, operator.mul, step, place))
        case Known(value=range() as span):
            return item_at(flow, Span(range, (Known(span.start), Known(span.step), NONE)), place)
    if not (items := elements(sequence)):
        raise mismatch("indexes", sequence)
    if isinstance(place, Known):
        return items[place.value]
    cases = [*map(LONG, range(len(items)))]
    return flow.switch(as_integer(flow, place), cases, [lambda item=item: item for item in items])


def subscript(flow: Flow, container: Value, key: Value) -> Value:
    return flow.spread([container, key], lambda container, key: _subscript(flow, container, key))


def _subscript(flow: Flow, container: Value, key: Value) -> Value:
    if container.kind is dict:
        return look_up(flow, container, key, lambda: flow.throw(KeyError))
    if container.kind is np.ndarray and key.kind is tuple and isinstance(key, Items) and key.items:
        if all(part.kind in INTEGERS for part in key.items):
            for part in key.items:
                container = subscript(flow, container, part)
            return container
    elif container.kind in (type(None), bool, int, float):
        flow.throw(TypeError)
    if folded := fold(flow, operator.getitem, container, key):
        return folded
    if is_number(container) and key.kind in INTEGERS:  # one of NumPy's
        flow.throw(IndexError)
    if key.kind not in WHOLE or (key.kind is bool and container.kind is np.ndarray) or container.kind is set:
        raise mismatch("indexes with", container, key)
    return item_at(flow, container, checked_place(flow, key, length(flow, container)))


def checked_place(flow: Flow, index: Value, count: Value) -> Value:
    index = convert(flow, index, int) if index.kind is not Big else Number(int, as_integer(flow, index))
    place = flow.branch(
        _is_less(flow, index, Known(0)), lambda: binary(flow, operator.add, index, count), lambda: index
    )
    flow.require(negate(flow, _is_less(flow, place, Known(0))), IndexError)
    flow.require(_is_less(flow, place, count), IndexError)
    return place


def look_up(flow: Flow, table: Value, key: Value, missing: Callable[[], Value]) -> Value:
    entries = entries_of(table)
    try:
        known_key = lower(key)
    except LookupError:
        if not _is_hashable(key):
            raise mismatch("looks up", key) from None

        def search(found: object) -> Value:
            for candidate, value in entries.items():
                flow.branch(equal(flow, key, lift(candidate)), lambda: flow.leave(found, value))  # noqa: B023
            return missing()

        return flow.labelled(search)
    if not is_plain(known_key) or not _is_hashable(key):
        raise mismatch("looks up", key)
    return entries.get(known_key) or missing()


def entries_of(table: Value) -> dict[Any, Value]:
    if isinstance(table, Entries):
        return dict(zip(table.keys, table.items, strict=True))
    if isinstance(table, Known) and table.kind is dict and is_plain([*table.value]):
        return {key: lift(value) for key, value in table.value.items()}
    if table.kind is dict:
        raise Mismatch("uses a dict whose keys are objects, such as an Enum's members; key it by numbers or strings")
    raise mismatch("looks into", table)


def new_dict(flow: Flow, entries: dict[Any, Value]) -> Value:
    made = Ref(dict)
    flow.store[made] = Entries(dict, tuple(entries.values()), tuple(entries))
    return made


def key_of(key: Value) -> Any:
    if not _is_hashable(key) or not is_plain(known := constant(key, "a dict key")):
        raise mismatch("keys a dict by", key)
    return known


def _is_hashable(value: Value) -> bool:
    if isinstance(value, Items):
        return value.kind is tuple and all(map(_is_hashable, value.items))
    return is_number(value) or value.kind in (str, type(None))


def cut(flow: Flow, sequence: Value, start: Value, stop: Value, step: Value) -> Value:
    """`sequence[start:stop:step]`."""
    if isinstance(sequence, Cells) and sequence.kind is deque:
        flow.throw(TypeError)
    if isinstance(sequence, Slice) and sequence.kind is not set and step.kind is type(None):
        return part_of(flow, sequence, start, stop)
    bounds = Known(slice(*(constant(bound, "a slice") for bound in (start, stop, step))))
    items = elements(sequence)
    if items is None or not (isinstance(sequence, Items) or sequence.kind is list):
        if folded := fold(flow, operator.getitem, sequence, bounds):
            return folded
        raise mismatch("slices", sequence)
    if not (places := fold(flow, operator.getitem, Known(range(len(items))), bounds)):
        raise mismatch("slices with", start, stop, step)
    part = tuple(items[place] for place in lower(places))
    if not part and sequence.kind is np.ndarray:
        raise mismatch("takes an empty slice of", sequence)
    return new_list(flow, part) if sequence.kind is list else Items(sequence.kind, part)


def part_of(flow: Flow, window: Slice, start: Value, stop: Value) -> Slice:
    first, end = window.items

    def place(bound: Value, default: Value, lowest: Value) -> Value:
        if bound.kind is type(None):
            return default
        if bound.kind not in INTEGERS:
            raise mismatch("slices with", bound)
        bound = convert(flow, bound, int)
        origin = flow.branch(_is_less(flow, bound, Known(0)), lambda: end, lambda: first)
        return smaller(flow, larger(flow, binary(flow, operator.add, origin, bound), lowest), end)

    new_first = place(start, first, first)
    return replace(window, items=(new_first, place(stop, end, new_first)))


def smaller(flow: Flow, a: Value, b: Value) -> Value:
    return flow.branch(_is_less(flow, b, a), lambda: b, lambda: a)


def larger(flow: Flow, a: Value, b: Value) -> Value:
    return flow.branch(_is_less(flow, a, b), lambda: b, lambda: a)


def _is_less(flow: Flow, a: Value, b: Value) -> Value:
    return truth(flow, binary(flow, operator.lt, a, b))


def contains(flow: Flow, container: Value, wanted: Value) -> Value:
    if folded := fold(flow, operator.contains, container, wanted):
        return folded
    if isinstance(container, CellSet):
        return has_cell(flow, container, wanted)
    if container.kind is dict:
        return flow.attempt(lambda: (_subscript(flow, container, wanted), TRUE)[1], lambda _: FALSE)
    if container.kind in (np.ndarray, str) or (container.kind in (set, frozenset) and not _is_hashable(wanted)):
        raise mismatch("searches", container)
    if isinstance(container, Cells) and (cell := coordinates(flow, wanted)):
        place, (start, stop) = container.storage.place_of(*cell), container.items
        return every(flow, [lambda: _is_less(flow, place, stop), lambda: negate(flow, _is_less(flow, place, start))])

    if isinstance(container, Members):
        container = Items(tuple, container.items)

    def search(found: object) -> Value:
        each(flow, container, lambda item: flow.branch(equal(flow, item, wanted), lambda: flow.leave(found, TRUE)))
        return FALSE

    return flow.labelled(search)


def new_lazy(flow: Flow, loop: Callable[[Body], object], source: Value | None = None) -> Value:
    made = Lazy(loop, source)
    flow.store[made] = TRUE  # not yet used
    return made


def new_iterator(flow: Flow, sources: Sequence[Value], loop: Callable[[Body], object]) -> Value:
    """Python calls iter() on the sources at once: that may raise, and from then on a dict may not grow."""

    def check(form: Value) -> None:
        if form.kind is type(None) or is_number(form):
            flow.throw(TypeError)
        if form.kind is not None and not hasattr(form.kind, "__iter__"):
            raise mismatch("loops over", form)

    for source in sources:
        flow.split(source, check)
    forms = [form.source if isinstance(form, Lazy) else form for source in sources for form in options_of(source)]
    held = {form: flow.store[form] for form in forms if isinstance(form, Ref) and form.kind is not list}

    def checked_loop(body: Body) -> None:
        if any(flow.store[ref] is not contents for ref, contents in held.items()):
            raise Refusal("changes a collection while it loops over it")
        loop(body)

    return new_lazy(flow, checked_loop)


def each(flow: Flow, iterable: Value, body: Body) -> None:
    """Compiles a loop: unrolled if its length is known and short."""

    def over(source: Value) -> None:
        def checked_body(item: Value) -> None:
            before = flow.store[source]
            body(item)
            if flow.store[source] is not before:
                raise Refusal("changes a collection while it loops over it")

        flow.spread([source], lambda form: _each(flow, form, checked_body if isinstance(source, Ref) else body))

    flow.split(iterable, over)


def _each(flow: Flow, iterable: Value, body: Body) -> None:
    if isinstance(iterable, Lazy):
        if flow.store.get(iterable) is not TRUE:
            raise Refusal("uses an iterator twice")
        flow.store[iterable] = FALSE
        iterable.each(body)
    elif isinstance(iterable, Entries):
        _each(flow, lift(iterable.keys), body)
    elif isinstance(iterable, Known) and iterable.kind in _ITERABLE_DATA:
        _each(flow, lift(tuple(iterable.value)), body)
    elif iterable.kind in (type(None), bool, int, float):
        flow.throw(TypeError)
    elif iterable.kind is set:
        raise mismatch("loops over", iterable)
    else:
        count_up(flow, length(flow, iterable), lambda place: body(item_at(flow, iterable, place)))


def count_up(flow: Flow, count: Value, body: Body) -> None:
    if isinstance(count, Known) and count.value <= _MOST_UNROLLED:
        for place in range(count.value):
            body(Known(place))
        return
    flow.guard(flow.code.ir_of(_is_less(flow, count, Known(MOST_TURNS))), "has a very long loop")

    def turn(end: object) -> None:
        place = counter.get()
        flow.branch(_is_less(flow, place, count), lambda: None, lambda: flow.leave(end))
        body(place)
        counter.set(binary(flow, operator.add, place, Known(1)))

    with Slot(flow, Number(int, LONG(0))) as counter:
        flow.labelled(lambda end: flow.repeat(lambda: turn(end)))


def collect(flow: Flow, iterable: Value, use: Callable[[Sequence[Value]], Any]) -> Value:
    """Compiles `use(items)` for each number of items that there may be."""
    loops = flow.open_loops
    with Slot(flow, Items(tuple, ())) as found:

        def add(item: Value) -> None:
            if flow.open_loops > loops:
                raise Unbounded("needs the items of a sequence whose length depends on the game; loop over it instead")
            found.set(flow.split(found.get(), lambda so_far: Items(tuple, (*so_far.items, item))))

        each(flow, iterable, add)
        everything = found.get()
    return flow.split(everything, lambda form: use(form.items))

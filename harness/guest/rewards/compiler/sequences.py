"""Length, membership and iteration, for every kind of collection."""

import operator
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from harness.guest.rewards.compiler import strided
from harness.guest.rewards.compiler.codegen import LONG
from harness.guest.rewards.compiler.conversions import as_integer
from harness.guest.rewards.compiler.flow import Flow, Slot
from harness.guest.rewards.compiler.hash_tables import CHANGED_IN_LOOP, HashTable
from harness.guest.rewards.compiler.loops import MOST_UNROLLED, Body, count_up, count_up_to
from harness.guest.rewards.compiler.mappings import MOST_SEARCHED, has_entry, is_hashable
from harness.guest.rewards.compiler.marshalling import constant_on_heap
from harness.guest.rewards.compiler.operators import binary, elements, equal, every, fold, is_less, negate
from harness.guest.rewards.compiler.values import (
    FALSE,
    FLOATS,
    MAPPINGS,
    NONE,
    SETS,
    TRUE,
    Cells,
    Entries,
    EnvMap,
    Items,
    Known,
    Lazy,
    Members,
    Number,
    Pointer,
    Ref,
    Span,
    Strided,
    Unbounded,
    Value,
    is_number,
    lift,
    mismatch,
)
from harness.guest.rewards.compiler.vectors import Vector, count_of, version_of
from harness.guest.rewards.dependencies import DICT_VIEWS, is_plain_enum
from harness.guest.rewards.refusal import Refusal

_ITERABLE_DATA: tuple[type, ...] = (dict, *SETS, *DICT_VIEWS)
_MOST_COPIES = 50
_NO_STAMP = LONG(0)


def length(flow: Flow, sequence: Value) -> Value:
    match sequence:
        case Cells(items=(Known(value=0), stop)):
            return stop
        case Cells(items=(start, stop)):
            return binary(flow, operator.sub, stop, start)
        case Strided():
            return sequence.shape[0]
        case Pointer():
            return count_of(flow, sequence)
        case Span(items=(_, _, count)):
            return count
        case Items(items=items) | Entries(items=items) | Members(items=items):
            return Known(len(items))
        case Lazy(source=Value() as table):
            return flow.spread([table], lambda form: length(flow, form))
        case Known(value=data) if sequence.kind in (list, dict) or is_enum(sequence):
            return Known(len(data))
        case Number():
            flow.throw(TypeError)
    if folded := fold(flow, len, sequence):
        return folded
    raise mismatch("takes the length of", sequence)


def is_enum(value: Value) -> bool:
    return isinstance(value, Known) and isinstance(value.value, type) and is_plain_enum(value.value)


def item_at(flow: Flow, sequence: Value, place: Value) -> Value:
    """`place` is an int from 0 up to the length."""
    match sequence:
        case Cells(items=(start, _)):
            return sequence.storage.item(binary(flow, operator.add, start, place))
        case Strided():
            return strided.line(flow, sequence, place)
        case Pointer() if sequence.kind in (list, tuple, deque, bytearray):
            return Vector(flow, sequence).get(place)
        case Span(items=(start, step, _)):
            return binary(flow, operator.add, start, binary(flow, operator.mul, step, place))
        case Known(value=range() as span):
            return item_at(flow, Span(range, (Known(span.start), Known(span.step), NONE)), place)
    if not isinstance(place, Known) and (on_heap := _large_constant(flow, sequence)):
        return item_at(flow, on_heap, place)
    if (items := elements(sequence)) is None:
        raise mismatch("indexes", sequence)
    if not items:
        flow.deoptimise("raises IndexError")
    if isinstance(place, Known):
        return items[place.value]
    cases = [*map(LONG, range(len(items)))]
    return flow.switch(as_integer(flow, place), cases, [lambda item=item: item for item in items])


def _large_constant(flow: Flow, collection: Value) -> Pointer | None:
    if isinstance(collection, Items) and collection.kind is tuple and len(collection.items) > MOST_SEARCHED:
        collection = fold(flow, list, collection) or collection
    if not (isinstance(collection, Known) and collection.kind in (list, np.ndarray, *SETS)):
        return None
    known = collection
    if getattr(known.value, "size", 0) <= MOST_SEARCHED and len(known.value) <= MOST_SEARCHED:
        return None
    return flow.unless_mismatch(lambda: constant_on_heap(flow, known), lambda _: None)


def contains(flow: Flow, container: Value, wanted: Value) -> Value:
    if folded := fold(flow, operator.contains, container, wanted):
        return folded
    if container.kind in MAPPINGS or isinstance(container, EnvMap):
        return has_entry(flow, container, wanted)
    if container.kind in (np.ndarray, str, bytearray) or (container.kind in SETS and not is_hashable(wanted)):
        raise mismatch("searches", container)
    if isinstance(container, Cells) and _is_cell(wanted):
        assert isinstance(wanted, Items)
        place, (start, stop) = container.storage.place_of(*(as_integer(flow, i) for i in wanted.items)), container.items
        return every(flow, [lambda: is_less(flow, place, stop), lambda: negate(flow, is_less(flow, place, start))])
    if container.kind in SETS and _is_cell(wanted):
        container = _large_constant(flow, container) or container
    if isinstance(container, Pointer) and container.kind in SETS:
        return HashTable(flow, container).has(wanted)
    if isinstance(container, Lazy) and container.source and not is_hashable(wanted):
        raise mismatch("searches a dict's view for", wanted)

    def search(found: object) -> Value:
        def check(item: Value) -> None:
            flow.branch(equal(flow, item, wanted), lambda: flow.leave(found, TRUE))

        each(flow, container, check, in_any_order=True)
        return FALSE

    return flow.labelled(search)


def _is_cell(value: Value) -> bool:
    parts = value.items if isinstance(value, Items) and value.kind is tuple else ()
    return len(parts) == 2 and all(is_number(part) and part.kind not in FLOATS for part in parts)


def new_lazy(flow: Flow, loop: Callable[[Body], object], source: Value | None = None) -> Value:
    made = Lazy(loop, source)
    flow.store[made] = TRUE  # not yet used
    return made


def new_iterator(flow: Flow, sources: Sequence[Value], loop: Callable[[Body], object]) -> Value:
    """Python calls iter() on the sources at once: that may raise, and from then on only a list may change."""

    def stamp(form: Value) -> Value:
        form = form.source or form if isinstance(form, Lazy) else form
        if form.kind is type(None) or is_number(form):
            flow.throw(TypeError)
        if form.kind is not None and not hasattr(form.kind, "__iter__"):
            raise mismatch("loops over", form)
        if isinstance(form, Ref) and form.kind is not list:
            held.setdefault(form, flow.store[form])
        is_watched = isinstance(form, Pointer) and form.kind not in (list, tuple, np.ndarray)
        return (
            Number(int, version_of(flow, form)) if is_watched and isinstance(form, Pointer) else Number(int, _NO_STAMP)
        )

    def checked_loop(body: Body) -> None:
        if any(flow.store[ref] is not contents for ref, contents in held.items()):
            raise Refusal(CHANGED_IN_LOOP)
        for source, before in zip(sources, stamps, strict=True):
            if (was := flow.code.ir_of(before)) is not _NO_STAMP:
                now = flow.code.ir_of(flow.split(source, stamp))
                flow.guard(flow.builder.icmp_unsigned("==", now, was), CHANGED_IN_LOOP)
        loop(body)

    held: dict[Ref, Value] = {}
    stamps = [flow.split(source, stamp) for source in sources]
    return new_lazy(flow, checked_loop)


def each(flow: Flow, iterable: Value, body: Body, in_any_order: bool = False) -> None:
    """Compiles a loop: unrolled if its length is known and short. Python's order of a set is not to be had."""

    def over(source: Value) -> None:
        def checked_body(item: Value) -> None:
            before = flow.store[source]
            body(item)
            if flow.store[source] is not before:
                flow.promote(source, CHANGED_IN_LOOP)

        if source.kind in SETS and not (in_any_order or isinstance(source, Known)):
            raise mismatch("depends on the order of a", source)
        flow.spread([source], lambda form: _each(flow, form, checked_body if isinstance(source, Ref) else body))

    flow.split(iterable, over)


def _each(flow: Flow, iterable: Value, body: Body) -> None:
    match iterable:
        case Lazy():
            if flow.store.get(iterable) is not TRUE:
                raise Refusal("uses an iterator twice")
            flow.store[iterable] = TRUE if iterable.source else FALSE
            iterable.each(body)
        case Entries():
            _each(flow, lift(iterable.keys), body)
        case Members():
            _each(flow, Items(tuple, iterable.items), body)
        case Known() if iterable.kind in _ITERABLE_DATA or is_enum(iterable):
            _each(flow, lift(tuple(iterable.value)), body)
        case Pointer() if iterable.kind in (*MAPPINGS, *SETS):
            HashTable(flow, iterable).each(lambda key, _: body(key))
        case Pointer() if iterable.kind in (list, deque):
            _each_of_vector(flow, iterable, body)
        case _ if iterable.kind in (type(None), bool, int, float):
            flow.throw(TypeError)
        case _:
            # Loops over both axes of a board would give a copy of the body for each cell.
            most = min(MOST_UNROLLED, _MOST_COPIES // flow.unrolled_copies) if iterable.kind is range else MOST_UNROLLED
            count_up(flow, length(flow, iterable), lambda place: body(item_at(flow, iterable, place)), most)


def _each_of_vector(flow: Flow, vector: Pointer, body: Body) -> None:
    """A loop sees what is appended to a list. A deque raises instead."""
    version = version_of(flow, vector)

    def end() -> Any:
        if vector.kind is deque:
            flow.guard(flow.builder.icmp_unsigned("==", version_of(flow, vector), version), CHANGED_IN_LOOP)
        return count_of(flow, vector).ir

    count_up_to(flow, end, lambda place: body(Vector(flow, vector).get(place)))


def collect(flow: Flow, iterable: Value, use: Callable[[Sequence[Value]], Any]) -> Value:
    """Compiles `use(items)` for each number of items that there may be."""
    return flow.split(gathered(flow, iterable), lambda form: use(form.items))


def gathered(flow: Flow, iterable: Value) -> Value:
    """The items as a tuple, or as a Choice of tuples. Raises `Unbounded` if a loop makes them."""
    if isinstance(iterable, Items):
        return Items(tuple, iterable.items)
    loops = flow.open_loops
    with Slot(flow, Items(tuple, ())) as found:

        def add(item: Value) -> None:
            if flow.open_loops > loops:
                raise Unbounded("needs the items of a sequence whose length depends on the game; loop over it instead")
            found.set(flow.split(found.get(), lambda so_far: Items(tuple, (*so_far.items, item))))

        each(flow, iterable, add)
        return found.get()

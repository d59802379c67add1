"""The heap: one array of 64-bit words, with a fixed pool of objects for each allocation in the code.

No heap object holds a pointer. So an object from an earlier turn of a loop is alive only if a phi node at the head of
an open loop points to it, and a pool needs one more object than there are such phis. Nothing is ever freed.
"""

import struct
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.guest.rewards.compiler.codegen import BIT, DOUBLE, LONG, WORD, ir_type
from harness.guest.rewards.compiler.conversions import TOO_LARGE, is_exact, not_nan
from harness.guest.rewards.compiler.facts import Facts, HeapType, Layout
from harness.guest.rewards.compiler.flow import Flow
from harness.guest.rewards.compiler.values import (
    IR,
    Big,
    Choice,
    Compound,
    Known,
    Mismatch,
    Number,
    Pointer,
    Value,
    is_number,
    is_storable,
    options_of,
    python_type,
    shape_of,
)
from harness.guest.rewards.refusal import Refusal

Memory = NDArray[np.int64]

CAPACITY = 1 << 16  # items in one collection; a board has at most 10,000 cells
_MOST_WORDS = 1 << 26  # pages that are never touched cost nothing
_STAGGER = 72  # keeps the starts of objects out of one cache set


def reserve(flow: Flow, words: int) -> int:
    """Returns the address. Zero is no object's."""
    address = heap_size(flow)
    if address + words > _MOST_WORDS:
        raise Refusal("makes too many collections")
    flow.regions.append(words)
    return address


def heap_size(flow: Flow) -> int:
    return _STAGGER + sum(flow.regions)


def allocate(flow: Flow, heap_type: HeapType, words: int) -> Number:
    builder, words = flow.builder, words + _STAGGER
    live = [address_of(each) for each in flow.carried_pointers if each.heap_type.root is heap_type.root]
    first = LONG(reserve(flow, words * (len(live) + 1)))
    if not live:
        return Number(int, first)
    before, search, found = builder.block, flow.code.block(), flow.code.block()
    builder.branch(search)
    builder.position_at_end(search)
    address, is_taken = builder.phi(LONG), BIT(0)
    for other in live:
        is_taken = builder.or_(is_taken, builder.icmp_unsigned("==", address, other))
    address.add_incoming(first, before)
    address.add_incoming(builder.add(address, LONG(words)), search)
    builder.cbranch(is_taken, search, found)
    builder.position_at_end(found)
    return Number(int, address)


def address_of(pointer: Pointer) -> IR:
    return index_of(pointer.items[0])


def index_of(number: Any) -> IR:
    """An int of the compiler's own, which is never read from the table of constants."""
    return LONG(number.value) if isinstance(number, Known) else number.ir


class Words:
    """Loads and stores from one address on. Two accesses may overlap only if they have one `field`."""

    def __init__(self, flow: Flow, address: IR, owner: object) -> None:
        self._flow, self._builder, self._address, self._owner = flow, flow.builder, address, owner

    def at(self, offset: IR) -> "Words":
        return Words(self._flow, self._builder.add(self._address, offset), self._owner)

    def pointer(self, offset: int = 0) -> IR:
        return self._builder.gep(self._flow.code.arrays["heap"], [self._builder.add(self._address, LONG(offset))])

    def get(self, offset: int, field: object = None) -> IR:
        return self._tagged(self._builder.load(self.pointer(offset)), offset if field is None else field)

    def set(self, offset: int, word: IR, field: object = None) -> None:
        self._flow.heap_writes += 1
        self._tagged(self._builder.store(word, self.pointer(offset)), offset if field is None else field)

    def add(self, offset: int, change: IR) -> None:
        self.set(offset, self._builder.add(self.get(offset), change))

    def get_number(self, offset: int, kind: type) -> Number:
        word, held = self.get(offset, "item"), ir_type(kind)
        return Number(kind, self._builder.bitcast(word, held) if held is DOUBLE else self._builder.trunc(word, held))

    def set_number(self, offset: int, number: Value) -> None:
        held, builder = self._flow.code.ir_of(number), self._builder
        self.set(offset, builder.bitcast(held, LONG) if held.type == DOUBLE else builder.zext(held, LONG), "item")

    def load(self, layout: Layout, offset: int = 0) -> Value:
        if not layout.options:
            self._flow.deoptimise("reads a collection that nothing fills")
        options = [
            self.get_number(start, example.kind)
            if is_number(example)
            else _with_items(example, [self.load(*part) for part in parts])
            for _, example, start, parts in layout.placed(offset)
        ]
        if not layout.is_tagged:
            return options[0]
        return Choice(self._builder.trunc(self.get(offset, "item"), WORD), tuple(options))

    def store(self, layout: Layout, value: Value, offset: int = 0) -> None:
        layout.admit(value)
        if layout.is_tagged:
            self.set(offset, self._builder.zext(self._flow.phis.tag_of(value), LONG), "item")
        for start, number in _numbers_in(layout, value, offset, self.store):
            self.set_number(start, number)

    def _tagged(self, access: IR, field: object) -> IR:
        """Type-based alias analysis lets LLVM keep a length in a register while items are stored."""
        access.set_metadata("tbaa", self._flow.code.alias_class(f"{self._owner}.{field}"))
        return access


def words_of(flow: Flow, pointer: Pointer) -> Words:
    return Words(flow, address_of(pointer), pointer.heap_type.root.number)


def checked_item(flow: Flow, item: Value) -> Value:
    if not is_storable(item):
        raise Mismatch("puts a collection or an object in a collection that grows; use numbers, strings and tuples")
    guard_exact(flow, item)
    return item


def guard_exact(flow: Flow, value: Value) -> None:
    """Containers find a NaN by its identity, which a word lacks, and a rounded integer must not reach Python."""
    if isinstance(value, Choice):
        if any(_is_inexact(option) for option in value.options):
            flow.split(value, lambda form: guard_exact(flow, form))
    elif isinstance(value, Compound):
        for item in value.items:
            guard_exact(flow, item)
    elif value.kind is Big:
        flow.guard(is_exact(flow, flow.code.ir_of(value)), TOO_LARGE)
    elif is_number(value):
        not_nan(flow, value)


def _is_inexact(value: Value) -> bool:
    if isinstance(value, Compound):
        return any(_is_inexact(option) for item in value.items for option in options_of(item))
    return is_number(value) and ir_type(value.kind) is DOUBLE


def _numbers_in(
    layout: Layout, value: Value, offset: int, visit: Callable[[Layout, Value, int], None]
) -> Iterator[tuple[int, Value]]:
    """The options of a value that are numbers, with their offsets. The parts of the others go to `visit`."""
    given: dict[Hashable, Any] = {shape_of(option): option for option in options_of(value)}
    for shape, example, start, parts in layout.placed(offset):
        if shape in given and is_number(example):
            yield start, given[shape]
        elif shape in given:
            for index, (part, part_start) in enumerate(parts):
                visit(part, given[shape].items[index], part_start)


def _with_items(example: Value, items: list[Value]) -> Value:
    return replace(example, items=tuple(items)) if isinstance(example, Compound) else example


class HostWords:
    """Python's access to the heap, between runs of the machine code. Every number in its values is Known."""

    def __init__(self, memory: Memory, facts: Facts) -> None:
        self.memory, self.facts = memory, facts

    def store(self, layout: Layout, value: Value, address: int) -> None:
        if layout.is_tagged:
            self.memory[address] = self.facts.number_of("shapes", shape_of(value))
        for start, number in _numbers_in(layout, value, address, self.store):
            assert isinstance(number, Known)
            is_float = ir_type(number.kind) is DOUBLE
            self.memory[start] = struct.unpack("q", struct.pack("d", number.value))[0] if is_float else number.value

    def load(self, layout: Layout, address: int) -> Value:
        for shape, example, start, parts in layout.placed(address):
            if layout.is_tagged and self.memory[address] != self.facts.number_of("shapes", shape):
                continue
            if not is_number(example):
                return _with_items(example, [self.load(*part) for part in parts])
            memory = self.memory.view(np.float64) if ir_type(example.kind) is DOUBLE else self.memory
            return Known(python_type(example)(memory[start]))
        raise AssertionError("a tag that no option has")

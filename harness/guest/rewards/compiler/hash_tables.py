"""Dicts and sets whose keys depend on the game, as open-addressed hash tables on the heap.

A key is packed into one word. Each slot has a stamp, and is in use only while that is the table's, so `clear` takes no
time. A deleted key keeps its slot, with the next stamp. The slots of a table that is iterated form a linked list.
"""

import enum
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from harness.game.task import Task
from harness.guest.rewards.compiler.codegen import BIT, LONG
from harness.guest.rewards.compiler.conversions import as_integer
from harness.guest.rewards.compiler.facts import Facts
from harness.guest.rewards.compiler.flow import Flow, Slot
from harness.guest.rewards.compiler.heap import CAPACITY, HostWords, Words, allocate, checked_item, words_of
from harness.guest.rewards.compiler.values import (
    FLOATS,
    IR,
    NONE,
    Items,
    Known,
    Mismatch,
    Number,
    Pointer,
    Value,
    as_operand,
    is_number,
)
from harness.guest.rewards.compiler.vectors import COUNT, VERSION

_CURRENT, _USED, _HEADER = 2, 3, 4
_STAMP, _CODE, _BEFORE, _AFTER = range(4)  # of a slot; its key and its value follow
_ENDS = CAPACITY  # one more slot, which is before the first and after the last
MOST_KEYS = CAPACITY * 3 // 4
_PROBE = 40_503  # odd, and far enough to leave a run of neighbouring cells
_KEY_BITS, _MOST_PARTS, _MOST_FORMS = 59, 8, 16
_MIXER = 0x5851F42D4C957F2D


class _Packing(NamedTuple):
    """A key's code is `base + sum(part * weight)`, and its first slot is `sum(part * multiplier) >> shift`."""

    parts: list[Value]
    lowest: int  # a part lies from here up to `-lowest`
    base: int
    weights: list[int]
    multipliers: list[int]
    shift: int


def packing_of(key: Value, facts: Facts, task: Task) -> _Packing:
    """Keys that Python finds equal, such as 1, True and np.int64(1), get one code."""
    leaves: list[Any] = []

    def form_of(part: Value) -> Hashable:
        if isinstance(part, Items) and part.kind is tuple:
            return tuple(map(form_of, part.items))
        leaves.append(part := as_operand(part))
        is_name = isinstance(part, Known) and (part.value is None or isinstance(part.value, str | enum.Enum))
        if not (is_name or is_number(part)) or part.kind in FLOATS:
            raise Mismatch("keys a dict or a set by something other than whole numbers, strings and short tuples")
        return None

    form = facts.number_of("key forms", form_of(key))
    if len(leaves) > _MOST_PARTS or form >= _MOST_FORMS:
        raise Mismatch(f"keys a dict or a set by tuples of over {_MOST_PARTS} numbers, or of many lengths")
    bits = _KEY_BITS // max(1, len(leaves))
    limit, weights = 1 << bits - 2, [1 << bits * place for place in range(len(leaves))]
    base = (form << _KEY_BITS) + limit * sum(weights)
    for place, leaf in enumerate(leaves):
        if not is_number(leaf):  # names take the upper half of a part's range
            leaves[place] = Known(facts.number_of("key names", leaf.value))
            base += 2 * limit * weights[place]
    if len(leaves) <= 3:  # cells, with or without a heading, never collide
        across, down = task.width + 2, task.height + 2
        return _Packing(leaves, -limit, base, weights, [1, across, across * down][: len(leaves)], 0)
    return _Packing(leaves, -limit, base, weights, [_MIXER * weight % 2**63 for weight in weights], 47)


def new_table(flow: Flow, kind: type, default: Any = None) -> Pointer:
    """`default` is the number that a defaultdict or a Counter gives for a missing key."""
    heap_type = flow.facts.heap_type((flow.site, kind))
    made = Pointer(kind, (), (default,), heap_type=heap_type)
    made.items = (allocate(flow, heap_type, HashTable.size(made)),)
    HashTable(flow, made).clear()
    return made


def _offsets(pointer: Pointer) -> tuple[int, int, int]:
    """Of a slot's key, of its value, and of the next slot. Only a table that is iterated needs its keys and links."""
    root = pointer.heap_type.root
    value = _AFTER + 1 + root.keys.width if root.is_iterated else _BEFORE
    return _AFTER + 1, value, value + root.values.width


class HashTable:
    """Emits the operations on one. A set's values are None."""

    def __init__(self, flow: Flow, pointer: Pointer) -> None:
        self._flow, self._builder, self._words = flow, flow.builder, words_of(flow, pointer)
        self._pointer, self._type = pointer, pointer.heap_type.root

    def has(self, key: Value) -> Value:
        return self._with_key(key, lambda form: Number(bool, self._find(form)[2]))

    def get(self, key: Value, missing: Callable[[], Any]) -> Value:
        def read(form: Value) -> Value:
            index, _, is_there = self._find(form)
            return self._flow.branch(Number(bool, is_there), lambda: self._value(index), missing)

        return self._with_key(key, read)

    def set(self, key: Value, value: Value = NONE) -> None:
        def write(form: Value) -> None:
            index, code, is_there = self._find(form)
            self._flow.branch(Number(bool, is_there), lambda: None, lambda: self._insert(index, code, form))
            self._slot(index).store(self._type.values, value, _offsets(self._pointer)[1])

        checked_item(self._flow, value)
        self._with_key(key, write)

    def discard(self, key: Value) -> None:
        def remove(form: Value) -> None:
            index, _, is_there = self._find(form)
            with self._builder.if_then(is_there):
                slot = self._slot(index)
                slot.set(_STAMP, self._builder.add(self._words.get(_CURRENT), LONG(1)), "stamp")
                self._resize(-1)
                if self._type.is_iterated:
                    self._link(slot.get(_BEFORE, "link"), slot.get(_AFTER, "link"))

        self._with_key(key, remove)

    def clear(self) -> None:
        self._words.add(_CURRENT, LONG(2))
        self._words.add(VERSION, LONG(1))
        self._words.set(COUNT, LONG(0))
        self._words.set(_USED, LONG(0))
        if self._type.is_iterated:
            self._link(LONG(_ENDS), LONG(_ENDS))

    def each(self, body: Callable[[Value, Value], object]) -> None:
        """Compiles a loop over the keys and values, in order of insertion."""
        flow, builder, version = self._flow, self._builder, self._words.get(VERSION)
        self._type.is_iterated = True

        def turn(end: object) -> None:
            flow.guard(builder.icmp_unsigned("==", self._words.get(VERSION), version), CHANGED_IN_LOOP)
            index = self._slot(flow.code.ir_of(cursor.get())).get(_AFTER, "link")
            flow.branch(Number(bool, builder.icmp_unsigned("==", index, LONG(_ENDS))), lambda: flow.leave(end))
            cursor.set(Number(int, index))
            body(self._slot(index).load(self._type.keys, _offsets(self._pointer)[0]), self._value(index))

        with Slot(flow, Number(int, LONG(_ENDS))) as cursor:
            flow.labelled(lambda end: flow.repeat(lambda: turn(end)))

    def _with_key(self, key: Value, action: Callable[[Value], Any]) -> Value:
        """Compiles `action` for each form of the key, down to its parts."""

        def with_form(form: Value) -> Any:
            if not isinstance(form, Items):
                return action(form)
            return with_parts(form, ())

        def with_parts(form: Items, done: tuple[Value, ...]) -> Any:
            if len(done) == len(form.items):
                return action(replace(form, items=done))
            return self._with_key(form.items[len(done)], lambda part: with_parts(form, (*done, part)))

        return self._flow.split(key, with_form)

    def _find(self, key: Value) -> tuple[IR, IR, IR]:
        """The slot that has the key or would get it, the key's code, and whether it is there."""
        flow, builder = self._flow, self._builder
        packing = packing_of(key, flow.facts, flow.task)
        code, mixed, fit = LONG(packing.base), LONG(0), BIT(1)
        for part, weight, multiplier in zip(packing.parts, packing.weights, packing.multipliers, strict=True):
            held = as_integer(flow, part)
            from_lowest = builder.sub(held, LONG(packing.lowest))
            fit = builder.and_(fit, builder.icmp_unsigned("<", from_lowest, LONG(-2 * packing.lowest)))
            code = builder.add(code, builder.mul(held, LONG(weight)))
            mixed = builder.add(mixed, builder.mul(held, LONG(multiplier)))
        flow.guard(fit, "has too large a number in a key")
        start, current = builder.lshr(mixed, LONG(packing.shift)), self._words.get(_CURRENT)
        before, probe, done = builder.block, flow.code.block(), flow.code.block()
        builder.branch(probe)
        builder.position_at_end(probe)
        attempt = builder.phi(LONG)
        index = builder.and_(attempt, LONG(CAPACITY - 1))
        slot = self._slot(index)
        stamp = slot.get(_STAMP, "stamp")
        is_anothers = builder.and_(
            builder.icmp_unsigned(">=", stamp, current), builder.icmp_unsigned("!=", slot.get(_CODE, "code"), code)
        )
        attempt.add_incoming(start, before)
        attempt.add_incoming(builder.add(attempt, LONG(_PROBE)), probe)
        builder.cbranch(is_anothers, probe, done).set_weights([1, 1000])
        builder.position_at_end(done)
        return index, code, builder.icmp_unsigned("==", stamp, current)

    def _insert(self, index: IR, code: IR, key: Value) -> None:
        builder, slot, current = self._builder, self._slot(index), self._words.get(_CURRENT)
        self._words.add(_USED, builder.zext(builder.icmp_unsigned("<", slot.get(_STAMP, "stamp"), current), LONG))
        has_room = builder.icmp_unsigned("<=", self._words.get(_USED), LONG(MOST_KEYS))
        self._flow.guard(has_room, f"puts over {MOST_KEYS:,} keys in one dict or set")
        slot.set(_STAMP, current, "stamp")
        slot.set(_CODE, code, "code")
        self._resize(1)
        self._type.keys.admit(key)
        if self._type.is_iterated:
            slot.store(self._type.keys, key, _offsets(self._pointer)[0])
            self._link(self._slot(LONG(_ENDS)).get(_BEFORE, "link"), index)
            self._link(index, LONG(_ENDS))

    def _resize(self, change: int) -> None:
        self._words.add(COUNT, LONG(change))
        if self._type.is_iterated:
            self._words.add(VERSION, LONG(1))

    def _link(self, first: IR, second: IR) -> None:
        self._slot(first).set(_AFTER, second, "link")
        self._slot(second).set(_BEFORE, first, "link")

    def _value(self, index: IR) -> Value:
        return self._slot(index).load(self._type.values, _offsets(self._pointer)[1])

    def _slot(self, index: IR) -> Words:
        builder = self._builder
        return self._words.at(builder.add(builder.mul(index, LONG(_offsets(self._pointer)[2])), LONG(_HEADER)))

    @staticmethod
    def size(pointer: Pointer) -> int:
        return _HEADER + (CAPACITY + 1) * _offsets(pointer)[2]

    @staticmethod
    def write(host: HostWords, pointer: Pointer, address: int, entries: list[tuple[Value, Value]], task: Task) -> None:
        """The table must be marked as iterated."""
        memory, root, (key_at, value_at, width) = host.memory, pointer.heap_type.root, _offsets(pointer)
        current = memory[address + _CURRENT] = memory[address + _CURRENT] + 2
        memory[address + COUNT] = memory[address + _USED] = len(entries)
        slots, order = memory[address + _HEADER :][: (CAPACITY + 1) * width].reshape(-1, width), [_ENDS]
        for key, value in entries:
            packing = packing_of(key, host.facts, task)
            parts = [int(part.value) for part in packing.parts if isinstance(part, Known)]
            if not all(packing.lowest <= part < -packing.lowest for part in parts):
                raise Mismatch("has too large a number in a key")
            index = (sum(map(int.__mul__, parts, packing.multipliers)) >> packing.shift) % CAPACITY
            while slots[index, _STAMP] == current:
                index = (index + _PROBE) % CAPACITY
            slots[index, [_STAMP, _CODE]] = current, packing.base + sum(map(int.__mul__, parts, packing.weights))
            host.store(root.keys, key, address + _HEADER + index * width + key_at)
            host.store(root.values, value, address + _HEADER + index * width + value_at)
            order.append(index)
        slots[order, _AFTER], slots[order, _BEFORE] = order[1:] + order[:1], order[-1:] + order[:-1]

    @staticmethod
    def read(host: HostWords, pointer: Pointer, address: int) -> Iterator[tuple[Value, Value]]:
        root, (key_at, value_at, width), index = pointer.heap_type.root, _offsets(pointer), _ENDS
        while (index := int(host.memory[address + _HEADER + index * width + _AFTER])) != _ENDS:
            slot = address + _HEADER + index * width
            yield host.load(root.keys, slot + key_at), host.load(root.values, slot + value_at)


CHANGED_IN_LOOP = "changes a collection while it loops over it"

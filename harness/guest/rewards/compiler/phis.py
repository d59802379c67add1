"""Builds the phi nodes that merge values, of any type, where control-flow paths meet."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from llvmlite import ir

from harness.guest.rewards.compiler.codegen import LONG, WORD, IRFunction, ir_type
from harness.guest.rewards.compiler.facts import Facts, unify
from harness.guest.rewards.compiler.values import (
    IR,
    Choice,
    Compound,
    Known,
    Number,
    Pointer,
    Value,
    is_number,
    options_of,
    shape_of,
)
from harness.guest.rewards.refusal import Refusal

_MOST_OPTIONS = 24


class PhiBuilder:
    def __init__(self, code: IRFunction, facts: Facts) -> None:
        self._code, self._facts = code, facts

    def tag_of(self, value: Value) -> IR:
        return value.tag if isinstance(value, Choice) else WORD(self._facts.number_of("shapes", shape_of(value)))

    def merge(self, values: Sequence[Value], on_every_path: bool = True) -> Value:
        """A value that can hold any of `values`, made of phi nodes in the current block that are yet to be fed."""
        first = values[0]
        if all(_same(first, value) for value in values) and (on_every_path or not _has_ir(first)):
            return first
        alike: dict[Hashable, list[Value]] = {}
        for value in values:
            for option in options_of(value):
                alike.setdefault(shape_of(option), []).append(option)
        if len(alike) > _MOST_OPTIONS:
            raise Refusal("has a variable that takes too many forms")
        if len(alike) > 1:
            return Choice(self._code.builder.phi(WORD), tuple(self.merge(group, False) for group in alike.values()))
        if isinstance(first, Compound):
            for value in values:
                unify(first, value)
            columns = zip(*(value.items for value in values if isinstance(value, Compound)), strict=True)
            return replace(first, items=tuple(self.merge(column, on_every_path) for column in columns))
        return Number(first.kind, self._code.builder.phi(ir_type(first.kind)))

    def feed(self, phi: Value, value: Value | None, source: IR, meeting: IR) -> None:
        """Gives `phi` the value that comes from the block `source`, which may bring none."""
        if isinstance(phi, Number) and is_phi_of(phi.ir, meeting):
            phi.ir.add_incoming(phi.ir.type(ir.Undefined) if value is None else self._code.ir_of(value), source)
        elif isinstance(phi, Compound):
            if isinstance(phi, Pointer) and value is None:  # `allocate` compares it even then
                value = replace(phi, items=(Number(int, LONG(0)),) * len(phi.items))
            for index, item in enumerate(phi.items):
                self.feed(item, value.items[index] if isinstance(value, Compound) else None, source, meeting)
        elif isinstance(phi, Choice) and is_phi_of(phi.tag, meeting):
            phi.tag.add_incoming(WORD(ir.Undefined) if value is None else self.tag_of(value), source)
            brought = {} if value is None else {shape_of(option): option for option in options_of(value)}
            for option in phi.options:
                self.feed(option, brought.get(shape_of(option)), source, meeting)


def fits(phi: Value, value: Value, meeting: IR) -> bool:
    if isinstance(phi, Choice) and is_phi_of(phi.tag, meeting):
        room = {shape_of(option): option for option in phi.options}
        return all(shape_of(each) in room and fits(room[shape_of(each)], each, meeting) for each in options_of(value))
    if isinstance(phi, Number) and is_phi_of(phi.ir, meeting):
        return shape_of(phi) == shape_of(value)
    if isinstance(phi, Compound) and isinstance(value, Compound) and shape_of(phi) == shape_of(value):
        unify(phi, value)
        return all(fits(room, item, meeting) for room, item in zip(phi.items, value.items, strict=True))
    return _same(phi, value)


def _same(a: Value, b: Value) -> bool:
    if a is b:
        return True
    if not (isinstance(a, Known) and isinstance(b, Known) and shape_of(a) == shape_of(b)):
        return False
    return not is_number(a) or repr(a.value) == repr(b.value)


def _has_ir(value: Value) -> bool:
    return isinstance(value, Number | Choice) or (isinstance(value, Compound) and any(map(_has_ir, value.items)))


def is_phi_of(value: IR, block: IR) -> bool:
    return isinstance(value, ir.PhiInstr) and value.parent is block

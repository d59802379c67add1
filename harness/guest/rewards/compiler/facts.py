"""Whole-program facts, found by iterating to a fixed point: what is on the heap, in what layout, and what is state."""

from collections.abc import Hashable, Iterator
from typing import Any

from harness.guest.rewards.compiler.values import (
    Compound,
    Pointer,
    Ref,
    Value,
    is_number,
    options_of,
    shape_of,
)


class Restart(Exception):
    """A new fact has overturned code that is already emitted."""


class Layout:
    """A tagged union of every shape that is stored in one kind of slot, as 64-bit words."""

    def __init__(self) -> None:
        self.options: dict[Hashable, tuple[Value, list[Layout]]] = {}  # an example of each shape, and its parts

    def admit(self, value: Value) -> None:
        for option in options_of(value):
            items = option.items if isinstance(option, Compound) else ()
            example, parts = self.options.setdefault(shape_of(option), (option, [Layout() for _ in items]))
            unify(example, option)
            for part, item in zip(parts, items, strict=True):
                part.admit(item)

    def absorb(self, other: "Layout") -> None:
        for shape, (example, parts) in other.options.items():
            _, own_parts = self.options.setdefault(shape, (example, [Layout() for _ in parts]))
            for own, part in zip(own_parts, parts, strict=True):
                own.absorb(part)

    @property
    def is_tagged(self) -> bool:
        return len(self.options) > 1

    @property
    def width(self) -> int:
        return self.is_tagged + sum(_width(*option) for option in self.options.values())

    def placed(self, offset: int) -> Iterator[tuple[Hashable, Value, int, list[tuple["Layout", int]]]]:
        """Each option's shape, example and offset, and its parts with theirs. The tag comes first."""
        offset += self.is_tagged
        for shape, (example, parts) in self.options.items():
            starts = [offset + sum(part.width for part in parts[:index]) for index in range(len(parts))]
            yield shape, example, offset, list(zip(parts, starts, strict=True))
            offset += _width(example, parts)

    def summary(self) -> list[Any]:
        return [[part.summary() for part in parts] for _, parts in self.options.values()]


def _width(example: Value, parts: list[Layout]) -> int:
    return 1 if is_number(example) else sum(part.width for part in parts)


class HeapType:
    """The type of the heap objects from one allocation site. Types whose objects meet are unified."""

    def __init__(self, number: int) -> None:
        self.number, self._parent = number, self
        self.keys, self.values = Layout(), Layout()
        self.is_iterated = False  # only then does it keep a version, and a table its order

    @property
    def root(self) -> "HeapType":
        return self if self._parent is self else self._parent.root

    def unify(self, other: "HeapType") -> None:
        first, second = sorted((self.root, other.root), key=lambda each: each.number)
        if first is not second:
            second._parent = first
            first.keys.absorb(second.keys)
            first.values.absorb(second.values)
            first.is_iterated |= second.is_iterated


def unify(a: Value, b: Value) -> None:
    """For two values of one shape that share a variable."""
    if isinstance(a, Pointer) and isinstance(b, Pointer):
        a.heap_type.unify(b.heap_type)


class Facts:
    """They only grow, so the iteration ends."""

    def __init__(self) -> None:
        self.on_heap: set[Hashable] = set()  # allocation sites
        self.state: dict[Any, None] = {}  # the places outside `env` that the reward changes, in order
        self.keyed_by_env: dict[Any, Any] = {}  # places of dicts under `id(env)`, with the keys of their defaults
        self.cells: dict[Any, Layout] = {}  # for each variable that outlasts a genome
        self.imports: dict[Hashable, Pointer] = {}  # the collections in that state
        self._types: dict[Hashable, HeapType] = {}
        self._refs: dict[Hashable, Ref] = {}
        self._numbers: dict[str, dict[Hashable, int]] = {}

    def forget_state_layouts(self) -> None:
        """They may name a static collection that is now on the heap."""
        self.cells.clear()
        self.imports.clear()

    def heap_type(self, site: Hashable) -> HeapType:
        return self._types.setdefault(site, HeapType(len(self._types)))

    def lasting_ref(self, path: Hashable, kind: type, is_pinned: bool = False) -> Ref:
        return self._refs.setdefault((path, kind, is_pinned), Ref(kind, path, is_kept=True, is_pinned=is_pinned))

    def number_of(self, series: str, thing: Hashable) -> int:
        numbers = self._numbers.setdefault(series, {})
        return numbers.setdefault(thing, len(numbers))

    def summary(self) -> list[Any]:
        """Changes whenever a layout does."""
        roots = [each.root for each in self._types.values()]
        types = [(root.number, root.keys.summary(), root.values.summary(), root.is_iterated) for root in roots]
        return [types, [layout.summary() for layout in self.cells.values()], len(self.imports)]

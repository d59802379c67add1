"""Lists whose length depends on the game, such as a comprehension over the snake. They are filled once."""

import operator
from typing import Any

from harness.guest.rewards.compiler.codegen import LONG, IRFunction, ir_type
from harness.guest.rewards.compiler.flow import Flow, Slot
from harness.guest.rewards.compiler.operators import binary
from harness.guest.rewards.compiler.sequences import each
from harness.guest.rewards.compiler.values import IR, TRUE, Items, Known, Mismatch, Number, Slice, Value, is_number

_CAPACITY = 1024
_UNLIKE = "makes a list whose length depends on the game, and whose items are not numbers, or tuples, of one type"


def fill_buffer(flow: Flow, iterable: Value, kind: type) -> Slice:
    buffer = _Buffer(flow.code)
    flow.store[buffer] = TRUE  # so that a loop knows which buffers its next turn will fill again
    with Slot(flow, Number(int, LONG(0))) as count:

        def add(item: Value) -> None:
            place = flow.code.ir_of(count.get())
            flow.guard(flow.builder.icmp_signed("<", place, LONG(_CAPACITY)), f"lists over {_CAPACITY:,} items")
            buffer.put(place, item)
            count.set(binary(flow, operator.add, count.get(), Known(1)))

        each(flow, iterable, add)
        return Slice(kind, (Known(0), count.get()), storage=buffer)


class _Buffer:
    """Items of one layout: a kind of number, or a tuple of layouts. Each number in the layout has a column."""

    def __init__(self, code: IRFunction) -> None:
        self._code = code
        self._layout: Any = None
        self._columns: dict[tuple[int, ...], IR] = {}

    def put(self, place: IR, item: Value) -> None:
        if self._layout is None:
            self._layout = _layout_of(item)
        if _layout_of(item) != self._layout:
            raise Mismatch(_UNLIKE)

        def write(part: Value, path: tuple[int, ...]) -> None:
            if not isinstance(part, Items):
                self._code.builder.store(self._code.ir_of(part), self._address(path, part.kind, place))
                return
            for index, inner in enumerate(part.items):
                write(inner, (*path, index))

        write(item, ())

    def item(self, place: Value) -> Value:
        def read(layout: Any, path: tuple[int, ...]) -> Value:
            if isinstance(layout, tuple):
                return Items(tuple, tuple(read(inner, (*path, index)) for index, inner in enumerate(layout)))
            return Number(layout, self._code.builder.load(self._address(path, layout, self._code.ir_of(place))))

        return read(self._layout, ())

    def _address(self, path: tuple[int, ...], kind: type, place: IR) -> IR:
        if path not in self._columns:
            self._columns[path] = self._code.new_array(ir_type(kind), _CAPACITY)
        return self._code.builder.gep(self._columns[path], [LONG(0), place])


def _layout_of(item: Value) -> Any:
    if isinstance(item, Items) and item.kind is tuple:
        return tuple(map(_layout_of, item.items))
    if not is_number(item):
        raise Mismatch(_UNLIKE)
    return item.kind

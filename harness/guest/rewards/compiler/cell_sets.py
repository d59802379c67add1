"""Sets of cells, such as those visited, at a bit for each cell of the board."""

import functools
import operator
from typing import Any

from harness.guest.rewards.compiler.codegen import LONG
from harness.guest.rewards.compiler.conversions import as_integer
from harness.guest.rewards.compiler.flow import Flow
from harness.guest.rewards.compiler.operators import binary
from harness.guest.rewards.compiler.values import FLOATS, IR, CellSet, Items, Mismatch, Number, Ref, Value, is_number

_BITS = 64


def coordinates(flow: Flow, cell: Value) -> list[IR] | None:
    """None unless it is a tuple of two whole numbers."""
    is_pair = isinstance(cell, Items) and cell.kind is tuple and len(cell.items) == 2
    parts = cell.items if is_pair and isinstance(cell, Items) else ()
    if not parts or not all(is_number(part) and part.kind not in FLOATS for part in parts):
        return None
    return [as_integer(flow, part) for part in parts]


def new_set(flow: Flow) -> Value:
    made = Ref(set)
    flow.store[made] = no_cells(flow)
    return made


def no_cells(flow: Flow) -> CellSet:
    return CellSet(set, (Number(int, LONG(0)),) * -(-flow.task.width * flow.task.height // _BITS))


def with_cell(flow: Flow, cells: Any, cell: Value) -> Value:
    on_board, masks = _masks(flow, cells, cell)
    flow.guard(on_board, "keeps a cell that is off the board")
    words = (flow.builder.or_(flow.code.ir_of(word), mask) for word, mask in zip(cells.items, masks, strict=True))
    return CellSet(set, tuple(Number(int, word) for word in words))


def has_cell(flow: Flow, cells: CellSet, cell: Value) -> Value:
    builder, (on_board, masks) = flow.builder, _masks(flow, cells, cell)
    hits = (builder.and_(flow.code.ir_of(word), mask) for word, mask in zip(cells.items, masks, strict=True))
    return Number(
        bool, builder.and_(on_board, builder.icmp_unsigned("!=", functools.reduce(builder.or_, hits), LONG(0)))
    )


def count_cells(flow: Flow, cells: CellSet) -> Value:
    counts: list[Value] = [Number(int, flow.builder.ctpop(flow.code.ir_of(word))) for word in cells.items]
    return functools.reduce(functools.partial(binary, flow, operator.add), counts)


def _masks(flow: Flow, cells: CellSet, cell: Value) -> tuple[IR, list[IR]]:
    """Whether the cell is on the board, and its bit in each word of the set."""
    if not (found := coordinates(flow, cell)):
        raise Mismatch("has a set of values from the game that are not cells")
    builder, (x, y), width, height = flow.builder, found, LONG(flow.task.width), LONG(flow.task.height)
    on_board = builder.and_(builder.icmp_unsigned("<", x, width), builder.icmp_unsigned("<", y, height))
    place = builder.add(builder.mul(y, width), x)
    word, bit = builder.udiv(place, LONG(_BITS)), builder.shl(LONG(1), builder.urem(place, LONG(_BITS)))
    in_words = (builder.icmp_unsigned("==", word, LONG(each)) for each in range(len(cells.items)))
    return on_board, [builder.select(in_word, bit, LONG(0)) for in_word in in_words]

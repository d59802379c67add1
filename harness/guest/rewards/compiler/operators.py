"""Python's operators on any values."""

import functools
import operator
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from harness.guest.rewards.compiler import arithmetic
from harness.guest.rewards.compiler.conversions import as_bit, convert
from harness.guest.rewards.compiler.flow import Flow
from harness.guest.rewards.compiler.values import (
    BOOLS,
    FALSE,
    KINDS,
    TRUE,
    CellSet,
    Entries,
    Items,
    Known,
    Members,
    Mismatch,
    Number,
    Ref,
    Slice,
    Span,
    Value,
    is_number,
    lift,
    lower,
    mismatch,
    python_type,
)
from harness.guest.rewards.dependencies import has_identity, is_plain
from harness.guest.rewards.refusal import Refusal, name_of

_LARGEST_EXPONENT = 5000
_LONGEST_RANGE = 100_000


def fold(flow: Flow, function: Callable[..., Any], *operands: Value, **keywords: Value) -> Value | None:
    """Has Python do a pure operation now, if its operands are known."""
    try:
        arguments, named = [*map(lower, operands)], {name: lower(value) for name, value in keywords.items()}
    except LookupError:
        return None
    if not is_plain([arguments, named]):
        return None
    if function in (operator.pow, pow, operator.lshift) and np.any(np.abs(arguments[1:2]) > _LARGEST_EXPONENT):
        raise Refusal("works out a very large power")
    try:
        with warnings.catch_warnings(action="error"):
            result = function(*arguments, **named)
    except Warning:
        flow.deoptimise(f"gets a warning from {name_of(function)}")
    except Exception as error:
        flow.throw(type(error))
    if type(result) in (list, dict) and any(result is given for given in (*arguments, *named.values())):
        return None  # the operand may be a copy of what a Ref holds, and the result would miss later changes
    if type(result) is range and result[_LONGEST_RANGE:]:  # folding a sum of it might stall where no line is to blame
        raise Refusal("has a very long loop")
    if type(result) is np.ndarray and not is_plain(result):
        raise Mismatch("makes an array of things that are not numbers")
    return lift(result)


def new_list(flow: Flow, items: Iterable[Value]) -> Value:
    made = Ref(list)
    flow.store[made] = Items(list, tuple(items))
    return made


def new_array(flow: Flow, items: Sequence[Value], kind: type | None = None) -> Value:
    def build(*numbers: Value) -> Value:
        if not numbers or not all(map(is_number, numbers)):
            raise Mismatch("makes an array that is not a flat row of numbers")
        common = kind or np.array([python_type(number)(1) for number in numbers]).dtype.type
        return Items(np.ndarray, tuple(convert(flow, number, common) for number in numbers))

    return flow.spread(items, build)


def elements(value: Value) -> tuple[Value, ...] | None:
    """The items of a sequence whose length is known."""
    if isinstance(value, Items):
        return value.items
    if isinstance(value, Known) and (
        value.kind in (list, str, range) or (value.kind is np.ndarray and is_plain(value.value) and value.value.ndim)
    ):
        if len(value.value) > 1024:
            raise Refusal("uses a sequence of over 1,024 items")
        return tuple(map(lift, value.value))
    return None


def elementwise(flow: Flow, action: Callable[..., Value], *operands: Value) -> Value:
    """NumPy's broadcasting, for numbers and flat arrays."""
    if all(map(is_number, operands)):
        return action(*operands)
    columns: list[Any] = []
    for operand in operands:
        if not is_number(operand) and elements(operand) is None:
            raise mismatch("does array arithmetic on", *operands)
        columns.append(operand if is_number(operand) else new_array(flow, elements(operand) or ()))
    lengths = {len(column.items) for column in columns if isinstance(column, Items)}
    if len(lengths) != 1 or not all(isinstance(column, Items) or is_number(column) for column in columns):
        raise mismatch("broadcasts", *operands)
    rows = ([each.items[row] if isinstance(each, Items) else each for each in columns] for row in range(lengths.pop()))
    return new_array(flow, [action(*row) for row in rows])


def binary(flow: Flow, op: Any, a: Value, b: Value) -> Value:
    return flow.operate([a, b], lambda a, b: fold(flow, op, a, b) or _binary(flow, op, a, b))


def _binary(flow: Flow, op: Any, a: Value, b: Value) -> Value:
    if is_number(a) and is_number(b):
        return arithmetic.binary(flow, op, a, b)
    kinds = (a.kind, b.kind)
    if np.ndarray in kinds and op is not operator.matmul:
        return elementwise(flow, lambda x, y: binary(flow, op, x, y), a, b)
    if op in (operator.eq, operator.ne):
        return _equal(flow, a, b) if op is operator.eq else negate(flow, _equal(flow, a, b))
    if type(None) in kinds and all(kind in (*KINDS, tuple, list, type(None)) for kind in kinds):
        flow.throw(TypeError)
    if op in arithmetic.COMPARISONS and isinstance(a, Items) and isinstance(b, Items) and a.kind is b.kind:
        return _in_order(flow, op, a.items, b.items)
    if op is operator.add and isinstance(a, Items) and isinstance(b, Items) and a.kind is b.kind:
        return Items(a.kind, a.items + b.items)
    raise mismatch(f"applies {op.__name__} to", a, b)


def _in_order(flow: Flow, op: Any, a: Sequence[Value], b: Sequence[Value]) -> Value:
    """Sequences compare as their first unequal items do."""
    if not (a and b):
        return Known(op(len(a), len(b)))
    return flow.branch(
        equal(flow, a[0], b[0]), lambda: _in_order(flow, op, a[1:], b[1:]), lambda: binary(flow, op, a[0], b[0])
    )


def _equal(flow: Flow, a: Value, b: Value) -> Value:
    kinds = (a.kind, b.kind)
    left, right = elements(a), elements(b)
    if a.kind is b.kind and a.kind in (tuple, list) and left is not None and right is not None:
        if len(left) != len(right):
            return FALSE
        return every(flow, [lambda x=x, y=y: equal(flow, x, y) for x, y in zip(left, right, strict=True)])
    unlike = (bool, int, float, tuple, list, str, type(None))
    if a.kind is not b.kind and all(value.kind is not None and python_type(value) in unlike for value in (a, b)):
        return FALSE
    if type(None) in kinds and (is_number(a) or is_number(b)):
        return FALSE
    raise mismatch("compares", a, b)


def equal(flow: Flow, a: Value, b: Value) -> Value:
    """As containers compare their items: an object equals itself, even if it is NaN."""
    return TRUE if a is b else truth(flow, binary(flow, operator.eq, a, b))


def unary(flow: Flow, op: Any, value: Value) -> Value:
    def apply(operand: Value) -> Value:
        if is_number(operand):
            return arithmetic.unary(flow, op, operand)
        if operand.kind is np.ndarray:
            return elementwise(flow, lambda item: unary(flow, op, item), operand)
        raise mismatch(f"applies {op.__name__} to", operand)

    return flow.operate([value], lambda operand: fold(flow, op, operand) or apply(operand))


def truth(flow: Flow, value: Value) -> Value:
    def test(form: Value) -> Value:
        match form:
            case Number():
                return TRUE if form.is_positive else Number(bool, as_bit(flow, form))
            case Items(items=items) if form.kind is np.ndarray:
                return truth(flow, items[0]) if len(items) == 1 else flow.throw(ValueError)
            case Items(items=items) | Entries(items=items) | Members(items=items):
                return Known(bool(items))
            case Slice(items=(start, stop)):
                return binary(flow, operator.lt, start, stop)
            case CellSet(items=words):
                bits = functools.reduce(flow.builder.or_, map(flow.code.ir_of, words))
                return truth(flow, Number(int, bits))
            case Span(items=(_, _, length)):
                return truth(flow, length)
        if folded := fold(flow, bool, form):
            return folded
        if form.kind is not None and not any(hasattr(form.kind, hook) for hook in ("__bool__", "__len__")):
            return TRUE
        raise mismatch("tests the truth of", form)

    return flow.spread([value], test)


def negate(flow: Flow, value: Value) -> Value:
    test = truth(flow, value)
    return Known(not test.value) if isinstance(test, Known) else Number(bool, flow.builder.not_(flow.code.ir_of(test)))


def every(flow: Flow, tests: Sequence[Callable[[], Value]]) -> Value:
    """`and` over tests that give bools."""
    if len(tests) < 2:
        return tests[0]() if tests else TRUE
    return flow.branch(tests[0](), lambda: every(flow, tests[1:]), lambda: FALSE)


def identical(flow: Flow, left: Value, right: Value) -> Value:
    def test(a: Value, b: Value) -> Value:
        if a.kind is not None and b.kind is not None and python_type(a) is not python_type(b):
            return FALSE
        if a.kind in BOOLS and b.kind in BOOLS:
            return equal(flow, a, b)
        if type(None) in (a.kind, b.kind):
            return Known(a.kind is b.kind)
        if isinstance(a, Known) and isinstance(b, Known) and has_identity(a.value):
            return Known(a.value is b.value)
        raise mismatch("compares the identity of", a, b)

    return flow.split(left, lambda a: flow.split(right, lambda b: test(a, b)))

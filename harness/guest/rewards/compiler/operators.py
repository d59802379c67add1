"""Python's operators on any values."""

import functools
import operator
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from harness.guest.rewards.compiler import arithmetic, prelude, strided
from harness.guest.rewards.compiler.conversions import as_bit, convert, new_finite
from harness.guest.rewards.compiler.flow import Flow
from harness.guest.rewards.compiler.marshalling import constant_on_heap
from harness.guest.rewards.compiler.values import (
    BOOLS,
    FALSE,
    INHERITED,
    KINDS,
    LONGEST_ARRAY,
    MUTABLE,
    SETS,
    TRUE,
    Big,
    Cells,
    Entries,
    Items,
    Known,
    Lazy,
    Members,
    Mismatch,
    Number,
    Pointer,
    Ref,
    Span,
    Strided,
    Value,
    as_operand,
    is_member,
    is_number,
    lift,
    lower,
    mismatch,
    python_type,
)
from harness.guest.rewards.compiler.vectors import count_of, new_vector
from harness.guest.rewards.dependencies import has_identity, is_plain, objects_in
from harness.guest.rewards.refusal import Refusal, name_of

_LARGEST_EXPONENT = 5000
_LONGEST_RANGE = 100_000
_ON_SETS = {operator.or_: prelude.union, operator.and_: prelude.intersection, operator.sub: prelude.difference}
_SET_TESTS = {operator.le: prelude.issubset, operator.ge: prelude.issuperset, operator.eq: prelude.have_same_members}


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
    if type(result) in (*MUTABLE, frozenset) and _is_new(result, arguments):
        result = flow.folded.setdefault(pickle.dumps(result), result)  # a loop's phis need the same one at each try
    return lift(result)


def _is_new(result: Any, arguments: list[Any]) -> bool:
    """Whether it is neither part of an argument nor a view of one."""
    return getattr(result, "base", None) is None and id(result) not in objects_in(arguments)


def new_list(flow: Flow, items: Iterable[Value]) -> Value:
    if flow.site in flow.facts.on_heap:
        return new_vector(flow, list, items)
    made = Ref(list, flow.site)
    flow.store[made] = Items(list, tuple(items), site=made.site)
    return made


def new_array(flow: Flow, items: Sequence[Value], kind: type | None = None) -> Value:
    def build(*numbers: Value) -> Value:
        if not numbers or not all(map(is_number, numbers)):
            raise Mismatch("makes an array that is not a flat row of numbers")
        common = kind or np.array([python_type(number)(1) for number in numbers]).dtype.type
        return Items(np.ndarray, tuple(convert(flow, number, common) for number in numbers))

    def converted(item: Value) -> Value:
        return flow.split(item, lambda form: convert(flow, form, kind) if kind and is_number(form) else form)

    return flow.spread([*map(converted, items)], build)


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
    """NumPy's broadcasting."""
    if all(map(is_number, operands)):
        return action(*operands)
    operands = tuple(strided.loaded(flow, operand) for operand in operands)
    if not all(map(is_short, operands)):
        arrays = [each if is_number(each) or isinstance(each, Strided) else _to_array(flow, each) for each in operands]
        return flow.spread(arrays, lambda *forms: _broadcast(flow, action, forms))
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


def is_short(value: Value) -> bool:
    """Whether as an array it is flat and fits in registers."""
    if isinstance(value, Known) and value.kind in (np.ndarray, list, range):
        return 0 < len(value.value) <= LONGEST_ARRAY and all(is_number(lift(item)) for item in value.value)
    if isinstance(value, Items):
        return not any(item.kind in (tuple, list, np.ndarray) for item in value.items)
    return not isinstance(value, Pointer | Cells)


def _to_array(flow: Flow, value: Value) -> Value:
    array = flow.call(np.asarray, value)
    return constant_on_heap(flow, array) if isinstance(array, Known) else array


def _broadcast(flow: Flow, action: Callable[..., Value], operands: Sequence[Value]) -> Value:
    shape, items_at = strided.broadcast(flow, operands)
    return strided.tabulate(flow, shape, lambda *places: action(*items_at(*places)))


def binary(flow: Flow, op: Any, a: Value, b: Value) -> Value:
    if isinstance(a, Number) and is_number(b):  # most are, and this saves compile time
        return arithmetic.binary(flow, op, a, b)
    return flow.operate([a, b], lambda a, b: fold(flow, op, a, b) or _binary(flow, op, as_operand(a), as_operand(b)))


def _binary(flow: Flow, op: Any, a: Value, b: Value) -> Value:
    if is_number(a) and is_number(b):
        return arithmetic.binary(flow, op, a, b)
    kinds = (a.kind, b.kind)
    if np.ndarray in kinds and op is not operator.matmul:
        on_items = item_power if op is operator.pow else lambda flow, x, y: binary(flow, op, x, y)
        return elementwise(flow, functools.partial(on_items, flow), a, b)
    if a.kind in SETS and b.kind in SETS and (function := _SET_TESTS.get(op) or (a.kind is set and _ON_SETS.get(op))):
        return flow.call(function, a, b)
    if a.kind in SETS and b.kind in SETS and op is operator.ne:
        return negate(flow, binary(flow, operator.eq, a, b))
    if op in (operator.eq, operator.ne):
        return _equal(flow, a, b) if op is operator.eq else negate(flow, _equal(flow, a, b))
    if type(None) in kinds and all(kind in (*KINDS, tuple, list, type(None)) for kind in kinds):
        flow.throw(TypeError)
    if op in arithmetic.COMPARISONS and isinstance(a, Items) and isinstance(b, Items) and a.kind is b.kind:
        return _in_order(flow, op, a.items, b.items)
    if op is operator.add and isinstance(a, Items) and isinstance(b, Items) and a.kind is b.kind:
        return Items(a.kind, a.items + b.items)
    if a.kind is b.kind and a.kind in (list, tuple) and op is operator.add:
        joined = flow.call(prelude.joined, a, b)
        return joined if a.kind is list else flow.call(tuple, joined)
    if a.kind is b.kind and a.kind in (list, tuple, deque) and op in arithmetic.COMPARISONS:
        return flow.split(flow.call(prelude.deciding_pair, a, b), lambda pair: binary(flow, op, *pair.items))
    if op is operator.mul and {*kinds} == {list, int}:
        items, times = (a, b) if a.kind is list else (b, a)
        if isinstance(items, Items) and isinstance(times, Known) and len(items.items) * times.value <= LONGEST_ARRAY:
            return Items(list, items.items * times.value)
        return flow.call(prelude.repeated, items, times)
    raise mismatch(f"applies {op.__name__} to", a, b)


def item_power(flow: Flow, base: Value, exponent: Value) -> Value:
    """NumPy squares an array, or takes its root, exactly. For a lone number it calls pow(), which may be a bit off."""
    if base.kind is np.float64 and isinstance(exponent, Known) and exponent.value in (2, 0.5):
        square = flow.code.ir_of(binary(flow, operator.mul, base, base))
        return flow.call(np.sqrt, base) if exponent.value == 0.5 else new_finite(flow, base.kind, square)
    flow.code.note_rounding(base, exponent)
    return binary(flow, operator.pow, base, exponent)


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
        tests = [functools.partial(equal, flow, x, y) for x, y in zip(left, right, strict=True)]
        if left and all(map(is_number, (*left, *right))):  # a branch on each coordinate would be mispredicted
            return functools.reduce(functools.partial(binary, flow, operator.and_), (test() for test in tests))
        return every(flow, tests)
    if a.kind is b.kind and a.kind in (tuple, list, deque):
        return flow.call(prelude.are_equal, a, b)
    unlike = (bool, int, Big, float, tuple, list, deque, set, str, type(None))
    if a.kind is not b.kind and all(value.kind in unlike or is_member(value) for value in (a, b)):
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
            case Cells(items=(start, stop)):
                return binary(flow, operator.lt, start, stop)
            case Strided():
                raise mismatch("tests the truth of", form)
            case Pointer():
                return truth(flow, count_of(flow, form))
            case Lazy(source=Value() as table):
                return truth(flow, table)
            case Span(items=(_, _, length)):
                return truth(flow, length)
        if folded := fold(flow, bool, form):
            return folded
        if form.kind is not None and not any(hasattr(form.kind, hook) for hook in ("__bool__", "__len__")):
            return TRUE
        raise mismatch("tests the truth of", form)

    return value if value is INHERITED else flow.spread([value], test)


def negate(flow: Flow, value: Value) -> Value:
    if (test := truth(flow, value)) is INHERITED:
        return test
    return Known(not test.value) if isinstance(test, Known) else Number(bool, flow.builder.not_(flow.code.ir_of(test)))


def every(flow: Flow, tests: Sequence[Callable[[], Value]]) -> Value:
    """`and` over tests that give bools."""
    if len(tests) < 2:
        return tests[0]() if tests else TRUE
    return flow.branch(tests[0](), lambda: every(flow, tests[1:]), lambda: FALSE)


def is_less(flow: Flow, a: Value, b: Value) -> Value:
    return truth(flow, binary(flow, operator.lt, a, b))


def pick(flow: Flow, condition: Value, a: Value, b: Value) -> Value:
    """`a if condition else b`."""
    if isinstance(condition, Number) and is_number(a) and is_number(b) and a.kind is b.kind:
        return Number(a.kind, flow.builder.select(condition.ir, flow.code.ir_of(a), flow.code.ir_of(b)))
    return flow.branch(condition, lambda: a, lambda: b)


def smaller(flow: Flow, a: Value, b: Value) -> Value:
    return pick(flow, is_less(flow, b, a), b, a)


def larger(flow: Flow, a: Value, b: Value) -> Value:
    return pick(flow, is_less(flow, a, b), b, a)


def identical(flow: Flow, left: Value, right: Value) -> Value:
    def test(a: Value, b: Value) -> Value:
        if a is INHERITED:
            return a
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

"""Operators on numbers, with Python's rules for Python's numbers and NumPy's for NumPy's."""

import itertools
import operator
import sys
from typing import Any

import numpy as np

from harness.guest.rewards.compiler.codegen import DOUBLE, LONG
from harness.guest.rewards.compiler.conversions import (
    TOO_LARGE,
    as_bit,
    as_float,
    as_integer,
    is_exact,
    new_finite,
    new_float,
    new_integer,
    result_kind,
)
from harness.guest.rewards.compiler.flow import Flow
from harness.guest.rewards.compiler.libm import call_c
from harness.guest.rewards.compiler.values import (
    BOOLS,
    FLOATS,
    INTEGERS,
    IR,
    NARROW,
    Big,
    Known,
    Number,
    Value,
    mismatch,
)

COMPARISONS = {
    operator.lt: "<", operator.le: "<=", operator.gt: ">", operator.ge: ">=", operator.eq: "==", operator.ne: "!=",
}  # fmt: skip
_RING = {operator.add: "add", operator.sub: "sub", operator.mul: "mul"}
_BITWISE = {operator.and_: "and_", operator.or_: "or_", operator.xor: "xor"}
_SHIFTS = {operator.lshift: operator.mul, operator.rshift: operator.floordiv}
_DIVISIONS = (operator.truediv, operator.floordiv, operator.mod)


def binary(flow: Flow, op: Any, a: Value, b: Value) -> Value:
    kind = result_kind(flow, op, a, b)
    if op in COMPARISONS:
        if (settled := _by_sign(op, a, b)) is not None:
            return Known(kind(settled))
        return Number(kind, _compare(flow, COMPARISONS[op], a, b))
    if op is operator.pow:
        return power(flow, kind, a, b)
    if op in _DIVISIONS:
        _check_divisor(flow, kind, b)
    if kind in FLOATS:
        return _on_floats(flow, op, kind, as_float(flow, a, kind), as_float(flow, b, kind))
    if kind in BOOLS and op in _BITWISE:
        return Number(kind, getattr(flow.builder, _BITWISE[op])(as_bit(flow, a), as_bit(flow, b)))
    if kind in BOOLS and op in (operator.add, operator.mul):
        return binary(flow, operator.or_ if op is operator.add else operator.and_, a, b)
    if kind is int and op in _SHIFTS:
        flow.require(Number(bool, _compare(flow, ">=", b, Known(0))), ValueError)
        return binary(flow, _SHIFTS[op], a, _whole_power(flow, int, Known(2), b))
    if kind is int and op in _RING and (_is_large(a) or _is_large(b)):
        flow.code.note_rounding(a, b)
        return _on_big(flow, op, as_float(flow, a), as_float(flow, b))
    if kind in INTEGERS and (op in _RING or op in _BITWISE or op in _DIVISIONS):
        x, y = (as_integer(flow, operand) for operand in (a, b))
        if kind in NARROW:  # NumPy rejects a Python int that does not fit
            x, y = (new_integer(flow, kind, operand).ir for operand in (x, y))
        return _on_integers(flow, op, kind, x, y)
    raise mismatch(f"applies {op.__name__} to", a, b)


def unary(flow: Flow, op: Any, number: Value) -> Value:
    kind, builder = result_kind(flow, op, number), flow.builder
    if op is operator.invert:
        if kind in BOOLS:
            return Number(kind, builder.not_(as_bit(flow, number)))
        return new_integer(flow, kind, builder.not_(as_integer(flow, number)))
    if kind in BOOLS:
        return number
    if kind in FLOATS or number.kind is Big:
        x = flow.code.ir_of(number)
        if op is operator.neg:
            return Number(number.kind, builder.fsub(DOUBLE(0), x) if number.kind is Big else builder.fneg(x))
        return Number(number.kind, flow.code.intrinsic("fabs", x) if op is abs else x)
    x = as_integer(flow, number)
    if op is abs:
        x = builder.select(builder.icmp_signed("<", x, LONG(0)), builder.neg(x), x)
    return new_integer(flow, kind, builder.neg(x) if op is operator.neg else x)


def power(flow: Flow, kind: type, base: Value, exponent: Value) -> Value:
    if kind not in (float, np.float64):
        flow.code.note_rounding(base, exponent)
    if kind in FLOATS:
        return _float_power(flow, kind, base, exponent)
    if kind not in INTEGERS:
        raise mismatch("applies pow to", base, exponent)
    if isinstance(exponent, Known) and exponent.value in (2, 3) and base.kind is kind:
        square = binary(flow, operator.mul, base, base)
        return square if exponent.value == 2 else binary(flow, operator.mul, square, base)
    if isinstance(exponent, Known):
        negative: Value = Known(exponent.value < 0)
    else:
        negative = Number(bool, _compare(flow, "<", exponent, Known(0)))
    return flow.branch(
        negative,
        lambda: _float_power(flow, float, base, exponent) if kind is int else flow.throw(ValueError),
        lambda: _whole_power(flow, kind, base, exponent),
    )


def _whole_power(flow: Flow, kind: type, base: Value, exponent: Value) -> Value:
    times = as_integer(flow, exponent)
    if isinstance(base, Known) and abs(base.value) > 1:
        powers = (int(base.value) ** each for each in itertools.count())
        table = [*map(float, itertools.takewhile(lambda each: abs(each) <= sys.float_info.max, powers))]
        flow.guard(flow.builder.icmp_signed("<", times, LONG(len(table))), TOO_LARGE)
        result = Number(Big, flow.code.look_up(table, times))
    else:
        nearly = call_c(flow, "pow", float, Number(int, as_integer(flow, base)), exponent)
        result = Number(Big, flow.code.intrinsic("rint", as_float(flow, nearly)))
    return result if kind is int else new_integer(flow, kind, as_integer(flow, result))


def _float_power(flow: Flow, kind: type, base: Value, exponent: Value) -> Value:
    x = as_float(flow, base, kind)
    if isinstance(exponent, Known) and exponent.value == 2 and kind is np.float32:
        return new_finite(flow, kind, flow.builder.fmul(x, x))
    if kind is np.float32:
        raise mismatch("applies pow to", base, exponent)

    return call_c(flow, "pow", kind, base, exponent)


def _is_large(number: Value) -> bool:
    return number.kind is Big or (isinstance(number, Known) and abs(number.value) >= 2**24)


def _check_divisor(flow: Flow, kind: type, divisor: Value) -> None:
    if kind in (int, float):
        nonzero = Known(divisor.value != 0) if isinstance(divisor, Known) else Number(bool, as_bit(flow, divisor))
        flow.require(nonzero, ZeroDivisionError)
    else:
        flow.guard(as_bit(flow, divisor), "divides a NumPy number by zero")


def _by_sign(op: Any, a: Value, b: Value) -> bool | None:
    """A comparison's result, if it is the same for every positive int."""
    if isinstance(a, Number) and a.is_positive and isinstance(b, Known) and b.value <= 1:
        results = {op(each, b.value) for each in (1, 2)}
    elif isinstance(b, Number) and b.is_positive and isinstance(a, Known) and a.value <= 1:
        results = {op(a.value, each) for each in (1, 2)}
    else:
        return None
    return results.pop() if len(results) == 1 else None


def _compare(flow: Flow, symbol: str, a: Value, b: Value) -> IR:
    builder, kinds = flow.builder, (a.kind, b.kind)
    if not any(kind in FLOATS or kind is Big for kind in kinds):
        return builder.icmp_signed(symbol, as_integer(flow, a), as_integer(flow, b))
    kind = result_kind(flow, operator.mul, a, b) if np.float32 in kinds else float
    x, y = as_float(flow, a, kind), as_float(flow, b, kind)
    if Big in kinds:  # two that are this close may have been rounded past each other
        gap, size = (flow.code.intrinsic("fabs", each) for each in (builder.fsub(x, y), x if a.kind is Big else y))
        is_clear = builder.fcmp_ordered(">", gap, builder.fmul(size, DOUBLE(1e-12)))
        flow.guard(builder.or_(is_exact(flow, size), is_clear), TOO_LARGE)
    return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(symbol, x, y)


def _on_big(flow: Flow, op: Any, x: IR, y: IR) -> Value:
    builder = flow.builder
    result = builder.fadd(getattr(builder, f"f{_RING[op]}")(x, y), DOUBLE(0))  # an int has no -0
    if op is not operator.mul:  # a difference of rounded numbers is only as good as it is large
        size, left = flow.code.intrinsic("fabs", result), flow.code.intrinsic("fabs", x)
        is_large = builder.fcmp_ordered(">", builder.fmul(size, DOUBLE(4)), left)
        is_sound = builder.and_(builder.not_(is_exact(flow, result)), is_large)
        flow.guard(builder.or_(builder.and_(is_exact(flow, x), is_exact(flow, y)), is_sound), TOO_LARGE)
    return new_finite(flow, Big, result)


def _on_integers(flow: Flow, op: Any, kind: type, x: IR, y: IR) -> Value:
    builder = flow.builder
    if op is operator.mul:
        product = builder.smul_with_overflow(x, y)
        flow.guard(builder.not_(builder.extract_value(product, 1)), TOO_LARGE)
        return new_integer(flow, kind, builder.extract_value(product, 0))
    if op not in _DIVISIONS:
        return new_integer(flow, kind, getattr(builder, (_RING | _BITWISE)[op])(x, y))
    rest = builder.srem(x, y)
    signs_differ = builder.icmp_signed("<", builder.xor(rest, y), LONG(0))
    rounded_up = builder.and_(builder.icmp_signed("!=", rest, LONG(0)), signs_differ)
    if op is operator.mod:
        return Number(kind, builder.select(rounded_up, builder.add(rest, y), rest))
    return new_integer(flow, kind, builder.sub(builder.sdiv(x, y), builder.zext(rounded_up, LONG)))


def _on_floats(flow: Flow, op: Any, kind: type, x: IR, y: IR) -> Value:
    builder, zero = flow.builder, DOUBLE(0)
    if op in _RING:
        return new_float(flow, kind, getattr(builder, f"f{_RING[op]}")(x, y))
    if op is operator.truediv:
        return new_float(flow, kind, builder.fdiv(x, y))
    if kind is np.float32:
        raise mismatch(f"applies {op.__name__} to", Number(kind, x))
    rest = as_float(flow, call_c(flow, "fmod", kind, Number(kind, x), Number(kind, y)))
    signs_differ = builder.xor(builder.fcmp_ordered("<", rest, zero), builder.fcmp_ordered("<", y, zero))
    rounded_up = builder.and_(builder.fcmp_ordered("!=", rest, zero), signs_differ)
    if op is operator.mod:
        return Number(kind, flow.code.intrinsic("copysign", builder.select(rounded_up, builder.fadd(rest, y), rest), y))
    quotient = builder.fsub(builder.fdiv(builder.fsub(x, rest), y), builder.uitofp(rounded_up, DOUBLE))
    flow.guard(builder.fcmp_ordered("<", flow.code.intrinsic("fabs", quotient), DOUBLE(2.0**48)), TOO_LARGE)
    return Number(kind, flow.code.intrinsic("copysign", flow.code.intrinsic("rint", quotient), builder.fdiv(x, y)))

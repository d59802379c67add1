"""Conversions between numeric types, with their range guards."""

import functools
from typing import Any

import numpy as np
from llvmlite import ir

from harness.guest.rewards.compiler.codegen import BIT, DOUBLE, LONG, ir_type
from harness.guest.rewards.compiler.flow import Flow
from harness.guest.rewards.compiler.values import (
    BOOLS,
    EXACT,
    FLOATS,
    INTEGERS,
    IR,
    KINDS,
    NARROW,
    Big,
    Known,
    Number,
    Value,
    mismatch,
    python_type,
)

TOO_LARGE = "works with an integer too large to be exact"


def result_kind(flow: Flow, function: Any, *operands: Value) -> type:
    """The type that Python or NumPy itself gives for operands of these types."""
    try:
        kind = _kind_of_result(function, *map(python_type, operands))
    except TypeError:
        flow.throw(TypeError)
    if kind not in KINDS:
        raise mismatch(f"gets a {kind.__name__} from", *operands)
    return kind


@functools.cache
def _kind_of_result(function: Any, *kinds: type) -> type:
    with np.errstate(all="ignore"):
        return type(function(*(kind(1) for kind in kinds)))


def as_float(flow: Flow, number: Value, kind: type = float) -> IR:
    held = flow.code.ir_of(number)
    if held.type != DOUBLE:
        held = (flow.builder.uitofp if held.type == BIT else flow.builder.sitofp)(held, DOUBLE)
    return held if number.kind is kind else new_float(flow, kind, held).ir


def as_integer(flow: Flow, number: Value) -> IR:
    """Rounds a float toward zero."""
    held = flow.code.ir_of(number)
    if held.type == DOUBLE:
        flow.guard(is_exact(flow, held), TOO_LARGE)
        return flow.builder.fptosi(held, LONG)
    return flow.builder.zext(held, LONG)


def as_bit(flow: Flow, number: Value) -> IR:
    held = flow.code.ir_of(number)
    if held.type == DOUBLE:
        return flow.builder.fcmp_unordered("!=", held, DOUBLE(0))
    return held if held.type == BIT else flow.builder.icmp_signed("!=", held, LONG(0))


def new_float(flow: Flow, kind: type, held: IR) -> Number:
    if kind is np.float32:
        held = flow.builder.fpext(flow.builder.fptrunc(held, ir.FloatType()), DOUBLE)
    return Number(kind, held)


def new_finite(flow: Flow, kind: type, held: IR) -> Number:
    """For operations at which Python raises, or NumPy warns, when the result is not finite."""
    number = new_float(flow, kind, held)
    flow.guard(is_finite(flow, number.ir), "leaves the range or the domain of a function")
    return number


def new_integer(flow: Flow, kind: type, held: IR) -> Number:
    lowest, end = (np.iinfo(kind).min, np.iinfo(kind).max + 1) if kind in NARROW else (-EXACT, EXACT)
    flow.guard(flow.builder.icmp_unsigned("<", flow.builder.sub(held, LONG(lowest)), LONG(end - lowest)), TOO_LARGE)
    return Number(kind, held)


def not_nan(flow: Flow, number: Value) -> Value:
    if number.kind in FLOATS and not (isinstance(number, Known) and number.value == number.value):
        flow.guard(flow.builder.fcmp_ordered("ord", *[as_float(flow, number)] * 2), "works with NaN")
    return number


def is_finite(flow: Flow, held: IR) -> IR:
    return flow.builder.fcmp_ordered("<", flow.code.intrinsic("fabs", held), DOUBLE(np.inf))


def is_exact(flow: Flow, held: IR) -> IR:
    return flow.builder.fcmp_ordered("<", flow.code.intrinsic("fabs", held), DOUBLE(EXACT))


def convert(flow: Flow, number: Value, kind: type) -> Value:
    """`kind(number)`."""
    if python_type(number) is kind:
        return number
    lowest, end = (0, 2**7) if kind in NARROW else (-(2**31), 2**31)
    if isinstance(number, Known) and number.kind is not Big and lowest <= float(number.value) < end:
        return Known(kind(number.value))
    if kind in BOOLS:
        return Number(kind, as_bit(flow, number))
    if kind in FLOATS:
        return Number(kind, as_float(flow, number, kind))
    assert kind in INTEGERS
    if kind is int and ir_type(number.kind) is DOUBLE:
        whole = flow.code.intrinsic("trunc", as_float(flow, number))
        return new_finite(flow, Big, flow.builder.fadd(whole, DOUBLE(0)))  # an int has no -0
    return new_integer(flow, kind, as_integer(flow, number))

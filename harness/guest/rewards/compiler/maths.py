"""The builtins on numbers, and the `math` module."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from harness.guest.rewards.compiler.callbacks import call_python
from harness.guest.rewards.compiler.codegen import DOUBLE
from harness.guest.rewards.compiler.conversions import TOO_LARGE, as_float, convert, is_exact, is_finite, new_finite
from harness.guest.rewards.compiler.flow import Flow
from harness.guest.rewards.compiler.libm import call_c
from harness.guest.rewards.compiler.operators import binary, elements, truth, unary
from harness.guest.rewards.compiler.registry import compiles
from harness.guest.rewards.compiler.values import FLOATS, IR, Items, Known, Number, Value, constant, is_number, mismatch

# By their names in C, with the number of their arguments.
FROM_THE_LIBRARY = {"atan2": 2, "pow": 2} | dict.fromkeys(
    (
        "acos",
        "asin",
        "atan",
        "cos",
        "cosh",
        "erf",
        "exp",
        "expm1",
        "log10",
        "log1p",
        "log2",
        "sin",
        "sinh",
        "tan",
        "tanh",
    ),
    1,
)
_EXACT = {"sqrt": 1, "fabs": 1, "copysign": 2}

compiles(bool)(truth)


def numbers(flow: Flow, *values: Value) -> tuple[Value, ...]:
    if any(value.kind in (type(None), tuple, list) for value in values):
        flow.throw(TypeError)
    if not all(map(is_number, values)):
        raise mismatch("needs numbers, and has", *values)
    return values


def _floats(flow: Flow, *values: Value) -> list[IR]:
    return [as_float(flow, value) for value in numbers(flow, *values)]


@compiles(abs)
def _abs(flow: Flow, value: Value, /) -> Value:
    return unary(flow, abs, value)


@compiles(int)
def _int(flow: Flow, value: Value, /) -> Value:
    return convert(flow, numbers(flow, value)[0], int)


@compiles(float)
def _float(flow: Flow, value: Value, /) -> Value:
    return convert(flow, numbers(flow, value)[0], float)


@compiles(pow)
def _pow(flow: Flow, base: Value, exponent: Value, /) -> Value:
    return binary(flow, operator.pow, base, exponent)


@compiles(divmod)
def _divmod(flow: Flow, a: Value, b: Value, /) -> Value:
    return Items(tuple, tuple(binary(flow, op, *numbers(flow, a, b)) for op in (operator.floordiv, operator.mod)))


def _to_whole(rounding: str, flow: Flow, value: Value, /) -> Value:
    if numbers(flow, value)[0].kind in FLOATS:
        value = Number(float, flow.code.intrinsic(rounding, as_float(flow, value)))
    elif value.kind is np.bool_:
        raise mismatch("rounds", value)
    return convert(flow, value, int)


@compiles(round)
def _round(flow: Flow, value: Value, /, ndigits: Value | None = None) -> Value:
    if ndigits is None:
        return _to_whole("rint", flow, value)
    digits, builder = constant(ndigits, "a number of digits"), flow.builder
    if type(digits) is not int or not 0 <= digits <= 15 or not issubclass(numbers(flow, value)[0].kind, int | float):
        raise mismatch("rounds", value)
    if value.kind not in FLOATS:
        return convert(flow, value, int)
    x, scale = as_float(flow, value), DOUBLE(10.0**digits)
    scaled = builder.fmul(x, scale)
    flow.guard(builder.fcmp_ordered("<", flow.code.intrinsic("fabs", scaled), DOUBLE(2.0**50)), "rounds a large number")
    whole = flow.code.intrinsic("rint", scaled)
    if value.kind is float:  # Python rounds the true product, so what scaling lost settles a tie
        lost = flow.code.intrinsic("fma", x, scale, builder.fneg(scaled))
        is_tie = builder.fcmp_ordered("==", flow.code.intrinsic("fabs", builder.fsub(scaled, whole)), DOUBLE(0.5))
        is_settled = builder.and_(is_tie, builder.fcmp_ordered("!=", lost, DOUBLE(0)))
        whole = builder.select(
            is_settled, builder.fadd(scaled, flow.code.intrinsic("copysign", DOUBLE(0.5), lost)), whole
        )
    return Number(value.kind, builder.fdiv(whole, scale))


def _function(name: str, flow: Flow, /, *values: Value) -> Value:
    if len(values) != (FROM_THE_LIBRARY | _EXACT)[name]:
        flow.throw(TypeError)
    if name in _EXACT:
        return new_finite(flow, float, flow.code.intrinsic(name, *_floats(flow, *values)))
    return call_c(flow, name, float, *numbers(flow, *values))


@compiles(math.log)
def _log(flow: Flow, value: Value, base: Value | None = None, /) -> Value:
    logarithm = call_c(flow, "log", float, *numbers(flow, value))
    return logarithm if base is None else binary(flow, operator.truediv, logarithm, _log(flow, base))


@compiles(math.hypot)
def _hypot(flow: Flow, x: Value, y: Value, /) -> Value:
    a, b = _floats(flow, x, y)
    if x.kind in FLOATS or y.kind in FLOATS:  # Python has a way of its own, which rounds otherwise than C's
        return call_python(flow, math.hypot, (x, y), {})
    squares = flow.builder.fadd(flow.builder.fmul(a, a), flow.builder.fmul(b, b))
    flow.guard(is_exact(flow, squares), TOO_LARGE)
    return Number(float, flow.code.intrinsic("sqrt", squares))


@compiles(math.dist)
def _dist(flow: Flow, p: Value, q: Value, /) -> Value:
    a, b = elements(p) or (), elements(q) or ()
    if len(a) != 2 or len(b) != 2:
        raise mismatch("measures the distance between", p, q)

    def distance(*parts: Value) -> Value:
        if any(part.kind is not int for part in parts):
            parts = tuple(convert(flow, part, float) for part in numbers(flow, *parts))
        return _hypot(flow, *(binary(flow, operator.sub, parts[axis], parts[axis + 2]) for axis in (0, 1)))

    return flow.spread([*a, *b], distance)


def _test(test: Callable[[Flow, IR], IR], flow: Flow, value: Value, /) -> Value:
    return Number(bool, test(flow, *_floats(flow, value)))


def _scaled(factor: float, flow: Flow, value: Value, /) -> Value:
    return binary(flow, operator.mul, _float(flow, value), Known(factor))


FLOAT_TESTS: dict[str, Any] = {
    "isfinite": is_finite,
    "isnan": lambda flow, x: flow.builder.fcmp_unordered("uno", x, x),
    "isinf": lambda flow, x: flow.builder.fcmp_ordered("==", flow.code.intrinsic("fabs", x), DOUBLE(math.inf)),
}

for _name in FROM_THE_LIBRARY | _EXACT:
    compiles(getattr(math, _name))(functools.partial(_function, _name))
for _name in ("floor", "ceil"):
    compiles(getattr(math, _name))(functools.partial(_to_whole, _name))
for _name, _check in FLOAT_TESTS.items():
    compiles(getattr(math, _name))(functools.partial(_test, _check))
compiles(math.degrees)(functools.partial(_scaled, 180 / math.pi))
compiles(math.radians)(functools.partial(_scaled, math.pi / 180))

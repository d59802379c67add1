"""Calls from compiled code to pure Python functions that have no compiled form, cached by their inputs."""

import copy
import ctypes
import functools
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir

from harness.guest.rewards.compiler.codegen import DOUBLE, LONG
from harness.guest.rewards.compiler.conversions import as_float, as_integer, convert, is_finite
from harness.guest.rewards.compiler.flow import Flow
from harness.guest.rewards.compiler.values import (
    EXACT,
    FLOATS,
    IR,
    KINDS,
    Big,
    Items,
    Mismatch,
    Number,
    Value,
    lower,
    python_type,
)
from harness.guest.rewards.dependencies import is_plain
from harness.guest.rewards.refusal import name_of

# A row is a function's number, its inputs and its answer. An input's hash picks a pair of rows.
_INPUTS, _ROW, _HASH_BITS = 2, 4, 16
_MIXER = LONG(0x5851F42D4C957F2D)
_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int64, *[ctypes.c_double] * (1 + _INPUTS))
_CALLBACK_TYPE = ir.FunctionType(DOUBLE, [LONG, *[DOUBLE] * (1 + _INPUTS)])

ARRAYS = {"answers": DOUBLE, "callback": LONG}


@dataclass(frozen=True)
class _Callback:
    call: Callable[..., Any]  # of the inputs, as floats
    kind: type


class Callbacks:
    """The Python side, for one program."""

    def __init__(self, functions: list[_Callback]) -> None:
        self._functions, self._callback = functions, _CALLBACK(self._answer)
        self._rows = np.zeros((2 << _HASH_BITS if functions else 0, _ROW))
        self.arrays = self._rows, np.array([ctypes.cast(self._callback, ctypes.c_void_p).value], np.uint64)

    def _answer(self, row: int, number: float, *inputs: float) -> float:
        """NaN hands the genome back."""
        function = self._functions[int(number) - 1]
        try:
            with warnings.catch_warnings(action="error"):
                answer = function.call(*inputs)
        except Exception:
            return math.nan
        kind = type(answer)
        if kind is not function.kind or not (kind in FLOATS or abs(int(answer)) < EXACT):
            return math.nan
        self._rows[row + bool(self._rows[row, 0])] = number, *inputs, answer
        return float(answer)


def call_python(flow: Flow, function: Any, arguments: tuple[Value, ...], keywords: dict[str, Value]) -> Value:
    inputs: list[Number] = []
    refusal = Mismatch(f"calls {name_of(function)} on values from the game")

    def recipe(value: Value) -> Callable[[tuple[float, ...]], Any]:
        if isinstance(value, Number):
            place, kind = len(inputs), python_type(value)
            inputs.append(Number(int, as_integer(flow, value)) if value.kind is Big else value)
            return lambda given: kind(given[place])
        if isinstance(value, Items):
            parts, make = [*map(recipe, value.items)], np.array if value.kind is np.ndarray else value.kind
            return lambda given: make([part(given) for part in parts])
        if not is_plain(known := lower(value)):
            raise refusal
        own = copy.deepcopy(known)  # the original may change after an equal object has taken its name
        return lambda _: own

    def call(*given: float) -> Any:
        return function(*(part(given) for part in placed), **{name: part(given) for name, part in named.items()})

    try:
        placed, named = [*map(recipe, arguments)], {name: recipe(value) for name, value in keywords.items()}
        with warnings.catch_warnings(action="ignore"):
            kind = type(call(*[1.0] * len(inputs)))
    except Exception:
        raise refusal from None
    if kind not in KINDS or len(inputs) > _INPUTS:
        raise refusal
    flow.callbacks.append(_Callback(call, kind))
    key = [DOUBLE(len(flow.callbacks)), *(as_float(flow, each) for each in inputs), *[DOUBLE(0)] * _INPUTS]
    answer = _look_up(flow, key[: 1 + _INPUTS])
    flow.guard(is_finite(flow, answer), f"gets an error, or an unusual result, from {name_of(function)}")
    if kind is int:
        return Number(int, flow.builder.fptosi(answer, LONG))
    return convert(flow, Number(float, answer), kind)


def _look_up(flow: Flow, key: list[IR]) -> IR:
    builder, arrays = flow.builder, flow.code.arrays
    bits, mixed = [builder.bitcast(part, LONG) for part in key], LONG(0)
    for part in bits:  # a small number's low bits are all zero
        mixed = builder.mul(builder.xor(builder.xor(mixed, part), builder.lshr(part, LONG(32))), _MIXER)
    first_row = builder.mul(builder.lshr(mixed, LONG(64 - _HASH_BITS)), LONG(2))

    def search(found: object) -> Value:
        for row in (first_row, builder.add(first_row, LONG(1))):
            start = builder.gep(arrays["answers"], [builder.mul(row, LONG(_ROW))])
            *stored, answer = (builder.load(builder.gep(start, [LONG(place)])) for place in range(_ROW))
            tests = (builder.icmp_signed("==", builder.bitcast(a, LONG), b) for a, b in zip(stored, bits, strict=True))
            is_it = Number(bool, functools.reduce(builder.and_, tests))
            flow.branch(is_it, functools.partial(flow.leave, found, Number(float, answer)))
        callback = builder.inttoptr(builder.load(arrays["callback"]), _CALLBACK_TYPE.as_pointer())
        return Number(float, builder.call(callback, [first_row, *key]))

    return flow.code.ir_of(flow.labelled(search))

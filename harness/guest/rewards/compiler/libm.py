"""Calls of the C library's maths."""

import ctypes

from harness.guest.rewards.compiler.codegen import LONG, link
from harness.guest.rewards.compiler.conversions import as_float, as_integer, new_finite
from harness.guest.rewards.compiler.flow import Flow
from harness.guest.rewards.compiler.values import INTEGERS, Big, Known, Number, Value

_TABLED = 256


def call_c(flow: Flow, name: str, kind: type, *numbers: Value) -> Value:
    """Where only a small integer varies, as in `log(len(env.snake))` or `0.99 ** env.steps`, this reads a table."""
    symbol = f"c_{name}"  # under its own name, LLVM would swap it for code that rounds otherwise
    function = ctypes.CFUNCTYPE(*[ctypes.c_double] * (1 + len(numbers)))(link(name, symbol))

    def called() -> Value:
        return Number(kind, flow.code.call(symbol, *(as_float(flow, number) for number in numbers)))

    def table_or_call(index: Value) -> Value:
        fixed = [number.value if isinstance(number, Known) else None for number in numbers]
        table = [function(*(each if value is None else float(value) for value in fixed)) for each in range(_TABLED)]
        place = as_integer(flow, index)
        is_tabled = Number(bool, flow.builder.icmp_unsigned("<", place, LONG(_TABLED)))
        return flow.branch(is_tabled, lambda: Number(kind, flow.code.look_up(table, place)), called)

    varying = [number for number in numbers if not isinstance(number, Known) or number.kind is Big]
    result = table_or_call(varying[0]) if len(varying) == 1 and varying[0].kind in INTEGERS else called()
    return new_finite(flow, kind, flow.code.ir_of(result))

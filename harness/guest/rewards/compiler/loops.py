"""Counted loops."""

from collections.abc import Callable

from harness.guest.rewards.compiler.codegen import LONG
from harness.guest.rewards.compiler.flow import Flow, Slot
from harness.guest.rewards.compiler.values import IR, Known, Number, Value

Body = Callable[[Value], object]

MOST_TURNS = 100_000  # a loop that may never end belongs in Python, where a stall can be traced to its line
MOST_UNROLLED = 32


def count_up(flow: Flow, count: Value, body: Body, most_unrolled: int = MOST_UNROLLED) -> None:
    """Compiles `for place in range(count)`: unrolled if the count is known and small."""
    if isinstance(count, Known) and count.value <= most_unrolled:
        copies = flow.unrolled_copies
        flow.unrolled_copies *= count.value
        try:
            for place in range(count.value):
                body(Known(place))
        finally:
            flow.unrolled_copies = copies
        return
    held = flow.code.ir_of(count)
    flow.guard(flow.builder.icmp_signed("<", held, LONG(MOST_TURNS)), "has a very long loop")
    count_up_to(flow, lambda: held, body)


def count_up_to(flow: Flow, end_of: Callable[[], IR], body: Body) -> None:
    """The end is worked out again before each turn."""

    def turn(end: object) -> None:
        place = flow.code.ir_of(counter.get())
        flow.branch(Number(bool, flow.builder.icmp_signed(">=", place, end_of())), lambda: flow.leave(end))
        body(counter.get())
        counter.set(Number(int, flow.builder.add(place, LONG(1), flags=["nsw"])))

    with Slot(flow, Number(int, LONG(0))) as counter:
        flow.labelled(lambda end: flow.repeat(lambda: turn(end)))

"""The abstract values that stand for Python's objects at compile time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from harness.guest.rewards.refusal import Refusal

IR = Any  # an llvmlite value

EXACT = 2**53  # no integer is let past this, so each is also an exact float
LONGEST_ARRAY = 32


class Big(int):
    """The kind of a Python int that may pass `EXACT`, such as a power. It is held as the nearest float."""


BOOLS = (bool, np.bool_)
INTEGERS = (int, np.int64, np.int32)
FLOATS = (float, np.float64, np.float32)
KINDS = (*BOOLS, *INTEGERS, *FLOATS, Big)


class Mismatch(Refusal):
    """An operation has no compiled form for these types."""


class Unbounded(Mismatch):
    """Items were wanted one by one, from a loop whose length depends on the game."""


class Value:
    kind: Any  # its Python type


@dataclass(eq=False)
class Known(Value):
    """An object that is the same at every step."""

    value: Any

    def __post_init__(self) -> None:
        self.kind = Big if type(self.value) is int and abs(self.value) > EXACT else type(self.value)
        if self.kind is np.int64 and abs(int(self.value)) > EXACT:
            raise Refusal("uses a NumPy integer that may overflow")


@dataclass(eq=False)
class Number(Value):
    kind: type
    ir: IR  # an i1, an i64 or a double; a float32 is a double that has been rounded
    is_positive: bool = False  # known of the snake's length, so that `if not env.snake:` leaves no code


@dataclass(eq=False)
class Compound(Value):
    kind: Any
    items: tuple[Value, ...]
    keys: tuple[Any, ...] = ()


class Items(Compound):
    """A tuple, a list or a flat array."""


class Entries(Compound):
    """A dict whose keys are known."""


class Members(Compound):
    """A set display of constants. Python's own compiler decides its order, so it can only be searched."""


class Storage(Protocol):
    def item(self, place: Value) -> Value: ...


class SnakeStorage(Storage, Protocol):
    def place_of(self, x: IR, y: IR) -> Value:
        """How far behind the head a cell is: past the tail if it is not on the snake."""
        ...


@dataclass(eq=False, kw_only=True)
class Slice(Compound):
    """A sequence whose length depends on the game. Its items are where it starts and stops in its storage."""

    storage: Storage


@dataclass(eq=False, kw_only=True)
class Cells(Slice):
    """Part of the snake, counted from the head."""

    storage: SnakeStorage


class CellSet(Compound):
    """A set of cells. Its items are words of bits."""


class Span(Compound):
    """A range. Its items are its start, its step and its length."""


@dataclass(eq=False)
class Ref(Value):
    """A list, dict or set that the reward made and may change. What it holds now is in the store."""

    kind: type
    is_kept: bool = False  # on `env`, from step to step


@dataclass(eq=False)
class Choice(Value):
    """One of several values of unlike shapes, such as None or a tuple. `tag` is the number of the shape."""

    tag: IR
    options: tuple[Value, ...]
    kind = None


@dataclass(eq=False)
class Callee(Value):
    """A nested function, or a method of a builtin type."""

    call: Callable[[list[Value], dict[str, Value]], Value]
    kind = None


@dataclass(eq=False)
class Bound(Value):
    """A method of one of the solution's own objects."""

    function: Value
    owner: Value
    kind = None


@dataclass(eq=False)
class Lazy(Value):
    """An iterator, or a dict's view. `each(body)` compiles a loop over it."""

    each: Callable[[Callable[[Value], object]], object]
    source: Value | None = None  # the dict, if it is a view
    kind = None


@dataclass(eq=False)
class Env(Value):
    """The game's attributes. Those that the reward adds are variables in the store."""

    kind: type
    attributes: dict[str, Value]
    is_open = True


@dataclass(eq=False)
class Marker(Value):
    name: str
    kind = None


UNBOUND = Marker("unbound")
STALE = Marker("stale")  # what was not carried from one step, or one turn of a loop, to the next
NONE, TRUE, FALSE = Known(None), Known(True), Known(False)


def lift(value: Any) -> Value:
    is_small_array = type(value) is np.ndarray and value.ndim == 1 and 0 < len(value) <= LONGEST_ARRAY
    if type(value) is tuple or (is_small_array and value.dtype.type in KINDS):
        return Items(type(value), tuple(map(lift, value)))
    return Known(value)


def lower(value: Value) -> Any:
    """The object itself. Raises `LookupError` if any of it depends on the game."""
    match value:
        case Known():
            return value.value
        case Items():
            return (np.array if value.kind is np.ndarray else value.kind)([*map(lower, value.items)])
        case Entries():
            return dict(zip(value.keys, map(lower, value.items), strict=True))
    raise LookupError


def constant(value: Value, what: str) -> Any:
    try:
        return lower(value)
    except LookupError:
        raise Refusal(f"uses {what} that depends on the game") from None


def is_number(value: Value) -> bool:
    return isinstance(value, Known | Number) and value.kind in KINDS


def python_type(value: Value) -> type:
    if value.kind is None:
        raise Mismatch("asks for the type of a function or an iterator")
    return int if value.kind is Big else value.kind


def options_of(value: Value) -> tuple[Value, ...]:
    return value.options if isinstance(value, Choice) else (value,)


def mismatch(doing: str, *values: Value) -> Mismatch:
    names = ("an iterator or function" if value.kind is None else python_type(value).__name__ for value in values)
    return Mismatch(f"{doing} {' and '.join(names)}")

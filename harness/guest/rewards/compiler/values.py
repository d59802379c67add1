"""The abstract values that stand for Python's objects at compile time."""

import enum
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, NoReturn, Protocol

import numpy as np

from harness.guest.rewards.dependencies import is_plain
from harness.guest.rewards.refusal import Refusal

IR = Any  # an llvmlite value

EXACT = 2**53  # no integer is let past this, so each is also an exact float
LONGEST_ARRAY = 32


class Big(int):
    """The kind of a Python int that may pass `EXACT`, such as a power. It is held as the nearest float."""


BOOLS = (bool, np.bool_)
NARROW = (np.int32, np.int16, np.int8, np.uint8)
INTEGERS = (int, np.int64, *NARROW)
FLOATS = (float, np.float64, np.float32)
KINDS = (*BOOLS, *INTEGERS, *FLOATS, Big)
MAPPINGS = (dict, defaultdict, Counter)
SETS = (set, frozenset)
MUTABLE = (list, deque, set, np.ndarray, *MAPPINGS)


class Mismatch(Refusal):
    """An operation has no compiled form for these types."""


class Unbounded(Mismatch):
    """Items were wanted one by one, from a loop whose length depends on the game."""


class Value:
    kind: Any  # its Python type
    # Of a collection: where the code makes it, or the id of Python's own object. Only a hint for `Flow.promote`.
    site: Hashable = None


@dataclass(eq=False)
class Known(Value):
    """An object that is the same at every step."""

    value: Any
    site: Hashable = None

    def __post_init__(self) -> None:
        if self.site is None and type(self.value) in MUTABLE:
            self.site = id(self.value)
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
    keys: tuple[Any, ...] = ()  # what is static about it, beside its kind
    site: Hashable = None


class Items(Compound):
    """A tuple, a list, a flat array or a slice object. The key of a named tuple is its class."""


class Entries(Compound):
    """A dict whose keys are known."""


class Members(Compound):
    """A set display of constants. Python's own compiler decides its order, so it can only be searched."""


class Fields(Compound):
    """The attributes of an instance that the reward made. Its keys are their names."""


class SnakeStorage(Protocol):
    def item(self, place: Value) -> Value: ...

    def place_of(self, x: IR, y: IR) -> Value:
        """How far behind the head a cell is: past the tail if it is not on the snake."""
        ...


@dataclass(eq=False, kw_only=True)
class Cells(Compound):
    """The snake, or an unchanged copy of part of it, within one step. Its items are where it starts and stops."""

    storage: SnakeStorage


@dataclass(eq=False, kw_only=True)
class Pointer(Compound):
    """A collection on the heap. Its item is its address, and its key a deque's maxlen or a dict's default."""

    heap_type: Any


class Strided(Pointer):
    """An array on the heap. Its items are an address, an offset, a shape and strides."""

    @property
    def dtype(self) -> type:
        return self.keys[0]

    @property
    def is_writable(self) -> bool:
        return self.keys[1]

    @property
    def shape(self) -> tuple[Value, ...]:
        return self.items[2 : len(self.items) // 2 + 1]

    @property
    def strides(self) -> tuple[Value, ...]:
        return self.items[len(self.items) // 2 + 1 :]


class Span(Compound):
    """A range. Its items are its start, its step and its length."""


@dataclass(eq=False)
class Ref(Value):
    """A list, dict or instance of a static shape, replaced by scalars. What it holds now is in the store."""

    kind: Any
    site: Hashable
    is_kept: bool = False  # from step to step
    is_pinned: bool = False  # it stands for an object that Python made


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
    literal: Any = None  # what it returns, if it is as simple as `lambda: 0`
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
class EnvMap(Value):
    """A dict whose entries are variables of `env`: `vars(env)`, or a global one keyed by `env` or its id."""

    kind: type
    place: Any = None


@dataclass(eq=False)
class Marker(Value):
    name: str
    kind = None


@dataclass(eq=False)
class Stale(Value):
    """What was not carried from one step, or one turn of a loop, to the next."""

    promote: Callable[[Value, str], NoReturn]
    site: Hashable

    @property
    def kind(self) -> NoReturn:
        self.promote(self, "reads something that has two names, or that lasts for one step or one turn of a loop")


class _Inherited(Value):
    """What an earlier genome may have left under the same `id(env)`. It can be passed on, but not looked at."""

    @property
    def kind(self) -> NoReturn:
        self.refuse()

    def refuse(self) -> NoReturn:
        raise Refusal("may read what an earlier genome left under id(env); set it anew when env.steps == 1")


UNBOUND, ENV_ID, INHERITED = Marker("unbound"), Marker("id(env)"), _Inherited()
NONE, TRUE, FALSE = Known(None), Known(True), Known(False)


def lift(value: Any) -> Value:
    is_small_array = type(value) is np.ndarray and value.ndim == 1 and 0 < len(value) <= LONGEST_ARRAY
    if type(value) is tuple or (is_small_array and value.dtype.type in KINDS):
        site = id(value if value.base is None else value.base) if is_small_array else None
        return Items(type(value), tuple(map(lift, value)), site=site)
    return Known(value)


def lower(value: Value) -> Any:
    """The object itself. Raises `LookupError` if any of it depends on the game."""
    match value:
        case Known():
            return value.value
        case Items(keys=(named_tuple,)):
            return tuple.__new__(named_tuple, map(lower, value.items))
        case Items() if value.kind is slice:
            return slice(*map(lower, value.items))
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
    if isinstance(value, Items) and value.keys:
        return value.keys[0]
    return int if value.kind is Big else value.kind


def options_of(value: Value) -> tuple[Value, ...]:
    return value.options if isinstance(value, Choice) else (value,)


def parts_of(value: Value) -> Iterator[Value]:
    """The value, and every part and form of it."""
    yield value
    for part in value.items if isinstance(value, Compound) else value.options if isinstance(value, Choice) else ():
        yield from parts_of(part)


def shape_of(value: Value) -> Any:
    """Values of one shape can share phi nodes, or words of the heap."""
    if is_number(value):
        return value.kind
    if isinstance(value, Items) and value.kind is np.ndarray:
        return np.ndarray, len(value.items), value.items[0].kind
    if isinstance(value, Compound):
        return type(value), value.kind, len(value.items), repr(value.keys)
    if isinstance(value, Known):
        return value.kind, value.value if value.kind in (str, range) else id(value.value)
    return value


def is_member(value: Value) -> bool:
    """Of an Enum."""
    return isinstance(value, Known) and isinstance(value.value, enum.Enum) and is_plain(value.value)


def as_operand(value: Any) -> Value:
    """An IntEnum's member acts as its number."""
    return Known(int(value.value)) if is_member(value) and isinstance(value.value, int) else value


def is_storable(value: Value) -> bool:
    """Whether a heap object can hold it by value. A flat array counts, since one that changes is on the heap."""
    if isinstance(value, Choice):
        return all(map(is_storable, value.options))
    if isinstance(value, Items):
        return value.kind in (tuple, np.ndarray) and all(map(is_storable, value.items))
    return is_number(value) or value.kind in (str, type(None)) or is_member(value)


def mismatch(doing: str, *values: Value) -> Mismatch:
    names = ("an iterator or function" if value.kind is None else python_type(value).__name__ for value in values)
    return Mismatch(f"{doing} {' and '.join(names)}")

"""Variables outside `env`: globals, closures, defaults and attributes. Each is constant unless the reward sets it."""

import contextlib
from types import CellType, FunctionType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from harness.guest.rewards.compiler.facts import Restart
from harness.guest.rewards.compiler.flow import Flow
from harness.guest.rewards.compiler.values import UNBOUND, EnvMap, Value, lift
from harness.guest.rewards.dependencies import MISSING


class Default(NamedTuple):
    """The name of an OuterPlace that is a parameter's default. A positional one is counted from the end."""

    parameter: str
    position: int | None


class OuterPlace:
    """`holder` is a module's dict, a closure's cell, or an object with attributes. No code of the solution's runs."""

    is_open = True

    def __init__(self, holder: Any, name: str | Default) -> None:
        self._holder, self._name = holder, name
        self.name = name.parameter if isinstance(name, Default) else name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, OuterPlace) and self._holder is other._holder and self._name == other._name

    def __hash__(self) -> int:
        return hash((id(self._holder), self._name))

    def read(self) -> Any:
        holder, name = self._holder, self._name
        if isinstance(name, Default):
            with contextlib.suppress(LookupError, TypeError):
                return holder.__kwdefaults__[self.name] if name.position is None else holder.__defaults__[name.position]
        elif type(holder) is not CellType:
            return (holder if type(holder) is dict else vars(holder)).get(name, MISSING)
        else:
            with contextlib.suppress(ValueError):  # an empty cell
                return holder.cell_contents
        return MISSING

    def write(self, value: Any) -> None:
        holder, name = self._holder, "cell_contents" if type(self._holder) is CellType else self.name
        if value is self.read() or isinstance(self._name, Default):  # a default changes only in place
            return
        if type(holder) is dict:
            holder.pop(name) if value is MISSING else holder.update({name: value})
        else:
            delattr(holder, name) if value is MISSING else setattr(holder, name, value)


def outer_place(function: FunctionType, name: str) -> OuterPlace:
    """A closure's variable, or else a global."""
    if name in function.__code__.co_freevars:
        return OuterPlace((function.__closure__ or ())[function.__code__.co_freevars.index(name)], name)
    return OuterPlace(function.__globals__, name)


def read_place(flow: Flow, place: OuterPlace) -> Value:
    """It may be UNBOUND."""
    if place in flow.facts.state:
        return flow.store[place, ""]
    kind = type(place.read())
    if kind is WeakKeyDictionary or (kind is dict and place in flow.facts.keyed_by_env):
        flow.facts.keyed_by_env.setdefault(place, None)
        flow.dependencies.watch(place, lambda: type(place.read()))
        return EnvMap(kind, place)
    found = flow.places[place] = flow.dependencies.watch(place, place.read)
    return UNBOUND if found is MISSING else lift(found)


def write_place(flow: Flow, place: OuterPlace, value: Value) -> None:
    if place not in flow.facts.state:
        flow.facts.state[place] = None
        raise Restart
    flow.store[place, ""] = value

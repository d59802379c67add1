"""Attributes, and the builtins that probe objects."""

import abc
import enum
import inspect
from collections.abc import Callable
from types import FunctionType, ModuleType, UnionType
from typing import Any

import numpy as np

from harness.game.env import ATTRIBUTES
from harness.guest.rewards.compiler.flow import Flow
from harness.guest.rewards.compiler.methods import method
from harness.guest.rewards.compiler.registry import compiles
from harness.guest.rewards.compiler.values import (
    FALSE,
    STALE,
    TRUE,
    UNBOUND,
    Bound,
    Callee,
    Env,
    Items,
    Known,
    Value,
    constant,
    lift,
    mismatch,
    python_type,
)
from harness.guest.rewards.dependencies import MISSING, is_plain
from harness.guest.rewards.refusal import Refusal

Missing = Callable[[], Any]


def get_attribute(flow: Flow, owner: Value, name: str, missing: Missing | None = None) -> Value:
    otherwise = missing or (lambda: flow.throw(AttributeError))
    return flow.split(owner, lambda form: _get(flow, form, name, otherwise))


def _get(flow: Flow, owner: Value, name: str, missing: Missing) -> Value:
    if isinstance(owner, Env):
        return _of_env(flow, owner, name, missing)
    if isinstance(owner, Known) and _is_object(owner):
        return _of_object(flow, owner, name, missing)
    kind = python_type(owner)
    if not _instances_have(kind, name):
        return missing()
    if name == "__class__":
        return Known(kind)
    if kind is np.ndarray and name in ("shape", "size", "ndim"):
        return lift(
            getattr(np.empty(len(owner.items)) if isinstance(owner, Items) else constant(owner, "a shape"), name)
        )
    if not callable(getattr(kind, name)):
        raise mismatch(f"reads .{name} of", owner)
    return method(flow, owner, name)


def _instances_have(kind: type, name: str) -> bool:
    """`hasattr(kind, name)` would also find what only the class has, such as `__call__`."""
    return any(name in vars(base) for base in kind.__mro__)


def _is_object(value: Value) -> bool:
    """As against data, whose attributes follow from its type."""
    if not isinstance(value, Known) or value.kind in (list, dict):
        return False
    return value.kind is type or not is_plain(value.value)


def _of_env(flow: Flow, env: Env, name: str, missing: Missing) -> Value:
    if name in env.attributes:
        return env.attributes[name]

    def read(value: Value) -> Value:
        if value is STALE:
            raise Refusal(f"keeps a collection in env.{name} that is shared, nested or as long as the snake")
        if value is not UNBOUND:
            return value
        if _is_the_games(flow, env, name):
            return Callee(lambda *_: _refuse(f"calls env.{name}()"))
        return missing()

    return flow.split(flow.store.get((env, name), UNBOUND), read)


def _is_the_games(flow: Flow, env: Env, name: str) -> bool:
    """Whether it is a method of `env`."""
    found = flow.dependencies.attribute(env.kind, name)
    if name.startswith(("__", "_BaseEnv")) or not (found is MISSING or isinstance(found, FunctionType)):
        raise Refusal(f"uses env.{name}")
    return found is not MISSING


def _of_object(flow: Flow, owner: Known, name: str, missing: Missing) -> Value:
    if name == "__name__" and owner.kind in (type, abc.ABCMeta):
        return Known(owner.value.__name__)
    if name.startswith("__") and not name.endswith("__"):  # inside a class, Python stores it under another name
        raise Refusal(f"uses .{name}, a name that Python mangles")
    found = flow.dependencies.attribute(owner.value, name)
    if found is MISSING:
        return missing()
    if owner.kind is ModuleType or not hasattr(type(found), "__get__"):
        return lift(found)
    is_class = isinstance(owner.value, type)
    if type(found) is staticmethod:
        return Known(found.__func__)
    if type(found) is classmethod:
        return Bound(Known(found.__func__), owner if is_class else Known(owner.kind))
    if type(found) is FunctionType:
        is_method = not is_class and inspect.getattr_static(owner.kind, name, None) is found
        return Bound(Known(found), owner) if is_method else Known(found)
    raise Refusal(f"reads .{name}, which its object computes")


def set_attribute(flow: Flow, owner: Value, name: str, value: Value) -> None:
    """Setting it to UNBOUND deletes it."""
    if not isinstance(owner, Env):
        raise Refusal(f"sets .{name} outside env, where it would outlast the genome; keep it on env")
    if name in ATTRIBUTES or _is_the_games(flow, owner, name):
        raise Refusal(f"changes env.{name}")
    if value is UNBOUND:
        flow.require(_hasattr(flow, owner, Known(name)), AttributeError)
    flow.store[owner, name] = value


def _refuse(reason: str) -> Value:
    raise Refusal(reason)


def _with_name(flow: Flow, name: Value, action: Callable[[str], Any]) -> Value:
    def named(form: Value) -> Any:
        if not isinstance(form, Known) or form.kind is not str:
            raise mismatch("names an attribute by", form)
        return action(form.value)

    return flow.split(name, named)


@compiles(getattr, raw=True)
def _getattr(flow: Flow, owner: Value, name: Value, default: Value | None = None, /) -> Value:
    return _with_name(flow, name, lambda name: get_attribute(flow, owner, name, (lambda: default) if default else None))


@compiles(hasattr, raw=True)
def _hasattr(flow: Flow, owner: Value, name: Value, /) -> Value:
    def probe(form: Value, name: str) -> Value:
        if not (isinstance(form, Env) or _is_object(form)):
            return Known(_instances_have(python_type(form), name))
        return flow.labelled(lambda absent: (_get(flow, form, name, lambda: flow.leave(absent, FALSE)), TRUE)[1])

    return _with_name(flow, name, lambda name: flow.split(owner, lambda form: probe(form, name)))


@compiles(setattr, raw=True)
def _setattr(flow: Flow, owner: Value, name: Value, value: Value, /) -> Value:
    return _with_name(flow, name, lambda name: set_attribute(flow, owner, name, value))


@compiles(delattr, raw=True)
def _delattr(flow: Flow, owner: Value, name: Value, /) -> Value:
    return _setattr(flow, owner, name, UNBOUND)


@compiles(isinstance, raw=True)
def _isinstance(flow: Flow, value: Value, classes: Value, /) -> Value:
    wanted = constant(classes, "a class")
    if not _follow_inheritance(wanted):
        raise Refusal("calls isinstance() with a class that has a test of its own")
    return flow.split(value, lambda form: Known(issubclass(python_type(form), wanted)))


def _follow_inheritance(classes: Any) -> bool:
    if isinstance(classes, tuple | UnionType):
        return all(map(_follow_inheritance, classes if isinstance(classes, tuple) else classes.__args__))
    return type(classes) in (type, abc.ABCMeta, enum.EnumType) or getattr(classes, "__module__", "") == "typing"


@compiles(type, raw=True)
def _type(flow: Flow, value: Value, /) -> Value:
    return flow.split(value, lambda form: Known(python_type(form)))


@compiles(callable, raw=True)
def _callable(flow: Flow, value: Value, /) -> Value:
    def test(form: Value) -> Value:
        return Known(isinstance(form, Callee | Bound) or (isinstance(form, Known) and callable(form.value)))

    return flow.split(value, test)

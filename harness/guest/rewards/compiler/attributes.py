"""Attributes, and the builtins that probe objects."""

import abc
import enum
import inspect
from collections import deque
from collections.abc import Callable, Sequence
from types import FunctionType, MemberDescriptorType, ModuleType, UnionType
from typing import Any

import numpy as np

from harness.game.env import ATTRIBUTES
from harness.guest.rewards.compiler import prelude, strided
from harness.guest.rewards.compiler.flow import Flow
from harness.guest.rewards.compiler.loops import count_up
from harness.guest.rewards.compiler.mappings import Missing, read_variable
from harness.guest.rewards.compiler.methods import method
from harness.guest.rewards.compiler.places import OuterPlace, read_place, write_place
from harness.guest.rewards.compiler.records import get_field, has_dict, is_frozen, is_record, set_field
from harness.guest.rewards.compiler.registry import compiles
from harness.guest.rewards.compiler.sequences import new_lazy
from harness.guest.rewards.compiler.values import (
    ENV_ID,
    FALSE,
    MUTABLE,
    SETS,
    TRUE,
    UNBOUND,
    Bound,
    Callee,
    Env,
    EnvMap,
    Items,
    Known,
    Lazy,
    Ref,
    Strided,
    Value,
    constant,
    is_member,
    lift,
    mismatch,
    python_type,
)
from harness.guest.rewards.compiler.vectors import maxlen_of
from harness.guest.rewards.dependencies import MISSING, computes_attributes, is_plain, is_plain_enum
from harness.guest.rewards.refusal import Refusal


def get_attribute(flow: Flow, owner: Value, name: str, missing: Missing | None = None) -> Value:
    otherwise = missing or (lambda: flow.throw(AttributeError))
    return flow.split(owner, lambda form: _get(flow, form, name, otherwise))


def _get(flow: Flow, owner: Value, name: str, missing: Missing) -> Value:
    if isinstance(owner, Env):
        return _of_env(flow, owner, name, missing)
    if _is_object(owner):
        return _of_object(flow, owner, name, missing)
    kind = python_type(owner)
    if not _instances_have(kind, name):
        return missing()
    if name == "__class__":
        return Known(kind)
    if isinstance(owner, Items) and owner.keys and name not in ("count", "index"):
        is_field = name in owner.keys[0]._fields
        return owner.items[owner.keys[0]._fields.index(name)] if is_field else _of_object(flow, owner, name, missing)
    if kind is np.ndarray and name in ("shape", "size", "ndim"):
        return _dimensions(flow, owner)[name]
    if isinstance(owner, Strided) and name == "T" and len(owner.shape) == 2:  # only to unpack: its layout is not C's
        return new_lazy(
            flow, lambda body: count_up(flow, owner.shape[1], lambda at: body(strided.line(flow, owner, at, 1)))
        )
    if kind is deque and name == "maxlen":
        return maxlen_of(owner)
    if not callable(getattr(kind, name)):
        raise mismatch(f"reads .{name} of", owner)
    return method(flow, owner, name)


def _dimensions(flow: Flow, array: Value) -> dict[str, Value]:
    if isinstance(array, Strided):
        shape = array.shape
        return {"shape": Items(tuple, shape), "size": strided.size_of(flow, shape), "ndim": Known(len(shape))}
    like = np.empty(len(array.items)) if isinstance(array, Items) else constant(array, "a shape")
    return {name: lift(getattr(like, name)) for name in ("shape", "size", "ndim")}


def _instances_have(kind: type, name: str) -> bool:
    """`hasattr(kind, name)` would also find what only the class has, such as `__call__`."""
    return any(name in vars(base) for base in kind.__mro__)


def _is_object(value: Value) -> bool:
    """As against data, whose attributes follow from its type."""
    if not isinstance(value, Known) or value.kind in MUTABLE:
        return isinstance(value, Ref) and value.kind not in (list, dict)
    return value.kind is type or is_member(value) or not is_plain(value.value)


def _of_env(flow: Flow, env: Env, name: str, missing: Missing) -> Value:
    if name in env.attributes:
        return env.attributes[name]
    if name == "__dict__":
        return EnvMap(dict)

    def not_set() -> Value:
        return Callee(lambda *_: _refuse(f"calls env.{name}()")) if _is_the_games(flow, env, name) else missing()

    return read_variable(flow, name, not_set)


def _is_the_games(flow: Flow, env: Env, name: str) -> bool:
    """Whether it is a method of `env`."""
    found = flow.dependencies.attribute(env.kind, name)
    if name.startswith(("__", "_BaseEnv")) or not (found is MISSING or isinstance(found, FunctionType)):
        raise Refusal(f"uses env.{name}")
    return found is not MISSING


def _of_object(flow: Flow, owner: Value, name: str, missing: Missing) -> Value:
    """Python's look-up: a data descriptor of the class, then the object's own attributes, then its classes'."""
    held: Any = owner.value if isinstance(owner, Known) else None
    kind = python_type(owner)
    if name == "__name__" and kind in (type, abc.ABCMeta):
        return Known(held.__name__)
    if held is dict and name == "fromkeys":
        return Known(prelude.fromkeys)
    _check_not_mangled(name)
    if is_member(owner) and name in ("name", "value"):
        return lift(flow.dependencies.attribute(held, f"_{name}_"))
    if kind is enum.EnumType and is_plain_enum(held) and name in held.__members__:
        return Known(held[name])
    if isinstance(owner, Known) and computes_attributes(held):
        raise Refusal(f"reads .{name} of an object that computes its attributes")
    declared = next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), None)
    if type(declared) is property:
        flow.dependencies.attribute(kind, name)
        with flow.uncaught():  # `hasattr` would swallow an AttributeError
            return flow.call(declared.fget, owner)
    if isinstance(owner, Ref) and (type(declared) is MemberDescriptorType or not hasattr(type(declared), "__set__")):
        classes = () if type(declared) is MemberDescriptorType else kind.__mro__
        own = get_field(flow, owner, name)
        return flow.split(own, lambda form: _search(flow, owner, classes, name, missing) if form is UNBOUND else form)
    if isinstance(owner, Known) and (kind is ModuleType or hasattr(type(declared), "__set__")):
        if kind is not ModuleType or (name not in vars(held) and OuterPlace(vars(held), name) not in flow.facts.state):
            found = flow.dependencies.attribute(held, name)
            if found is declared and kind is not ModuleType:
                raise Refusal(f"reads .{name}, which its object computes")
            return missing() if found is MISSING else lift(found)
        return _search(flow, owner, [vars(held)], name, missing)
    holders = held.__mro__ if isinstance(held, type) else [held] if isinstance(owner, Known) and has_dict(kind) else []
    return _search(flow, owner, [*holders, *kind.__mro__], name, missing)


def _search(flow: Flow, owner: Value, holders: Sequence[Any], name: str, missing: Missing) -> Value:
    if not holders:
        return missing()

    def use(found: Value) -> Value:
        if found is UNBOUND:
            return _search(flow, owner, holders[1:], name, missing)
        return _bind(owner, name, found) if isinstance(holders[0], type) else found

    return flow.split(read_place(flow, OuterPlace(holders[0], name)), use)


def _bind(owner: Value, name: str, found: Value) -> Value:
    """What was found in a class."""
    if not isinstance(found, Known) or not hasattr(found.kind, "__get__"):
        return found
    is_class = isinstance(owner, Known) and isinstance(owner.value, type)
    if found.kind is staticmethod:
        return Known(found.value.__func__)
    if found.kind is classmethod:
        return Bound(Known(found.value.__func__), owner if is_class else Known(python_type(owner)))
    if found.kind is FunctionType and (not is_class or owner.kind in (type, abc.ABCMeta, enum.EnumType)):
        return found if is_class else Bound(found, owner)
    raise Refusal(f"reads .{name}, which its object computes")


def _check_not_mangled(name: str) -> None:
    if name.startswith("__") and not name.endswith("__"):  # inside a class, Python stores it under another name
        raise Refusal(f"uses .{name}, a name that Python mangles")


def set_attribute(flow: Flow, owner: Value, name: str, value: Value) -> None:
    """Setting it to UNBOUND deletes it."""

    def change(form: Value) -> None:
        if value is UNBOUND:
            flow.require(_hasattr(flow, form, Known(name)), AttributeError)
        if isinstance(form, Env):
            if name in ATTRIBUTES or _is_the_games(flow, form, name):
                raise Refusal(f"changes env.{name}")
            flow.store[form, name] = value
        elif form.kind is type(None):
            flow.throw(AttributeError)
        elif not _is_object(form) or is_frozen(form.kind) or (value is UNBOUND and hasattr(form.kind, name)):
            raise Refusal(f"changes .{name} of an object that does not let it")
        elif isinstance(form, Ref):
            set_field(flow, form, name, value)
        else:
            write_place(flow, _attribute_place(flow, constant(form, "an object"), name, value), value)

    flow.split(owner, change)


def _attribute_place(flow: Flow, holder: Any, name: str, value: Value) -> OuterPlace:
    kind = type(holder)
    is_own_class = kind is type and is_record(holder) and value is not UNBOUND
    is_stored = is_own_class or kind in (FunctionType, ModuleType) or (is_record(kind) and has_dict(kind))
    if not is_stored or name.startswith("__") or hasattr(type(inspect.getattr_static(kind, name, None)), "__set__"):
        raise Refusal(f"sets .{name} of an object that is more than its attributes")
    if isinstance(holder, type) and issubclass(flow.env.kind, holder):
        raise Refusal("changes the class of env")
    return OuterPlace(vars(holder) if kind is ModuleType else holder, name)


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


@compiles(vars, raw=True)
def _vars(flow: Flow, owner: Value, /) -> Value:
    if owner is not flow.env:
        raise mismatch("calls vars() on", owner)
    return EnvMap(dict)


@compiles(id, raw=True)
def _id(flow: Flow, owner: Value, /) -> Value:
    if owner is not flow.env:
        raise mismatch("calls id() on", owner)
    return ENV_ID


@compiles(isinstance, raw=True)
def _isinstance(flow: Flow, value: Value, classes: Value, /) -> Value:
    wanted = constant(classes, "a class")
    if not _follow_inheritance(wanted):
        raise Refusal("calls isinstance() with a class that has a test of its own")

    def test(form: Value) -> Value:
        if isinstance(form, Lazy) and wanted in (dict, SETS):  # the prelude asks
            return FALSE
        return Known(issubclass(python_type(form), wanted))

    return flow.split(value, test)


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
        return Known(
            isinstance(form, Callee | Bound) or (form.kind is not None and _instances_have(form.kind, "__call__"))
        )

    return flow.split(value, test)

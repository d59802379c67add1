"""Instances that the reward makes: of a plain class, a dataclass, a named tuple or `SimpleNamespace`."""

import abc
import dataclasses
import inspect
from types import MemberDescriptorType, SimpleNamespace
from typing import Any

from harness.guest.rewards.compiler.flow import Flow
from harness.guest.rewards.compiler.values import UNBOUND, Fields, Items, Ref, Value, lift
from harness.guest.rewards.dependencies import own_hooks
from harness.guest.rewards.refusal import Refusal

# These special methods run only where the compiler calls them, or refuses.
_HARMLESS = {"__init__", "__post_init__", "__repr__", "__str__", "__eq__", "__hash__", "__call__"}
_HARMLESS |= {"__lt__", "__le__", "__gt__", "__ge__", "__replace__", "__getstate__", "__setstate__"}
_OF_FROZEN = {"__setattr__", "__delattr__"}
_IMMUTABLE_TYPE = 1 << 8  # a flag of the classes that are written in C


def is_named_tuple(kind: type) -> bool:
    return kind.__bases__ == (tuple,) and hasattr(kind, "_field_defaults") and not own_hooks(kind)


def is_record(kind: Any) -> bool:
    """Whether an instance is no more than its attributes."""
    if kind is SimpleNamespace:
        return True
    if type(kind) not in (type, abc.ABCMeta) or kind is object or inspect.isabstract(kind):
        return False
    is_python = kind.__new__ is object.__new__ and not any(
        base.__flags__ & _IMMUTABLE_TYPE for base in kind.__mro__[:-1]
    )
    return is_python and not own_hooks(kind) - _HARMLESS - (_OF_FROZEN if is_frozen(kind) else set())


def is_frozen(kind: Any) -> bool:
    return "__dataclass_params__" in vars(kind) and kind.__dataclass_params__.frozen


def make_instance(flow: Flow, kind: Any, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    if is_named_tuple(kind):
        given = _bind(flow, kind, arguments, keywords)
        fields = (given.get(name) or lift(kind._field_defaults[name]) for name in kind._fields)
        return Items(tuple, tuple(fields), (kind,))
    made = Ref(kind, None)
    flow.store[made] = Fields(kind, ())
    initialise = flow.dependencies.attribute(kind, "__init__")
    if flow.dependencies.owns(initialise):
        if flow.call(initialise, made, *arguments, **keywords).kind is not type(None):
            raise Refusal("has an __init__ that returns something")
    elif kind is SimpleNamespace and not arguments:
        flow.store[made] = Fields(kind, tuple(keywords.values()), tuple(keywords))
    elif "__dataclass_params__" in vars(kind) and kind.__dataclass_params__.init:
        _initialise_dataclass(flow, made, _bind(flow, kind, arguments, keywords))
    elif initialise is not object.__init__ or arguments or keywords:
        raise Refusal(f"makes an instance of {kind.__name__}")
    return made


def _bind(flow: Flow, kind: type, arguments: list[Value], keywords: dict[str, Value]) -> dict[str, Value]:
    try:
        return inspect.signature(kind).bind(*arguments, **keywords).arguments
    except TypeError:
        flow.throw(TypeError)


def _initialise_dataclass(flow: Flow, made: Ref, given: dict[str, Value]) -> None:
    fields = dataclasses.fields(made.kind)
    if inspect.signature(made.kind).parameters.keys() - {field.name for field in fields}:
        raise Refusal("makes a dataclass that has an InitVar")
    for field in fields:
        if field.name in given:
            set_field(flow, made, field.name, given[field.name])
        elif field.default_factory is not dataclasses.MISSING:
            with flow.lowering(field):  # a site of its own
                set_field(flow, made, field.name, flow.call(field.default_factory))
        elif field.default is not dataclasses.MISSING and (field.init or not has_dict(made.kind)):
            set_field(flow, made, field.name, lift(field.default))
    if hasattr(made.kind, "__post_init__"):
        flow.call(flow.dependencies.attribute(made.kind, "__post_init__"), made)


def has_dict(kind: type) -> bool:
    return kind.__dictoffset__ != 0


def set_field(flow: Flow, record: Ref, name: str, value: Value) -> None:
    """Setting it to UNBOUND deletes it."""
    declared = inspect.getattr_static(record.kind, name, None)
    is_slot = type(declared) is MemberDescriptorType
    if name.startswith("__") or (hasattr(type(declared), "__set__") and not is_slot):
        raise Refusal(f"sets .{name}, which its object computes")
    if not (is_slot or has_dict(record.kind)):
        flow.throw(AttributeError)

    def changed(old: Fields) -> Value:
        fields = dict(zip(old.keys, old.items, strict=True)) | {name: value}
        return Fields(record.kind, tuple(fields.values()), tuple(fields))

    contents = flow.split(flow.store[record], changed)
    flow.store[record] = contents


def get_field(flow: Flow, record: Ref, name: str) -> Value:
    """It may be UNBOUND."""
    return flow.split(flow.store[record], lambda old: dict(zip(old.keys, old.items, strict=True)).get(name, UNBOUND))

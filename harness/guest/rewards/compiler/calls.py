"""Lowers calls. Every call of the solution's own functions, and of the prelude's, is inlined."""

import functools
import inspect
import multiprocessing
import os
from typing import Any

import numpy as np
from llvmlite import ir

from harness.guest.rewards import reach
from harness.guest.rewards.compiler.attributes import get_attribute
from harness.guest.rewards.compiler.codegen import LONG
from harness.guest.rewards.compiler.constructors import fresh
from harness.guest.rewards.compiler.flow import Flow
from harness.guest.rewards.compiler.heap import Words, reserve
from harness.guest.rewards.compiler.loops import count_up
from harness.guest.rewards.compiler.mappings import look_up
from harness.guest.rewards.compiler.places import Default, OuterPlace, read_place
from harness.guest.rewards.compiler.records import is_named_tuple, is_record, make_instance
from harness.guest.rewards.compiler.registry import call_library, compiles, has_form
from harness.guest.rewards.compiler.sequences import is_enum, item_at, length
from harness.guest.rewards.compiler.statements import Activation
from harness.guest.rewards.compiler.values import (
    NONE,
    Bound,
    Callee,
    Items,
    Known,
    Mismatch,
    Number,
    Ref,
    Value,
    as_operand,
    is_member,
    lift,
    mismatch,
)
from harness.guest.rewards.dependencies import own_hooks

_CACHED = type(functools.cache(len))
_TAKE_A_KEY = (min, max, sorted)
_CORE_COUNTS = (os.cpu_count, multiprocessing.cpu_count)  # configs ask for it
# What these return is never part of an argument, nor a view of one.
_MAKE_COLLECTIONS = (sorted, np.array, np.copy, np.zeros, np.ones, np.full, np.zeros_like, np.ones_like, np.full_like)


def call(flow: Flow, function: Any, /, *arguments: Value, **keywords: Value) -> Value:
    """`function` is a Value, or Python's own object."""
    callee = function if isinstance(function, Value) else Known(function)
    return flow.split(callee, lambda form: _call(flow, form, [*arguments], keywords))


def _call(flow: Flow, function: Value, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    match function:
        case Callee():
            return function.call(arguments, keywords)
        case Bound():
            return _call(flow, function.function, [function.owner, *arguments], keywords)
        case Known(value=own) if flow.dependencies.owns(own) and not has_form(own):
            node = flow.dependencies.definition(own)
            with flow.lowering(node):
                return Activation(flow, node, own, None).run(arguments, keywords, *_defaults(flow, own))
        case Known(value=cached) if type(cached) is _CACHED and not (arguments or keywords) and _is_filled(cached):
            return lift(flow.dependencies.watch((cached, "result"), lambda: cached() if _is_filled(cached) else None))
        case Known(value=count) if any(count is each for each in _CORE_COUNTS) and not (arguments or keywords):
            return lift(count())
        case Known(value=members) if is_enum(function) and len(arguments) == 1 and not keywords:
            return flow.split(arguments[0], lambda value: _member(flow, members, value))
        case Known(value=type() as kind) if not has_form(kind) and (is_record(kind) or is_named_tuple(kind)):
            return make_instance(flow, kind, arguments, keywords)
        case Known() | Ref() if is_record(function.kind) and "__call__" in own_hooks(function.kind):
            return call(flow, get_attribute(flow, Known(function.kind), "__call__"), function, *arguments, **keywords)
        case Known(value=library) if callable(library):
            if library is map and arguments:
                arguments = [_as_callee(flow, arguments[0]), *arguments[1:]]
            if keywords.get("key", NONE).kind is not type(None) and any(library is each for each in _TAKE_A_KEY):
                keywords = keywords | {"key": _as_callee(flow, keywords["key"])}
            result = call_library(flow, library, arguments, keywords)
            is_new = isinstance(library, np.ufunc) or any(library is each for each in _MAKE_COLLECTIONS)
            return fresh(flow, result) if is_new else result
    raise Mismatch("calls something that is no function")


def _defaults(flow: Flow, function: Any) -> tuple[list[Value], dict[str, Value]]:
    """Each is an OuterPlace, since a reward may keep its state in one."""
    names, count = function.__code__.co_varnames[: function.__code__.co_argcount], len(function.__defaults__ or ())
    positional = [Default(names[index], index) for index in range(-count, 0)]
    named = {name: Default(name, None) for name in function.__kwdefaults__ or ()}
    return (
        [read_place(flow, OuterPlace(function, default)) for default in positional],
        {name: read_place(flow, OuterPlace(function, default)) for name, default in named.items()},
    )


def _member(flow: Flow, members: Any, value: Value) -> Value:
    if is_member(value) and value.kind is members:
        return value
    by_value: dict[Any, Any] = {flow.dependencies.attribute(each, "_value_"): each for each in members}
    return look_up(flow, Known(by_value), as_operand(value), lambda: flow.throw(ValueError))


def _as_callee(flow: Flow, function: Value) -> Callee:
    return Callee(lambda arguments, keywords: call(flow, function, *arguments, **keywords))


def _is_filled(cached: Any) -> bool:
    """Whether it is a cached `get_config()`, which the harness has called in every process, and so runs no code."""
    is_config = cached.__name__ == "get_config" and not inspect.signature(cached).parameters
    return is_config and cached.cache_info().currsize == 1


@compiles(reach.reachable_cells, raw=True)
def _reachable_cells(flow: Flow, env: Value) -> Value:
    if env is not flow.env:
        raise mismatch("calls reachable_cells() on", env)
    builder, snake, task = flow.builder, flow.env.attributes["snake"], flow.task
    cells, count = Words(flow, LONG(reserve(flow, 2 * task.width * task.height)), "cells"), length(flow, snake)

    def copy(place: Value) -> None:
        cell = item_at(flow, snake, place)
        assert isinstance(cell, Items)
        for axis, coordinate in enumerate(cell.items):
            cells.at(builder.mul(flow.code.ir_of(place), LONG(2))).set_number(axis, coordinate)

    count_up(flow, count, copy)
    signature = ir.FunctionType(LONG, [LONG.as_pointer(), LONG, LONG, LONG])
    flood = builder.inttoptr(LONG(reach.native_address()), signature.as_pointer())
    return Number(
        int, builder.call(flood, [cells.pointer(), flow.code.ir_of(count), LONG(task.width), LONG(task.height)])
    )

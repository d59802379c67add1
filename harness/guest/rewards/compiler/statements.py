"""Lowers statements and calls. Every call of the solution's own functions is inlined."""

import __future__

import ast
import contextlib
import functools
import importlib
import inspect
import multiprocessing
import operator
import os
import sys
from collections import deque
from collections.abc import Sequence
from types import FunctionType
from typing import Any

import numpy as np

from harness.guest.rewards.compiler.attributes import get_attribute, set_attribute
from harness.guest.rewards.compiler.codegen import LONG
from harness.guest.rewards.compiler.expressions import OPERATORS, Expressions
from harness.guest.rewards.compiler.flow import Flow, Slot
from harness.guest.rewards.compiler.methods import extend, set_item
from harness.guest.rewards.compiler.operators import binary, new_list
from harness.guest.rewards.compiler.pure_functions import PURE_MODULES
from harness.guest.rewards.compiler.registry import call_library
from harness.guest.rewards.compiler.scopes import is_private_array, own_nodes
from harness.guest.rewards.compiler.sequences import MOST_TURNS, collect, each, new_dict, subscript
from harness.guest.rewards.compiler.values import (
    NONE,
    STALE,
    UNBOUND,
    Bound,
    Callee,
    Items,
    Known,
    Mismatch,
    Number,
    Value,
    constant,
    lift,
    options_of,
)
from harness.guest.rewards.dependencies import Definition
from harness.guest.rewards.refusal import Refusal

_Parameter = inspect.Parameter
_CACHED = type(functools.cache(len))
_TAKE_A_KEY = (min, max, sorted)
_CORE_COUNTS = (os.cpu_count, multiprocessing.cpu_count)  # configs ask for it


def call(flow: Flow, function: Value, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    match function:
        case Callee():
            return function.call(arguments, keywords)
        case Bound():
            return call(flow, function.function, [function.owner, *arguments], keywords)
        case Known(value=own) if flow.dependencies.owns(own):
            defaults = [*map(lift, own.__defaults__ or ())]
            named_defaults = {name: lift(value) for name, value in (own.__kwdefaults__ or {}).items()}
            frame = _Activation(flow, flow.dependencies.definition(own), own, None)
            return frame.run(arguments, keywords, defaults, named_defaults)
        case Known(value=cached) if type(cached) is _CACHED and not (arguments or keywords) and _is_filled(cached):
            return lift(flow.dependencies.watch((cached, "result"), lambda: cached() if _is_filled(cached) else None))
        case Known(value=count) if any(count is each for each in _CORE_COUNTS) and not (arguments or keywords):
            return lift(count())
        case Known(value=library) if callable(library):
            if library is map and arguments:
                arguments = [_as_callee(flow, arguments[0]), *arguments[1:]]
            if keywords.get("key", NONE).kind is not type(None) and any(library is each for each in _TAKE_A_KEY):
                keywords = keywords | {"key": _as_callee(flow, keywords["key"])}
            return call_library(flow, library, arguments, keywords)
    raise Mismatch("calls something that is no function")


def _as_callee(flow: Flow, function: Value) -> Callee:
    return Callee(lambda arguments, keywords: flow.split(function, lambda form: call(flow, form, arguments, keywords)))


def _is_filled(cached: Any) -> bool:
    """Whether it is a cached `get_config()`, which the harness has called in every process, and so runs no code."""
    is_config = cached.__name__ == "get_config" and not inspect.signature(cached).parameters
    return is_config and cached.cache_info().currsize == 1


class _Activation(Expressions):
    def __init__(self, flow: Flow, node: Any, function: FunctionType, outer: Expressions | None) -> None:
        super().__init__(flow, node, function, outer)
        self._node: Definition = node
        self._loops: list[tuple[object, object]] = []  # where `break` and `continue` go

    def run(
        self, arguments: list[Value], keywords: dict[str, Value], defaults: list[Value], named: dict[str, Value]
    ) -> Value:
        flow, node, line = self.flow, self._node, self.flow.line
        for part in own_nodes(node):
            if isinstance(part, ast.Yield | ast.YieldFrom):
                raise Refusal("uses a generator function")
            if isinstance(part, ast.Global):
                self.globals.update(part.names)

        def body(end: object) -> Value:
            self._end = end
            try:
                self._bind(_signature(node.args, defaults, named), arguments, keywords)
                return self.evaluate(node.body) if isinstance(node, ast.Lambda) else self._block(node.body)
            finally:
                self.is_open = False

        result = flow.labelled(body)
        flow.line = line
        return result

    def call(self, function: Value, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        return call(self.flow, function, arguments, keywords)

    def closure(self, node: Definition) -> Value:
        defaults = [*map(self.evaluate, node.args.defaults)]
        pairs = zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
        named = {argument.arg: self.evaluate(default) for argument, default in pairs if default}

        def run(arguments: list[Value], keywords: dict[str, Value]) -> Value:
            return _Activation(self.flow, node, self.function, self).run(arguments, keywords, defaults, named)

        return Callee(run)

    def assign(self, target: ast.expr, value: Value) -> None:
        flow = self.flow
        match target:
            case ast.Name():
                self._set(target.id, value)
            case ast.Attribute():
                set_attribute(flow, self.evaluate(target.value), target.attr, value)
            case ast.Subscript() if value is not UNBOUND:
                set_item(flow, self.evaluate(target.value), self.evaluate(target.slice), value)
            case ast.Tuple() | ast.List() if value is not UNBOUND:
                collect(flow, value, lambda items: self._unpack(target.elts, items))
            case _:
                raise Refusal("deletes from a collection")

    def _set(self, name: str, value: Value) -> None:
        if not (owner := self.owner_of(name)):
            raise Refusal(f"changes {name}, which outlasts the genome; keep it on env")
        self.flow.store[owner, name] = value

    def _bind(self, signature: inspect.Signature, arguments: list[Value], keywords: dict[str, Value]) -> None:
        try:
            bound = signature.bind(*arguments, **keywords)
        except TypeError:
            self.flow.throw(TypeError)
        bound.apply_defaults()
        for name, value in bound.arguments.items():
            if not isinstance(value, Value):
                value = Items(tuple, value) if isinstance(value, tuple) else new_dict(self.flow, value)
            self._set(name, value)

    def _unpack(self, targets: Sequence[ast.expr], items: Sequence[Value]) -> None:
        for place, target in enumerate(targets):
            if isinstance(target, ast.Starred) and (end := len(items) - len(targets) + place + 1) >= place:
                items = [*items[:place], new_list(self.flow, items[place:end]), *items[end:]]
        if len(items) != len(targets):
            self.flow.throw(ValueError)
        for target, item in zip(targets, items, strict=True):
            self.assign(target.value if isinstance(target, ast.Starred) else target, item)

    def _block(self, statements: Sequence[ast.stmt]) -> Value:
        for statement in statements:
            if self.flow.dependencies.is_in_rewards_file(self.function):
                self.flow.line = statement.lineno
            self._execute(statement)
        return NONE

    def _execute(self, node: ast.stmt) -> None:
        flow = self.flow
        match node:
            case ast.Pass() | ast.Global() | ast.Nonlocal() | ast.AnnAssign(value=None):
                pass
            case ast.Expr():
                self.evaluate(node.value)
            case ast.Return():
                flow.leave(self._end, self.evaluate(node.value))
            case ast.Assign():
                value = self.evaluate(node.value)
                for target in node.targets:
                    self.assign(target, value)
            case ast.AnnAssign():
                self.assign(node.target, self.evaluate(node.value))
            case ast.AugAssign():
                self._update(node)
            case ast.Delete():
                for target in node.targets:
                    self.evaluate(target)
                    self.assign(target, UNBOUND)
            case ast.If():
                flow.branch(self.test(node.test), lambda: self._block(node.body), lambda: self._block(node.orelse))
            case ast.For():
                flow.labelled(lambda end: self._for(node, end))
            case ast.While():
                flow.labelled(lambda end: self._while(node, end))
            case ast.Break() | ast.Continue():
                flow.leave(self._loops[-1][isinstance(node, ast.Continue)])
            case ast.Try(finalbody=[]):
                flow.attempt(
                    lambda: self._block(node.body),
                    lambda error: self._handle(node.handlers, error),
                    lambda: self._block(node.orelse),
                )
            case ast.With(items=[ast.withitem(context_expr=ast.Call(keywords=[]) as manager, optional_vars=None)]):
                self._suppress(manager, node.body)
            case ast.Assert():
                flow.branch(self.test(node.test), lambda: None, lambda: self._raise(AssertionError, node.msg))
            case ast.Raise():
                self._raise_statement(node)
            case ast.FunctionDef(decorator_list=[]):
                self._look_up_annotations(node)
                self._set(node.name, self.closure(node))
            case ast.Import() | ast.ImportFrom(level=0):
                self._import(node)
            case _:
                raise Refusal(f"uses {_describe(node)}, which has no compiled form")

    def _look_up_annotations(self, node: ast.FunctionDef) -> None:
        """Until Python 3.14 a `def` evaluates them, so it raises at `np.float`, or at a `Tuple` never imported."""
        if sys.version_info >= (3, 14) or self.function.__code__.co_flags & __future__.annotations.compiler_flag:
            return
        annotations = [node.returns, *(part.annotation for part in ast.walk(node.args) if isinstance(part, ast.arg))]
        for annotation in filter(None, annotations):
            for part in ast.walk(annotation):
                if isinstance(part, ast.Name | ast.Attribute):
                    self.evaluate(part)

    def _update(self, node: ast.AugAssign) -> None:
        flow, target, op = self.flow, node.target, OPERATORS[type(node.op)]

        def updated(old: Value) -> Value:
            change = self.evaluate(node.value)
            if old.kind is list and op is operator.add:
                extend(flow, old, change)
                return old
            if isinstance(target, ast.Name) and target.id in self.names and is_private_array(self._node, target.id):
                return flow.split(old, lambda form: _like(form, binary(flow, op, form, change)))
            if any(form.kind in (list, dict, set, deque, np.ndarray) for form in options_of(old)):
                raise Refusal("changes an array or a collection in place")
            return binary(flow, op, old, change)

        if isinstance(target, ast.Subscript):
            container, key = self.evaluate(target.value), self.evaluate(target.slice)
            set_item(flow, container, key, updated(subscript(flow, container, key)))
        elif isinstance(target, ast.Attribute):
            owner = self.evaluate(target.value)
            set_attribute(flow, owner, target.attr, updated(get_attribute(flow, owner, target.attr)))
        else:
            self.assign(target, updated(self.evaluate(target)))

    def _turn(self, body: Sequence[ast.stmt], end: object) -> None:
        def run(next_turn: object) -> None:
            self._loops.append((end, next_turn))
            try:
                self._block(body)
            finally:
                self._loops.pop()

        self.flow.labelled(run)

    def _for(self, node: ast.For, end: object) -> None:
        def turn(item: Value) -> None:
            self.assign(node.target, item)
            self._turn(node.body, end)

        each(self.flow, self.evaluate(node.iter), turn)
        self._block(node.orelse)

    def _while(self, node: ast.While, end: object) -> None:
        flow = self.flow

        def turn(finished: object) -> None:
            turns.set(binary(flow, operator.add, turns.get(), Known(1)))
            flow.guard(
                flow.code.ir_of(binary(flow, operator.lt, turns.get(), Known(MOST_TURNS))), "has a very long loop"
            )
            flow.branch(self.test(node.test), lambda: self._turn(node.body, end), lambda: flow.leave(finished))

        with Slot(flow, Number(int, LONG(0))) as turns:
            flow.labelled(lambda finished: flow.repeat(lambda: turn(finished)))
        self._block(node.orelse)

    def _handle(self, handlers: Sequence[ast.ExceptHandler], error: type[BaseException]) -> None:
        for handler in handlers:
            if handler.type is None or issubclass(error, constant(self.evaluate(handler.type), "an exception class")):
                if handler.name:
                    self._set(handler.name, STALE)
                self._block(handler.body)
                return
        self.flow.throw(error)

    def _suppress(self, manager: ast.Call, body: Sequence[ast.stmt]) -> None:
        flow, function = self.flow, self.evaluate(manager.func)
        if not (isinstance(function, Known) and function.value is contextlib.suppress):
            raise Refusal("uses `with` on something other than contextlib.suppress()")
        errors = constant(Items(tuple, tuple(self._unpacked(manager.args))), "an exception class")
        flow.attempt(lambda: self._block(body), lambda error: NONE if issubclass(error, errors) else flow.throw(error))

    def _raise_statement(self, node: ast.Raise) -> None:
        made = node.exc if isinstance(node.exc, ast.Call) else None
        error = self.evaluate(made.func if made else node.exc)
        is_builtin = isinstance(error, Known) and error.kind is type and error.value.__module__ == "builtins"
        if not (is_builtin and self.flow.open_tries) or node.cause or (made and made.keywords):
            self.flow.deoptimise("raises an exception")
        self._raise(constant(error, "an exception class"), *(made.args if made else ()))

    def _raise(self, error: type[BaseException], *arguments: ast.expr | None) -> None:
        if self.flow.open_tries:  # otherwise the plain replay takes over, and makes the message
            for argument in arguments:
                self.evaluate(argument)
        self.flow.throw(error)

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            name = alias.name if isinstance(node, ast.Import) else node.module or ""
            if name not in PURE_MODULES:
                raise Refusal(f"imports {name}")
            module: Value = Known(importlib.import_module(name))
            if isinstance(node, ast.ImportFrom):
                module = get_attribute(self.flow, module, alias.name, lambda: self.flow.throw(ImportError))
            elif not alias.asname:
                module = Known(importlib.import_module(name.partition(".")[0]))
            self._set(alias.asname or alias.name.partition(".")[0], module)


def _describe(node: ast.stmt) -> str:
    if isinstance(node, ast.Try) and node.finalbody:
        return "`finally`"
    return f"`{ast.unparse(node).strip().splitlines()[0].rstrip(':')}`"


def _like(old: Value, new: Value) -> Value:
    """The result of an operator in place, which cannot change an array's type."""
    if old.kind in (list, dict, set, deque) or (old.kind is np.ndarray and _kinds_in(old) != _kinds_in(new)):
        raise Mismatch("changes an array or a collection in place")
    return new


def _kinds_in(array: Value) -> object:
    return [item.kind for item in array.items] if isinstance(array, Items) else object()


def _signature(node: ast.arguments, defaults: list[Value], named: dict[str, Value]) -> inspect.Signature:
    positional = [argument.arg for argument in (*node.posonlyargs, *node.args)]
    given = dict(zip(reversed(positional), reversed(defaults), strict=False)) | named
    groups = {
        _Parameter.POSITIONAL_ONLY: node.posonlyargs,
        _Parameter.POSITIONAL_OR_KEYWORD: node.args,
        _Parameter.VAR_POSITIONAL: filter(None, [node.vararg]),
        _Parameter.KEYWORD_ONLY: node.kwonlyargs,
        _Parameter.VAR_KEYWORD: filter(None, [node.kwarg]),
    }
    return inspect.Signature(
        [
            _Parameter(argument.arg, kind, default=given.get(argument.arg, _Parameter.empty))
            for kind, group in groups.items()
            for argument in group
        ]
    )

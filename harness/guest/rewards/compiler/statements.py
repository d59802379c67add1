"""Lowers the statements of one call of a function."""

import __future__

import ast
import contextlib
import importlib
import inspect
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
from harness.guest.rewards.compiler.loops import MOST_TURNS, Body
from harness.guest.rewards.compiler.mappings import new_dict
from harness.guest.rewards.compiler.methods import in_place
from harness.guest.rewards.compiler.operators import equal, new_list
from harness.guest.rewards.compiler.places import outer_place, write_place
from harness.guest.rewards.compiler.pure_functions import PURE_MODULES
from harness.guest.rewards.compiler.scopes import own_node_types
from harness.guest.rewards.compiler.sequences import collect, each, item_at, length, new_lazy
from harness.guest.rewards.compiler.subscripts import set_item, subscript
from harness.guest.rewards.compiler.values import (
    NONE,
    UNBOUND,
    Callee,
    Cells,
    Items,
    Known,
    Number,
    Pointer,
    Value,
    constant,
)
from harness.guest.rewards.dependencies import Definition
from harness.guest.rewards.refusal import Refusal

_Parameter = inspect.Parameter


class Activation(Expressions):
    def __init__(self, flow: Flow, node: Any, function: FunctionType, outer: Expressions | None) -> None:
        super().__init__(flow, node, function, outer)
        self._node: Definition = node
        self._loops: list[tuple[object, object]] = []  # where `break` and `continue` go

    def run(
        self, arguments: list[Value], keywords: dict[str, Value], defaults: list[Value], named: dict[str, Value]
    ) -> Value:
        """A generator's body is inlined at the loop that uses it, with that loop's body at each `yield`."""
        flow, node, signature = self.flow, self._node, _signature(self._node.args, defaults, named)
        try:
            bound = signature.bind(*arguments, **keywords)
        except TypeError:
            flow.throw(TypeError)

        def body(end: object) -> Value:
            self._end, self.is_open = end, True
            try:
                self._bind(bound)
                return self.evaluate(node.body) if isinstance(node, ast.Lambda) else self._block(node.body)
            finally:
                self.is_open = False

        def inline(consumer: Body | None = None) -> Value:
            self._consumer, line = consumer, flow.line
            result = flow.labelled(body)
            flow.line = line
            return result

        if not own_node_types(node) & {ast.Yield, ast.YieldFrom}:
            return inline()
        if own_node_types(node) & {ast.Try, ast.With}:
            raise Refusal("uses a generator function that handles exceptions")
        return new_lazy(flow, inline)

    def call(self, function: Value, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        return self.flow.call(function, *arguments, **keywords)

    def closure(self, node: Definition) -> Value:
        defaults = [*map(self.evaluate, node.args.defaults)]
        pairs = zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
        named = {argument.arg: self.evaluate(default) for argument, default in pairs if default}

        def run(arguments: list[Value], keywords: dict[str, Value]) -> Value:
            return Activation(self.flow, node, self.function, self).run(arguments, keywords, defaults, named)

        is_literal = isinstance(node.body, ast.Constant) and not ast.unparse(node.args)
        return Callee(run, getattr(node.body, "value", None) if is_literal else None)

    def assign(self, target: ast.expr, value: Value) -> None:
        flow = self.flow
        match target:
            case ast.Name():
                self._set(target.id, value)
            case ast.Attribute():
                set_attribute(flow, self.evaluate(target.value), target.attr, value)
            case ast.Subscript():
                set_item(flow, self.evaluate(target.value), self.evaluate(target.slice), value)
            case ast.Tuple() | ast.List() if value is not UNBOUND:
                flow.split(value, lambda form: self._unpack_form(target.elts, form))
            case _:
                raise Refusal("deletes a tuple of names")

    def _set(self, name: str, value: Value) -> None:
        if owner := self.owner_of(name):
            self.flow.store[owner, name] = value
        else:
            write_place(self.flow, outer_place(self.function, name), value)

    def _bind(self, bound: inspect.BoundArguments) -> None:
        bound.apply_defaults()
        for name, value in bound.arguments.items():
            if not isinstance(value, Value):
                value = Items(tuple, value) if isinstance(value, tuple) else new_dict(self.flow, value)
            self._set(name, value)

    def _unpack_form(self, targets: Sequence[ast.expr], value: Value) -> None:
        flow = self.flow
        is_indexed = isinstance(value, Pointer | Cells) and value.kind in (list, tuple, deque, np.ndarray)
        if is_indexed and not any(isinstance(target, ast.Starred) for target in targets):
            flow.require(equal(flow, length(flow, value), Known(len(targets))), ValueError)
            value = Items(tuple, tuple(item_at(flow, value, Known(place)) for place in range(len(targets))))
        collect(flow, value, lambda items: self._unpack(targets, items))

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
            with self.flow.lowering(statement):
                self._execute(statement)
        return NONE

    def _execute(self, node: ast.stmt) -> None:
        flow = self.flow
        match node:
            case ast.Pass() | ast.Global() | ast.Nonlocal() | ast.AnnAssign(value=None):
                pass
            case ast.Expr(value=ast.Yield(value=item)) if self._consumer:
                self._consumer(self.evaluate(item))
            case ast.Expr(value=ast.YieldFrom(value=items)) if self._consumer:
                each(flow, self.evaluate(items), self._consumer)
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
            return in_place(flow, op, old, self.evaluate(node.value))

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
            turns.set(Number(int, done := flow.builder.add(flow.code.ir_of(turns.get()), LONG(1))))
            flow.guard(flow.builder.icmp_unsigned("<", done, LONG(MOST_TURNS)), "has a very long loop")
            flow.branch(self.test(node.test), lambda: self._turn(node.body, end), lambda: flow.leave(finished))

        with Slot(flow, Number(int, LONG(0))) as turns:
            flow.labelled(lambda finished: flow.repeat(lambda: turn(finished)))
        self._block(node.orelse)

    def _handle(self, handlers: Sequence[ast.ExceptHandler], error: type[BaseException]) -> None:
        for handler in handlers:
            if handler.type is None or issubclass(error, constant(self.evaluate(handler.type), "an exception class")):
                if handler.name:
                    self._set(handler.name, self.flow.stale(NONE))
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

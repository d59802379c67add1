"""Lowers names and expressions."""

import ast
import functools
import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence
from types import FunctionType
from typing import Any

import numpy as np

from harness.guest.rewards.compiler import operators
from harness.guest.rewards.compiler.arrays import dot
from harness.guest.rewards.compiler.attributes import get_attribute
from harness.guest.rewards.compiler.flow import Flow
from harness.guest.rewards.compiler.iteration import as_list, as_set, set_display
from harness.guest.rewards.compiler.operators import binary, fold, negate, new_list, truth
from harness.guest.rewards.compiler.scopes import local_names
from harness.guest.rewards.compiler.sequences import (
    Body,
    collect,
    contains,
    cut,
    each,
    entries_of,
    key_of,
    new_dict,
    new_iterator,
    new_lazy,
    subscript,
)
from harness.guest.rewards.compiler.sums import total
from harness.guest.rewards.compiler.values import NONE, STALE, UNBOUND, Items, Known, Value, constant, lift, mismatch
from harness.guest.rewards.dependencies import MISSING
from harness.guest.rewards.refusal import Refusal

OPERATORS: dict[type, Any] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Pow: operator.pow, ast.MatMult: operator.matmul,
    ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor,
    ast.LShift: operator.lshift, ast.RShift: operator.rshift,
    ast.USub: operator.neg, ast.UAdd: operator.pos, ast.Invert: operator.invert,
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
    ast.Eq: operator.eq, ast.NotEq: operator.ne,
}  # fmt: skip
_CONVERSIONS: dict[int, Any] = {ord("s"): str, ord("r"): repr, ord("a"): ascii}
_REDUCERS = (sum, min, max)


class Expressions(ABC):
    """One call of a function, or one comprehension. It owns its variables in the store."""

    def __init__(self, flow: Flow, node: ast.AST, function: FunctionType, outer: "Expressions | None") -> None:
        self.flow, self.function, self.outer, self.is_open = flow, function, outer, True
        self.names = local_names(node)
        self.globals: set[str] = set()

    @abstractmethod
    def call(self, function: Value, arguments: list[Value], keywords: dict[str, Value]) -> Value: ...

    @abstractmethod
    def assign(self, target: ast.expr, value: Value) -> None: ...

    @abstractmethod
    def closure(self, node: ast.FunctionDef | ast.Lambda) -> Value: ...

    def owner_of(self, name: str) -> "Expressions | None":
        if name in self.names:
            return self
        return self.outer.owner_of(name) if self.outer and name not in self.globals else None

    def read(self, name: str) -> Value:
        flow = self.flow
        if not (owner := self.owner_of(name)):
            found = flow.dependencies.outer_name(self.function, name)
            return flow.throw(NameError) if found is MISSING else lift(found)

        def check(value: Value) -> Value:
            if value is STALE or not owner.is_open:
                raise Refusal(f"reads {name} after the loop or the function that made it")
            return flow.throw(UnboundLocalError if owner is self else NameError) if value is UNBOUND else value

        value = flow.store.get((owner, name), UNBOUND)
        is_sure = owner.is_open and all(form not in (UNBOUND, STALE) for form in getattr(value, "options", [value]))
        return value if is_sure else flow.split(value, check)

    def evaluate(self, node: ast.expr | None) -> Value:
        flow = self.flow
        match node:
            case None:
                return NONE
            case ast.Constant():
                return lift(node.value)
            case ast.Name():
                return self.read(node.id)
            case ast.Attribute():
                return get_attribute(flow, self.evaluate(node.value), node.attr)
            case ast.Subscript(slice=ast.Slice() as bounds):
                parts = [*map(self.evaluate, (node.value, bounds.lower, bounds.upper, bounds.step))]
                return flow.spread(parts, functools.partial(cut, flow))
            case ast.Subscript():
                return subscript(flow, self.evaluate(node.value), self.evaluate(node.slice))
            case ast.BinOp(op=ast.MatMult()):
                return flow.spread([self.evaluate(node.left), self.evaluate(node.right)], self._matrix_product)
            case ast.BinOp():
                result = binary(flow, OPERATORS[type(node.op)], self.evaluate(node.left), self.evaluate(node.right))
                return as_list(flow, result) if result.kind is list else result
            case ast.UnaryOp(op=ast.Not()):
                return negate(flow, self.test(node.operand))
            case ast.UnaryOp():
                return operators.unary(flow, OPERATORS[type(node.op)], self.evaluate(node.operand))
            case ast.BoolOp():
                return self._short_circuit(node.op, node.values, self.evaluate)
            case ast.Compare():
                return self._compare(self.evaluate(node.left), node.ops, node.comparators)
            case ast.IfExp():
                return flow.branch(
                    self.test(node.test), lambda: self.evaluate(node.body), lambda: self.evaluate(node.orelse)
                )
            case ast.NamedExpr():
                self.assign(node.target, value := self.evaluate(node.value))
                return value
            case ast.Call():
                return self._call(node)
            case ast.Lambda():
                return self.closure(node)
            case ast.Tuple():
                return Items(tuple, tuple(self._unpacked(node.elts)))
            case ast.List():
                return new_list(flow, self._unpacked(node.elts))
            case ast.Set():
                return set_display(flow, Items(tuple, tuple(self._unpacked(node.elts))))
            case ast.Dict():
                return new_dict(flow, self._entries(node.keys, node.values))
            case ast.GeneratorExp():
                return self._generator(node)
            case ast.ListComp():
                return as_list(flow, self._generator(node))
            case ast.SetComp():
                return as_set(flow, self._generator(node))
            case ast.DictComp():
                return collect(flow, self._generator(node), self._dict_of_pairs)
            case ast.JoinedStr():
                return Known("".join(map(self._text, node.values)))
        raise Refusal(f"uses `{ast.unparse(node)}`, which has no compiled form")

    def test(self, node: ast.expr) -> Value:
        if isinstance(node, ast.BoolOp):
            return self._short_circuit(node.op, node.values, self.test)
        return truth(self.flow, self.evaluate(node))

    def _short_circuit(self, op: ast.boolop, nodes: Sequence[ast.expr], evaluate: Any) -> Value:
        first = evaluate(nodes[0])
        if len(nodes) == 1:
            return first

        flow = self.flow

        def settle(form: Value, end: object) -> None:
            goes_on = truth(flow, form) if isinstance(op, ast.And) else negate(flow, form)
            # A bool that settles it is known, so that `ate_food and DEBUG` is too.
            settled = Known(isinstance(op, ast.Or)) if form.kind is bool else form
            flow.branch(goes_on, lambda: None, lambda: flow.leave(end, settled))

        def run(end: object) -> Value:
            flow.split(first, lambda form: settle(form, end))
            return self._short_circuit(op, nodes[1:], evaluate)

        return flow.labelled(run)

    def _compare(self, left: Value, ops: Sequence[ast.cmpop], nodes: Sequence[ast.expr]) -> Value:
        flow, op, right = self.flow, ops[0], self.evaluate(nodes[0])
        if isinstance(op, ast.Is | ast.IsNot):
            result = operators.identical(flow, left, right)
        elif isinstance(op, ast.In | ast.NotIn):
            result = flow.spread([right, left], functools.partial(contains, flow))
        else:
            result = binary(flow, OPERATORS[type(op)], left, right)
        if isinstance(op, ast.IsNot | ast.NotIn):
            result = negate(flow, result)
        if len(ops) == 1:
            return result
        return flow.branch(truth(flow, result), lambda: self._compare(right, ops[1:], nodes[1:]), lambda: result)

    def _matrix_product(self, a: Value, b: Value) -> Value:
        if not (isinstance(a, Items) and isinstance(b, Items) and a.kind is b.kind is np.ndarray):
            raise mismatch("applies @ to", a, b)
        return dot(self.flow, a, b)

    def _call(self, node: ast.Call) -> Value:
        function = self.evaluate(node.func)
        library = function.value if isinstance(function, Known) else None
        match node.args:
            case [ast.ListComp() as listed] if library is len:  # these need no list, whose length may not be known
                return total(self.flow, self._counted(self._generator(listed)))
            case [ast.ListComp() as listed] if any(library is each for each in _REDUCERS) and not node.keywords:
                arguments = [self._generator(listed)]
            case _:
                arguments = self._unpacked(node.args)
        names = [None if keyword.arg is None else ast.Constant(keyword.arg) for keyword in node.keywords]
        keywords = self._entries(names, [keyword.value for keyword in node.keywords])
        return self.flow.split(function, lambda form: self.call(form, arguments, keywords))

    def _counted(self, stream: Value) -> Value:
        return new_lazy(self.flow, lambda body: each(self.flow, stream, lambda _: body(Known(1))))

    def _unpacked(self, nodes: Sequence[ast.expr]) -> list[Value]:
        values = []
        for node in nodes:
            if not isinstance(node, ast.Starred):
                values.append(self.evaluate(node))
                continue
            starred = collect(self.flow, self.evaluate(node.value), lambda items: Items(tuple, tuple(items)))
            if not isinstance(starred, Items):
                raise Refusal("unpacks a sequence whose length depends on the game")
            values += starred.items
        return values

    def _entries(self, keys: Sequence[ast.expr | None], values: Sequence[ast.expr]) -> dict[Any, Value]:
        entries: dict[Any, Value] = {}
        for key, value in zip(keys, values, strict=True):
            if key is None:
                table = self.evaluate(value)
                entries |= entries_of(self.flow.store.get(table, table))
            else:
                name = key_of(self.evaluate(key))
                entries[name] = self.evaluate(value)
        return entries

    def _dict_of_pairs(self, pairs: Any) -> Value:
        return new_dict(self.flow, {key_of(pair.items[0]): pair.items[1] for pair in pairs})

    def _generator(self, node: ast.GeneratorExp | ast.ListComp | ast.SetComp | ast.DictComp) -> Value:
        flow, first = self.flow, self.evaluate(node.generators[0].iter)
        result = ast.Tuple([node.key, node.value]) if isinstance(node, ast.DictComp) else node.elt

        def loop(body: Body) -> None:
            scope = type(self)(flow, node, self.function, self)

            def turn(depth: int, item: Value, skip: object) -> None:
                scope.assign(node.generators[depth].target, item)
                for condition in node.generators[depth].ifs:
                    flow.branch(scope.test(condition), lambda: None, lambda: flow.leave(skip))
                if depth + 1 < len(node.generators):
                    nest(depth + 1, scope.evaluate(node.generators[depth + 1].iter))
                else:
                    body(scope.evaluate(result))

            def nest(depth: int, iterable: Value) -> None:
                each(flow, iterable, lambda item: flow.labelled(lambda skip: turn(depth, item, skip)))

            try:
                nest(0, first)
            finally:
                scope.is_open = False

        return new_iterator(flow, [first], loop)

    def _text(self, node: ast.expr) -> str:
        if not isinstance(node, ast.FormattedValue):
            return constant(self.evaluate(node), "text")
        value: Value | None = self.evaluate(node.value)
        if value and node.conversion in _CONVERSIONS:
            value = fold(self.flow, _CONVERSIONS[node.conversion], value)
        layout = self.evaluate(node.format_spec) if node.format_spec else Known("")
        if text := value and fold(self.flow, format, value, layout):
            return constant(text, "text")
        raise Refusal("formats text that depends on the game")

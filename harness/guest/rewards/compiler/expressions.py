"""Lowers names and expressions."""

import ast
import builtins
import functools
import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence
from types import FunctionType
from typing import Any

import numpy as np

from harness.guest.rewards.compiler import operators, prelude
from harness.guest.rewards.compiler.attributes import get_attribute
from harness.guest.rewards.compiler.constructors import as_dict, as_list, as_set, dict_display, fresh, set_display
from harness.guest.rewards.compiler.flow import Flow
from harness.guest.rewards.compiler.iteration import unordered
from harness.guest.rewards.compiler.loops import Body
from harness.guest.rewards.compiler.mappings import entries_of
from harness.guest.rewards.compiler.operators import binary, fold, negate, new_list, truth
from harness.guest.rewards.compiler.places import OuterPlace, outer_place, read_place
from harness.guest.rewards.compiler.reductions import dot
from harness.guest.rewards.compiler.scopes import global_names, local_names
from harness.guest.rewards.compiler.sequences import collect, contains, each, gathered, new_iterator, new_lazy
from harness.guest.rewards.compiler.subscripts import subscript
from harness.guest.rewards.compiler.sums import total
from harness.guest.rewards.compiler.values import (
    INHERITED,
    NONE,
    SETS,
    UNBOUND,
    Items,
    Known,
    Mismatch,
    Pointer,
    Ref,
    Stale,
    Unbounded,
    Value,
    constant,
    lift,
    mismatch,
    options_of,
    parts_of,
)
from harness.guest.rewards.compiler.vectors import Vector, new_vector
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
_BY_ORDER = "depends on the order of a set"
_ORDER_FREE = (*_REDUCERS, any, all, set, sorted)


@functools.lru_cache(maxsize=64)
def _pair_of(node: ast.DictComp) -> ast.expr:
    """The same node each time, since it is part of allocation sites."""
    return ast.Tuple([node.key, node.value])


class Expressions(ABC):
    """One call of a function, or one comprehension. It owns its variables in the store."""

    def __init__(self, flow: Flow, node: ast.AST, function: FunctionType, outer: "Expressions | None") -> None:
        self.flow, self.function, self.outer, self.is_open = flow, function, outer, True
        self.names = local_names(node)
        self.globals = global_names(node)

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
            return flow.split(read_place(flow, outer_place(self.function, name)), lambda form: self._outer(name, form))

        def check(value: Value) -> Value:
            if isinstance(value, Stale) or not owner.is_open:
                flow.promote(value, f"reads {name} after the loop or the function that made it")
            return flow.throw(UnboundLocalError if owner is self else NameError) if value is UNBOUND else value

        value = flow.store.get((owner, name), UNBOUND)
        is_sure = owner.is_open and not any(form is UNBOUND or isinstance(form, Stale) for form in options_of(value))
        return value if is_sure else flow.split(value, check)

    def _outer(self, name: str, found: Value) -> Value:
        if found is not UNBOUND:
            return found
        is_builtin = name not in self.function.__code__.co_freevars and hasattr(builtins, name)
        return read_place(self.flow, OuterPlace(vars(builtins), name)) if is_builtin else self.flow.throw(NameError)

    def evaluate(self, node: ast.expr | None) -> Value:
        match node:
            case None:
                return NONE
            case ast.Constant():
                return lift(node.value)
            case ast.Name():
                return self.read(node.id)
        with self.flow.lowering(node):
            return self._evaluate(node)

    def _evaluate(self, node: Any) -> Value:
        flow = self.flow
        match node:
            case ast.Attribute():
                return get_attribute(flow, self.evaluate(node.value), node.attr)
            case ast.Slice():
                return Items(slice, tuple(map(self.evaluate, (node.lower, node.upper, node.step))))
            case ast.Subscript():
                return subscript(flow, self.evaluate(node.value), self.evaluate(node.slice))
            case ast.BinOp(op=ast.MatMult()):
                return flow.spread([self.evaluate(node.left), self.evaluate(node.right)], self._matrix_product)
            case ast.BinOp():
                result = binary(flow, OPERATORS[type(node.op)], self.evaluate(node.left), self.evaluate(node.right))
                return fresh(flow, result)
            case ast.UnaryOp(op=ast.Not()):
                return negate(flow, self.test(node.operand))
            case ast.UnaryOp():
                return fresh(flow, operators.unary(flow, OPERATORS[type(node.op)], self.evaluate(node.operand)))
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
            case ast.Tuple() | ast.List() if any(isinstance(item, ast.Starred) for item in node.elts):
                return self._joined(node.elts, tuple if isinstance(node, ast.Tuple) else list)
            case ast.Tuple():
                return Items(tuple, tuple(self._unpacked(node.elts)))
            case ast.List():
                return new_list(flow, self._unpacked(node.elts))
            case ast.Set():
                return set_display(flow, self._joined(node.elts, tuple))
            case ast.Dict():
                return dict_display(flow, self._entries(node.keys, node.values))
            case ast.GeneratorExp():
                return self._generator(node)
            case ast.ListComp():
                return as_list(flow, self._generator(node))
            case ast.SetComp():
                return as_set(flow, self._in_any_order(node))
            case ast.DictComp():
                return as_dict(flow, self._generator(node))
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
        if first is INHERITED:  # in `state is None or env.steps == 1`, it makes no difference
            with flow.without_effects("has effects that depend on what an earlier genome left under id(env)"):
                rest = self._short_circuit(op, nodes[1:], evaluate) if evaluate == self.test else first
            return rest if isinstance(rest, Known) and rest.value == isinstance(op, ast.Or) else first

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
        if not (a.kind is b.kind is np.ndarray):
            raise mismatch("applies @ to", a, b)
        return dot(self.flow, a, b)

    def _call(self, node: ast.Call) -> Value:
        function = self.evaluate(node.func)
        library = function.value if isinstance(function, Known) else None
        has_no_key = all(keyword.arg in ("default", "reverse") for keyword in node.keywords)
        match node.args:
            case [ast.ListComp() as listed] if library is len:  # these need no list
                return total(self.flow, self._counted(self._in_any_order(listed)))
            case [ast.ListComp() as listed] if any(library is each for each in _REDUCERS) and not node.keywords:
                return self._reduced(function, listed)
            case [ast.GeneratorExp() as items] if any(library is each for each in _ORDER_FREE) and has_no_key:
                arguments = [self._in_any_order(items)]
            case [ast.Starred(value=rows)] if library is zip and not node.keywords:
                return self._transposed(self.evaluate(rows))
            case _:
                arguments = self._unpacked(node.args)
        names = [None if keyword.arg is None else ast.Constant(keyword.arg) for keyword in node.keywords]
        pairs = self._entries(names, [keyword.value for keyword in node.keywords])
        keywords = {constant(name, "a keyword"): value for name, value in pairs}
        return self.flow.split(function, lambda form: self.call(form, arguments, keywords))

    def _reduced(self, function: Value, listed: ast.ListComp) -> Value:
        """`sum([...])` and its like need no list, unless making a later item might change an earlier one."""
        flow = self.flow

        def unchanging(item: Value) -> Value:
            if any(isinstance(part, Pointer | Ref) for part in parts_of(item)):
                raise Mismatch("reduces a list of collections")
            return item

        def fused() -> Value:
            items = self._in_any_order(listed)
            return flow.call(function, new_lazy(flow, lambda body: each(flow, items, lambda x: body(unchanging(x)))))

        return flow.unless_mismatch(fused, lambda _: flow.call(function, self.evaluate(listed)))

    def _transposed(self, rows: Value) -> Value:
        flow = self.flow

        def of_any_length() -> Value:
            with flow.uncaught():  # rows that are no pairs are Python's to take
                return flow.call(prelude.unzipped, rows)

        return flow.unless_unbounded(lambda: collect(flow, rows, lambda items: flow.call(zip, *items)), of_any_length)

    def _counted(self, stream: Value) -> Value:
        return new_lazy(self.flow, lambda body: each(self.flow, stream, lambda _: body(Known(1))))

    def _in_any_order(self, node: ast.GeneratorExp | ast.ListComp | ast.SetComp) -> Value:
        """For a consumer to which the order of whole numbers makes no difference. So they may come from a set."""
        flow, first = self.flow, self.evaluate(node.generators[0].iter)
        if all(form.kind not in SETS or isinstance(form, Known) for form in options_of(first)):
            return self._generator(node, first)
        found, kinds = new_vector(flow, list), set[type]()

        def add(item: Value) -> None:
            kinds.update(part.kind for part in parts_of(item) if part.kind is not tuple)
            if len(kinds) > 1 or not kinds <= {int, bool}:
                raise Mismatch(_BY_ORDER)
            writes = flow.heap_writes
            Vector(flow, found).append(item)
            flow.heap_writes = writes

        with flow.uncaught(), flow.without_effects(_BY_ORDER):  # which item raises first depends on the order
            each(flow, self._generator(node, unordered(flow, first)), add)
        return found

    def _joined(self, nodes: Sequence[ast.expr], kind: type) -> Value:
        """The items of a display that may have a starred part, whose length may depend on the game."""
        flow = self.flow

        def on_heap() -> Value:
            made = new_vector(flow, kind)
            for node in nodes:
                items = (
                    self.evaluate(node.value) if isinstance(node, ast.Starred) else Items(tuple, (self.evaluate(node),))
                )
                each(flow, items, Vector(flow, made).append)
            return made

        return flow.unless_unbounded(lambda: flow.call(kind, Items(tuple, tuple(self._unpacked(nodes)))), on_heap)

    def _unpacked(self, nodes: Sequence[ast.expr]) -> list[Value]:
        values = []
        for node in nodes:
            if not isinstance(node, ast.Starred):
                values.append(self.evaluate(node))
                continue
            starred = gathered(self.flow, self.evaluate(node.value))
            if not isinstance(starred, Items):
                raise Unbounded("unpacks a sequence whose length depends on the game")
            values += starred.items
        return values

    def _entries(self, keys: Sequence[ast.expr | None], values: Sequence[ast.expr]) -> list[tuple[Value, Value]]:
        entries: list[tuple[Value, Value]] = []
        for key, value in zip(keys, values, strict=True):
            if key is None:
                table = self.evaluate(value)
                entries += [(lift(name), item) for name, item in entries_of(self.flow.store.get(table, table)).items()]
            else:
                entries.append((self.evaluate(key), self.evaluate(value)))
        return entries

    def _generator(
        self, node: ast.GeneratorExp | ast.ListComp | ast.SetComp | ast.DictComp, source: Value | None = None
    ) -> Value:
        flow, first = self.flow, source or self.evaluate(node.generators[0].iter)
        result = _pair_of(node) if isinstance(node, ast.DictComp) else node.elt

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

"""A proof that a reward is a pure function of a few of the game's fields, whatever else its code does."""

import ast
from types import FunctionType, ModuleType
from typing import Any

from harness.guest.rewards.pure_functions import PURE_ATTRIBUTES, PURE_METHODS, is_pure, may_write
from harness.guest.rewards.refusal import Refusal, name_of
from harness.guest.rewards.scopes import local_names, parameters_of
from harness.guest.rewards.surroundings import MISSING, Surroundings, is_plain

_FIXED = ("width", "height", "max_steps", "is_alive", "ate_food_in_step")  # the two flags are always part of the input
_FIELDS = ("head", "food", "direction", "steps")
_ITERATORS = (enumerate, filter, iter, map, next, reversed, zip)
_CHANGING_METHODS = (
    "add",
    "append",
    "extend",
    "insert",
    "pop",
    "popleft",
    "remove",
    "reverse",
    "setdefault",
    "sort",
    "update",
)
_HARMLESS = (
    *(ast.Constant, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.NamedExpr, ast.Starred, ast.Slice),
    *(ast.Tuple, ast.List, ast.Set, ast.Dict, ast.JoinedStr, ast.FormattedValue, ast.comprehension, ast.keyword),
    *(ast.Expr, ast.Assign, ast.Return, ast.If, ast.For, ast.While, ast.Break, ast.Continue, ast.Pass, ast.Assert),
    *(
        ast.Try,
        ast.ExceptHandler,
        ast.Raise,
        ast.Match,
        ast.match_case,
        ast.MatchValue,
        ast.MatchSingleton,
        ast.MatchAs,
    ),
    *(ast.MatchOr, ast.MatchSequence, ast.operator, ast.unaryop, ast.boolop, ast.cmpop, ast.expr_context, ast.Call),
)
_ENV = object()
_LOCAL = object()


def fields_read(reward: FunctionType, surroundings: Surroundings) -> set[str]:
    """Some of `_FIELDS` and "length". Raises `Refusal` if there is no proof."""
    proof = _Proof(reward, surroundings)
    proof.function(reward, env_place=0)
    if proof.changes_a_collection and proof.sees_a_mutable:
        raise Refusal("changes a collection that may outlast the step", proof.changes_a_collection)
    return proof.fields


class _Proof:
    """Every name must lead to data, a pure function or code that is checked too, and `env` must go nowhere else."""

    def __init__(self, reward: FunctionType, surroundings: Surroundings) -> None:
        self._function, self._surroundings = reward, surroundings
        self._checked: set[tuple[FunctionType, int | None]] = set()
        self._scope: dict[str, Any] = {}
        self._line: int | None = None
        self.fields: set[str] = set()
        self.changes_a_collection: int | None = None
        self.sees_a_mutable = False

    def function(self, function: FunctionType, env_place: int | None = None) -> None:
        if (function, env_place) in self._checked:
            return
        self._checked.add((function, env_place))
        node = self._surroundings.definition(function)
        self._outer_value((function.__defaults__, tuple((function.__kwdefaults__ or {}).values())))
        before = self._scope, self._function
        self._scope, self._function = dict.fromkeys(local_names(node), _LOCAL), function
        if env_place is not None:
            if env_place >= len(node.args.posonlyargs + node.args.args):
                raise self._refusal("passes env on")
            self._scope[parameters_of(node.args)[env_place]] = _ENV
        self._visit_all(node.body if isinstance(node.body, list) else [node.body])
        self._scope, self._function = before

    def _refusal(self, reason: str) -> Refusal:
        return Refusal(reason, self._line)

    def _visit_all(self, nodes: Any) -> None:
        for node in nodes:
            self._visit(node)

    def _is_env(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Name) and self._scope.get(node.id) is _ENV

    def _visit(self, node: ast.AST) -> None:
        if isinstance(node, ast.stmt) and self._surroundings.is_in_rewards_file(self._function):
            self._line = node.lineno
        match node:
            case ast.Subscript(ast.Attribute(env, "snake"), ast.Constant(0), ast.Load()) if self._is_env(env):
                self.fields.add("head")
            case ast.Call(function, [ast.Attribute(env, "snake")], []) if (
                self._is_env(env) and self._find(function) is len
            ):
                self.fields.add("length")
            case ast.Attribute(env, name, ast.Load()) if self._is_env(env):
                if name not in _FIELDS + _FIXED:
                    raise self._refusal(f"reads env.{name}")
                self.fields.update({name} & {*_FIELDS})
            case ast.Call():
                self._call(node)
            case ast.Name() | ast.Attribute():
                self._reference(node)
            case ast.Subscript() | ast.AugAssign():
                if isinstance(node, ast.AugAssign) or not isinstance(node.ctx, ast.Load):
                    self._note_change(node)
                self._visit_all(ast.iter_child_nodes(node))
            case ast.AnnAssign():
                self._visit_all(filter(None, (node.target, node.value)))
            case ast.FunctionDef(decorator_list=[]) | ast.Lambda():
                self._visit_all(filter(None, (*node.args.defaults, *node.args.kw_defaults)))
                self._nested(node, node.body if isinstance(node.body, list) else [node.body])
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                self._visit(node.generators[0].iter)
                self._nested(node, ast.iter_child_nodes(node))
            case _ if isinstance(node, _HARMLESS):
                self._visit_all(ast.iter_child_nodes(node))
            case _:
                raise self._refusal(f"uses {type(node).__name__}")

    def _nested(self, node: ast.AST, parts: Any) -> None:
        outer = self._scope
        if any(outer.get(name) is _ENV for name in local_names(node)):
            raise self._refusal("gives another variable the name of env")
        self._scope = outer | dict.fromkeys(local_names(node), _LOCAL)
        self._visit_all(parts)
        self._scope = outer

    def _note_change(self, node: Any) -> None:
        if (
            isinstance(node, ast.AugAssign)
            and isinstance(node.target, ast.Name)
            and self._is_never_shared(node.target.id)
        ):
            return
        self.changes_a_collection = self._line or 1

    def _is_never_shared(self, name: str) -> bool:
        """Whether all that the function assigns to `name` is literal or newly computed, and so not shared."""
        definition = self._surroundings.definition(self._function)
        fresh = (ast.Constant, ast.BinOp, ast.UnaryOp)
        safe: set[ast.AST] = set()
        for node in ast.walk(definition):
            if isinstance(node, ast.AugAssign) or (isinstance(node, ast.AnnAssign) and isinstance(node.value, fresh)):
                safe.add(node.target)
            elif isinstance(node, ast.Assign) and isinstance(node.value, fresh):
                safe.update(node.targets)
            elif name in (getattr(node, "arg", None), getattr(node, "name", None)) or (
                isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store) and node not in safe
            ):
                return False
        return True

    def _call(self, node: ast.Call) -> None:
        called, arguments = self._find(node.func), node.args
        count = 100 if any(isinstance(argument, ast.Starred) for argument in arguments) else len(arguments)
        keywords = [keyword.arg or "out" for keyword in node.keywords]
        places = [place for place, argument in enumerate(arguments) if self._is_env(argument)]
        if self._surroundings.owns(called) and len(places) == 1 and count == len(arguments):
            self.function(called, places[0])
            arguments = [argument for argument in arguments if not self._is_env(argument)]
        elif is_pure(called):
            if may_write(called, count, keywords):
                self._note_change(node)
        elif called is _LOCAL and isinstance(node.func, ast.Attribute) and not self._is_env(node.func.value):
            name = node.func.attr
            if name not in (*PURE_METHODS, *_CHANGING_METHODS):
                raise self._refusal(f"calls .{name}()")
            if name in _CHANGING_METHODS or may_write(name, count, keywords):
                self._note_change(node)
            self._visit(node.func.value)
        else:
            self._visit(node.func)
        self._visit_all((*arguments, *node.keywords))

    def _find(self, node: ast.AST) -> Any:
        """What a global name or a module's attribute stands for, or else `_LOCAL`."""
        if isinstance(node, ast.Name) and node.id not in self._scope:
            return self._surroundings.outer_name(self._function, node.id)
        if isinstance(node, ast.Attribute) and type(module := self._find(node.value)) is ModuleType:
            return self._surroundings.attribute(module, node.attr)
        return _LOCAL

    def _reference(self, node: ast.Name | ast.Attribute) -> None:
        if self._is_env(node):
            raise self._refusal("passes env on")
        if isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load):
            raise self._refusal(f"sets .{node.attr}")
        if (found := self._find(node)) is not _LOCAL:
            self._outer_value(found)
        elif isinstance(node, ast.Attribute):
            if node.attr not in PURE_ATTRIBUTES:
                raise self._refusal(f"reads .{node.attr}")
            self._visit(node.value)

    def _outer_value(self, value: Any) -> None:
        is_error = type(value) is type and issubclass(value, Exception) and value.__module__ == "builtins"
        if self._surroundings.owns(value):
            self.function(value)
        elif is_plain(value):
            self.sees_a_mutable |= not _is_hashable(value)
        elif is_pure(value):
            if may_write(value, 100, ()):  # who knows how it will be called
                self._note_change(None)
        elif not (is_error or any(value is iterator for iterator in _ITERATORS)):
            raise self._refusal("reads a name that is not there" if value is MISSING else f"uses {name_of(value)}")


def _is_hashable(value: Any) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True

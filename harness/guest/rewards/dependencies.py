"""Records the source code, globals and attributes that compiled code assumes, and tells when one has changed."""

import ast
import enum
import functools
import gc
import inspect
import linecache
from collections.abc import Callable, Collection, Hashable, Iterator
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

from harness.guest.rewards.refusal import Refusal

Definition = ast.FunctionDef | ast.Lambda

MISSING: Any = object()
_ATOMS = (type(None), bool, int, float, str, bytes, range, slice)
_LIBRARY_TYPES = (bool, int, float, str, tuple, list, dict, set)
_NUMPY_SCALARS = frozenset(np.sctypeDict.values())
_COLLECTIONS = (tuple, list, set, frozenset)
_MAPPINGS = (dict, MappingProxyType)
DICT_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))
_LARGEST_DATA = 100_000


class Dependencies:
    def __init__(self, reward: object, files: Collection[str]) -> None:
        """Only functions from `files` are read as source."""
        self._files = {*files}
        self._own_files = tuple(files)
        self._inlined: set[Definition] = set()
        self._rewards_file = reward.__code__.co_filename if isinstance(reward, FunctionType) else None
        self._readings: dict[Hashable, tuple[Callable[[], Any], Any]] = {}

    def are_unchanged(self) -> bool:
        return not any(map(self.has_changed, self._readings))

    def has_changed(self, key: Hashable) -> bool:
        read, seen = self._readings[key]
        try:
            return _bounded_snapshot(read()) != seen
        except Refusal:
            return True

    def start_again(self, runtime_file: str) -> None:
        """Forgets all readings. The compiler's own functions in that file may be inlined too."""
        self._readings.clear()
        self.watch("errors", np.geterr)
        self._files.add(runtime_file)

    def objects(self) -> set[int]:
        """The ids of all that the readings hold now."""
        return {found for read, _ in self._readings.values() for found in objects_in(read())}

    def is_read_elsewhere(self, name: str) -> bool:
        """Whether code that was not inlined reads a variable or an attribute of this name, except to clear it."""

        def reads(node: ast.AST) -> bool:
            match node:
                case ast.Attribute(attr="clear", value=ast.Name() | ast.Attribute()):
                    return any(map(reads, ast.iter_child_nodes(node.value)))
                case ast.Name(id=used, ctx=ast.Load()) | ast.Attribute(attr=used, ctx=ast.Load()) if used == name:
                    return True
            return node not in self._inlined and any(map(reads, ast.iter_child_nodes(node)))

        return any(reads(_parse("".join(linecache.getlines(file)))[0]) for file in self._own_files)

    def watch(self, key: Hashable, read: Callable[[], Any]) -> Any:
        value = read()
        if key not in self._readings:
            self._readings[key] = read, _bounded_snapshot(value)
        if self._readings[key][1] is None:
            raise Refusal(f"reads a collection of over {_LARGEST_DATA:,} items")
        return value

    def owns(self, function: object) -> bool:
        return type(function) is FunctionType and function.__code__.co_filename in self._files

    def is_in_rewards_file(self, function: FunctionType) -> bool:
        """Only such lines are reported."""
        return function.__code__.co_filename == self._rewards_file

    def definition(self, function: FunctionType) -> Definition:
        code, *_ = self.watch((function, "definition"), lambda: _outline(function))
        _, codes, definitions = _parse("".join(linecache.getlines(code.co_filename)))
        found = definitions.get((code.co_name, code.co_firstlineno), [])
        if len(found) != 1 or code not in codes:
            raise Refusal(f"uses {code.co_name}(), which is no plain function of its source file")
        self._inlined.add(found[0])
        return found[0]

    def attribute(self, owner: object, name: str) -> Any:
        """An attribute as it is stored, or MISSING. None of the solution's code runs."""
        return self.watch((id(owner), "attribute", name), lambda: _stored_attribute(owner, name))


def is_plain(value: Any) -> bool:
    """Whether it is data through and through, so that no operation on it runs the solution's code."""
    kind = type(value)
    if kind in _COLLECTIONS:
        return all(map(is_plain, value))
    if kind in _MAPPINGS:
        return all(map(is_plain, value.items()))
    if kind is type:
        return value in _LIBRARY_TYPES or value in _NUMPY_SCALARS
    if isinstance(value, enum.Enum):
        return is_plain_enum(kind)
    return kind in _ATOMS or _is_numeric(value)


def is_plain_enum(kind: Any) -> bool:
    """Whether its members compare, hash and count as the library's do."""
    is_simple = getattr(kind, "_member_type_", None) in (object, int, str) and enum.Flag not in kind.__mro__
    if not (is_simple and type(kind) is enum.EnumType):
        return False
    return not own_hooks(kind) - {"__init__"} and kind._missing_.__module__ == "enum"  # type: ignore[attr-defined]


def own_hooks(kind: type) -> set[str]:
    """The special methods that a class has from Python code other than the `enum` and `collections` modules."""
    return {
        name
        for base in kind.__mro__
        for name, method in vars(base).items()
        if name.startswith("__") and name.endswith("__") and not name.startswith("__annotate")
        if isinstance(function := getattr(method, "__func__", method), FunctionType)
        if function.__globals__.get("__name__", "").partition("_")[0]
        not in ("enum", "collections", "namedtuple", "typing")
    }


def objects_in(value: Any) -> set[int]:
    """The ids of an object, of all that it holds as data, and of all that it is a view of."""
    found, waiting = set(), [value]
    while waiting:
        kind = type(each := waiting.pop())
        if kind in _ATOMS or id(each) in found:
            continue
        found.add(id(each))
        if kind is np.ndarray:
            waiting.append(each.base)
        elif kind in _COLLECTIONS or kind in _MAPPINGS or kind in DICT_VIEWS:
            waiting += gc.get_referents(each)
    return found


def has_identity(value: Any) -> bool:
    """Whether compiled code may rely on which object it is. Data is watched by its contents alone."""
    return isinstance(_bounded_snapshot(value), _Identity)


def _is_numeric(value: Any) -> bool:
    return (type(value) is np.ndarray or type(value) in _NUMPY_SCALARS) and value.dtype.kind in "biuf"


class _Identity:
    def __init__(self, value: object) -> None:
        self.value, self.kind = value, type(value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and self.value is other.value and self.kind is other.kind


def _bounded_snapshot(value: Any) -> Any:
    """None for data that would take too long to look through in every generation."""
    try:
        return _snapshot(value)
    except (OverflowError, RecursionError):
        return None


def _snapshot(value: Any) -> Any:
    """Equal for two values only if a reward cannot tell them apart: 1 is not 1.0, nor 0.0 -0.0."""
    kind = type(value)
    if kind in _COLLECTIONS or kind in _MAPPINGS or kind in DICT_VIEWS:
        _check_size(len(value))
        return kind, [*map(_snapshot, value.items() if kind in _MAPPINGS else value)]
    if _is_numeric(value):
        _check_size(value.size)
        return kind, value.dtype, value.shape, value.tobytes()
    if kind in _ATOMS:
        return kind, value.hex() if kind is float else value
    return _Identity(value)


def _check_size(size: int) -> None:
    if size > _LARGEST_DATA:
        raise OverflowError


def _outline(function: FunctionType) -> tuple[Any, ...]:
    return function.__code__, len(function.__defaults__ or ()), tuple(function.__kwdefaults__ or ())


def computes_attributes(owner: object) -> bool:
    hooks = (inspect.getattr_static(type(owner), hook, None) for hook in ("__getattr__", "__getattribute__"))
    return any(isinstance(hook, FunctionType) and hook.__module__ != "enum" for hook in hooks)


def _stored_attribute(owner: Any, name: str) -> Any:
    if type(owner) is ModuleType:
        library = owner.__name__.partition(".")[0] == "numpy"  # it imports its parts on first use
        if name in vars(owner) or library or "__getattr__" not in vars(owner):
            return getattr(owner, name, MISSING)
    if type(owner) is ModuleType or computes_attributes(owner):
        raise Refusal(f"reads .{name} of an object that computes its attributes")
    found = inspect.getattr_static(owner, name, MISSING)
    is_field = inspect.ismemberdescriptor(found) or type(found).__name__ == "_tuplegetter"
    return getattr(owner, name, MISSING) if is_field and not isinstance(owner, type) else found


@functools.lru_cache(maxsize=16)
def _parse(source: str) -> tuple[ast.Module, set[CodeType], dict[tuple[str, int], list[Definition]]]:
    tree = ast.parse(source)
    definitions: dict[tuple[str, int], list[Definition]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            first_line = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
            definitions.setdefault((node.name, first_line), []).append(node)
        elif isinstance(node, ast.Lambda):
            definitions.setdefault(("<lambda>", node.lineno), []).append(node)
    return tree, set(_codes_in(compile(tree, "", "exec", dont_inherit=True))), definitions


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes_in(constant)

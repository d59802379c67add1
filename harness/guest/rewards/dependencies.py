"""Records the source code, globals and attributes that compiled code assumes, and tells when one has changed."""

import ast
import builtins
import functools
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
        self._files = files
        self._rewards_file = reward.__code__.co_filename if isinstance(reward, FunctionType) else None
        self._readings: dict[Hashable, tuple[Callable[[], Any], Any]] = {}

    def are_unchanged(self) -> bool:
        try:
            return all(_bounded_snapshot(read()) == seen for read, seen in self._readings.values())
        except Refusal:
            return False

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
        self.watch(
            (function, "definition"), lambda: (function.__code__, function.__defaults__, function.__kwdefaults__)
        )
        code = function.__code__
        codes, definitions = _parse("".join(linecache.getlines(code.co_filename)))
        found = definitions.get((code.co_name, code.co_firstlineno), [])
        if len(found) != 1 or code not in codes:
            raise Refusal(f"uses {code.co_name}(), which is no plain function of its source file")
        return found[0]

    def outer_name(self, function: FunctionType, name: str) -> Any:
        """A closure's variable, a global or a builtin, or else MISSING."""
        return self.watch((function, "name", name), lambda: _outer_name(function, name))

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
    return kind in _ATOMS or _is_numeric(value)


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


def _outer_name(function: FunctionType, name: str) -> Any:
    if name not in function.__code__.co_freevars:
        return function.__globals__.get(name, vars(builtins).get(name, MISSING))
    try:
        return (function.__closure__ or ())[function.__code__.co_freevars.index(name)].cell_contents
    except ValueError:
        return MISSING


def _stored_attribute(owner: Any, name: str) -> Any:
    if type(owner) is ModuleType:
        library = owner.__name__.partition(".")[0] == "numpy"  # it imports its parts on first use
        if name in vars(owner) or library or "__getattr__" not in vars(owner):
            return getattr(owner, name, MISSING)
    hooks = (inspect.getattr_static(type(owner), hook, None) for hook in ("__getattr__", "__getattribute__"))
    if type(owner) is ModuleType or any(isinstance(hook, FunctionType) for hook in hooks):
        raise Refusal(f"reads .{name} of an object that computes its attributes")
    found = inspect.getattr_static(owner, name, MISSING)
    is_field = inspect.ismemberdescriptor(found) or type(found).__name__ == "_tuplegetter"
    return getattr(owner, name, MISSING) if is_field and not isinstance(owner, type) else found


@functools.lru_cache(maxsize=16)
def _parse(source: str) -> tuple[set[CodeType], dict[tuple[str, int], list[Definition]]]:
    tree = ast.parse(source)
    definitions: dict[tuple[str, int], list[Definition]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            first_line = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
            definitions.setdefault((node.name, first_line), []).append(node)
        elif isinstance(node, ast.Lambda):
            definitions.setdefault(("<lambda>", node.lineno), []).append(node)
    return set(_codes_in(compile(tree, "", "exec", dont_inherit=True))), definitions


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes_in(constant)

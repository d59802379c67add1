"""Name resolution and escape analysis on the syntax tree."""

import ast
import functools
from collections.abc import Iterator

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@functools.lru_cache(maxsize=256)
def local_names(node: ast.AST) -> frozenset[str]:
    """For a function, a lambda or a comprehension."""
    if isinstance(node, _COMPREHENSIONS):
        targets = (part for generator in node.generators for part in ast.walk(generator.target))
        return frozenset(target.id for target in targets if isinstance(target, ast.Name))
    assert isinstance(node, ast.FunctionDef | ast.Lambda)
    names, declared = {part.arg for part in ast.iter_child_nodes(node.args) if isinstance(part, ast.arg)}, set()
    for part in own_nodes(node):
        match part:
            case ast.Name(id=name, ctx=ast.Store() | ast.Del()) | ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                names.add(name)
            case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)):
                names.add(name)
            case ast.alias():
                names.add(part.asname or part.name.partition(".")[0])
            case ast.Global() | ast.Nonlocal():
                declared.update(part.names)
    return frozenset(names - declared)


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Those under `node`, but for nested functions' bodies and comprehensions' targets."""
    for child in ast.iter_child_nodes(node):
        if isinstance(node, ast.comprehension) and child is node.target:
            continue
        yield child
        if not isinstance(child, ast.FunctionDef | ast.Lambda | ast.ClassDef):
            yield from own_nodes(child)


@functools.lru_cache(maxsize=256)
def is_private_array(function: ast.AST, name: str) -> bool:
    """Whether `name` only ever holds newly made objects and lends them to no one, so a change shows nowhere else."""
    parents = {child: node for node in ast.walk(function) for child in ast.iter_child_nodes(node)}

    def is_safe(use: ast.Name) -> bool:
        match parents[use]:
            case ast.Assign(targets=[target], value=value) if target is use:
                return isinstance(value, ast.BinOp) or _is_numpy_call(value, ("array",))
            case ast.Subscript(slice=ast.Constant()) | ast.BinOp() | ast.UnaryOp() | ast.Compare() | ast.AugAssign():
                return True
        return _is_numpy_call(parents[use], ("abs", "any", "array", "dot", "norm", "sign", "sum"))

    is_parameter = any(isinstance(node, ast.arg) and node.arg == name for node in parents)
    return not is_parameter and all(is_safe(node) for node in parents if isinstance(node, ast.Name) and node.id == name)


def _is_numpy_call(node: ast.AST, functions: tuple[str, ...]) -> bool:
    path = ast.unparse(node.func).split(".") if isinstance(node, ast.Call) else [""]
    return path[0] in ("np", "numpy") and path[-1] in functions

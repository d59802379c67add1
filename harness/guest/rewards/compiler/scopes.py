"""Name resolution on the syntax tree."""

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
def own_node_types(node: ast.AST) -> frozenset[type]:
    return frozenset(map(type, own_nodes(node)))


@functools.lru_cache(maxsize=256)
def global_names(node: ast.AST) -> frozenset[str]:
    """Those that a function declares `global`."""
    return frozenset(name for part in own_nodes(node) if isinstance(part, ast.Global) for name in part.names)

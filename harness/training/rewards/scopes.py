"""Which names are a function's own."""

import ast
import functools
from collections.abc import Iterator

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def parameters_of(arguments: ast.arguments) -> list[str]:
    every = (*arguments.posonlyargs, *arguments.args, arguments.vararg, *arguments.kwonlyargs, arguments.kwarg)
    return [argument.arg for argument in every if argument]


@functools.lru_cache(maxsize=256)
def local_names(node: ast.AST) -> frozenset[str]:
    """For a function, a lambda or a comprehension."""
    if isinstance(node, _COMPREHENSIONS):
        targets = (part for generator in node.generators for part in ast.walk(generator.target))
        return frozenset(target.id for target in targets if isinstance(target, ast.Name))
    assert isinstance(node, ast.FunctionDef | ast.Lambda)
    names, declared = set(parameters_of(node.args)), set()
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

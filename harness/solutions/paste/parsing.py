"""Questions to Python's own parser. Nothing is run."""

import ast
import builtins
import symtable
import threading
import warnings

# In Python 3.11, two threads in `ast.parse` can raise SystemError. They share the warning filters too.
_PARSING = threading.RLock()


def parse(text: str) -> ast.Module:
    with _PARSING, warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def try_parse(text: str) -> ast.Module | None:
    try:
        return parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def global_names(text: str) -> tuple[set[str], set[str]] | None:
    """The globals that the code binds, and those that it reads without binding them. None if it is not Python."""
    try:
        with _PARSING, warnings.catch_warnings(action="ignore"):
            tables = [symtable.symtable(text, "solution", "exec")]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    bound, read = set(), set()
    for table in tables:
        tables += table.get_children()
        for symbol in table.get_symbols():
            if symbol.is_global() and (symbol.is_assigned() or symbol.is_imported()):
                bound.add(symbol.get_name())
            elif symbol.is_global() and symbol.is_referenced():
                read.add(symbol.get_name())
    return bound, read - bound - set(dir(builtins))

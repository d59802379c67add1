"""How to pass arguments to a solution's function: by name where it uses the contract's names, else by position."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any


def wants_names(function: Callable[..., Any], leading: int, names: Sequence[str]) -> bool:
    """Whether to pass `names` by keyword, after `leading` arguments by position."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return False

    def accepts(positional: int, keywords: Sequence[str]) -> bool:
        try:
            signature.bind(*[None] * positional, **dict.fromkeys(keywords))
        except TypeError:
            return False
        return True

    has_names = all(name in signature.parameters for name in names)
    return accepts(leading, names) and (has_names or not accepts(leading + len(names), ()))

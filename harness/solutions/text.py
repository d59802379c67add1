"""From a solution file's bytes to the code that runs. The file is never changed."""

import ast
import importlib.util
import warnings
from dataclasses import dataclass

from harness.solutions.failure import Failure, Kind, RunFailed, fail


@dataclass(frozen=True)
class Code:
    text: str  # line for line as in the file
    tree: ast.Module
    warnings: tuple[str, ...] = ()


def read_code(file: str, content: bytes) -> Code:
    """Raises `RunFailed` if the content holds no Python."""
    try:
        text = importlib.util.decode_source(content)
        with warnings.catch_warnings(action="ignore"):
            return Code(text, ast.parse(text))
    except SyntaxError as error:
        failure = Failure(Kind.SOURCE, f"syntax error: {error.msg}")
        raise RunFailed(failure.at_line(file, error.lineno or 1, error.text or "")) from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise fail(Kind.SOURCE, f"{file} cannot be read as Python: {error}") from None

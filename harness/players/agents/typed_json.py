"""Reads a hand-written JSON object, with comments and trailing commas."""

import json
import re
from pathlib import Path
from typing import Any

from harness.store.errors import Damaged, Unreadable
from harness.text.decoding import to_text

_STRING = r'("(?:[^"\\]|\\.)*")'
_FENCE = re.compile(r"^[ \t]*```\w*[ \t]*$", re.MULTILINE)  # as it is pasted from a chat
_COMMENT = re.compile(rf"{_STRING}|(?://|#)[^\n]*|/\*.*?\*/", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*[}}\]])")


def read_object(path: Path) -> dict[str, Any]:
    """In any usual encoding, with comments and trailing commas. Keys come in lower case. Raises `Unreadable`."""
    try:
        text = to_text(path.read_bytes())
    except OSError as error:
        raise Unreadable(f"{path} cannot be read: {error.strerror}") from None
    text = _FENCE.sub("", text).replace("\N{NO-BREAK SPACE}", " ")
    for pattern in (_COMMENT, _LAST_COMMA):
        text = pattern.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    try:
        content = json.loads(text.rstrip("\x1a\0 \n"), strict=False)
    except json.JSONDecodeError as error:
        raise Damaged(
            path, f"line {error.lineno} is not JSON ({error.msg})" if text.strip() else "it is empty"
        ) from None
    except (ValueError, RecursionError) as error:
        raise Damaged(path, error) from None
    if not isinstance(content, dict):
        raise Damaged(path, "it is not a JSON object, {...}")
    return {key.strip().lower(): value for key, value in content.items()}

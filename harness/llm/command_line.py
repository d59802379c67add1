"""Splits the command line of a `cmd:` model into the words that are run."""

import os
import re
import shlex
import shutil
from pathlib import Path

_NEEDS_SHELL = re.compile(r"[|&;]{1,2}|\d?(?:[<>]{1,2}(?:&\d|/\S+)?)")


def split_command(line: str, folder: Path) -> tuple[str, ...]:
    """It will run elsewhere, so a word that names a file in `folder` becomes its full path. Raises `ValueError`."""
    try:
        words = shlex.split(line.replace("\\", "\\\\") if os.name == "nt" else line)
    except ValueError as error:
        raise ValueError(f"its command line cannot be split: {str(error).lower()}") from None
    if not words:
        raise ValueError("a command line must follow cmd:")
    if any(map(_NEEDS_SHELL.fullmatch, words)) or re.match(r"\w+=", words[0]):
        raise ValueError("no shell reads its command line. For pipes and variables, write cmd:sh -c 'COMMAND LINE'")
    program, *arguments = words
    if os.path.dirname(program) or not shutil.which(program):  # noqa: PTH120 (a Path would drop "./")
        program = _full_path(program, folder)
    if not shutil.which(program):
        raise ValueError(f"there is no program {words[0]!r}, or it is not executable")
    return program, *(_full_path(word, folder) for word in arguments)


def _full_path(word: str, folder: Path) -> str:
    path = folder / os.path.expanduser(word)  # noqa: PTH111 (these two never raise, whatever the word)
    return str(path.absolute()) if os.path.isfile(path) else word  # noqa: PTH113

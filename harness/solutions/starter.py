"""A working file for an author to start from."""

import ast
import re
from pathlib import Path

from harness.solutions.finding import shipped_folder
from harness.tracks import Track

_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def write_starter(name: str, track: Track) -> Path:
    """Copies the track's plainest shipped solution. Raises `ValueError` for a name that is taken or unusable."""
    name = name.removesuffix(".py")
    if not re.fullmatch(r"[^\W_][\w.-]{0,99}", name) or name == "all":
        raise ValueError(
            f"{name!r} cannot name a solution: use letters, digits and (not first) _ . -, and avoid `all`."
        )
    if _WINDOWS_DEVICE.fullmatch(name):
        raise ValueError(f"{name!r} cannot name a solution: on Windows, no file can have that name.")
    original = shipped_folder(track) / track.spec.starter
    text = original.read_text("utf-8")
    code = "".join(text.splitlines(keepends=True)[ast.parse(text).body[0].end_lineno :])
    path = Path(track.spec.folder, f"{name}.py")
    path.parent.mkdir(exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(f'"""{name}: started from the shipped {original.name}. Say here what your idea is."""\n{code}')
    except FileExistsError:
        raise ValueError(f"{path} already exists, and is left as it is. Choose another name.") from None
    return path

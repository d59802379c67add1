"""The files that a solution keeps in its scratch folder, as part of its saved state."""

import tempfile
from pathlib import Path

from harness.wire import caps

_MOST_BYTES = 64 * caps.MB

Files = dict[str, bytes | None]  # by relative path; None for a folder


def read_scratch() -> Files:
    """Leaves out hidden entries and multiprocessing's, which are caches and the harness's own."""
    scratch = Path(tempfile.gettempdir())
    own = [entry for entry in scratch.iterdir() if not entry.name.startswith((".", "pymp-"))]
    paths = [path for entry in own for path in (entry, *entry.rglob("*")) if path.is_dir() or path.is_file()]
    if sum(path.stat().st_size for path in paths) > _MOST_BYTES:
        raise OverflowError(f"it keeps over {_MOST_BYTES // caps.MB} MB of files")
    return {path.relative_to(scratch).as_posix(): None if path.is_dir() else path.read_bytes() for path in paths}


def write_scratch(files: Files) -> None:
    for name, content in sorted(files.items()):
        path = Path(tempfile.gettempdir(), name)
        if content is None:
            path.mkdir(exist_ok=True)
        else:
            path.write_bytes(content)

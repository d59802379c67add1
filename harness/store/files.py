"""Writing files so that a kill or a power cut at any instant leaves none half written."""

import os
import uuid
from collections.abc import Sequence
from pathlib import Path

PARTIAL = ".partial"

Content = bytes | memoryview


def write_atomically(path: Path, *parts: Content) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex[:12]}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class Files:
    """A folder's files, by relative name."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def replace(self, name: str, parts: Sequence[Content]) -> None:
        write_atomically(self.path / name, *parts)

    def append(self, name: str, content: bytes) -> None:
        with (self.path / name).open("ab") as file:
            file.write(content)

    def remove(self, name: str) -> None:
        (self.path / name).unlink(missing_ok=True)

    def sync(self, name: str) -> None:
        """Waits until the disk holds what was appended to `name`, and the folder's own list of files."""
        with (self.path / name).open("ab") as file:
            os.fsync(file.fileno())
        if os.name == "posix":
            folder = os.open(self.path, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

"""Keeping a copy of a run's folder on another machine, so that the copy can be resumed from at any instant."""

from dataclasses import dataclass, field
from pathlib import Path

from harness.store.files import PARTIAL, patiently, write_atomically
from harness.store.folder import HISTORY, LOCK, RECORD, RESUME

# These speak of the other files, so they are read first and written last.
_SUMMARIES = (RECORD, RESUME)


@dataclass(frozen=True)
class Changes:
    written: dict[str, bytes] = field(default_factory=dict)  # by relative name, in the order in which they were read
    removed: tuple[str, ...] = ()

    def apply(self, folder: Path) -> None:
        for name in (*self.removed, *self.written):
            if not (folder / name).resolve().is_relative_to(folder.resolve()):
                raise ValueError(f"{name!r} is not in a run's folder")
        for name in reversed(self.written):
            write_atomically(folder / name, self.written[name])
        for name in self.removed:  # last, so that a run keeps its resume point until it is known to be finished
            (folder / name).unlink(missing_ok=True)
        for partial in folder.rglob(f".*{PARTIAL}"):  # left by a kill during an earlier write
            partial.unlink()


class Mirror:
    """Tells what has changed in a folder that a run is writing. At first, everything has."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._seen: dict[str, tuple[int, int, int]] = {}

    def changes(self) -> Changes:
        before, self._seen = self._seen, {}
        written: dict[str, bytes] = {}
        for name in _SUMMARIES:
            self._look_at(name, before, written)
        for path in list(self._folder.rglob("*")):
            name = path.relative_to(self._folder).as_posix()
            if path.is_file() and name not in (*_SUMMARIES, LOCK) and path.suffix != PARTIAL:
                self._look_at(name, before, written)
        if HISTORY in written:  # its last row may be still on its way
            written[HISTORY] = written[HISTORY][: written[HISTORY].rfind(b"\n") + 1]
        return Changes(written, tuple(name for name in before if name not in self._seen))

    def _look_at(self, name: str, before: dict[str, tuple[int, int, int]], written: dict[str, bytes]) -> None:
        path = self._folder / name
        try:
            status = path.stat()
            stamp = status.st_ino, status.st_size, status.st_mtime_ns
            if stamp != before.get(name):
                written[name] = patiently(path.read_bytes)
        except FileNotFoundError:
            return
        self._seen[name] = stamp

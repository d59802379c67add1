"""The games, steps and warnings of a trainer's processes. Each has a file of its own, so none waits for another."""

import mmap
import os
from pathlib import Path

from harness.wire import caps

_GAMES, _STEPS, _BYTES = 0, 1, 16


class Counters:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._warned: set[str] = set()
        self._retired = self._taken = (0, 0)
        with (folder / f"{os.getpid()}.counts").open("a+b") as file:
            file.truncate(_BYTES)
            # Mapped, so that a worker which is killed has nothing left to write.
            self._counts = memoryview(mmap.mmap(file.fileno(), _BYTES)).cast("q")

    def count(self, games: int, steps: int) -> None:
        self._counts[_GAMES] += games
        self._counts[_STEPS] += steps

    def warn(self, text: str) -> None:
        if text not in self._warned and len(self._warned) < caps.WARNINGS:
            self._warned.add(text)
            with (self._folder / "warnings").open("a", encoding="utf-8") as file:
                file.write(f"{text}\n")

    def take_warnings(self) -> list[str]:
        path = self._folder / "warnings"
        warnings = path.read_text("utf-8").splitlines() if path.exists() else []
        path.unlink(missing_ok=True)
        return warnings

    def in_files(self) -> tuple[int, int]:
        """The games and steps of all processes, but for those that had ended at a `take_counts`."""
        counts = [_read(path) for path in self._folder.glob("*.counts")]
        return sum(each[_GAMES] for each in counts), sum(each[_STEPS] for each in counts)

    def take_counts(self) -> tuple[int, int]:
        """The games and steps of all processes since the last call."""
        games, steps = self._retired
        for path in self._folder.glob("*.counts"):
            has_ended = _has_ended(int(path.stem))
            counts = _read(path)
            games, steps = games + counts[_GAMES], steps + counts[_STEPS]
            if has_ended:
                self._retired = self._retired[_GAMES] + counts[_GAMES], self._retired[_STEPS] + counts[_STEPS]
                path.unlink()
        before, self._taken = self._taken, (games, steps)
        return games - before[_GAMES], steps - before[_STEPS]


def _read(path: Path) -> memoryview:
    return memoryview(path.read_bytes().ljust(_BYTES, b"\0")).cast("q")


def _has_ended(pid: int) -> bool:
    """Without /proc, which a confined process may not read. On Windows, any signal would end the process."""
    try:
        if os.name == "posix":
            os.kill(pid, 0)
    except OSError:
        return True
    return False

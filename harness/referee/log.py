"""A run's log: what the solution printed, and what happened to the run."""

import contextlib
import threading
from collections.abc import Callable
from datetime import datetime

from harness.store.folder import RunFolder
from harness.wire import caps


class RunLog:
    """A log that cannot be written never fails a run by itself."""

    def __init__(self, folder: RunFolder, warn: Callable[[str], None]) -> None:
        self._folder, self._warn = folder, warn
        self._room = caps.LOG_BYTES - (folder.log_path.stat().st_size if folder.log_path.exists() else 0)
        self._lock = threading.Lock()
        self._ends_a_line = True

    def output(self, chunk: bytes) -> None:
        if self._room > 0:
            self._append(chunk[: self._room])
        self._room -= len(chunk)
        if self._room < 0:
            self._warn(f"it printed over {caps.LOG_BYTES // 1024} KB, the cap on its log; the rest is dropped")

    def event(self, text: str) -> None:
        line = f"[{datetime.now():%Y-%m-%d %H:%M:%S}] {text}\n".encode(errors="replace")
        self._append(line if self._ends_a_line else b"\n" + line)

    def _append(self, content: bytes) -> None:
        with self._lock, contextlib.suppress(OSError):
            self._folder.append_log(content)
            self._ends_a_line = content.endswith(b"\n")

"""Asks whether a process holds a lock file. The system frees a lock when its process dies, however that happens."""

import sys
from pathlib import Path

if sys.platform == "win32":
    from filelock import FileLock, Timeout

    def is_held(path: Path) -> bool:
        try:
            if path.exists():
                FileLock(path).acquire(blocking=False).lock.release()
        except OSError as error:
            return isinstance(error, Timeout)
        return False

else:
    import fcntl

    def is_held(path: Path) -> bool:
        """Not through `FileLock`, which writes, and whose exclusive probes would take each other for the holder."""
        try:
            with path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

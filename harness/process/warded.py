"""The owner's side of `warden`: a command whose every process ends with it."""

import os
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

from harness.process.children import DEAF_TO_CTRL_C, python_command
from harness.process.orphans import kill_group
from harness.process.supervisor import SIGNAL_BASE, kill_descendants

_WINDOWS_ERRORS = 0xC0000000  # the statuses from here up
_WINDOWS_ENDINGS = {0xC000013A: "a closed console", 0x40010004: "a shutdown"}
FROM_OUTSIDE = ("SIGKILL", "SIGTERM", "SIGHUP", "SIGINT", *_WINDOWS_ENDINGS.values())


class Warded:
    """`process` has unbuffered pipes to the command's three streams."""

    def __init__(self, command: Sequence[str], cwd: Path, env: Mapping[str, str], scratch: Path | None = None) -> None:
        self.process = subprocess.Popen(
            python_command("harness.process.supervisor", str(os.getpid()), str(scratch or ""), *command),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            cwd=cwd,
            env=env,
            start_new_session=True,  # it must outlive a kill of our process group, to clean up
            creationflags=DEAF_TO_CTRL_C,
        )
        self._warden = psutil.Process(self.process.pid)
        self._stopping = threading.Lock()
        self._stopped = False

    def descendants(self) -> list[psutil.Process]:
        """The command's process first."""
        try:
            return self._warden.children(recursive=True)
        except psutil.Error:
            return []

    def stop(self) -> None:
        with self._stopping:
            if self._stopped:
                return
            self._stopped = True
            if self.process.poll() is None:
                kill_descendants(self._warden)
                self.process.terminate()
                try:
                    self.process.wait(5)
                except subprocess.TimeoutExpired:
                    self.process.kill()
            kill_group(self.process.pid)  # what is left if the warden itself was killed, or could adopt no orphans
            self.process.wait()


def killer(status: int) -> str | None:
    """From a warden's status, the signal or Windows error that ended it or its command. None for a plain exit."""
    if status in _WINDOWS_ENDINGS or status >= _WINDOWS_ERRORS:
        return _WINDOWS_ENDINGS.get(status, f"error 0x{status:X}")
    number = -status if status < 0 else status - SIGNAL_BASE
    return signal.Signals(number).name if number in list(signal.Signals) else None

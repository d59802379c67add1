"""The owner's side of `warden`: a command whose every process ends with it."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

from harness.isolation.children import python_command
from harness.isolation.warden import SIGNAL_BASE, kill_descendants


class Warded:
    """`process` has unbuffered pipes to the command's three streams."""

    def __init__(self, command: Sequence[str], cwd: Path, env: Mapping[str, str], scratch: Path | None = None) -> None:
        self.process = subprocess.Popen(
            python_command("harness.isolation.warden", str(os.getpid()), str(scratch or ""), *command),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            cwd=cwd,
            env=env,
            start_new_session=True,  # it must outlive a kill of our process group, to clean up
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
            if sys.platform != "win32":
                with contextlib.suppress(OSError):  # what is left if the warden itself was killed
                    os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def fatal_signal(self) -> signal.Signals | None:
        """The signal that ended the command or its warden, if one did."""
        status = self.process.returncode or 0
        number = -status if status < 0 else status - SIGNAL_BASE
        return signal.Signals(number) if number in list(signal.Signals) else None

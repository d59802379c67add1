"""Runs a command and leaves nothing of it behind: `python -m harness.process.supervisor OWNER_PID SCRATCH COMMAND...`.

When the command ends, the owner dies, or SIGTERM arrives, it kills every descendant. It is a process of its own
because neither side can do that job: the owner may be killed, and the command may hang with the GIL held.
If the owner has died it also removes SCRATCH, unless that is empty text. It exits with the command's status, or
with 128 + N if signal N ended the command.
"""

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import sys
import threading

import psutil

from harness.process.orphans import adopt_orphans, die_with_parent, kill_group, reap_orphans

_POLL_SECONDS = 0.05
SIGNAL_BASE = 128


def kill_descendants(root: psutil.Process) -> None:
    """Stops each before killing any, so that none can fork or be adopted elsewhere meanwhile."""
    stopped: set[psutil.Process] = set()
    with contextlib.suppress(psutil.Error):
        while found := set(root.children(recursive=True)) - stopped:
            for process in found:
                with contextlib.suppress(psutil.Error):
                    process.suspend()
            stopped |= found
    for process in stopped:
        with contextlib.suppress(psutil.Error):
            process.kill()
    if sys.platform == "win32":  # a dying process keeps its files from being removed
        with contextlib.suppress(psutil.Error):
            psutil.wait_procs(stopped, timeout=5)


def _is_gone(owner: int) -> bool:
    return os.getppid() != owner if os.name == "posix" else not psutil.pid_exists(owner)


def _watch(owner: int, command: list[str]) -> int:
    asked_to_stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: asked_to_stop.set())
    adopt_orphans()
    child = subprocess.Popen(command, preexec_fn=die_with_parent if sys.platform == "linux" else None)
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1):  # the command's alone, so that the owner notices when it closes them
        os.dup2(nothing, stream)
    while child.poll() is None and not asked_to_stop.is_set() and not _is_gone(owner):
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(_POLL_SECONDS)
    kill_descendants(psutil.Process())
    status = child.wait()
    reap_orphans()
    return status if status >= 0 else SIGNAL_BASE - status


if __name__ == "__main__":
    owner_pid, scratch = int(sys.argv[1]), sys.argv[2]
    exit_status = _watch(owner_pid, sys.argv[3:])
    if _is_gone(owner_pid):
        if scratch:
            shutil.rmtree(scratch, ignore_errors=True)
        kill_group(os.getpid())
    os._exit(ctypes.c_int(exit_status).value)  # a crash's status on Windows fills 32 bits

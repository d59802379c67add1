"""A run's time: the wall clock, less what the run spends suspended or waiting for a core."""

import contextlib
import os
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import psutil

# Samples are far closer than this, unless the harness itself was suspended.
_LONGEST_GAP = 0.5


class Clock:
    """Counts CPU time, and the time in which the solution sleeps, but never runs faster than the wall clock.

    Only Linux tells a thread that sleeps from one that waits for a core. Elsewhere all counts but the gaps.
    """

    def __init__(self, seconds: float = 0.0) -> None:
        self.suspended_seconds = 0.0  # for which the solution was stopped and the harness was not
        self.is_idle = False  # at the last sample
        self._seconds = self._latest_reading = seconds
        self._sampled: float | None = None
        self._cpu_seconds = self._owed = 0.0
        self._cores = 1
        self._lock = threading.Lock()

    def start(self, cores: int) -> None:
        self._cores, self._sampled, self._cpu_seconds = cores, time.perf_counter(), time.process_time()

    def read(self) -> float:
        """It never goes back."""
        with self._lock:
            unsampled = 0 if self._sampled is None else min(time.perf_counter() - self._sampled, _LONGEST_GAP / 2)
            self._latest_reading = max(self._latest_reading, self._seconds + unsampled)
            return self._latest_reading

    def sample(self, processes: list[psutil.Process], caller: int | None) -> None:
        """Call it often, from a thread begun after `start`. `caller` is our thread that awaits the solution, if any."""
        assert self._sampled is not None
        now = time.perf_counter()
        wall = now - self._sampled
        self._owed += self._used(processes, caller, min(wall, _LONGEST_GAP))
        charged = min(self._owed, wall)
        self._owed = min(self._owed - charged, _LONGEST_GAP)  # CPU time comes in lumps, and sleep is only sampled
        with self._lock:
            self._seconds, self._sampled = self._seconds + charged, now

    def _used(self, processes: list[psutil.Process], caller: int | None, gap: float) -> float:
        if not psutil.LINUX:
            return gap
        before = self._cpu_seconds
        self._cpu_seconds = time.process_time() - time.thread_time() + sum(_cpu_times(processes))
        states = "".join(_states(_threads_of(processes)))
        is_ours = caller is None or "R" in _states([f"/proc/self/task/{caller}"])
        self.is_idle = bool(states) and "R" not in states and not is_ours
        used = max(0, self._cpu_seconds - before) / max(1, min(states.count("R"), self._cores))
        if self.is_idle and "T" in states.upper():
            self.suspended_seconds += gap
            return used
        return used + gap if self.is_idle else used


def _cpu_times(processes: list[psutil.Process]) -> Iterator[float]:
    """With those of the children that each has waited for."""
    for process in processes:
        with contextlib.suppress(psutil.Error):
            yield sum(process.cpu_times()[:4])


def _threads_of(processes: list[psutil.Process]) -> Iterator[str]:
    for process in processes:
        with contextlib.suppress(OSError), os.scandir(f"/proc/{process.pid}/task") as threads:
            yield from (thread.path for thread in threads)


def _states(threads: Iterable[str]) -> Iterator[str]:
    """Linux's letters: R runs or waits for a core, and T or t is stopped."""
    for thread in threads:
        with contextlib.suppress(OSError, IndexError):
            yield chr(Path(thread, "stat").read_bytes().rpartition(b") ")[2][0])

"""Searches at once take turns at the cores."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Iterator

from harness.scheduling.local import usable_cores

_LONGEST_WAIT = 3600


class Turns:
    """A semaphore that serves in order of arrival. Python's own lets the thread that just left straight back in."""

    def __init__(self, places: int) -> None:
        self._places, self._lock = places, threading.Lock()
        self._queue: deque[threading.Event] = deque()  # the first `places` have their turn

    @contextlib.contextmanager
    def take(self, deadline: float) -> Iterator[bool]:
        """Yields whether the turn came before `time.monotonic` reached the deadline."""
        ticket = threading.Event()
        with self._lock:
            self._queue.append(ticket)
            is_due = len(self._queue) <= self._places
        try:
            yield is_due or ticket.wait(min(deadline - time.monotonic(), _LONGEST_WAIT))
        finally:
            with self._lock:
                self._queue.remove(ticket)
                if len(self._queue) >= self._places:
                    self._queue[self._places - 1].set()


# One core stays free for whatever has to send the answers on time.
CORES = Turns(max(1, usable_cores() - 1))

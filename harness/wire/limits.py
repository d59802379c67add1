"""The limits that have a flag, and the guards that can confine a solution. `caps` has the other limits."""

import functools
import sys
from dataclasses import dataclass

from harness.wire.failure import Kind


@dataclass(frozen=True)
class Limits:
    time_limit: float = 12 * 3600  # seconds a run
    stall_limit: float = 1800  # seconds a call into the solution
    memory_limit: int = 4096  # MB for the solution's process tree
    sandbox: bool = True

    def allows_more_than(self, earlier: "Limits", kind: Kind) -> bool:
        """Whether a run that failed in this way under `earlier` might get further now."""
        return {
            Kind.TIME_LIMIT: self.time_limit > earlier.time_limit,
            Kind.STALL_LIMIT: self.stall_limit > earlier.stall_limit,
            Kind.MEMORY_LIMIT: self.memory_limit > earlier.memory_limit,
        }.get(kind, earlier.sandbox and not self.sandbox)


# The first version of Landlock that can block each.
_GUARDS = {"files": 3, "tcp": 4, "signals": 6}
_BEFORE_FILES = "files-except-truncation"

ALL_GUARDS = tuple(_GUARDS)


@functools.cache
def available_guards() -> tuple[str, ...]:
    if sys.platform != "linux":
        return ()
    try:
        import py_landlock

        version = py_landlock.get_abi_version()
    except Exception:  # it raises several kinds, at import too, where the kernel or the CPU is not supported
        return ()
    return tuple(guard for guard, since in _GUARDS.items() if version >= since) or (_BEFORE_FILES,)

"""The machine, and the versions of Python and of the libraries, on which a run's result depends."""

import functools
import importlib.metadata
import os
import platform
import zlib
from collections.abc import Mapping

_LIBRARIES = ("snakeoff", "numpy", "numba", "scipy", "scikit-learn", "xgboost", "xgboost-cpu")


@functools.cache
def versions() -> dict[str, str]:
    found = {"python": platform.python_version(), "system": f"{platform.system()} {platform.machine()}"}
    for library in _LIBRARIES:
        for distribution in importlib.metadata.distributions(name=library):
            found.setdefault(library.removesuffix("-cpu"), distribution.version)
    return found


@functools.cache
def machine() -> str:
    """The CPU's design, and a hash of all else about this machine that can change a result's last bits."""
    from llvmlite import binding

    try:
        features = binding.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot tell on every system
        features = ""
    details = f"{features} {os.cpu_count()} {platform.libc_ver()}"
    return f"{binding.get_host_cpu_name()}-{zlib.crc32(details.encode()):08x}"


def same_bytecode(one: Mapping[str, str], other: Mapping[str, str]) -> bool:
    """A pickled lambda holds bytecode, which loads under another minor version of Python, and then crashes it."""
    return one.get("python", "").split(".")[:2] == other.get("python", "").split(".")[:2]


def other_versions(theirs: Mapping[str, str], ours: Mapping[str, str]) -> str:
    """Names what differs and could change a result. Empty if nothing does."""
    names = (name for name in ours if name in theirs and name not in ("python", "snakeoff"))
    return ", ".join(f"{name} {theirs[name]} (not {ours[name]})" for name in names if theirs[name] != ours[name])

"""Landlock, on Linux: what a solution's process may read, write and reach."""

import mimetypes
import sys
import sysconfig
from pathlib import Path

_SYSTEM = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/bin", "/usr/bin", "/nix/store"),
    *("/sbin", "/usr/sbin"),  # ctypes finds a library with ldconfig
    *("/etc/os-release", "/proc/loadavg"),
    *("/etc/ld.so.cache", "/etc/localtime", "/usr/share/zoneinfo", "/dev/urandom", "/dev/random", "/dev/zero"),
    *("/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/sys/devices/system/cpu", "/sys/fs/cgroup"),
)


_is_confined = False


def confine(scratch: Path, code: Path) -> None:
    """Confines this process and its future children for good. Call it before any thread starts."""
    global _is_confined
    from py_landlock import AccessFs, Landlock

    read = AccessFs.READ_FILE | AccessFs.EXECUTE
    write = AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.TRUNCATE
    manage = AccessFs.READ_DIR | AccessFs.REFER | AccessFs.REMOVE_DIR | AccessFs.REMOVE_FILE
    make = AccessFs.MAKE_DIR | AccessFs.MAKE_REG | AccessFs.MAKE_SYM | AccessFs.MAKE_FIFO | AccessFs.MAKE_SOCK
    rules = Landlock(strict=False)
    for path in (code, *_python_paths(), *map(Path, (*_SYSTEM, *mimetypes.knownfiles))):
        if path.exists():
            rules.add_path_rule(path, access=read | AccessFs.READ_DIR if path.is_dir() else read)
    rules.add_path_rule("/dev/null", access=write)
    for path in (scratch, Path("/dev/shm")):  # multiprocessing keeps its locks in /dev/shm
        if path.exists():
            rules.add_path_rule(path, access=write | manage | make)
    rules.apply()
    _is_confined = True


def is_confined() -> bool:
    return _is_confined


def _python_paths() -> list[Path]:
    """Not all of `sys.path`: an editable install puts the project's root there, with its `.env`."""
    return [
        Path(__file__).resolve().parents[1],
        Path(sys.executable).resolve(),
        Path(sys.prefix, "pyvenv.cfg"),
        *(Path(sys.base_prefix, name) for name in ("lib", "lib64")),
        *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")),
        *(path for path in map(Path, sys.path) if path.name in ("site-packages", "dist-packages", "lib-dynload")),
    ]

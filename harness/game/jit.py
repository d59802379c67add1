"""Numba compilation that imports numba at first use, and whose cache follows every jitted source file."""

import functools
import hashlib
import os
import threading
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any

import platformdirs

_HARNESS = Path(__file__).resolve().parents[1]
_SETTING_CACHE_FOLDER = threading.Lock()


class Jitted:
    """A function that Python and other jitted functions can call. `py_func` is the uncompiled one."""

    def __init__(self, function: Callable[..., Any], options: dict[str, bool]) -> None:
        functools.update_wrapper(self, function)
        self.py_func = function
        self._options = options

    def __call__(self, *arguments: Any) -> Any:
        return self.dispatcher(*arguments)

    @functools.cached_property
    def dispatcher(self) -> Any:
        import numba

        dispatcher = numba.njit(self.py_func, nogil=True, error_model="numpy", **self._options)
        if "forceinline" not in self._options:
            _cache_on_disk(dispatcher)
        return dispatcher

    @property
    def _numba_type_(self) -> Any:
        return self.dispatcher._numba_type_

    def specialise(self, variant: str, **names: object) -> "Jitted":
        """A copy with some of its global names rebound. Unlike a closure over functions, numba can cache it."""
        template = self.py_func
        function = FunctionType(template.__code__, {**template.__globals__, **names}, template.__name__)
        function.__qualname__ = f"{template.__qualname__}_{variant}"
        return Jitted(function, self._options)


def jit(function: Callable[..., Any]) -> Jitted:
    """For entry points that Python calls. They cannot allocate, which also spares them reference counting."""
    return Jitted(function, {"_nrt": False})


def inline(function: Callable[..., Any]) -> Jitted:
    """For the small helpers of jitted functions. They cannot allocate, and must not return arrays."""
    return Jitted(function, {"_nrt": False, "forceinline": True, "no_cfunc_wrapper": True})


def cache_root() -> Path:
    """Where compiled code is kept."""
    return Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("snakeoff"))


@functools.cache
def cache_name(package: Path = _HARNESS) -> str:
    """The folder under `cache_root()` for this version of a package's jitted code.

    Numba notices an edit to a function's own file only, and would keep stale copies of what it inlined.
    """
    sources = (path.read_bytes() for root in sorted({_HARNESS, package}) for path in sorted(root.rglob("*.py")))
    markers = (b"import jit", b"import inline", b"import Jitted", b"numba", b"class Ending")
    jitted = [source for source in sources if any(marker in source for marker in markers)]
    return f"{package.name}-{hashlib.sha256(b''.join(jitted)).hexdigest()[:16]}"


def _cache_on_disk(dispatcher: Any) -> None:
    import numba

    package = _HARNESS.parent / dispatcher.py_func.__module__.partition(".")[0]
    with _SETTING_CACHE_FOLDER:
        users_folder = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(cache_root() / cache_name(package))
        try:
            dispatcher.enable_caching()
        except RuntimeError:
            pass  # Nowhere is writable: each process compiles for itself.
        finally:
            numba.config.CACHE_DIR = users_folder

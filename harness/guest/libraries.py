"""Adapts the libraries that the prompt offers to a solution's processes, the workers that it starts included."""

import contextlib
import ctypes
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType

# Landlock resolves /proc/self once, so only the first process can read its own entry. All of /proc would show every
# command line on the machine. These globals make each module do without.
_WITHOUT_PROC: dict[str, dict[str, object]] = {
    "joblib.externals.loky.process_executor": {"_USE_PSUTIL": False},
    "joblib.externals.loky.backend.utils": {"psutil": None},
    "threadpoolctl": {"_HAS_PROCFS": False},
}
_NUMBA_OPENMP, _SKLEARN_OPENMP = "numba.np.ufunc.omppool", "sklearn.utils._openmp_helpers"
_OMP_PAUSE_SOFT = 1


def adapt_libraries(code: Path, confined: bool) -> None:
    """Here, and in each Python that this process starts, which runs `sitecustomize` before anything else."""
    (code / "sitecustomize.py").write_text(f"from {__name__} import install\n\ninstall({confined})\n", encoding="utf-8")
    os.environ["PYTHONPATH"] = os.pathsep.join([str(code), os.environ["PYTHONPATH"]])
    install(confined)


def install(confined: bool) -> None:
    if confined:
        sys.meta_path.insert(0, _PatchingFinder())
    if sys.platform == "linux":
        os.register_at_fork(before=_release_openmp_threads, after_in_child=_relaunch_numba_threads)


class _PatchingFinder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _WITHOUT_PROC else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _PatchingLoader(name, spec.loader.path)
        return spec


class _PatchingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module).update(_WITHOUT_PROC[self.name])


def _release_openmp_threads() -> None:
    """A forked child would wait for ever for its parent's GNU OpenMP threads. They start again when they are needed."""
    modules = filter(None, map(sys.modules.get, (_NUMBA_OPENMP, _SKLEARN_OPENMP)))
    xgboost = getattr(sys.modules.get("xgboost.core"), "_LIB", None)
    for library in (xgboost, *(ctypes.CDLL(module.__file__) for module in modules)):  # each may link its own copy
        with contextlib.suppress(AttributeError):  # not loaded, or built without OpenMP
            library.omp_pause_resource_all(_OMP_PAUSE_SOFT)  # type: ignore[union-attr]


def _relaunch_numba_threads() -> None:
    """Numba ends a child of the process that launched its OpenMP threads, though they were released.

    Its `workqueue` layer would survive a fork, but aborts on nested or concurrent calls, and follows no seed.
    """
    if pool := sys.modules.get(_NUMBA_OPENMP):
        ctypes.CFUNCTYPE(None, ctypes.c_int)(pool.launch_threads)(sys.modules["numba"].config.NUMBA_NUM_THREADS)

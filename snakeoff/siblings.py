"""Finds our other packages beside this one, so that a user's own `analysis.py` or `harness.py` cannot hide them."""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

_SIBLINGS = ("harness", "analysis", "viewer", "arena")
_FOLDER = Path(__file__).resolve().parents[1]


class _SiblingFinder:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [str(_FOLDER)]) if name in _SIBLINGS else None


def claim_siblings() -> None:
    sys.meta_path.insert(0, _SiblingFinder())
    for name in _SIBLINGS:
        # A user's module that is already imported lives on under the names that they bound it to.
        file = getattr(sys.modules.get(name), "__file__", None)
        if not file or Path(file).resolve().parent != _FOLDER / name:
            sys.modules.pop(name, None)

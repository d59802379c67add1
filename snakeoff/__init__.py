"""Grades training algorithms that LLMs write. What this module exports is the public Python API."""

import importlib

from snakeoff.siblings import claim_siblings

claim_siblings()

__all__ = [
    "analyze",
    "attribute",
    "author",
    "check",
    "clean",
    "evaluate",
    "leaderboard",
    "load_history",
    "load_runs",
    "play",
    "status",
    "train",
    "verify",
]

TYPE_CHECKING = False  # not typing's, whose import would delay a command's handling of Ctrl-C
if TYPE_CHECKING:
    from snakeoff.api.attributing import attribute
    from snakeoff.api.authoring import author
    from snakeoff.api.cleaning import clean
    from snakeoff.api.evaluating import evaluate
    from snakeoff.api.frames import leaderboard, load_history, load_runs
    from snakeoff.api.monitoring import status
    from snakeoff.api.playing import play
    from snakeoff.api.reporting import analyze
    from snakeoff.api.training import check, train
    from snakeoff.api.verifying import verify
else:
    # Each is imported at first use, so that `import snakeoff` and `--help` are quick.
    _MODULES = {
        **dict.fromkeys(("leaderboard", "load_history", "load_runs"), "frames"),
        **dict.fromkeys(("check", "train"), "training"),
        "analyze": "reporting",
        "attribute": "attributing",
        "author": "authoring",
        "clean": "cleaning",
        "evaluate": "evaluating",
        "play": "playing",
        "status": "monitoring",
        "verify": "verifying",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'snakeoff' has no attribute {name!r}")
        return getattr(importlib.import_module(f"snakeoff.api.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *__all__]

"""Graded games that no run holds, those of baselines and of snake-ai's checkpoints, kept in the user's cache."""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path

from pydantic import TypeAdapter

import harness
from harness.game.trace import Outcomes
from harness.jit.cache import cache_root
from harness.store.files import write_atomically
from harness.store.record import GameSummary

CACHE_FORMAT = 1

_SUMMARY = TypeAdapter(GameSummary)


def played_once(key: str, play: Callable[[], Outcomes]) -> GameSummary:
    """`key` must name all that decides the games, but for our own code."""
    name = hashlib.sha256(f"{_code_digest()} {key}".encode(errors="replace")).hexdigest()[:32]
    path = cache_root() / f"games-v{CACHE_FORMAT}" / f"{name}.json"
    with contextlib.suppress(OSError, ValueError):
        return _SUMMARY.validate_json(path.read_bytes())
    games = GameSummary.of(play())
    with contextlib.suppress(OSError):  # they are played again next time
        write_atomically(path, _SUMMARY.dump_json(games))
    return games


@functools.cache
def _code_digest() -> str:
    packages = (
        Path(harness.__file__).with_name(name) for name in ("jit", "game", "tasks", "policies", "players", "snake_ai")
    )
    sources = (path.read_bytes() for package in packages for path in sorted(package.rglob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()

"""The answers of a game that a cap on cost has interrupted, kept so that none is paid for twice."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from arena.match import AnswersSoFar
from harness.store.files import write_atomically


@dataclass(frozen=True)
class _UnfinishedGame:
    format: Literal[1]
    rounds: AnswersSoFar


_SCHEMA = TypeAdapter(_UnfinishedGame)


def unfinished_path(folder: Path, match_id: str) -> Path:
    return folder / f".{match_id}.unfinished.json"


def save_unfinished(folder: Path, match_id: str, rounds: AnswersSoFar) -> None:
    if any(rounds):
        content = _SCHEMA.dump_json(_UnfinishedGame(1, rounds), exclude_defaults=True)
        write_atomically(unfinished_path(folder, match_id), content)


def read_unfinished(folder: Path, match_id: str) -> AnswersSoFar:
    """Empty if there are none that can be read: the game then starts anew."""
    try:
        return _SCHEMA.validate_json(unfinished_path(folder, match_id).read_bytes()).rounds
    except (OSError, ValueError):
        return []

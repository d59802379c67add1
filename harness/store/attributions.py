"""`attributions.json` in a checkpoint folder: which model wrote a solution, on the user's word.

It is apart from the runs, so naming a model changes no run's files, and none of snake-ai's.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from harness.solutions.provenance import is_users_word, users_word
from harness.store.files import read_json, write_atomically
from harness.store.submission import SourceKey
from harness.tracks import Track

ATTRIBUTIONS = "attributions.json"
ATTRIBUTIONS_FORMAT = 1

Attributions = Mapping[SourceKey, str]  # the model of each source


@dataclass(frozen=True)
class _Attribution:
    source_file: str
    expected_track: Track
    source_hash: str  # or, for snake-ai's checkpoints, the champion's
    model: Annotated[str, Field(pattern=r"\S")]


@dataclass(frozen=True)
class _AttributionsFile:
    format: int
    solutions: list[_Attribution]


_SCHEMA = TypeAdapter(_AttributionsFile)


def read_attributions(checkpoints: Path) -> dict[SourceKey, str]:
    """Raises `Unreadable`."""
    found = read_json(checkpoints / ATTRIBUTIONS, _SCHEMA, ATTRIBUTIONS_FORMAT)
    stored = found.solutions if found else []
    return {(each.source_file, each.expected_track, each.source_hash): each.model for each in stored}


def write_attributions(checkpoints: Path, attributions: Attributions) -> None:
    stored = _AttributionsFile(
        ATTRIBUTIONS_FORMAT, [_Attribution(*key, attributions[key]) for key in sorted(attributions)]
    )
    write_atomically(checkpoints / ATTRIBUTIONS, json.dumps(asdict(stored), indent=2).encode(), b"\n")


def provenance_with(stored: dict[str, Any] | None, model: str | None) -> dict[str, Any] | None:
    """An attribution replaces a `# model:` line, and never what `snakeoff author` recorded."""
    return users_word(model) if model and (not stored or is_users_word(stored)) else stored

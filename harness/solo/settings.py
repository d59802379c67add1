"""Reads the C game's settings.json, which is never written."""

import difflib
import json
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from harness.game.rules import LARGEST_SIDE
from harness.players.agents.encoding import STATE_FORMATS
from harness.players.agents.finding import NAIVE_AGENT
from harness.players.agents.typed_json import read_object
from harness.solo.stages import SMALLEST_SIDE, Apples
from harness.store.errors import Unreadable
from harness.text.words import shorten

SETTINGS_FILE = Path("settings.json")


@dataclass(frozen=True)
class Settings:
    width: int = 20
    height: int = 20
    seed: int = 0  # 0 is from the clock
    speed_ms: int = 200
    play_tick_mode: str = "timed"
    play_difficulty: int = 1
    agent_difficulty: int = 1
    agent_games: int = 1
    agent_watch: bool = True
    agent_log_actions: bool = False
    agent_output_mode: str = "json"
    default_agent: str = NAIVE_AGENT
    apples: Apples = field(default_factory=Apples)


_APPLES = {each.name: each.default for each in fields(Apples)}
_DEFAULTS: dict[str, Any] = {each.name: each.default for each in fields(Settings) if each.name != "apples"} | _APPLES
_RANGES = {
    **dict.fromkeys(("width", "height"), (SMALLEST_SIDE, LARGEST_SIDE)),
    "seed": (0, 999_999_999),
    "speed_ms": (10, 5000),
    **dict.fromkeys(("play_difficulty", "agent_difficulty"), (1, 12)),
    "agent_games": (1, 100_000),
    **dict.fromkeys(_APPLES, (1, LARGEST_SIDE**2)),
    **dict.fromkeys(("stage6_goal_apples", "stage7_goal_apples", "stage7_increment_by"), (0, LARGEST_SIDE**2)),
}
_CHOICES = {"play_tick_mode": ("timed", "step"), "agent_output_mode": tuple(STATE_FORMATS)}
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_WITHOUT_EFFECT = re.compile(r"agent_tick_mode|stage(8|9|1[0-2])_.*")  # the game's own; stages 8 to 12 are not here


def read_settings(path: Path, warn: Callable[[str], None]) -> Settings | None:
    """None if there is no such file, or it is damaged, or it is some other program's."""
    if not path.exists():
        return None
    try:
        content = read_object(path)
    except Unreadable as error:
        warn(f"{error}. It is left as it is, and not used.")
        return None
    values = {}
    for key, given in content.items():
        if key in _DEFAULTS:
            values[key] = _value(key, given, lambda text: warn(f"{path}: {text}"))
        elif not _WITHOUT_EFFECT.fullmatch(key) and (near := difflib.get_close_matches(key, _DEFAULTS, 1, 0.8)):
            warn(f"{path}: {shorten(key, 40)} is no setting. Did you mean {near[0]}?")
    if not values:
        warn(f"{path} has none of the stage game's settings, so it is not used.")
        return None
    apples = Apples(**{key: values.pop(key) for key in _APPLES if key in values})
    return Settings(**values, apples=apples)


def _value(key: str, given: Any, warn: Callable[[str], None]) -> Any:
    default, word = _DEFAULTS[key], str(given).strip().lower()
    if key in _RANGES:
        wanted, (least, most) = "a number", _RANGES[key]
        if (number := _number(word)) is not None:
            if (value := int(min(max(number, least), most))) != number:
                warn(f"{key} is a whole number from {least} to {most}, so {shorten(word, 40)} counts as {value}.")
            return value
    elif key in _CHOICES:
        wanted = " or ".join(_CHOICES[key])
        if word in _CHOICES[key]:
            return word
    elif isinstance(default, bool):
        wanted = "true or false"
        if word in _TRUTHS:
            return _TRUTHS[word]
    else:
        wanted = "a name"
        if isinstance(given, str) and word:
            return given.strip()
    warn(f"{key} should be {wanted}, not {shorten(json.dumps(given), 40)}, so it is {json.dumps(default)}.")
    return default


def _number(word: str) -> float | None:
    try:
        return None if math.isnan(number := float(word)) else number
    except ValueError:
        return None

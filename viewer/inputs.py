"""What to call a task's inputs on an enlarged board."""

from collections.abc import Sequence

_GROUPS = {
    "classic": {
        "Wall beside the head (↑ is ahead)": ("↑", "↗", "→", "↘", "↓", "↙", "←", "↖"),
        "Food, as a share of the board": ("right", "behind"),
        "Last move, on screen": ("up", "right", "down", "left"),
        "Danger": ("ahead", "right", "left"),
    }
}
_UNNAMED_GROUP = 13


def name_inputs(task: str, values: Sequence[float]) -> tuple[tuple[str, tuple[tuple[str, float], ...]], ...]:
    """In groups. Those of a task that is not listed here are numbered."""
    numbers = [str(index) for index in range(len(values))]
    parts = (numbers[first : first + _UNNAMED_GROUP] for first in range(0, len(values), _UNNAMED_GROUP))
    groups = _GROUPS.get(task) or {f"Inputs {part[0]} to {part[-1]}": tuple(part) for part in parts}
    remaining = iter(values)
    return tuple((group, tuple((name, next(remaining)) for name in names)) for group, names in groups.items())

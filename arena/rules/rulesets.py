"""The rulesets, and the settings of a game."""

from dataclasses import dataclass

from harness.game.rules import check_board

SNAKEBENCH = "snakebench"
RULESETS = (SNAKEBENCH, "standard", "solo", "wrapped", "constrictor", "wrapped_constrictor", "royale")
LATER_SNAKEBENCH = "snakebench_2025_11"  # in which a tail moves on. Its replays are read, and it is not played.
RATED_RULESETS = (*RULESETS, LATER_SNAKEBENCH)
MOST_SNAKES = 16
FULL_HEALTH = 100


@dataclass(frozen=True)
class ArenaRules:
    """A ruleset by name, with its settings."""

    name: str
    width: int
    height: int
    max_rounds: int | None = None
    apples: int = 1  # the board is topped up to so many
    # Battlesnake's own:
    food_chance: int = 15
    hazard_damage: int = 14
    shrink_every: int = 25

    def __post_init__(self) -> None:
        if self.name not in RATED_RULESETS:
            raise ValueError(f"there are no rules {self.name!r}; the rules are: {', '.join(RULESETS)}")
        check_board(self.width, self.height)

    @property
    def is_snakebench(self) -> bool:
        return self.name in (SNAKEBENCH, LATER_SNAKEBENCH)

    @property
    def wraps(self) -> bool:
        return self.name in ("wrapped", "wrapped_constrictor")

    @property
    def constricts(self) -> bool:
        return self.name in ("constrictor", "wrapped_constrictor")

    def survivors_at_end(self, snakes: int) -> int:
        """A game that began with `snakes` is over when no more than this many live."""
        return 0 if self.name == "solo" or snakes == 1 else 1


def make_rules(name: str = SNAKEBENCH, **settings: int | None) -> ArenaRules:
    """A setting that is missing or None is the ruleset's own default. Raises `ValueError`."""
    if name == LATER_SNAKEBENCH:
        raise ValueError(f"{name} rules are only those of SnakeBench's own replays, for --rate")
    defaults = {"width": 11, "height": 11}
    if name == SNAKEBENCH:
        defaults = {"width": 10, "height": 10, "max_rounds": 100, "apples": 5}
    return ArenaRules(name, **defaults | {setting: value for setting, value in settings.items() if value is not None})

"""The sprint task: the senses of `rays`, against the clock."""

from dataclasses import replace

from harness.game.rules import Rules
from harness.tasks import rays


class SnakeEnv(rays.SnakeEnv):
    __doc__ = "\n\n".join(
        [
            "The game ends after `7 * width * height` steps, or after `2 * width * height` steps without food.",
            *(rays.SnakeEnv.__doc__ or "").split("\n\n")[1:],
        ]
    )

    @staticmethod
    def _rules(width: int, height: int) -> Rules:
        return Rules(width, height, max_steps=7 * width * height, max_hunger=2 * width * height)


SPRINT = replace(rays.RAYS, name="sprint", version=1, env=SnakeEnv)

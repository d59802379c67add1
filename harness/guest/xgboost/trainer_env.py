"""`SnakeEnv` in a trainer's processes: counted, quicker, and with its rewards checked."""

import math
from typing import Any

from harness.game.env import Reward
from harness.game.fast_observation import fast_observation
from harness.game.task import Task
from harness.guest.rewards.replay import as_number
from harness.wire.failure import RunFailed, Warn


class BadReward(RunFailed):
    """One that can come back from a pool's worker."""

    def __reduce__(self) -> tuple[Any, ...]:
        return BadReward, (self.failure,), vars(self)


def checked_reward(value: Any, warn: Warn) -> Any:
    if type(value) is float and math.isfinite(value):
        return value
    try:
        number = as_number(value, warn)
    except RunFailed as error:
        raise BadReward(error.failure) from None
    return value if type(value) is int else number


class EnvMonitor:
    """Watches every `SnakeEnv` of this process. `counters` has `count` and `warn`."""

    def __init__(self, task: Task, counters: Any, exact: bool) -> None:
        self.count, self._warn = counters.count, counters.warn
        self.has_passed_on_none = False
        env: Any = task.env
        env._monitor = self
        if not exact:
            env._get_observation = fast_observation(task)

    def undone(self, attribute: str) -> None:
        self._warn(f"calculate_reward changes env.{attribute}; that is undone, and the real game is untouched")

    def reward(self, function: Reward, value: Any) -> Any:
        """What a trainer's other functions return is its own affair, and None may be a placeholder's."""
        if getattr(function, "__name__", None) != "calculate_reward":
            return value
        if value is None:
            self.has_passed_on_none = True
            return None
        return checked_reward(value, self._warn)

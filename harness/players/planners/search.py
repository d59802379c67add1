"""`search`: a beam look-ahead that keeps a way from the head to the tail."""

from dataclasses import dataclass, field

import numpy as np

from harness.game.batch import Batch
from harness.players.planners.beam import search
from harness.players.planners.guiding import Guide
from harness.players.planners.lines import new_lines
from harness.players.planners.settings import SearchSettings
from harness.players.planners.situation import CannotPlay, Situation, TaskView, view_of_batch, view_of_situation
from harness.players.player import Actions
from harness.policies.policy import Policy

_GUIDED_LINES = 1024  # so many are held at once, of several games, to give the guide many rows a call


@dataclass(frozen=True)
class SearchPlayer:
    """Its move depends on the position alone."""

    settings: SearchSettings = field(default_factory=SearchSettings)
    guide: Policy | None = None

    @property
    def games_at_once(self) -> int:
        return 1 if self.guide is None else max(1, _GUIDED_LINES // self.settings.beam)

    def choose(self, batch: Batch) -> Actions:
        if self.guide is None:
            return self._choose_unguided(view_of_batch(batch, batch.running))
        return self._choose_guided(batch, self.guide)

    def move(self, situation: Situation) -> int:
        if self.guide is not None:
            raise CannotPlay("A guide plays only the task that it was trained on. Leave out guide= for this game.")
        return int(self._choose_unguided(view_of_situation(situation))[0])

    def _choose_unguided(self, view: TaskView) -> Actions:
        actions = np.empty(len(view.lanes), np.int64)
        search(view, self.settings, new_lines(view.games.rules, self.settings, 1), 0, self.settings.depth, actions)
        return actions

    def _choose_guided(self, batch: Batch, policy: Policy) -> Actions:
        """A level at a time, since a policy is called from Python."""
        actions = np.empty(len(batch.running), np.int64)
        slots = max(1, min(len(actions), self.games_at_once))
        lines = new_lines(batch.games.rules, self.settings, slots)
        guide = Guide(policy, batch.task, batch.games.rules, lines)
        for first in range(0, len(actions), slots):
            view = view_of_batch(batch, batch.running[first : first + slots])
            for level in range(self.settings.depth + 1):
                search(view, self.settings, lines, level, level, actions[first : first + slots])
                if level == self.settings.depth or not lines.num_kept[: len(view.lanes)].any():
                    break
                guide.advise(view, level)
        return actions

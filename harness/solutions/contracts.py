"""The two contracts. A solution is a module that fits `GaSolution` or `XgboostSolution`."""

from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from harness.game.env import BaseEnv, Reward


class Track(StrEnum):
    GA = "ga"
    XGBOOST = "xgboost"

    @property
    def folder(self) -> str:
        return "llm_solutions" if self is Track.GA else "xgboost_solutions"

    @property
    def factory(self) -> str:
        """The function that puts a solution on this track."""
        return "create_ga_instance" if self is Track.GA else "create_training_algorithm"


class Optimiser(Protocol):
    def ask(self) -> Iterable[ArrayLike]:
        """The next population, one flat genome each. Called once a generation."""
        ...

    def tell(self, fitness: NDArray[np.float64], /) -> object:
        """Each genome's total reward over its episodes, in population order. Higher is better."""
        ...


class Trainer(Protocol):
    def train_iteration(self, iteration: int, /) -> Mapping[str, object]:
        """Returns `best_score`, `mean_score` and, if there is one, `model`. Iterations count from 1."""
        ...


class _Solution(Protocol):
    def get_config(self) -> Mapping[str, object]: ...

    def calculate_reward(self, env: BaseEnv, ate_food: bool, is_alive: bool) -> float:
        """Called after every step, the fatal one too, with new food already placed."""
        ...


class GaSolution(_Solution, Protocol):
    def create_ga_instance(self, num_weights: int, pop_size: int, /) -> Optimiser: ...


class XgboostSolution(_Solution, Protocol):
    def create_training_algorithm(
        self,
        config: Mapping[str, object],
        play_game_func: Callable[..., list[dict[str, object]]],
        calculate_reward_func: Reward,
        num_workers: int,
        log_func: Callable[..., None],
    ) -> Trainer: ...

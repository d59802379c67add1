"""Reward-weighted regression: play, then learn to repeat each move in proportion to the reward that followed it.

This is the one to copy: it needs nothing but `play_game_func`. Written by a language model, and tuned on the
validation games.
"""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
import xgboost as xgb
from eval_harness import SnakeEnv


def get_config() -> dict:
    return {"ITERATIONS": 150, "STEPS": 5000, "KEPT_MOVES": 15_000, "DISCOUNT": 0.9, "ROUNDS": 20, "DEPTH": 5}


def calculate_reward(env: SnakeEnv, ate_food: bool, is_alive: bool) -> float:
    """Called after every step."""
    return 1.0 if ate_food else 0.0


class Explorer:
    """Plays each move with the probability that the model gives it."""

    def __init__(self, model: xgb.XGBClassifier) -> None:
        self.model = model

    def predict_proba(self, observations: np.ndarray) -> np.ndarray:
        probabilities = self.model.predict_proba(observations)
        return probabilities / np.random.exponential(size=probabilities.shape)  # the harness seeds np.random


class GoodMoves:
    def __init__(self, config: dict, play: Callable, reward: Callable, log: Callable) -> None:
        self.config, self.play, self.reward, self.log = config, play, reward, log
        self.moves: deque = deque(maxlen=config["KEPT_MOVES"])
        self.model: xgb.XGBClassifier | None = None

    def train_iteration(self, iteration: int) -> dict[str, Any]:
        scores, steps = [], 0
        while steps < self.config["STEPS"]:
            game = self.play(Explorer(self.model) if self.model else None, self.reward)  # None plays at random
            self.remember(game)
            scores.append(game[-1]["score"])
            steps += len(game)
        if len({action for _, action, _ in self.moves}) == 3:  # a classifier must see every class
            observations, actions, weights = map(np.array, zip(*self.moves, strict=True))
            self.model = xgb.XGBClassifier(n_estimators=self.config["ROUNDS"], max_depth=self.config["DEPTH"])
            self.model.fit(observations, actions, sample_weight=weights / weights.mean())
        self.log(f"iteration {iteration}: mean score {np.mean(scores):.2f} in {len(scores)} games")
        return {"best_score": max(scores), "mean_score": np.mean(scores), "model": self.model}

    def remember(self, game: list[dict]) -> None:
        worth = 0.0
        for step in reversed(game):
            worth = step["reward"] + self.config["DISCOUNT"] * worth
            if worth > 0:
                self.moves.append((step["obs"], step["action"], worth))


def create_training_algorithm(
    config: dict, play_game_func: Callable, calculate_reward_func: Callable, num_workers: int, log_func: Callable
) -> GoodMoves:
    return GoodMoves(config, play_game_func, calculate_reward_func, log_func)

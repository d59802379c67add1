"""Small trainers and models."""

import textwrap

import numpy as np


def xgboost_solution(
    *,
    top="",
    config=None,
    reward="return float(ate_food)",
    init="",
    iterate="""
        model = tiny_model()
        score = self.play(model, self.reward)[-1]["score"]
        return {"best_score": score, "mean_score": score, "model": model}
    """,
    create="return Trainer(config, play_game_func, calculate_reward_func, num_workers, log_func)",
):
    """The text of a tiny trainer, with any part swapped. Its models are fitted to noise."""

    def block(code, depth):
        return textwrap.indent(textwrap.dedent(code).strip("\n"), "    " * depth)

    return f"""\
import numpy as np
import xgboost as xgb

def tiny_model(inputs=17, classes=3):
    rows = np.random.uniform(-1, 1, (60, inputs))
    return xgb.XGBClassifier(n_estimators=2, max_depth=3).fit(rows, np.arange(60) % classes)

{block(top, 0)}

def get_config():
    return {config or {"ITERATIONS": 30}}

def calculate_reward(env, ate_food, is_alive):
{block(reward, 1)}

class Trainer:
    def __init__(self, config, play, reward, workers, log):
        self.config, self.play, self.reward, self.workers, self.log = config, play, reward, workers, log
{block(init, 2)}

    def train_iteration(self, iteration):
{block(iterate, 2)}

def create_training_algorithm(config, play_game_func, calculate_reward_func, num_workers, log_func):
{block(create, 1)}
"""


def noise(rows=200, inputs=17, classes=3, seed=0):
    """Rows and labels to fit."""
    random = np.random.default_rng(seed)
    return random.uniform(-1, 1, (rows, inputs)).astype(np.float32), random.permutation(rows) % classes


def classifier(inputs=17, classes=3, seed=0, **settings):
    import xgboost

    settings = {"n_estimators": 4, "max_depth": 3, "n_jobs": 1} | settings
    return xgboost.XGBClassifier(**settings).fit(*noise(inputs=inputs, classes=classes, seed=seed))

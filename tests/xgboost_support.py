"""Small trainers and models."""

import textwrap

import numpy as np

_CLASSIFIER = "xgb.XGBClassifier(n_estimators=2, max_depth=3).fit(rows, labels)"
_BOOSTER = 'xgb.train({"objective": "multi:softprob", "num_class": classes}, xgb.DMatrix(rows, labels), 2)'
_NO_SKLEARN = 'import sys; sys.modules["sklearn"] = None\n'


def xgboost_solution(
    *,
    sklearn=True,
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
    """The text of a tiny trainer, with any part swapped. Its models are fitted to noise.

    Without `sklearn` they are Boosters, and importing XGBoost takes a third of the time.
    """

    def block(code, depth):
        return textwrap.indent(textwrap.dedent(code).strip("\n"), "    " * depth)

    return f"""\
{"" if sklearn else _NO_SKLEARN}import numpy as np
import xgboost as xgb

def tiny_model(inputs=17, classes=3):
    rows, labels = np.random.uniform(-1, 1, (60, inputs)), np.arange(60) % classes
    return {_CLASSIFIER if sklearn else _BOOSTER}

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

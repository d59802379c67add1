"""Whole runs of trainers. Each pays for importing XGBoost, so each checks several things."""

import re

import pytest

from harness.game.seeds import held_out_seeds
from harness.players.grading import play_policy
from harness.tasks.classic import CLASSIC
from harness.wire.failure import Kind
from tests.support import Watcher, train
from tests.xgboost_support import xgboost_solution

pytestmark = pytest.mark.slow

GREEDY = """
class Greedy:
    def __init__(self, sign=1):
        self.sign = sign

    def predict_proba(self, rows):
        right, behind = rows[0][8:10]
        return [self.sign * np.array([-right, -behind, right]) - 9 * rows[0][[16, 14, 15]]]
"""


def assert_warned(record, *patterns):
    assert len(record.warnings) == len(patterns), record.warnings
    for pattern in patterns:
        assert any(re.search(pattern, warning) for warning in record.warnings), (pattern, record.warnings)


def test_claims_are_kept_beside_what_the_models_earn(tmp_path):
    iterate = """
        claim = {3: 97, 4: "many", 5: float("nan")}.get(iteration, np.int64(1))
        if iteration == 1:
            return {"model": xgb.XGBClassifier()}
        return {"best_score": claim, "mean_score": 0.5, "model": None if iteration in (20, 23) else tiny_model()}
    """
    run = train(tmp_path, xgboost_solution(config={"ITERATIONS": "23"}, iterate=iterate), generations=None)
    record, folder, history = run.record, run.folder, run.folder.read_history()
    assert_warned(record, "text '23'", "no best_score", "not fitted", "'many'", "of nan", "97 in iteration 3")
    assert (record.settings, record.generations, record.training_score) == ({"iterations": 23}, 23, 1)
    assert [row.training_score for row in history[:6]] == [None, 1, 97, None, None, 1]
    stored = {number: folder.read_checkpoint(number).validation_score for number in folder.checkpoint_paths()}
    assert list(stored) == [10, 19, 22]
    assert stored == {row.generation: row.validation_score for row in history if row.validation_score is not None}
    assert (folder.read_best_claimed().generation, folder.read_checkpoint(3).training_score) == (3, 97)
    assert record.replayable
    assert record.score == play_policy(folder.read_checkpoint().policy, CLASSIC, held_out_seeds()).score < 1


def test_a_trainer_in_the_published_style_ends_alike_without_the_shortcuts(tmp_path):
    top = """
        from collections import deque
        from eval_harness import SnakeEnv

        def episode(model, side):
            env = SnakeEnv(side, side)
            env.snake, env.direction, env.food = deque([(2, 2), (2, 3)]), 0, (np.random.randint(side), 0)
            obs, done, moves = env._get_observation(), False, []
            while not done:
                chances = model.predict_proba(obs.reshape(1, -1))[0].astype(float)
                moves.append((obs, np.random.choice(3, p=chances / chances.sum())))
                obs, _, done, score = env.step(moves[-1][1], calculate_reward)
            return score, moves
    """
    iterate = """
        episodes = sorted((episode(self.model, 4 + 2 * iteration) for _ in range(40)), key=lambda each: -each[0])
        rows, actions = zip(*(move for _, moves in episodes[:10] for move in moves))
        self.model = xgb.XGBClassifier(n_estimators=5, subsample=0.8).fit(np.array(rows), np.array(actions))
        self.log(f"\\N{SNAKE} {sum(len(moves) for _, moves in episodes)} steps, {self.workers} worker")
        print("shortcut", hasattr(xgb.XGBClassifier.predict_proba, "__wrapped__"))
        return {"best_score": episodes[0][0], "mean_score": 0.0, "model": self.model}
    """
    text = xgboost_solution(top=top, reward="pass", init="self.model = tiny_model()", iterate=iterate)
    quick, exact = train(tmp_path / "quick", text), train(tmp_path / "exact", text, exact_rewards=True)
    log = quick.folder.log_path.read_text("utf-8")
    assert (quick.record.error, quick.record.warnings, quick.record.games) == (None, (), 80)
    assert quick.record.steps == sum(map(int, re.findall("\N{SNAKE} (\\d+) steps, 1 worker", log)))
    assert "shortcut True" in log and "shortcut False" in exact.folder.log_path.read_text("utf-8")
    assert quick.folder.checkpoint_paths()[2].read_bytes() == exact.folder.checkpoint_paths()[2].read_bytes()


def test_play_game_func_tells_each_step_and_its_rewards_are_checked(tmp_path):
    iterate = """
        game = self.play(model=Greedy(), reward_func=self.reward)
        assert list(game[0]) == ["obs", "action", "score", "reward", "ate_food", "is_alive", "next_obs"]
        assert game[-1]["next_obs"] is None and (game[0]["next_obs"] == game[1]["obs"]).all()
        assert game[-1]["score"] == sum(step["ate_food"] for step in game) == sum(step["reward"] for step in game) > 3
        others = self.play(policy_model=None, calculate_reward_func=None), self.play(tiny_model().get_booster())
        batch = play_games(tiny_model(), 10)
        self.log("steps", len(game) + sum(map(len, others)) + len(batch.game))
        return {"best_score": 0, "model": {"classifier": tiny_model()}}
    """
    reward = "env.food = (0, 0); env.snake.pop(); return np.array([ate_food])"
    top = f"from eval_harness import play_games\n{GREEDY}"
    run = train(tmp_path, xgboost_solution(top=top, reward=reward, iterate=iterate), generations=1)
    assert run.record.error is None
    assert_warned(run.record, "changes env.food", "changes env.snake", "array of one element", "took the model inside")
    assert run.record.games == 13
    assert f"steps {run.record.steps}\n" in run.folder.log_path.read_text()


def test_a_model_that_cannot_cross_is_graded_where_it_is_and_within_the_budget(tmp_path):
    iterate = """
        for _ in range(2 if iteration < 12 else 50):
            self.play(None)
        self.model.sign = 1 if iteration < 12 else -1
        return {"best_score": iteration, "model": self.model if iteration not in (10, 11) else None}
    """
    top = GREEDY.replace("rows[0][8:10]", "rows[:, 8:10].T").replace(
        "[self.sign * np.array([-right, -behind, right]) - 9 * rows[0][[16, 14, 15]]]",
        "self.sign * np.column_stack([-right, -behind, right]) - 9 * rows[:, [16, 14, 15]]",
    )
    text = xgboost_solution(sklearn=False, top=top, init="self.model = Greedy(); play(None)", iterate=iterate)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, text, generations=None, max_games=30, watcher=Watcher(stop_after=11))
    run = train(tmp_path, text, generations=None, max_games=30, watcher=(watcher := Watcher()))
    record = run.record
    assert watcher.notes[0] == "resumed after generation 10" and "iteration 12" in watcher.notes[1]
    assert (record.generations, record.games, record.training_score, record.replayable) == (11, 23, 9, False)
    assert record.score > 15 and run.folder.read_history()[8].validation_score == record.validation_score > 15
    assert_warned(record, "cannot be replayed")


def test_the_budget_stops_before_the_iteration_that_would_pass_it(tmp_path):
    iterate = """
        assert iteration < 4
        return {"best_score": len([self.play(None) for _ in range(3)]), "model": tiny_model()}
    """
    run = train(tmp_path, xgboost_solution(sklearn=False, iterate=iterate), generations=None, max_games=11)
    assert (run.record.error, run.record.games, list(run.folder.checkpoint_paths())) == (None, 9, [3])


def test_a_resumed_trainer_ends_bit_for_bit_as_if_undisturbed(tmp_path):
    init = """
        self.rng, self.env, self.booster = np.random.default_rng(), SnakeEnv(6, 6), None
        self.settings = {"objective": "multi:softprob", "num_class": 3, "subsample": 0.5, "colsample_bynode": 0.5}
    """
    iterate = """
        COUNT.append(random.random() + self.env.step(0)[0][8])
        game = self.play(self.booster, self.reward)
        rows = np.vstack([[step["obs"] for step in game], play_games(self.booster, 5, exploration=0.5).observations])
        data = xgb.DMatrix(rows + sum(COUNT) / 100, self.rng.integers(3, size=len(rows)))
        if iteration % 3 and self.booster:
            self.booster.update(data, iteration)
        else:
            self.booster = xgb.train(self.settings, data, 1, xgb_model=self.booster)
        return {"best_score": iteration % 8 / 2, "model": self.booster}
    """
    top = "import random\nfrom eval_harness import SnakeEnv, play_games\nCOUNT = []"
    text = xgboost_solution(sklearn=False, top=top, init=init, iterate=iterate)
    calm = train(tmp_path / "calm", text, generations=13)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, text, generations=13, watcher=Watcher(stop_after=12))
    resumed = train(tmp_path, text, generations=13, watcher=(watcher := Watcher()))

    def ending(run):
        models = {path.name: path.read_bytes() for path in run.folder.path.glob("*.ubj")}
        return run.record.score, run.record.games, run.record.steps, models

    assert watcher.notes == ["resumed after generation 10"]
    assert sorted(ending(calm)[-1]) == ["best_0007.ubj", "gen_0010.ubj", "gen_0013.ubj"]
    assert ending(resumed) == ending(calm)


def test_pools_play_different_games_that_repeat_and_are_counted(tmp_path):
    top = """
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor
        from eval_harness import SnakeEnv
        from harness.policies.forest.walk import predict_rows
        from joblib.externals.loky import get_reusable_executor as joblibs_pool

        FORK = multiprocessing.get_context("fork")

        def refit_and_play(play):
            game = play(tiny_model(), calculate_reward) + play(None)
            assert not predict_rows.dispatcher.stats.cache_misses, "a worker compiled what the referee already had"
            return len(game), hash(b"".join(step["obs"].tobytes() for step in game))

        def own_game(path):
            env = SnakeEnv(50, 50)
            env.step(1)
            path.put(env.food)
    """
    iterate = """
        model = tiny_model()  # OpenMP's threads are up before the fork
        spawning = {3: lambda: ProcessPoolExecutor(1, multiprocessing.get_context("spawn")), 4: lambda: joblibs_pool(1)}
        with spawning[iteration]() if iteration in spawning else ProcessPoolExecutor(self.workers, FORK) as pool:
            lengths, games = zip(*pool.map(refit_and_play, [self.play] * 6))
        foods = FORK.SimpleQueue()
        for _ in range(2):
            FORK.Process(target=own_game, args=[foods]).start()
        assert foods.get() != foods.get()
        self.log("played", sum(lengths) + 2, *games)
        return {"best_score": 0, "model": model}
    """
    # Spinning threads would crawl on a loaded machine.
    text = "import os; os.environ['OMP_WAIT_POLICY'] = 'passive'\n" + xgboost_solution(
        sklearn=False, top=top, iterate=iterate
    )
    runs = [train(tmp_path / str(last), text, generations=last, trainer_threads=2) for last in (4, 2)]
    assert [run.record.error for run in runs] == [None, None]
    longer, shorter = (re.findall(r"played (\d+) (.*)", run.folder.log_path.read_text()) for run in runs)
    assert longer[:2] == shorter
    assert len({game for _, games in longer for game in games.split()}) == 24
    assert (runs[0].record.games, runs[0].record.steps) == (4 * 14, sum(int(steps) for steps, _ in longer))


IN_A_POOL = """
    import multiprocessing
    with multiprocessing.get_context("fork").Pool(1) as pool:
        pool.apply(self.play, (None, self.reward))
"""
OWN_GAME = "from eval_harness import SnakeEnv; 0.0 + SnakeEnv(6, 6).step(1, self.reward)[1]"
BROKEN_WRAPPER = "class Broken:\n    def predict_proba(self, rows):\n        return self.inner"


@pytest.mark.parametrize(
    ("parts", "kind", "message"),
    [
        ({"init": "[].pop()"}, Kind.EXCEPTION, r"create_training_algorithm raised IndexError.*`\[\].pop\(\)`\]$"),
        ({"top": "from .helpers import fit"}, Kind.IMPORT, "imports helpers.py, which is missing from its folder"),
        ({"create": "pass"}, Kind.CONTRACT, "returned None, which has no train_iteration"),
        ({"create": "return Trainer"}, Kind.CONTRACT, r"the class Trainer, where Trainer\(\.\.\.\) is wanted"),
        ({"iterate": "pass"}, Kind.CONTRACT, "no model was ever returned"),
        ({"top": BROKEN_WRAPPER, "iterate": "return {'model': Broken()}"}, Kind.CONTRACT, "predict_proba.*self.inner`"),
        ({"reward": "return np.nan", "iterate": IN_A_POOL}, Kind.CONTRACT, "returned nan.*`def calculate_reward"),
        (
            {"reward": "return env.score", "iterate": IN_A_POOL},
            Kind.EXCEPTION,
            "env.score.*has width.*`return env.score`",
        ),
        ({"reward": "pass", "iterate": OWN_GAME}, Kind.CONTRACT, "calculate_reward returned None"),
    ],
    ids=[
        "constructor",
        "sibling",
        "no trainer",
        "its class",
        "no model",
        "wrapper",
        "NaN in a pool",
        "raised in a pool",
        "None used",
    ],
)
def test_a_slip_gets_one_clear_failure(tmp_path, parts, kind, message):
    record = train(tmp_path, xgboost_solution(sklearn=False, **parts)).record
    assert (record.error.kind, record.score) == (kind, None)
    assert re.search(message, record.error.message), record.error.message

"""`--max-steps`, `progress()` and `final_genome()`."""

import json
import re

import numpy as np
import pytest

from harness.store.protocol import Protocol
from harness.tracks import Track
from harness.wire.failure import Kind
from tests.support import TINY_CONFIG, Watcher, ga_solution, train
from tests.xgboost_support import xgboost_solution

PRINTS_PROGRESS = ga_solution(
    top="from eval_harness import progress, STEP_BUDGET; print('budget', STEP_BUDGET)",
    ask="print('at', progress()); return self.genomes",
    tell="print('at', progress())",
)


def printed(run, word):
    return [json.loads(rest) for rest in re.findall(rf"^{word} (.*)", run.folder.log_path.read_text(), re.MULTILINE)]


def with_final_genome(answer, **parts):
    return ga_solution(init=f"self.final_genome = lambda: {answer}", **parts)


def test_the_generation_that_would_pass_it_is_neither_counted_nor_shown_to_the_reward(tmp_path):
    text = ga_solution(
        top="SEEN = 0", reward="global SEEN; SEEN += 1; return 1", init="self.final_genome = self.report"
    )
    text = text.replace(
        "    def ask", "    def report(self): print('seen', SEEN); return self.genomes[0]\n\n    def ask"
    )
    run = train(tmp_path, text, max_steps=30_000, generations=None)
    history = run.folder.read_history()
    assert 30_000 - 12 * 200 < run.record.steps == history[-1].steps <= 30_000
    assert printed(run, "seen") == [run.record.steps]
    assert run.record.generations == run.record.planned_generations == len(history)
    # Checkpoints go by tenths of the budget.
    assert 9 <= len(run.folder.checkpoint_paths()) <= 10
    assert list(run.folder.checkpoint_paths()) == [
        row.generation for row in history if row.validation_score is not None
    ]


def test_a_huge_population_buys_nothing(tmp_path):
    text = ga_solution(config=TINY_CONFIG | {"POP_SIZE": 20_000, "EPISODES_PER_EVAL": 1000})
    record = train(tmp_path, text, max_steps=100_000, generations=None).record
    assert (record.error.kind, record.steps, "--max-steps" in record.error.message) == (Kind.BUDGET, 0, True)


def test_a_population_of_one_ends_at_the_bound_on_generations(tmp_path, monkeypatch):
    assert Protocol(max_steps=10**7).budget(Track.GA).generations == 1000
    monkeypatch.setattr("harness.store.protocol.LEAST_GENERATION_BOUND", 30)
    text = ga_solution(config=TINY_CONFIG | {"POP_SIZE": 1, "EPISODES_PER_EVAL": 1})
    assert train(tmp_path, text, max_steps=100_000, generations=None).record.generations == 30


@pytest.mark.parametrize(
    ("protocol", "column"),
    [({"generations": 4}, "generation"), ({"max_games": 48}, "games"), ({"max_steps": 5000}, "steps")],
)
def test_progress_is_the_share_spent_under_every_protocol(tmp_path, protocol, column):
    run = train(tmp_path, PRINTS_PROGRESS, **{"generations": None} | protocol)
    shares = [getattr(row, column) / next(iter(protocol.values())) for row in run.folder.read_history()]
    assert printed(run, "at")[: 2 * len(shares)] == [0, *np.repeat(shares, 2)[:-1]]
    assert f"budget {protocol.get('max_steps')}\n" in run.folder.log_path.read_text()


def test_a_reward_that_reads_progress_compiles_and_its_run_resumes_exactly(tmp_path):
    text = ga_solution(top="from eval_harness import progress", reward="return ate_food - progress() * env.steps / 99")
    protocol = {"max_steps": 20_000, "generations": None}
    exact = train(tmp_path / "exact", text, exact_rewards=True, **protocol)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, text, watcher=Watcher(stop_after=exact.record.generations - 1), **protocol)
    resumed = train(tmp_path, text, watcher=(watcher := Watcher()), **protocol)
    assert (watcher.notes[0][:7], resumed.record.reward_tier.name) == ("resumed", "compiled")
    rows = [[(row.mean_fitness, row.validation_score) for row in run.folder.read_history()] for run in (exact, resumed)]
    assert rows[0] == rows[1]


def test_the_final_genome_is_the_champion(tmp_path):
    run = train(tmp_path, with_final_genome("[0.25] * num_weights"))
    champion = run.folder.read_checkpoint()
    assert (set(champion.policy.genome), champion.generation) == ({0.25}, 2)
    assert run.record.validation_score == champion.validation_score == run.folder.read_history()[-1].validation_score


@pytest.mark.parametrize(("answer", "named"), [("self.genomes", "shape (6, 129)"), ("None", "returned None")])
def test_an_unusable_final_genome_is_named(tmp_path, answer, named):
    error = train(tmp_path, with_final_genome(answer), generations=1).record.error
    assert (error.kind, error.message.startswith("final_genome()"), named in error.message) == (
        Kind.CONTRACT,
        True,
        True,
    )


def test_every_observation_of_a_trainer_counts_and_the_iteration_that_passes_is_cut_off(tmp_path):
    top = """
        from eval_harness import SnakeEnv, play_games, progress
        SnakeEnv().reset()
    """
    iterate = """
        env = SnakeEnv()
        env.reset(), env.step(1), env._get_observation()
        given = 3 + len(self.play(None)) + 1 + len(play_games(None, 5).actions) + 5
        print("given", given)
        print("at", progress())
        while iteration == 3:
            env.reset()
        return {"best_score": 0, "model": tiny_model()}
    """
    run = train(tmp_path, xgboost_solution(sklearn=False, top=top, iterate=iterate), max_steps=2000, generations=None)
    totals = 1 + np.cumsum(printed(run, "given"))
    assert (run.record.error, run.record.generations, run.record.steps) == (None, 2, totals[1])
    assert printed(run, "at") == [max(total / 2000, done / 30) for done, total in enumerate(totals)]


def test_a_trainer_has_a_checkpoint_at_each_tenth_of_the_budget_and_resumes_exactly(tmp_path):
    iterate = """
        for _ in range(50):
            SnakeEnv().reset()
        return {"best_score": {3: 1, 12: 2}.get(iteration, 0), "model": tiny_model()}
    """
    text = xgboost_solution(sklearn=False, top="from eval_harness import SnakeEnv", iterate=iterate)
    protocol = {"max_steps": 980, "generations": None}
    calm = train(tmp_path / "calm", text, **protocol)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, text, watcher=Watcher(stop_after=13), **protocol)
    resumed = train(tmp_path, text, watcher=(watcher := Watcher()), **protocol)
    assert watcher.notes[0] == "resumed after generation 10"
    curves = [
        {row.generation: row.validation_score for row in run.folder.read_history() if row.validation_score is not None}
        for run in (calm, resumed)
    ]
    assert curves[0] == curves[1]
    for run in (calm, resumed):
        assert list(run.folder.checkpoint_paths()) == list(curves[0]) == [*range(2, 20, 2), 19]
        assert run.folder.read_best_claimed().generation == 12


def test_a_trainer_that_swallows_the_cut_off_gains_nothing(tmp_path):
    iterate = """
        try:
            __import__("eval_harness").play_games(None, 1000)
        except Exception:
            pass
        return {"best_score": 0, "model": tiny_model()}
    """
    record = train(tmp_path, xgboost_solution(sklearn=False, iterate=iterate), max_steps=2000).record
    assert (record.error.kind, record.steps) == (Kind.BUDGET, 0)

"""The GA contract, and what a run keeps."""

import json
import re

import numpy as np
import pytest

from harness.game.seeds import held_out_seeds, training_seeds, validation_seeds
from harness.players.grading import play
from harness.players.player import PolicyPlayer
from harness.referee import ga
from harness.tasks.classic import CLASSIC
from harness.wire.failure import Kind
from tests.support import TINY_CONFIG, Watcher, ga_solution, train, write_solution

TELL_AND_SHOW = "print('TOLD', json.dumps(fitness.tolist())); assert fitness.dtype == np.float64"


def told(run):
    return [json.loads(line) for line in re.findall("TOLD (.*)", run.folder.log_path.read_text())]


def outcome(run):
    rows = [(row.steps, row.best_fitness, row.mean_fitness, row.validation_score) for row in run.folder.read_history()]
    return run.record.score, rows, run.folder.read_checkpoint().policy.genome.tobytes()


def test_a_run_keeps_checkpoints_history_and_an_earned_score(tmp_path):
    run = train(tmp_path, ga_solution(), generations=23, seed=5)
    record, history, champion = run.record, run.folder.read_history(), run.folder.read_checkpoint()

    assert run.folder.read_record() == record
    assert (record.status, record.track, record.warnings, record.config) == ("finished", "ga", (), TINY_CONFIG)
    assert list(run.folder.checkpoint_paths()) == [10, 20, 23]
    assert [row.generation for row in history] == list(range(1, 24))
    assert [row.generation for row in history if row.validation_score is not None] == [10, 20, 23]
    assert (record.games, record.steps) == (23 * 6 * 2, history[-1].steps)
    assert run.folder.source_path(record).read_text() == ga_solution()

    player = PolicyPlayer(champion.policy)
    assert record.score == play(player, CLASSIC, held_out_seeds()).score
    assert champion.validation_score == record.validation_score == play(player, CLASSIC, validation_seeds()).score
    own_games = [play(player, CLASSIC, training_seeds(5, 23, [place], 2)).score for place in range(6)]
    assert champion.training_score == record.training_score
    assert record.training_score in own_games


def test_a_seed_repeats_whatever_the_threads_and_slices(tmp_path, monkeypatch):
    ask = """
    mixed = random.random() + random.Random().random() + np.random.RandomState().rand() + hash("text") % 7
    return self.genomes + mixed * np.random.default_rng().normal(0, 0.1, self.genomes.shape)
    """
    text = ga_solution(top="import random", ask=ask)
    first = outcome(train(tmp_path / "a", text, generations=4))
    assert outcome(train(tmp_path / "b", text, generations=4, seed=1)) != first
    monkeypatch.setattr(ga, "SLICE_BYTES", 1)
    assert outcome(train(tmp_path / "c", text, generations=4, watcher=Watcher(threads=2))) == first


def test_every_kind_of_population_means_the_same(tmp_path):
    ask = """
    self.asks = getattr(self, "asks", 0) + 1
    def reused_buffer():
        buffer = np.empty(self.genomes.shape[1])
        for genome in self.genomes:
            buffer[:] = genome
            yield buffer
    g = self.genomes
    return [g, g.astype(np.float32), list(g), g.tolist(), tuple(map(tuple, g)), reused_buffer(), np.asfortranarray(g),
            dict(enumerate(g)).values(), (iter(row) for row in g)][self.asks - 1]
    """
    varied, plain = (train(tmp_path, ga_solution(**parts), generations=9) for parts in ({"ask": ask}, {}))
    assert outcome(varied) == outcome(plain)
    assert varied.record.warnings == ()


def test_the_checkpoint_holds_the_genome_that_was_scored(tmp_path):
    tell = "print('TOLD', self.genomes[fitness.argmax()].tolist()); self.genomes[:] = 0; fitness[:] = 0"
    run = train(tmp_path, ga_solution(tell=tell), generations=1)
    np.testing.assert_array_equal(run.folder.read_checkpoint().policy.genome, np.float32(told(run)[0]))


def test_a_file_that_seeds_at_import_still_differs_from_run_to_run(tmp_path):
    text = ga_solution(top="np.random.seed(42)")
    assert outcome(train(tmp_path, text, seed=0))[2] != outcome(train(tmp_path, text, seed=1))[2]


def test_the_module_behaves_as_in_one_process(tmp_path):
    text = ga_solution(
        top="import json\nBONUS = 0",
        reward="return BONUS if env.steps == 1 else 0",
        tell=f"global BONUS\nBONUS += 1\n{TELL_AND_SHOW}",
    )
    assert told(train(tmp_path, text, generations=3)) == [[0.0] * 6, [1.0] * 6, [2.0] * 6]


def test_genomes_that_are_not_finite_get_the_lowest_fitness(tmp_path):
    init = "self.genomes[0, 3] = np.nan; self.genomes[4, 0] = 1e300"
    run = train(tmp_path, ga_solution(top="import json", init=init, tell=TELL_AND_SHOW), generations=1)
    (fitness,) = told(run)
    assert fitness[0] == fitness[4] == min(fitness) < max(fitness)
    assert "not finite" in run.record.warnings[0]
    assert np.isfinite(run.folder.read_checkpoint().policy.genome).all()


def test_a_growing_population_is_counted_against_the_budget(tmp_path):
    text = ga_solution(tell="self.genomes = np.vstack([self.genomes, self.genomes[:2]])")
    run = train(tmp_path, text, generations=None, max_games=60)
    assert (run.record.generations, run.record.games) == (3, 12 + 16 + 20)
    assert len(run.record.warnings) == 1
    assert list(run.folder.checkpoint_paths()) == [3]
    assert run.folder.read_history()[-1].validation_score == run.record.validation_score


def test_no_generation_is_asked_for_that_the_budget_cannot_pay(tmp_path):
    text = ga_solution(init="self.schedule = [1, 2, 3]", ask="return self.genomes * self.schedule.pop()")
    record = train(tmp_path, text, generations=None, max_games=40).record
    assert (record.error, record.games) == (None, 36)


def test_a_budget_lifts_the_default_generations(tmp_path):
    text = ga_solution(config=TINY_CONFIG | {"POP_SIZE": 1, "EPISODES_PER_EVAL": 1})
    assert train(tmp_path, text, generations=None, max_games=503).record.generations == 503


def test_a_budget_below_one_generation_says_so(tmp_path):
    error = train(tmp_path, ga_solution(), max_games=11).record.error
    assert error.kind is Kind.BUDGET
    assert "takes 12 games" in error.message


@pytest.mark.parametrize(
    "statement", ["from ._help import X", "from llm_solutions._help import X", "from _help import X"]
)
def test_siblings_and_eval_harness_can_be_imported(tmp_path, statement):
    top = f"""
    {statement}
    from eval_harness import BOARD_HEIGHT, BOARD_WIDTH, MLP, SnakeEnv, get_config_value
    assert (X, BOARD_WIDTH, BOARD_HEIGHT, get_config_value({{"b": 2}}, "a", "b")) == (1, 10, 10, 2)
    if __name__ == "__main__":
        raise SystemExit
    """
    init = """
    assert MLP(17, 5, 4).num_weights == num_weights
    assert MLP(17, 5, 4).get_action(SnakeEnv(6, 6).reset(), self.genomes[0]) in range(3)
    """
    write_solution(tmp_path / "llm_solutions", "X = 1", "_help")
    run = train(tmp_path, write_solution(tmp_path / "llm_solutions", ga_solution(top=top, init=init), "gpt-4.1 é"))
    assert run.record.error is None
    assert (run.folder.path / "source" / "_help.py").read_text() == "X = 1"

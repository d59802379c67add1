"""Files as format 1 stored them. Every later release must open them, so never write them again."""

import json
import shutil
import sys

import pytest

import snakeoff
from arena.archive import read_replay
from harness.game.seeds import held_out_seeds
from harness.players.grading import play_policy
from harness.solutions.provenance import parse_provenance
from harness.solutions.source import read_source
from harness.store.catalog import find_runs
from harness.tasks.classic import CLASSIC
from tests.released_support import STORED
from tests.support import Watcher, train


@pytest.mark.parametrize("track", ["ga", "xgboost"])
def test_a_run_opens_whole_and_its_champion_earns_its_score(track):
    runs, problems = find_runs(STORED / "checkpoints")
    (run,) = (run for run in runs if run.record.track == track)
    assert not problems
    assert len(run.folder.read_history()) == run.record.generations
    assert "def get_config" in run.folder.source_path(run.record).read_text()
    score = play_policy(run.folder.read_checkpoint().policy, CLASSIC, held_out_seeds()).score
    # On another type of CPU, a near tie between two outputs may fall the other way.
    assert score == pytest.approx(run.record.score, rel=0.02)
    assert score > 1


def test_the_python_api_ranks_them():
    assert {"tournament", "good_moves"} <= set(snakeoff.leaderboard(STORED / "checkpoints").solution)


def test_a_replay_opens_whole():
    (path,) = (STORED / "matches").glob("*.json")
    assert json.loads(read_replay(path).to_json()) == json.loads(path.read_text())


@pytest.mark.parametrize(("name", "task"), [("climber", "classic"), ("climber", "rays"), ("imitator", "classic")])
def test_an_interrupted_run_resumes_and_ends_as_if_undisturbed(tmp_path, name, task):
    shutil.copytree(STORED / "interrupted", tmp_path / "checkpoints")
    (stored,) = (STORED / "interrupted" / name).glob(f"{task}-*/source/{name}.py")
    watcher = Watcher()
    run = train(tmp_path, stored.read_bytes(), name=name, generations=13, task=task, watcher=watcher)
    undisturbed = json.loads((STORED / "interrupted" / "undisturbed.json").read_text())[f"{name} {task}"]
    if sys.version_info[:2] == (3, 11):  # which saved them
        assert watcher.notes == ["resumed after generation 10"]
    else:
        (note,) = watcher.notes
        assert "starting again" in note and "Python 3.11" in note
    assert [row.steps for row in run.folder.read_history()] == undisturbed["steps"]
    assert run.record.score == undisturbed["score"]


def test_a_sample_keeps_its_provenance():
    source = read_source(STORED / "sample" / "toy_1.py")
    assert not source.warnings
    wanted = {"model": "toy", "repairs": 1, "works": True, "cost": 0.008, "edited": False, "prompt_version": 1}
    assert wanted.items() <= source.provenance.items()
    assert parse_provenance(source.files["toy_1.provenance.json"]).attempts[0].content == "No."


def test_a_run_that_names_the_memoised_tier_opens(tmp_path):
    shutil.copytree(STORED / "checkpoints" / "tournament", tmp_path / "tournament")
    (path,) = tmp_path.glob("*/*/run.json")
    path.write_text(path.read_text().replace('"compiled"', '"memoised"'))
    (run,), problems = find_runs(tmp_path)
    assert (run.record.reward_tier.name, problems) == ("memoised", [])

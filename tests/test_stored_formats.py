"""Files as format 1 stored them. Every later release must open them, so never write them again."""

import json
from pathlib import Path

import pytest

import snakeoff
from arena.archive import read_replay
from harness.game.classic import CLASSIC
from harness.game.seeds import held_out_seeds
from harness.players.grading import play_policy
from harness.store.catalog import find_runs

STORED = Path(__file__).parent / "data" / "format-1"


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

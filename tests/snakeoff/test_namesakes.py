import re

import pytest

import snakeoff
from tests.support import ga_solution, write_solution


def test_namesakes_go_from_training_to_play_and_a_damaged_run_is_named(tmp_path, capsys):
    paths = [write_solution(tmp_path / model, ga_solution(top=f"# {model}"), "solution") for model in ("gpt", "claude")]
    checkpoints = tmp_path / "checkpoints"
    runs = snakeoff.train(paths, generations=2, runs=2, workers=1, checkpoints=checkpoints)
    assert sorted(runs.solution) == ["claude/solution"] * 2 + ["gpt/solution"] * 2
    assert "ga/claude/solution seed 1" in capsys.readouterr().err

    damaged = checkpoints / runs[runs.solution == "gpt/solution"].path.iloc[0]
    (damaged / "gen_0002.npz").unlink()
    snakeoff.play("gpt/solution", games=1, workers=1, checkpoints=checkpoints)
    assert f"{damaged} is damaged" in capsys.readouterr().err
    with pytest.warns(UserWarning, match=re.escape(damaged.name)):
        assert sorted(snakeoff.load_runs(checkpoints).solution) == ["claude/solution"] * 2 + ["gpt/solution"]

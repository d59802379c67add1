import json

import pytest

from tests.cli_support import call_command
from tests.support import ga_solution, write_solution
from tests.xgboost_support import xgboost_solution


@pytest.mark.slow
def test_a_new_trainer_passes_its_check_as_does_one_whose_first_model_comes_late(tmp_path):
    call_command("new", "mine", "--xg", cwd=tmp_path)
    iterate = 'assert iteration < 8; return {"best_score": 0, "model": tiny_model() if iteration == 7 else None}'
    write_solution(tmp_path / "xgboost_solutions", xgboost_solution(sklearn=False, iterate=iterate), "late")
    late, mine = json.loads(call_command("check", "all", "--json", "--stall-limit", 200, cwd=tmp_path).stdout)
    for check in (late, mine):
        assert (check["track"], check["error"], check["warnings"]) == ("xgboost", None, [])
    assert late["settings"] == {"iterations": 30}
    assert mine["full_run_seconds"] > 10
    assert not (tmp_path / "checkpoints").exists()


def test_snake_ais_command_covers_its_own_track_and_shows_the_claim_beside_the_score(tmp_path):
    boast = xgboost_solution(
        sklearn=False, config={"ITERATIONS": 1}, iterate='return {"best_score": 97, "model": tiny_model()}'
    )
    write_solution(tmp_path / "mine", boast, "boast")
    write_solution(tmp_path / "mine", ga_solution(), "climber")
    flags = ("--solution", "all", "--log", "--solutions_dir", "mine")
    shown = call_command(*flags, cwd=tmp_path, program="xgboost_eval_harness.py").stdout
    row = next(line.split() for line in shown.splitlines() if line.startswith("boast"))
    assert (row[1], row[-1]) == ("xgboost", "97.00") and float(row[-2]) < 1
    assert "climber" not in shown
    assert "claims a best_score of 97" in next(tmp_path.glob("*.log")).read_text()

import json

import pytest

from tests.cli_support import call_command
from tests.support import ga_solution, write_solution


def test_a_new_solution_passes_its_check_and_a_broken_one_does_not(tmp_path):
    call_command("new", "mine", cwd=tmp_path)
    write_solution(tmp_path / "llm_solutions", ga_solution(ask="return None"), "broken")

    broken, mine = json.loads(call_command("check", "all", "--json", cwd=tmp_path, status=1).stdout)

    assert (mine["error"], mine["warnings"], mine["settings"]["population"]) == (None, [], mine["config"]["POP_SIZE"])
    assert mine["full_run_seconds"] > 0
    assert "ask() returned None" in broken["error"]["message"]
    assert [path.name for path in tmp_path.iterdir()] == ["llm_solutions"]


def test_new_never_overwrites(tmp_path):
    path = write_solution(tmp_path / "llm_solutions", "# my work", "mine")
    assert "already exists" in call_command("new", "mine", cwd=tmp_path, status=2).stderr
    assert path.read_text() == "# my work"


@pytest.mark.parametrize("name", ["../out", "_hidden", "all", "Aux"])
def test_new_refuses_a_name_that_could_not_be_trained(tmp_path, name):
    call_command("new", name, cwd=tmp_path, status=2)
    assert not list(tmp_path.iterdir())

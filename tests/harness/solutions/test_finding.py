from pathlib import Path

import pytest

from harness.solutions.finding import NotFound, find_solutions
from harness.solutions.source import read_source
from harness.tracks import Track
from tests.support import ga_solution, write_solution


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("claude", "gemini", "_helpers"):
        write_solution(Path("llm_solutions"), ga_solution(), name)
    write_solution(Path("xgboost_solutions"), "def create_training_algorithm(): ...", "claude")
    return tmp_path


def found(*wanted, **where):
    return [f"{source.expected_track}/{source.name}" for source in find_solutions(wanted, **where)]


def test_all_skips_private_files_and_covers_both_tracks(here):
    assert found("all") == ["ga/claude", "ga/gemini", "xgboost/claude"]
    assert found("all", track=Track.GA) == ["ga/claude", "ga/gemini"]


def test_names_tracks_and_paths(here):
    assert found("claude") == ["ga/claude", "xgboost/claude"]
    assert found("xgboost/claude") == ["xgboost/claude"]
    assert found("gemini", "llm_solutions/gemini.py", "gemini.py") == ["ga/gemini"]


def test_given_folders_replace_the_default_ones(here):
    write_solution(here / "elsewhere", ga_solution(), "other")
    assert found("all", folders=[here / "elsewhere"]) == ["ga/other"]


def test_a_tracks_command_leaves_out_the_other_tracks_files_but_not_broken_ones(here):
    write_solution(here / "xgboost_solutions", ga_solution(), "stray")
    write_solution(here / "xgboost_solutions", "", "empty")
    assert found("all", track=Track.XGBOOST) == ["xgboost/claude", "xgboost/empty"]


def test_without_folders_of_its_own_a_user_gets_the_shipped_solutions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert {"ga/snes", "ga/tournament"} <= set(found("all"))
    Path("xgboost_solutions").mkdir()
    with pytest.raises(NotFound, match="no solutions in xgboost_solutions"):
        found("all")


def test_an_unknown_name_gets_the_nearest(here):
    with pytest.raises(NotFound, match=r"Did you mean gemini\?"):
        found("Gemni")


def test_a_source_is_its_file_and_the_siblings_that_it_imports(tmp_path):
    path = write_solution(tmp_path, "from ._near import x", "main")
    write_solution(tmp_path, "from . import _far\nx = 1", "_near")
    write_solution(tmp_path, "y = 1", "_far")
    before = read_source(path)
    assert sorted(before.files) == ["_far.py", "_near.py", "main.py"]

    write_solution(tmp_path, "z = 1", "stranger")
    assert read_source(path).digest == before.digest
    write_solution(tmp_path, "y = 2", "_far")
    assert read_source(path).digest != before.digest


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("import random", "random"),
        ("from math import pi", "math"),
        ("import scipy.stats", "scipy"),
        ("from eval_harness import MLP", "eval_harness"),
        ("__import__('json')", "json"),
    ],
)
def test_a_file_named_like_a_library_is_no_sibling(tmp_path, line, name):
    path = write_solution(tmp_path, line, "main")
    before = read_source(path).digest
    write_solution(tmp_path, ga_solution(), name)
    assert read_source(path).digest == before
    for own in (f"from . import {name}", f"from {tmp_path.name} import {name}"):
        assert f"{name}.py" in read_source(write_solution(tmp_path, own, "main")).files


def test_the_suffix_may_be_in_capitals(here):
    Path("llm_solutions/UPPER.PY").write_text(ga_solution())
    assert "ga/UPPER" in found("all")
    assert found("UPPER") == found("UPPER.PY") == found("llm_solutions/UPPER.PY") == ["ga/UPPER"]

import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from harness.players.agents.finding import find_agent
from harness.solo.series import Series
from harness.tasks.classic import CLASSIC
from tests.agent_support import score, shell_entrant, stage

needs_cc = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")


def play(agent, series, state="json"):
    games = score(shell_entrant(agent.command, agent.folder, state).open, series, keeps_log=True)
    assert [game.error for game in games] == [None] * series.games, games
    return games


def test_the_python_agent_passes_stages_and_plays_a_task():
    agent = find_agent("python")
    assert [game.ending for game in play(agent, stage(5, games=3, side=20))] == ["goal"] * 3
    assert min(game.food for game in play(agent, Series(CLASSIC, CLASSIC.rules, 3))) > 10


@needs_cc
def test_both_agents_play_the_same_moves_from_both_forms_of_state(tmp_path, monkeypatch):
    series = stage(7, games=2, side=9)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    logs = {
        "".join(game.log for game in play(find_agent(name), series, state))
        for name in ("python", "c")
        for state in ("json", "raw_board")
    }
    assert len(logs) == 1
    assert logs.pop().count("\n") > 100


@needs_cc
def test_the_c_agent_builds_elsewhere_once_and_again_after_an_edit(tmp_path, monkeypatch):
    (tmp_path / "a file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "a file"))  # so not even the cache can be written
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    shipped = find_agent("c")
    agent = replace(shipped, folder=shutil.copytree(shipped.folder, tmp_path / "my copy"))
    assert [game.ending for game in play(agent, stage(games=2))] == ["goal"] * 2
    assert len(list(tmp_path.glob("snakeoff-*/c-agent-*"))) == 1
    assert {path.name for path in agent.folder.iterdir()} == {"agent.c", "agent.json", "run.sh"}
    source = agent.folder / "agent.c"
    source.write_text(source.read_text().replace("puts(choose(&state))", 'puts("straight")'))
    assert play(agent, stage())[0].ending == "wall"

import pytest

from harness.players.agents.finding import find_agent, find_agents
from harness.players.spec import BadSpec
from tests.agent_support import write_agent


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_current_folders_agents_come_first_and_hide_shipped_ones(tmp_path):
    mine = write_agent(tmp_path, "snake", name="Python", command="run --url http://localhost # it")
    write_agent(tmp_path, ".hidden")
    assert [agent.name for agent in find_agents()[0]] == ["Python", "c"]
    assert find_agent("python") == find_agent("snake") == find_agent("Python")
    assert (find_agent("python").folder, find_agent("python").command) == (mine, "run --url http://localhost # it")


def test_a_broken_agent_says_why_and_no_shipped_one_plays_in_its_place(tmp_path):
    write_agent(tmp_path, "python", command=None)
    with pytest.raises(BadSpec, match=r'agent\.json is damaged: it needs a "command"'):
        find_agent("python")


def test_an_unknown_or_shared_name_gets_the_choices(tmp_path):
    for folder in ("one", "two"):
        write_agent(tmp_path, folder, name="twin")
    with pytest.raises(BadSpec, match="agent:one or agent:two"):
        find_agent("twin")
    with pytest.raises(BadSpec, match="Did you mean python"):
        find_agent("pyton")


def test_an_edited_copy_of_a_shipped_agent_hides_it_until_it_is_renamed(tmp_path):
    copy = write_agent(tmp_path, "mine", name="c")
    assert find_agent("c").folder == find_agent("mine").folder == copy

"""The README and the manual against the product."""

import importlib.metadata
import re
import shlex

import click
import pytest

from tests.support import PROJECT, run_command, write_solution

README = PROJECT / "README.md"
PAGES = [README, *sorted((PROJECT / "docs").glob("*.md"))]
SCRIPTS = {script.name: script for script in importlib.metadata.distribution("snakeoff").entry_points}


def blocks(page, *languages):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [code for language, code in fenced if language in languages]


def commands(page):
    for line in "".join(blocks(page, "", "sh")).replace("\\\n", " ").splitlines():
        match = re.match(r"(?:\$ )?(?:(?:uv|\./uvw) run (?:--extra \w+ )?)?(\S+)(.*?)&?$", line)
        if match and match[1] in SCRIPTS:
            yield match[1], shlex.split(match[2], comments=True)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), f"{target}#{anchor}"


def test_every_command_and_flag_exists():
    shown = [command for page in PAGES for command in commands(page)]
    assert len(shown) > 20
    for program, words in shown:
        command = SCRIPTS[program].load()
        if isinstance(command, click.Group):
            command, words = command.commands[words[0]], words[1:]
        flags = {flag for parameter in command.params for flag in (*parameter.opts, *parameter.secondary_opts)}
        assert {word.replace("_", "-") for word in words if word.startswith("--")} <= flags, (program, words)


def test_the_readmes_solution_trains_and_the_notebook_sample_reads_it(tmp_path, monkeypatch):
    write_solution(tmp_path / "llm_solutions", blocks(README, "python")[0], "mine")
    check, train = (words for _, words in commands(README) if "mine" in words)
    assert "mine (ga): ok" in run_command(*check, cwd=tmp_path).stdout
    run_command(*train, cwd=tmp_path)

    monkeypatch.chdir(tmp_path)
    names = {}
    exec(blocks(PROJECT / "docs" / "analysis.md", "python")[0], names)
    assert names["board"].set_index("solution").score["mine"] > 1

import re

from click.testing import CliRunner

from snakeoff.cli import main
from tests.support import run_command


def test_help_imports_nothing_heavy(tmp_path):
    done = run_command("--help", cwd=tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = set(re.findall(r"\| +(\w+)", done.stderr))
    assert "click" in imported
    assert not imported & {"numpy", "numba", "pandas", "xgboost", "pygame", "matplotlib", "openai"}


def test_every_command_has_an_example():
    assert {"run", "train", "new", "check"} <= main.commands.keys()
    assert all("Example" in command.epilog for command in main.commands.values())


def test_help_neither_cuts_a_summary_nor_wraps_an_example():
    runner = CliRunner()
    assert "...\n" not in runner.invoke(main, ["--help"], terminal_width=60).output.partition("Commands:")[2]
    for name, command in main.commands.items():
        assert command.epilog.splitlines()[-1] in runner.invoke(main, [name, "--help"], terminal_width=60).output

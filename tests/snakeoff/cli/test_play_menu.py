import subprocess

import pytest

import snakeoff
from tests.agent_support import CIRCLING, PATIENT, write_agent
from tests.support import command
from tests.terminal_support import in_terminal

pytestmark = pytest.mark.slow

SMALL = ("--width", 7, "--height", 7, "--move-timeout", PATIENT)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def answer(terminal, *lines):
    """Each is what to type, and what must then show."""
    terminal.type(b"", "Who plays?")
    terminal.type(b"", "[1]: ")
    for keys, then in lines:
        terminal.type(keys, then)


def test_a_shipped_agent_and_a_stage_are_picked_after_wrong_keys_and_other_flags_apply(tmp_path):
    wrong = [(keys + b"\n", "not on the menu") for keys in (b"0", b"99", b"x", b"\x1b[A", b"\xff", "²".encode())]
    with in_terminal(command("play", *SMALL, "--games", 2, "--log-actions", "log")) as (terminal, process):
        answer(terminal, *wrong, (b" 3 \n", "Which stage?"), (b"2\n", "Watch it?"), (b"2\n", "Passed 2 of 2"))
        assert process.wait(60) == 0
        assert "add: --player agent:python --stage 2\r" in terminal.text
        assert "stage 2, 7 x 7" in terminal.text
        assert "\x1b" not in terminal.text
        assert terminal.is_as_it_was()
    assert (tmp_path / "log").stat().st_size


def test_a_human_plays_in_the_terminal_and_gets_it_back():
    with in_terminal(command("play", *SMALL)) as (terminal, process):
        answer(terminal, (b"\n", "Which stage?"), (b"\n", "arrow key to start"), (b"\x1b[A", "Hit the wall"))
        terminal.type(b"q", "Passed 0 of 1")
        assert (process.wait(60), terminal.is_as_it_was()) == (0, True)


def test_namesakes_among_ones_own_agents_are_told_apart_and_one_is_watched(tmp_path):
    write_agent(tmp_path, "first", name="twin", command="exit 3", description="\x1b]0;title\x07")
    write_agent(tmp_path, "second", name="twin")
    write_agent(tmp_path, "broken", name="")
    with in_terminal(command("play", *SMALL, "--stage", 1, "--games", 1, "--speed", 100)) as (terminal, process):
        answer(terminal, (b"3\n", "Watch it?"), (b"\n", "Passed 1 of 1"))
        assert (process.wait(60), terminal.is_as_it_was()) == (0, True)
        assert all(text in terminal.text for text in ("agent:second --watch", "Game 1 of 1", 'needs a "name"'))
        assert not any(text in terminal.text for text in ("Which stage?", "\x07"))


def test_a_command_plays_a_task_with_no_more_questions():
    with in_terminal(command("play", *SMALL, "--task", "classic", "--games", 1, "--no-watch")) as (terminal, process):
        answer(
            terminal, (b"7\n", "command line"), (b"\n", "command line"), (f"{CIRCLING}\n".encode(), "classic, 7 x 7")
        )
        assert process.wait(60) == 0


@pytest.mark.parametrize(("keys", "status"), [(b"Q\n", 0), (b"\x04", 0), (b"5\x04\x04", 0), (b"\x03", 130)])
def test_leaving_plays_nothing_and_leaves_the_terminal_as_it_was(tmp_path, keys, status):
    with in_terminal(command("play", "--log-actions", "log")) as (terminal, process):
        answer(terminal, (b"2\n", "1 to 7"), (keys, "\n"))
        assert (process.wait(60), terminal.is_as_it_was()) == (status, True)
        assert terminal.text.endswith("\n") and "Traceback" not in terminal.text
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "streams"), [(["--json"], {}), ([], {"stdin": subprocess.DEVNULL}), ([], {"stdout": subprocess.PIPE})]
)
def test_a_program_gets_the_message_and_no_menu(arguments, streams):
    with in_terminal(command("play", *arguments), **streams) as (terminal, process):
        assert process.wait(60) == 2
        assert terminal.text.startswith("Error: Say who plays")


def test_so_does_python_at_a_terminal(monkeypatch):
    for stream in "stdin", "stdout":
        monkeypatch.setattr(f"sys.{stream}.isatty", lambda: True)
    with pytest.raises(ValueError, match="Say who plays"):
        snakeoff.play()


def test_settings_still_say_who_plays(tmp_path):
    (tmp_path / "settings.json").write_text('{"default_agent": "python", "agent_watch": false}')
    with in_terminal(command("play", *SMALL)) as (terminal, process):
        assert process.wait(60) == 0
        assert "Passed 1 of 1" in terminal.text

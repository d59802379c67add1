import contextlib
import json
import os
import pty
import shutil
import subprocess

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image, ImageGrab

from analysis.colours import PALETTE
from harness.guest.xgboost.models import forest_of
from snakeoff.cli.view import multiview, view
from tests.support import command, run_command, wait_until
from tests.terminal_support import NO_DISPLAY, in_terminal
from tests.tournament_support import write_run
from tests.xgboost_support import classifier, noise
from viewer.drawing.style import GOLD
from viewer.screens import terminal
from viewer.screens.terminal import read_keys
from viewer.shows.show import Key


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name in "one", "two":
        write_run(tmp_path / "checkpoints", name)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def invoke(*arguments, program=view, status=0):
    result = CliRunner().invoke(program, list(map(str, arguments)), env=NO_DISPLAY, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def players(*arguments, program=view):
    results = json.loads(invoke(*arguments, "--terminal", "--json", "--seeds", 1, program=program).stdout)
    return [game["player"] for game in results["rounds"][0]["games"]]


def area_of(image, colour):
    return int((np.asarray(image.convert("RGB")) == list(bytes.fromhex(colour[1:]))).all(axis=2).sum())


def test_both_tracks_meet_and_multiview_keeps_snake_ais_defaults(project):
    write_run(project / "checkpoints", "trees", track="xgboost", policy=forest_of(classifier(), noise()[0]))
    assert players() == ["one", "two", "trees"]
    assert players(program=multiview) == ["one", "two"]
    assert players("--xg") == players("--xg", program=multiview) == ["trees"]
    assert players("--solutions", "trees", "one@10", "--player", "random") == ["trees", "one@10", "random"]
    assert "lost its board" not in invoke("--xg", "--terminal").stderr


def test_a_screenshot_needs_no_display_and_a_damaged_checkpoint_loses_only_its_board(project):
    next(project.glob("checkpoints/two/*/gen_0020*")).write_bytes(b"torn")
    arguments = ["view", "--player", "greedy", "--screenshot", "t.png", "--json"]
    done = run_command(*arguments, cwd=project, env=NO_DISPLAY)
    results = json.loads(done.stdout)
    assert len(results["rounds"]) == 5
    assert [game["ending"] == "failed" for game in results["rounds"][4]["games"]] == [False, True, False]
    assert done.stderr.count("gen_0020.npz is damaged") == 1
    assert json.loads(invoke(*arguments[1:], "--seed", results["seed"]).stdout) == results
    invoke(*arguments[1:], "--seed", 0)  # with some seeds the snake has died by then, and its board is dimmed
    with Image.open(project / "t.png") as picture:
        assert picture.size == (1920, 1080)
        assert area_of(picture, PALETTE[0]) > 200
    invoke("--solutions", "two", "--terminal", status=1)


def test_a_recording_ends_by_itself_with_the_same_table(project):
    flags = ["--seeds", 2, "--seed", 3, "--speed", 1000, "--size", "640x360"]
    recorded = invoke(*flags, "--record", "t.gif", "--screenshot", "t.png", program=multiview).stdout
    assert recorded.startswith("After 2 of 2 rounds")
    assert invoke(*flags, "--terminal").stdout.endswith(recorded)
    with Image.open(project / "t.gif") as clip:
        assert clip.n_frames > 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--terminal, --record FILE.gif, --record FILE.mp4 or --screenshot FILE.png"),
        (["--terminal", "--checkpoints", "empty"], "snakeoff run --quick"),
        (["--terminal", "--checkpoints", "empty", "--follow"], "snakeoff run --quick"),
        (["--terminal", "--solutions", "one", "tow"], "Did you mean two?"),
        (["--terminal", "--solutions", "one", "greedy"], "write --player greedy"),
        (["--record", "t.gif", "--player", "human"], "A human needs keys"),
        (["--record", "t.avi"], "does not end in .gif or .mp4"),
        (["--record", "t.gif", "--terminal"], "cannot be used with"),
        (["--terminal", "--task-limits", "--timeout", "200"], "cannot be used with --timeout"),
        (["--size", "10x10"], "is not a size"),
        (["--speed", "1001"], "1<=x<=1000"),
    ],
)
def test_wrong_usage_is_explained(project, arguments, message):
    assert message in invoke(*arguments, status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "facts", "words"),
    [
        ([], ["tournament", None, 200], "no step limit, starving after 200 steps without food"),
        (["--task-limits"], ["task", 200, None], "the task's limits: 200 steps\n"),
        (["--task-limits", "--task", "rays"], ["task", None, 288], "the task's limits: 288 steps without food"),
        (["--task-limits", "--task", "sprint"], ["task", 1008, 288], "limits: 1,008 steps, or 288 without food"),
    ],
)
def test_the_screen_the_table_and_the_json_say_which_limits_held(project, arguments, facts, words):
    arguments = [*arguments, "--player", "greedy", "--terminal", "--seeds", 1, "--seed", 0]
    shown = invoke(*arguments, "--json", program=multiview)
    assert [json.loads(shown.stdout)[key] for key in ("limits", "max_steps", "timeout")] == facts
    assert words in shown.stderr
    assert f"(--seed 0 {'--task-limits' if facts[0] == 'task' else '--timeout 200'})" in invoke(*arguments).stdout


def test_an_invisible_window_is_refused(project):
    assert "no display" in run_command("view", cwd=project, env={"SDL_VIDEODRIVER": "dummy"}, status=2).stderr


def test_a_file_that_cannot_be_written_is_named(project):
    (project / "file").touch()
    assert "file/t.png cannot be written" in invoke("--screenshot", "file/t.png", status=1).stderr


@contextlib.contextmanager
def running(arguments, **keywords):
    with subprocess.Popen(arguments, text=True, **keywords) as process:
        try:
            yield process
        finally:
            process.terminate()


def test_where_no_terminal_can_be_drawn_on_none_is_used_or_advised(project, monkeypatch):
    ours, theirs = pty.openpty()
    with os.fdopen(ours), os.fdopen(theirs, "w") as stream, contextlib.redirect_stdout(stream):
        monkeypatch.setenv("TERM", "xterm")
        assert terminal.terminal_stream() is stream
        monkeypatch.setattr(terminal, "IS_SUPPORTED", False)
        assert terminal.terminal_stream() is None
    assert invoke("--terminal", "--player", "human", status=2).stderr.endswith("play in a window.\n")


def test_a_terminals_bytes_become_keys():
    keys = read_keys("\x1b[A\x1bOBN x\x1b[15~\x1b[1;2C\x1b")
    assert keys == [Key.UP, Key.DOWN, Key.NEXT, Key.PAUSE, Key.RIGHT, Key.QUIT]


@pytest.mark.slow
def test_a_real_terminal_follows_a_study_and_is_left_as_it_was(tmp_path):
    with in_terminal(command("view", "--terminal", "--follow", "--speed", 1), cwd=tmp_path) as (screen, process):
        screen.type(b"", "Waiting for the first")
        write_run(tmp_path / "checkpoints", "one", generations=[10])
        screen.type(b"", "gen 10")
        write_run(tmp_path / "checkpoints", "one", generations=[20])
        for key, text in (b"n", "gen 20"), (b" ", "paused"), (b"\x1b", "After 1 of 5 rounds"):
            screen.type(key, text)
        assert process.wait(60) == 0
        assert "\x1b[?25h\x1b[?1049l" in screen.text
        assert screen.is_as_it_was()


@pytest.fixture
def display():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("Xvfb and xdotool are not both installed")
    arguments = ["Xvfb", "-displayfd", "1", "-screen", "0", "1024x640x24", "-nolisten", "tcp", "-noreset"]
    with running(arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        yield f":{server.stdout.readline().strip()}"


@pytest.mark.slow
def test_a_real_window_answers_real_keys(project, display):
    env = os.environ | {"DISPLAY": display, "SDL_VIDEODRIVER": "x11"}

    def xdotool(*arguments):
        return subprocess.run(["xdotool", *map(str, arguments)], env=env, capture_output=True, text=True).stdout

    def screen():
        return ImageGrab.grab(xdisplay=display)

    def wait_for(colour, condition):
        wait_until(lambda: condition(area_of(screen(), colour)))

    arguments = command("view", "--speed", 1, "--seeds", 3, "--seed", 0, "--json")
    with running(arguments, env=env, stdout=subprocess.PIPE) as process:
        wait_for(PALETTE[0], bool)
        window = xdotool("getmouselocation").split("window:")[1].strip()  # both start in the middle
        xdotool("windowmove", window, 0, 0, "windowsize", window, 1024, 640, "windowfocus", window)
        wait_until(lambda: (0, 0, 0) not in map(screen().getpixel, ((0, 0), (1023, 639))))

        xdotool("key", "space", "s", "mousemove", 200, 340, "click", 1)
        wait_for(GOLD, bool)  # the chosen output of the enlarged board
        xdotool("click", 1)
        wait_for(GOLD, lambda area: not area)

        xdotool("key", "space", *["Up"] * 17)  # at one step a second, the round would outlast the wait
        wait_for(GOLD, lambda area: area > 10_000)  # the result's banner
        xdotool("key", "space", "r")
        wait_for(GOLD, lambda area: area < 10_000)
        xdotool("key", "space")
        wait_for(GOLD, lambda area: area > 10_000)
        xdotool("key", "n", "space")
        wait_for(GOLD, lambda area: area < 10_000)
        xdotool("key", "space")
        wait_for(GOLD, lambda area: area > 10_000)
        xdotool("key", "f", "f", "Escape")
        assert process.wait(60) == 0
        results = json.loads(process.stdout.read())
    assert results["rounds"][0]["games"][0]["steps"] > 120
    assert results["rounds"] == json.loads(invoke("--terminal", "--json", "--seeds", 2, "--seed", 0).stdout)["rounds"]

"""Agents that misbehave cost one game, and leave nothing behind."""

import os
import threading

import psutil
import pytest

from harness.players.player import Forfeit
from tests.agent_support import CIRCLING, PASSING, PATIENT, python_line, score, shell_entrant, stage
from tests.support import wait_until

UNFLUSHED = python_line("import sys\nfor line in sys.stdin: print('left')")


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("line", "timeout", "cause"),
    [
        ("sleep 600", 0.2, "no answer within the --move-timeout of 0.2 s: it is silent"),
        ("printf left; sleep 600", 0.2, "did not end the line"),
        (UNFLUSHED, 0.2, "flush"),
        ("read state; echo s; exit 3", PATIENT, "exited with status 3"),
        ("kill -SEGV $$", PATIENT, "ended by SIGSEGV"),
        ("exec >&-; sleep 600", PATIENT, "closed its output"),
        ("yes straight", PATIENT, "flooded its output"),
        ("cat /dev/zero", PATIENT, "a line of over 16 MB"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_breakdown_costs_one_game_and_is_explained(tmp_path, line, timeout, cause):
    first_time = f"echo $$ >pid; seq 50 >&2; echo 'last words' >&2; {line}"
    agent = f"if [ -e pid ]; then echo s; echo r; echo s; echo s; else {first_time}; fi"
    lost, passed = score(shell_entrant(agent, tmp_path, timeout=timeout).open, stage(games=2))
    assert (lost.ending, passed.ending) == ("forfeit", "goal")
    assert cause in lost.error
    assert lost.conduct.stderr_end[-2:] == ("50", "last words")
    assert is_gone((tmp_path / "pid").read_text())


def test_circling_ends_and_no_action_means_straight(tmp_path):
    (circled,) = score(shell_entrant(CIRCLING, tmp_path).open, stage(starve=40))
    (unclear,) = score(shell_entrant("while read state; do echo up; done", tmp_path).open, stage())
    assert (circled.ending, circled.steps) == ("starved", 40)
    assert (unclear.ending, unclear.steps, unclear.conduct.unclear_answers) == ("wall", 4, 5)


def test_long_lines_and_a_flood_of_stderr_do_no_harm(tmp_path):
    code = """
        import sys
        for move in "srss":
            input()
            sys.stderr.write("noise\\n" * 100_000)
            print(" " * 70_000 + move + "left" * 100_000, flush=True)
    """
    (game,) = score(shell_entrant(python_line(code), tmp_path).open, stage())
    assert (game.ending, game.steps, game.conduct.unclear_answers) == ("goal", 4, 0)


def test_work_before_the_first_answer_is_not_held_to_the_move_timeout(tmp_path):
    build = python_line("import time\nwhile time.process_time() < 0.8: pass")
    (game,) = score(shell_entrant(f"{build}; printf 's\\nr\\ns\\ns\\n'", tmp_path, timeout=0.1).open, stage())
    assert game.ending == "goal"


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux lets a process adopt its daemons")
def test_each_game_has_a_new_process_whose_daemons_end_with_it(tmp_path):
    daemon = "(setsid sleep 600 >/dev/null & echo $! >>pids)"
    survivors = "for pid in $(cat pids); do kill -0 $pid && touch survived; done"
    agent = f"{survivors}; echo $$ >>pids; {daemon}; trap '' TERM; {PASSING}; sleep 600"
    games = score(shell_entrant(agent, tmp_path).open, stage(games=2))
    pids = (tmp_path / "pids").read_text().split()
    assert [game.ending for game in games] == ["goal", "goal"]
    assert len(set(pids)) == 4
    assert all(map(is_gone, pids))
    assert not (tmp_path / "survived").exists()


def test_an_agent_that_stays_gets_sigterm(tmp_path):
    score(shell_entrant(f"trap 'touch saved; exit' TERM; {PASSING}; sleep 600 & wait", tmp_path).open, stage())
    assert (tmp_path / "saved").exists()


def test_an_agent_has_the_users_environment_and_no_more(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", "a b")
    for name in ("PYTHONPATH", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    score(shell_entrant(f'echo "$MY_KEY,$PYTHONPATH,$OMP_NUM_THREADS,$HOME" >env; {PASSING}', tmp_path).open, stage())
    assert (tmp_path / "env").read_text() == f"a b,,,{os.environ.get('HOME', '')}\n"


def test_the_next_game_is_played_even_if_the_agent_killed_its_parent(tmp_path):
    agent = f"if [ -e once ]; then {PASSING}; else touch once; read state; kill -9 $PPID; sleep 600; fi"
    assert [game.ending for game in score(shell_entrant(agent, tmp_path).open, stage(games=2))] == ["forfeit", "goal"]


def test_closing_ends_another_threads_wait(tmp_path):
    player = shell_entrant("echo $$ >new; mv new pid; sleep 600", tmp_path).open()
    closer = threading.Thread(target=lambda: wait_until((tmp_path / "pid").exists) and player.close())
    closer.start()
    with pytest.raises(Forfeit, match="before the game was over"):
        player.answer(stage().start(0).state)
    closer.join()
    assert is_gone((tmp_path / "pid").read_text())

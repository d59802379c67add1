import json
import shlex

import pytest

from harness.game.rules import LEFT, RIGHT, STRAIGHT
from harness.game.state import State
from harness.players.agents.encoding import AnswerReader, as_json, as_raw_board, log_line
from harness.solo.series import Series
from harness.tasks.classic import CLASSIC
from tests.agent_support import score, shell_entrant, stage
from tests.support import vectors_path

STATE = State(5, 2, ((1, 0), (0, 0)), 1, ((4, 1), (3, 0)), eaten=1, ticks=9, stage=5, goal=10)


@pytest.mark.parametrize(
    ("name", "states", "form"),
    [("json", "jsonl", "json"), ("json-fail", "jsonl", "json"), ("raw_board", "txt", "raw_board")],
)
def test_an_agent_gets_the_recorded_games_byte_for_byte(tmp_path, name, states, form):
    folder = vectors_path("agent-transcripts")
    line = f"cat {shlex.quote(str(folder / f'{name}.actions.txt'))}; cat >heard"
    score(shell_entrant(line, tmp_path, form).open, stage())
    assert (tmp_path / "heard").read_bytes() == (folder / f"{name}.states.{states}").read_bytes()


def test_the_two_forms_of_a_state():
    assert as_json(STATE) == (
        b'{"tick":9,"alive":true,"score":1,"apples_eaten":1,"goal_apples":10,"difficulty":5,"outcome":"running",'
        b'"score_mode":"pass_fail","width":5,"height":2,"dir":"right","vision_radius":0,"apple_decay_ticks":0,'
        b'"tick_penalty_interval":0,"score_multiplier":1.00,"snake":[[1,0],[0,0]],"apples":[[4,1],[3,0]],'
        b'"poison":[],"obstacles":[]}\n'
    )
    assert as_raw_board(STATE._replace(stage=6, ending="goal")) == (
        b"STATE_BEGIN\ntick:9\nalive:false\nscore:1\napples_eaten:1\ngoal_apples:0\ndifficulty:6\noutcome:pass\n"
        b"score_mode:time_rank\nwidth:5\nheight:2\ndir:right\nboard:\n+-----+\n|o@.*.|\n|....*|\n+-----+\nSTATE_END\n"
    )


def test_a_line_of_the_action_log():
    assert log_line(3, STATE, LEFT) == (
        '{"game":3,"tick":9,"action":"left","score":1,"apples_eaten":1,"difficulty":5,"outcome":"running",'
        '"dir":"right","head":[1,0],"alive":true}\n'
    )


def test_only_the_first_letter_of_an_answer_counts_and_the_unclear_are_counted():
    answers = AnswerReader()
    clear = {b"left\n": LEFT, b" \tL\r\n": LEFT, b"Rabbit\n": RIGHT, b"straight\n": STRAIGHT}
    assert {line: answers.read(line) for line in clear} == clear
    assert {answers.read(line) for line in (b"up\x1b\xff\n", b"\n", b'"left"\n', b'{"move":"left"}\n')} == {STRAIGHT}
    assert (answers.unclear, answers.first_unclear) == (4, "up \ufffd")


def test_on_a_task_the_fatal_move_is_a_step_but_no_tick(tmp_path):
    line = 'while read -r state; do echo "$state" >>heard; echo s; done'
    (game,) = score(shell_entrant(line, tmp_path).open, Series(CLASSIC, CLASSIC.rules, 1))
    *_, before, last = map(json.loads, (tmp_path / "heard").read_text().splitlines())
    assert last == before | {"alive": False, "outcome": "fail"}
    assert (last["tick"], last["difficulty"], game.ending) == (game.steps - 1, 0, "wall")

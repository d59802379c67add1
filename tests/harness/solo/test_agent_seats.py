"""Agents in the tournament."""

import json

from harness.players.baselines import GreedyPlayer
from tests.agent_support import shell_entrant
from tests.support import wait_until
from tests.tournament_support import tournament_of

LISTENING = 'echo >>starts; while read -r state; do echo "$state" >>heard; echo ahead; done'


def seat_of(tournament, name):
    return next(seat for seat in tournament.seats if seat.entrant.name == name)


def test_an_agent_is_started_for_each_round_and_told_how_it_ended(tmp_path):
    with tournament_of(shell_entrant(LISTENING, tmp_path)) as tournament:
        tournament.finish_round()
        assert tournament.seats[0].episode.result.conduct.unclear_answers == tournament.seats[0].result.steps
        tournament.next_round()
        tournament.step()
        tournament.replay_round()
        tournament.finish_round()
    states = [json.loads(line) for line in (tmp_path / "heard").read_text().splitlines()]
    assert (tmp_path / "starts").read_text() == "\n" * 3
    assert [state["outcome"] for state in states if not state["alive"]] == ["fail"] * 2


def test_the_other_boards_do_not_wait_for_a_silent_agent(tmp_path):
    silent = shell_entrant("until [ -e go ]; do sleep 0.1; done; echo bye >&2; exit 4", tmp_path)
    with tournament_of(silent, greedy=GreedyPlayer()) as tournament:
        while not seat_of(tournament, "greedy").episode.result:
            tournament.step(patience=0.001)
        assert (seat_of(tournament, "mine").episode.state.steps, tournament.is_round_over) == (0, False)
        (tmp_path / "go").touch()
        wait_until(lambda: tournament.step(patience=0.001) or tournament.is_round_over)
        assert seat_of(tournament, "mine").error.endswith("status 4 before the game was over. Its stderr ends: bye")

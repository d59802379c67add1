"""Small agents, and series for them to play."""

import contextlib
import json
import shlex
import sys
import textwrap

from harness.game.rules import Rules
from harness.players.agents.finding import Agent
from harness.players.agents.player import Terms, agent_entrant, on_terms
from harness.solo.scoring import Scoring
from harness.solo.series import Series
from harness.solo.stages import Apples
from harness.tasks.classic import CLASSIC

PATIENT = 120  # seconds for a move, where a test is not about the timeout

# Shell lines. On stage 1 of a 7 x 7 board, the first passes in four ticks.
PASSING = "for move in s r s s; do read state; echo $move; done; read state"
CIRCLING = "while read state; do echo right; done"


def stage(number=1, games=1, side=7, starve=1000, seed=0, **apples):
    return Series(CLASSIC, Rules(side, side, max_hunger=starve), games, seed, number, Apples(**apples))


def python_line(code):
    return shlex.join([sys.executable, "-S", "-E", "-c", textwrap.dedent(code)])


def shell_entrant(line, folder, state="json", timeout=PATIENT):
    return on_terms(agent_entrant(Agent("mine", line, folder)), Terms(state, timeout))


def score(open_player, series, workers=1, keeps_log=False):
    with contextlib.closing(Scoring(open_player, series, workers, keeps_log)) as scoring:
        return list(scoring)


def write_agent(project, folder, **manifest):
    path = project / "agents" / folder
    path.mkdir(parents=True)
    (path / "agent.json").write_text(json.dumps({"name": folder, "command": PASSING} | manifest))
    return path

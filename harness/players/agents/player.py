"""An agent as a player."""

import math
import threading
from dataclasses import dataclass, replace

import numpy as np

from harness.game.batch import Batch
from harness.game.state import State, state_of
from harness.players.agents.encoding import STATE_FORMATS, AnswerReader
from harness.players.agents.exchange import Exchange
from harness.players.agents.finding import Agent
from harness.players.agents.runner import AgentRunner
from harness.players.player import Actions, Conduct, Entrant, Forfeit, Player

AGENT = "agent"  # the track

_LEAVING_SECONDS, _HURRIED_LEAVING_SECONDS = 1.0, 0.02


@dataclass(frozen=True)
class Terms:
    state_format: str
    move_timeout: float


class AgentPlayer:
    """Plays one game at a time, each in a new process."""

    def __init__(self, agent: Agent) -> None:
        self._agent, self.terms = agent, Terms("json", math.inf)
        self._runner = AgentRunner(agent)
        self._exchange: Exchange | None = None
        self._answers, self._asked_at_tick = AnswerReader(), -1
        self._leaving_seconds = _LEAVING_SECONDS
        self._talking, self._is_closed = threading.RLock(), False

    def choose(self, batch: Batch) -> Actions:
        (lane,) = batch.running
        return np.array([self.answer(state_of(batch, lane))], np.int64)

    def is_ready(self, state: State, until: float) -> bool:
        with self._talking:
            return self._ask(state).wait(until)

    def answer(self, state: State) -> int:
        with self._talking:
            exchange = self._ask(state)
            exchange.wait(math.inf)
            return self._answers.read(exchange.take())

    def end_game(self, state: State | None) -> Conduct:
        with self._talking:
            exchange, answers = self._exchange, self._answers
            self._exchange, self._answers, self._asked_at_tick = None, AnswerReader(), -1
            if exchange is None:
                return Conduct()
            unasked = exchange.lines_ahead
            if state is None:
                exchange.hang_up()
            elif not exchange.hang_up(STATE_FORMATS[self.terms.state_format](state), self._leaving_seconds):
                self._leaving_seconds = _HURRIED_LEAVING_SECONDS  # it waits for SIGTERM, and would in every game
            return Conduct(answers.unclear, answers.first_unclear, unasked, exchange.stderr_end())

    def close(self) -> None:
        self._is_closed = True
        self._runner.abort()  # which ends another thread's wait for an answer
        with self._talking:
            self.end_game(None)
            self._runner.close()

    def _ask(self, state: State) -> Exchange:
        if self._is_closed:
            raise Forfeit("it was stopped")
        if self._exchange is None:
            if not self._runner.is_alive:
                self._runner.close()
                self._runner = AgentRunner(self._agent)
            self._exchange = Exchange(self._runner, self.terms.move_timeout)
        if state.ticks != self._asked_at_tick:
            self._asked_at_tick = state.ticks
            self._exchange.ask(STATE_FORMATS[self.terms.state_format](state))
        return self._exchange


def agent_entrant(agent: Agent) -> Entrant:
    return Entrant(agent.name, AGENT, lambda: AgentPlayer(agent))


def on_terms(entrant: Entrant, terms: Terms) -> Entrant:
    """The same entrant. If it is an agent, it plays on these terms."""

    def open_player() -> Player:
        if isinstance(player := entrant.open(), AgentPlayer):
            player.terms = terms
        return player

    return replace(entrant, open=open_player)

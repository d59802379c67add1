"""Carries out a plan of `play`, and says what came of it."""

import contextlib
import json
import os
import sys
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import TextIO

import click
from tqdm import tqdm

from analysis.report.play_summary import Summary, conduct_warnings, describe_trouble
from harness.players.agents.finding import find_agents
from harness.players.agents.player import AGENT, PipedAgent, on_terms
from harness.players.human import HUMAN
from harness.players.planners.situation import CannotPlay
from harness.players.player import Entrant, Forfeit
from harness.players.spec import BadSpec
from harness.scheduling.local import usable_cores
from harness.solo.champions import Champions
from harness.solo.episode import Episode, EpisodeResult
from harness.solo.kinds import find_entrant
from harness.solo.scoring import Scoring
from harness.store.errors import Unreadable
from harness.text.tables import text_table
from harness.text.words import shorten
from snakeoff.cli.command import SOME_RUN_FAILED, WrongUsage
from snakeoff.cli.play_plan import Plan, PlayFlags, make_plan
from snakeoff.cli.progress import say

_MOST_TROUBLES_TOLD = 5


class Scorer:
    """Keeps the games as they end, logs them, and tells of an agent's first few troubles."""

    def __init__(self, entrant: Entrant, log: TextIO | None, tell: Callable[[str], None]) -> None:
        self._entrant, self._log, self._tell = entrant, log, tell
        self.games: list[EpisodeResult] = []
        self._told: set[str] = set()
        self.untold = 0

    def record(self, game: EpisodeResult) -> None:
        if self._log:
            self._log.write(game.log)
            self._log.flush()
        timed_moves = 0 if self._entrant.track == HUMAN else game.timed_moves
        self.games.append(replace(game, log="", timed_moves=timed_moves))
        if self._entrant.track == AGENT and (trouble := describe_trouble(game)):
            if trouble in self._told or len(self._told) == _MOST_TROUBLES_TOLD:
                self.untold += 1
            else:
                self._told.add(trouble)
                self._tell(f"{shorten(self._entrant.name, 60)} lost game {game.number}: {trouble}")


def play_series(flags: PlayFlags) -> int:
    """Returns the exit status."""
    plan = make_plan(flags, say)
    if flags.pipe:
        _play_piped(plan)
        return 0
    try:
        champions = Champions(flags.checkpoints, plan.series.task, flags.protocol, flags.solutions_dirs)
        entrant = on_terms(find_entrant(plan.spec, champions), plan.terms)
        if entrant.folder:
            say(f"{entrant.name} plays generation {entrant.generation} of {entrant.folder}")
        games = _play(entrant, plan, flags)
    except (BadSpec, CannotPlay) as error:
        raise WrongUsage(str(error)) from None
    except (Unreadable, Forfeit) as error:
        raise click.ClickException(f"{plan.spec} cannot play: {error}") from None
    return SOME_RUN_FAILED if games and all(game.error for game in games) else 0


def list_agents(as_json: bool) -> None:
    agents, skipped = find_agents()
    for reason in skipped.values():
        say(f"Skipped: {reason}")
    if as_json:
        click.echo(json.dumps([asdict(agent) for agent in agents], indent=2, default=str))
    else:
        rows = [(f"agent:{agent.name}", agent.description, str(agent.folder)) for agent in agents]
        click.echo(text_table(("player", "description", "folder"), rows, "<<<"))
        say("\nAny other program plays as 'cmd:COMMAND LINE'. `snakeoff play --help` has the built-in players.")


def _play(entrant: Entrant, plan: Plan, flags: PlayFlags) -> list[EpisodeResult]:
    held: list[str] = []  # a terminal that shows a game has no room for them
    with contextlib.ExitStack() as stack:
        if plan.is_watched:
            from snakeoff.cli.play_watching import choose_screen, watch

            screen = choose_screen(flags, entrant)
        scorer = Scorer(entrant, _open_log(plan, stack), held.append if plan.is_watched else say)
        try:
            if plan.is_watched:
                watch(entrant, plan, flags, screen, scorer.record)
            else:
                _score(entrant, plan, flags.workers or usable_cores(), scorer)
        except KeyboardInterrupt:
            _report(entrant, plan, scorer, held, flags.as_json)
            raise
    _report(entrant, plan, scorer, held, flags.as_json)
    return scorer.games


def _score(entrant: Entrant, plan: Plan, workers: int, scorer: Scorer) -> None:
    with contextlib.closing(Scoring(entrant.open, plan.series, workers, plan.log is not None)) as scoring:
        for game in tqdm(scoring, total=plan.series.games, unit=" games", disable=None, leave=False, delay=1):
            scorer.record(game)


def _report(entrant: Entrant, plan: Plan, scorer: Scorer, held: list[str], as_json: bool) -> None:
    more = [f"It lost {scorer.untold:,} more in such ways; --json lists every game."] if scorer.untold else []
    for text in (*held, *more, *(f"Warning: {warning}" for warning in conduct_warnings(scorer.games))):
        say(text)
    summary = Summary(entrant.name, plan.series, scorer.games)
    click.echo(summary.as_json() if as_json else summary.as_text())


def _open_log(plan: Plan, stack: contextlib.ExitStack) -> TextIO | None:
    if plan.log is None:
        return None
    try:
        plan.log.parent.mkdir(parents=True, exist_ok=True)
        return stack.enter_context(plan.log.open("w", encoding="utf-8", newline="\n"))
    except OSError as error:
        raise WrongUsage(f"{plan.log} cannot be written: {error.strerror or error}") from None


def _play_piped(plan: Plan) -> None:
    with contextlib.ExitStack() as stack:
        log = _open_log(plan, stack)
        states = stack.enter_context(os.fdopen(sys.stdout.fileno(), "wb", buffering=0, closefd=False))
        agent = PipedAgent(sys.stdin.buffer, states, plan.terms.state_format)
        episode = Episode.of_series(agent, plan.series, 0, log is not None)
        while not (game := episode.result):
            episode.step()
        if log:
            log.write(game.log)
    for warning in conduct_warnings([game]):
        say(f"Warning: {warning}")

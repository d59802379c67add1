"""The kinds of player for the single-snake tasks. A new kind is one row of `KINDS`."""

from collections.abc import Callable
from pathlib import Path

from harness.players.agents.finding import NAIVE_AGENT, Agent, find_agent
from harness.players.agents.player import agent_entrant
from harness.players.baselines import BASELINES, NaivePlayer
from harness.players.human import HUMAN, HumanPlayer
from harness.players.planners.cycle import CyclePlayer
from harness.players.planners.settings import SEARCH_OPTIONS, SearchSettings
from harness.players.player import Entrant, Player, PolicyPlayer
from harness.players.spec import SOLUTION, BadSpec, PlayerKind, Spec, describe_kinds, parse_spec
from harness.solo.champions import Champions

BASELINE = "baseline"


def _baseline(spec: Spec, _: Champions) -> Entrant:
    return Entrant(spec.text, BASELINE, lambda: BASELINES[spec.kind])


def _naive(_: Spec, __: Champions) -> Entrant:
    return Entrant("naive", BASELINE, NaivePlayer)


def _search(spec: Spec, champions: Champions) -> Entrant:
    options = {name.replace("-", "_"): value for name, value in spec.options.items()}
    champion = champions.one(options.pop("guide")) if "guide" in options else None

    def open_search() -> Player:
        from harness.players.planners.search import SearchPlayer  # imports numba

        guide = champion.open() if champion else None
        assert isinstance(guide, PolicyPlayer | None)
        return SearchPlayer(SearchSettings(**options), guide.policy if guide else None)

    return Entrant(spec.text, BASELINE, open_search)


def _cycle(spec: Spec, _: Champions) -> Entrant:
    return Entrant(spec.text, BASELINE, CyclePlayer)


def _agent(spec: Spec, champions: Champions) -> Entrant:
    if spec.argument.strip().casefold() == NAIVE_AGENT.casefold():
        return _naive(spec, champions)
    return agent_entrant(find_agent(spec.argument))


def _command(spec: Spec, _: Champions) -> Entrant:
    return agent_entrant(Agent(spec.text, spec.argument, Path.cwd()))


def _human(_: Spec, __: Champions) -> Entrant:
    return Entrant(HUMAN, HUMAN, HumanPlayer)


def _solution(spec: Spec, champions: Champions) -> Entrant:
    try:
        return champions.one(spec.argument)
    except BadSpec as error:
        if spec.text != spec.argument or not spec.text.isalpha():
            raise
        raise BadSpec(f"{error} {describe_kinds(KINDS)}") from None


KINDS: dict[str, PlayerKind[Callable[[Spec, Champions], Entrant]]] = {
    "random": PlayerKind(_baseline),
    "naive": PlayerKind(_naive),
    "greedy": PlayerKind(_baseline),
    "search": PlayerKind(_search, options={**SEARCH_OPTIONS, "guide": str}),
    "cycle": PlayerKind(_cycle),
    HUMAN: PlayerKind(_human),
    SOLUTION: PlayerKind(_solution, argument="NAME"),
    "agent": PlayerKind(_agent, argument="NAME", verbatim=True),
    "cmd": PlayerKind(_command, argument="COMMAND LINE", verbatim=True),
}


def find_entrant(text: str, champions: Champions) -> Entrant:
    """The player that a SPEC names, for `champions.task`. Raises `BadSpec`."""
    spec = parse_spec(text, KINDS)
    return KINDS[spec.kind].build(spec, champions)

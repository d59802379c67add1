"""The kinds of player for the single-snake tasks. A new kind is one row of `KINDS`."""

from collections.abc import Callable

from harness.players.baselines import BASELINES
from harness.players.champions import Champions
from harness.players.human import HUMAN, HumanPlayer
from harness.players.player import Entrant
from harness.players.spec import SOLUTION, BadSpec, Kind, Spec, parse_spec

BASELINE = "baseline"


def _baseline(spec: Spec, _: Champions) -> Entrant:
    return Entrant(spec.text, BASELINE, lambda: BASELINES[spec.kind])


def _human(_: Spec, __: Champions) -> Entrant:
    return Entrant(HUMAN, HUMAN, HumanPlayer)


def _solution(spec: Spec, champions: Champions) -> Entrant:
    try:
        return champions.one(spec.argument)
    except BadSpec as error:
        if spec.text != spec.argument or not spec.text.isalpha():
            raise
        others = (f"{name}:{kind.argument}" if kind.argument else name for name, kind in KINDS.items())
        raise BadSpec(f"{error} The kinds of player are: {', '.join(others)}.") from None


KINDS: dict[str, Kind[Callable[[Spec, Champions], Entrant]]] = {
    "random": Kind(_baseline),
    "greedy": Kind(_baseline),
    HUMAN: Kind(_human),
    SOLUTION: Kind(_solution, argument="NAME"),
}


def find_entrant(text: str, champions: Champions) -> Entrant:
    """The player that a SPEC names, for `champions.task`. Raises `BadSpec`."""
    spec = parse_spec(text, KINDS)
    return KINDS[spec.kind].build(spec, champions)

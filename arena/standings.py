"""What a folder's games add up to. Games under different rules are rated apart, each ruleset in a league."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from arena.ratings import Outcome, Rating, bradley_terry, elo, pairs
from arena.replay import Replay
from arena.rules.rulesets import RATED_RULESETS


@dataclass
class LeagueStanding:
    """One player's totals and ratings in a league."""

    name: str
    rating: Rating | None = None  # None for one that has only played alone
    elo: float | None = None
    games: int = 0
    results: Counter[str | None] = field(default_factory=Counter)
    apples: int = 0
    moves: int = 0
    deaths: Counter[str] = field(default_factory=Counter)
    fallbacks: Counter[str] = field(default_factory=Counter)
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    identities: set[str] = field(default_factory=set)
    against: defaultdict[str, Counter[float]] = field(default_factory=lambda: defaultdict(Counter))  # its scores

    def add(self, replay: Replay, place: int) -> None:
        seat, steps = replay.seats[place], replay.steps_of(place)
        self.games += 1
        self.results[seat.result] += 1
        self.apples += seat.apples
        self.moves += len(steps)
        self.deaths.update([seat.death.cause] if seat.death else [])
        self.fallbacks.update(step.fallback for step in steps if step.fallback)
        self.input_tokens += sum(step.input_tokens or 0 for step in steps)
        self.output_tokens += sum(step.output_tokens or 0 for step in steps)
        if costs := [step.cost for step in steps if step.cost is not None]:
            self.cost = (self.cost or 0) + sum(costs)
        if replay.seed is not None:  # SnakeBench does not say how its models were set up
            self.identities.add(seat.identity)


@dataclass(frozen=True)
class League:
    """The games under one ruleset, and their leaderboard."""

    rules: str
    replays: Sequence[Replay]  # in the order in which they ended
    standings: Sequence[LeagueStanding]  # best first

    def are_all_linked(self) -> bool:
        """Whether a chain of games leads from each rated player to each other, as comparing their ratings needs."""
        rivals = {standing.name: standing.against.keys() for standing in self.standings if standing.rating}
        reached, new = set(), set(list(rivals)[:1])
        while new:
            reached |= new
            new = {rival for name in new for rival in rivals[name]} - reached
        return len(reached) == len(rivals)


def leagues(replays: Iterable[Replay]) -> list[League]:
    in_order = sorted(replays, key=lambda replay: (replay.ended, replay.id))
    by_rules = {rules: [replay for replay in in_order if replay.rules.name == rules] for rules in RATED_RULESETS}
    return [League(rules, games, _standings(games)) for rules, games in by_rules.items() if games]


def _standings(replays: Sequence[Replay]) -> list[LeagueStanding]:
    standings: dict[str, LeagueStanding] = {}
    outcomes: list[Outcome] = []
    for replay in replays:
        for place, seat in enumerate(replay.seats):
            standings.setdefault(seat.name, LeagueStanding(seat.name)).add(replay, place)
        if len(outcome := [(seat.name, seat.result) for seat in replay.seats if seat.result]) > 1:
            outcomes.append(outcome)
            for name, rival, score in pairs(outcome):
                standings[name].against[rival][score] += 1
    ratings, elos = bradley_terry(outcomes), elo(outcomes)
    for name, standing in standings.items():
        standing.rating, standing.elo = ratings.get(name), elos.get(name)

    def order(each: LeagueStanding) -> tuple[bool, float, str]:
        return not each.rating, -round(each.rating.value if each.rating else each.moves / each.games, 6), each.name

    return sorted(standings.values(), key=order)

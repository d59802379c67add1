"""Resolves solution names and player SPECs into a tournament's entrants."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from harness.players.human import HUMAN
from harness.players.player import Entrant
from harness.players.spec import BadSpec
from harness.solo.champions import Champions
from harness.solo.kinds import KINDS, find_entrant
from harness.tracks import Track


class NoChampions(BadSpec):
    """The message says how to train."""


@dataclass
class Lineup:
    """The champions of `solutions`, or all of them, and then a player for each SPEC in `players`."""

    look: Callable[[], Champions]
    note: Callable[[str], None]
    solutions: Sequence[str] = ()
    players: Sequence[str] = ()
    track: Track | None = None
    follow: bool = False
    _entrants: Sequence[Entrant] = ()

    def entrants(self) -> Sequence[Entrant]:
        """With `follow`, every call looks again. Only the first can raise `BadSpec`."""
        if not self._entrants:
            self._entrants = self._find()
        elif self.follow:
            try:
                self._entrants = self._find()
            except (BadSpec, OSError) as error:
                self.note(f"The same players go on. {error}")
        return self._entrants

    def _find(self) -> list[Entrant]:
        champions = self.look()
        for note in champions.notes:
            self.note(note)
        added = [find_entrant(text, champions) for text in self.players]
        if sum(entrant.track == HUMAN for entrant in added) > 1:
            raise BadSpec("Only one human can play: there is one set of arrow keys.")
        trained = {entrant.solution for entrant in champions.all()}
        for wanted in self.solutions:
            if wanted not in trained and wanted in KINDS and not KINDS[wanted].argument:
                raise BadSpec(f"{wanted} is a kind of player, and no solution: write --player {wanted}.")
        if not champions.all(self.track) and not any("/" in wanted for wanted in self.solutions):
            if self.solutions or not added:
                raise NoChampions(champions.describe_absence(self.track))
            self.note(champions.describe_absence(self.track))
        chosen = [entrant for wanted in self.solutions for entrant in champions.named(wanted, self.track)]
        return list(_numbered([*dict.fromkeys(chosen or champions.all(self.track)), *added]))


def _numbered(entrants: Sequence[Entrant]) -> Iterator[Entrant]:
    seen: Counter[tuple[str, str]] = Counter()
    for entrant in entrants:
        seen[entrant.name, entrant.track] += 1
        count = seen[entrant.name, entrant.track]
        yield entrant if count == 1 else replace(entrant, name=f"{entrant.name} #{count}")

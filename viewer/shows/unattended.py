"""Playing a tournament as fast as it goes, with nobody at the keys."""

from collections.abc import Iterator
from dataclasses import replace

from viewer.scene import Scene
from viewer.shows.results import announce_round
from viewer.shows.tournament import TournamentShow

_SPACING = 32  # a scene is kept once the round is longer by one part in so many


def middle_scene(show: TournamentShow) -> Scene:
    """Plays the round, and gives its middle, or an earlier moment if too many of its games are over by then."""
    tournament = show.tournament
    show.advance(0)
    kept, next_kept = {0: show.scene()}, 1  # the round's length is not known beforehand
    while not tournament.is_round_over:
        tournament.step()
        if tournament.steps == next_kept:
            kept[tournament.steps] = show.scene()
            next_kept += max(1, next_kept // _SPACING)
    show.note_failures()
    first_half = [step for step in kept if step <= tournament.steps / 2]
    return kept[max(first_half, key=lambda step: (_liveliness(kept[step]), step))]


def _liveliness(scene: Scene) -> int:
    """Long snakes count, and many of them count more."""
    lengths = [tile.food + 1 for tile in scene.tiles if not tile.ending]
    return len(lengths) * sum(lengths)


def play_rounds(show: TournamentShow) -> Iterator[Scene]:
    """Plays what is left, and yields each round's last scene."""
    tournament = show.tournament
    while True:
        tournament.finish_round()
        show.note_failures()
        yield replace(show.scene(), headline=announce_round(tournament.results[tournament.round]), facts=())
        if tournament.is_last_round:
            return
        tournament.next_round()

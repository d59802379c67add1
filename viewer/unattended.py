"""Playing a tournament as fast as it goes, with nobody at the keys."""

from collections.abc import Iterator
from dataclasses import replace

from viewer.results import announce_round
from viewer.scene import Scene
from viewer.tournament_show import TournamentShow

_MOST_KEPT = 64


def middle_scene(show: TournamentShow) -> Scene:
    """Plays the round once. Its length is not known beforehand, so ever fewer of its scenes are kept."""
    tournament, stride = show.tournament, 1
    show.advance(0)
    kept = [show.scene()]
    while not tournament.is_round_over:
        tournament.step()
        if tournament.steps == len(kept) * stride:
            kept.append(show.scene())
        if len(kept) > _MOST_KEPT:
            kept, stride = kept[::2], 2 * stride
    show.note_failures()
    return kept[min(len(kept) - 1, round((tournament.steps + 1) // 2 / stride))]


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

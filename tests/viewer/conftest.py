import pytest

from tests.tournament_support import tournament_of
from viewer.shows.tournament import TournamentShow
from viewer.shows.tournament_scene import TournamentScene


@pytest.fixture
def show_of(tmp_path):
    def make(*entrants, speed=10, auto=False, **choices):
        tournament, notes = tournament_of(*entrants, **choices), []
        show = TournamentShow(tournament, TournamentScene(tournament, tmp_path), notes.append, speed, auto, 2)
        show.notes = notes
        return show

    return make

import pytest

from harness.solutions.finding import shipped_folder
from harness.tracks import Track
from tests.support import train

TRAINERS = sorted(shipped_folder(Track.XGBOOST).glob("[!_]*.py"))


@pytest.mark.parametrize("path", TRAINERS, ids=lambda path: path.stem)
@pytest.mark.slow
def test_it_learns_from_play_within_a_few_iterations(tmp_path, path):
    record = train(tmp_path, path, generations=6).record
    assert (record.error, record.warnings, record.replayable) == (None, (), True)
    assert record.games > 100
    assert record.score > 3  # random moves score 0.15

"""One suite over every shipped GA solution."""

import ast

import pytest

from harness.solutions.finding import shipped_folder
from harness.tracks import Track
from tests.support import train

SHIPPED = sorted(shipped_folder(Track.GA).glob("[!_]*.py"))


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
@pytest.mark.slow
def test_it_is_self_contained_says_who_wrote_it_and_learns(tmp_path, path):
    assert "language model" in ast.get_docstring(ast.parse(path.read_text()))
    run = train(tmp_path, path, generations=20)
    assert (run.record.error, run.record.warnings) == (None, ())
    assert [file.name for file in (run.folder.path / "source").iterdir()] == [path.name]
    history = run.folder.read_history()
    assert history[-1].mean_training_score > 2 * history[0].mean_training_score

"""All that a release offered is still offered. `interface.json` was written by that release: never write it again."""

import json

import pytest

from analysis.plots.gallery import PLOTS
from tests import released_support

RELEASED = json.loads((released_support.STORED / "interface.json").read_text())


def missing(released, offered):
    return [
        f"{name}: {part}"
        for name, parts in released.items()
        for part in (parts if name in offered else ["all of it"])
        if part not in offered.get(name, ())
    ]


def test_every_command_and_flag():
    assert not missing(RELEASED["commands"], released_support.commands())


def test_every_function_and_argument():
    assert not missing(RELEASED["functions"], released_support.functions())


@pytest.mark.slow
def test_every_json_field_file_and_column(tmp_path):
    outputs = released_support.outputs(tmp_path)
    assert not missing(RELEASED["outputs"], outputs)
    frames = "leaderboard", "load_runs", "load_history"
    tables = {name: columns for name, columns in RELEASED["outputs"].items() if name in frames or name.endswith(".csv")}
    assert {name: outputs[name][: len(columns)] for name, columns in tables.items()} == tables


def test_the_plot_that_only_imported_runs_have():
    assert "training_curves" in PLOTS

"""What a plot says and paints is true of the rows that it shows, and of the test that was run."""

import re
from dataclasses import replace

import pytest
from matplotlib.colors import to_hex

from analysis.plots import curves, rows, scatter
from analysis.plots.context import PlotContext
from analysis.plots.pairwise import pairwise
from analysis.plots.sheet import fit, text_width
from analysis.plots.theme import GRID, SHADE
from harness.wire.failure import Kind
from tests.made_up_runs import write_run, write_runs
from tests.report_support import analyse


def context_of(checkpoints, narrow=False):
    findings, board = analyse(checkpoints)
    return PlotContext(board, findings.colours, narrow)


def texts(sheet):
    """Those in and beside its axes, with `|` between them."""
    return "|".join(text.get_text() for text in sheet.figure.axes[0].texts).replace("\N{NO-BREAK SPACE}", " ")


def keys(sheet):
    return [text.get_text() for text in sheet.figure.texts]


def cells(sheet):
    (mesh,) = (each for each in sheet.figure.axes[0].collections if each.get_array() is not None)
    return [[to_hex(colour) for colour in line] for line in mesh.get_array()]


@pytest.mark.parametrize("narrow", [False, True])
def test_the_ranking_gives_each_solution_its_rank_range_track_and_budget(tmp_path, narrow):
    write_runs(tmp_path, {"a": [22, 22.1, 21.9]})
    write_runs(tmp_path, {"b": [10, 10.1, 9.9], "c": [10.1, 9.8, 9.8]}, track="xgboost", games_each=10)
    sheet = rows.ranking(context_of(tmp_path, narrow))
    assert texts(sheet).startswith(
        "search|25.11|1|a|22.00 ± 0.25|rank 1|ga, 38.4k games, 5.76M steps|greedy|19.73|2|b|"
    )
    assert "|rank 2 to 3|xgboost, 300 games, 27k steps|3|c|" in texts(sheet)
    assert "Games-Howell test at 5%, allowing for all 3 pairs" in sheet.caption


def test_protocols_are_named_where_the_rows_shown_differ_in_them(tmp_path):
    write_run(tmp_path, "a", 0, 20)
    write_run(tmp_path, "b", 0, 10, generations=50, running=True)
    context = context_of(tmp_path)
    ranking = rows.ranking(context)
    assert "protocol" not in texts(ranking)
    assert "Protocol g30: " in ranking.footnote
    assert "Left out, with nothing to draw: b." in ranking.footnote
    assert "Mixed protocols: g30, g50." in curves.by_generation(context).footnote
    write_run(tmp_path, "b", 1, 10, generations=50)
    assert re.findall(r"protocol (\w+)", texts(rows.ranking(context_of(tmp_path)))) == ["g30", "g50"]


def test_single_runs_win_nothing_and_name_no_test(tmp_path):
    write_runs(tmp_path, {"a": [20], "b": [10]})
    context = context_of(tmp_path)
    sheet, ranking = pairwise(context), rows.ranking(context)
    assert cells(sheet)[0][1] == cells(sheet)[1][0] == GRID
    assert "No pair here is tested" in sheet.caption
    assert "always wins" not in keys(sheet)
    assert "Howell" not in sheet.caption + ranking.caption
    assert "rank" not in texts(ranking)


def test_pairs_are_counted_as_shown_and_as_tested(tmp_path):
    scores = {f"s{n}": [60 - 3 * n, 60.01 - 3 * n, 60.02 - 3 * n] for n in range(17)}
    write_runs(tmp_path, scores | {"single": [58]}, generations=2)
    context = context_of(tmp_path)
    wide, narrow = pairwise(context), pairwise(replace(context, narrow=True))
    test = "told apart by a Games-Howell test at 5%, allowing for all 136 pairs."
    assert wide.caption.endswith(f"153 pairs shown, 17 not tested: 136 {test}")
    assert narrow.caption.endswith(f"105 pairs shown, 14 not tested: 91 {test}")
    assert ("Only the best" in wide.footnote, "Only the best 15 of 18" in narrow.footnote) == (False, True)
    assert [colour == GRID for colour in cells(wide)[0][1:4]] == [True, False, False]


def test_ties_share_a_rank_and_are_not_put_down_to_too_few_runs(tmp_path):
    write_runs(tmp_path, {"a": [30] * 3, "b": [30] * 3, "c": [10, 10.1, 9.9]})
    context = context_of(tmp_path)
    ranking, pairs = rows.ranking(context), pairwise(context)
    assert "tied with the leader" in keys(ranking)
    assert "too few" not in ranking.caption
    shades = [each for each in ranking.figure.axes[0].collections if to_hex(each.get_facecolor()[0]) == SHADE]
    assert [len(each.get_paths()) for each in shades] == [2]
    assert texts(pairs).startswith("1a|a|1b|b|3|c|1a|1b|3|=|+20.0*|=|")


def test_where_all_failed_nobody_leads(tmp_path):
    write_runs(tmp_path, {"a": [3, 3], "b": [3, 3]}, fails=Kind.EXCEPTION)
    context = context_of(tmp_path)
    ranking = rows.ranking(context)
    assert "no solution leads" in ranking.caption
    assert not [word for word in ("Howell", "interval", "leader") if word in " ".join(keys(ranking))]
    assert "random| 0.15|a| 0.00|" in texts(ranking).replace("\N{FIGURE SPACE}", " ")
    assert pairwise(context) is scatter.against_steps(context) is rows.food(context) is None
    assert "a (failed)" in texts(curves.by_generation(context))


@pytest.mark.parametrize("name", ["W" * 80 + "_v2", "i" * 300 + "_v2"])
def test_a_name_is_cut_by_its_width_and_keeps_its_end(name):
    assert 0.8 < text_width(short := fit(name, 1)) <= 1
    assert short.endswith("_v2")

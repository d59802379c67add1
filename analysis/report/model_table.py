"""The ranking of models as people read it."""

from collections.abc import Iterator, Sequence

from analysis.ranking.leaderboard import Ranking
from analysis.ranking.models import ModelRow, rank_models, samples_of
from analysis.ranking.notes import listed, names_of
from analysis.report.tables import Cell, Table, interval_cell
from harness.text.tables import compact, number, score

_HEADINGS = {
    "rank": ">",
    "model": "<",
    "samples": ">",
    "first try": ">",
    "after repair": ">",
    "score": ">",
    "95% interval": ">",
    "best sample": "<",
    "best": ">",
    "tokens": ">",
    "cost": ">",
}


def models_table(board: Ranking) -> Table:
    models = rank_models(board)
    title = f"Models on {board.subject}: mean score of their samples"
    return Table(
        title, list(_HEADINGS), "".join(_HEADINGS.values()), list(map(_cells, models)), list(_notes(board, models))
    )


def _cells(model: ModelRow) -> list[Cell]:
    standing, best = model.standing, model.best
    known = [count for count in (standing.input_tokens, standing.output_tokens) if count is not None]
    tokens = sum(known) if known else None
    return [
        Cell(str(standing.rank), standing.rank),
        Cell(model.label(60), model.label()),
        Cell(compact(standing.samples), standing.samples),
        *(Cell(f"{share:.0%}", share) for share in (standing.worked_first_try, standing.worked_after_repair)),
        Cell(score(standing.score), standing.score),
        interval_cell(standing.ci_low, standing.ci_high),
        Cell(best.row.label, best.row.label, best.row) if best else Cell("-"),
        Cell(score(standing.best_score), standing.best_score),
        Cell(compact(tokens), tokens),
        Cell(number(standing.cost, 4), standing.cost),
    ]


def _notes(board: Ranking, models: Sequence[ModelRow]) -> Iterator[str]:
    yield (
        "A failed sample scores 0, and the interval is over samples. First try and after repair: the share of the "
        "samples that worked by then. The best sample is chosen by validation score. Tokens and cost are totals."
    )
    if single := [model.label(40) for model in models if len(model.samples) == 1]:
        yield f"One sample says little about a model, and gives no interval: {listed(single)}."
    ranked = [sample for model in models for sample in model.samples]
    if len(versions := {sample.origin.prompt_version for sample in ranked} - {None}) > 1:
        yield f"The samples answer different versions of the prompt: {listed(sorted(map(str, versions)))}."
    if len(counts := {sample.origin.rounds_done for sample in ranked if sample.origin.works}) > 1:
        yield f"The samples have had different numbers of rounds: {listed(list(map(str, sorted(counts))))}."
    priced = [sample for model in models if model.standing.cost is not None for sample in model.samples]
    rows = {sample.row for sample in ranked}
    left_out = [sample for sample in samples_of(board) if sample.row not in rows]
    for sentence, samples in {
        "Its model is the user's word, and it is taken for a first try": [
            each for each in ranked if each.origin.works is None
        ],
        "Counted like any other sample": [each for each in ranked if each.row.standing.untrained_runs],
        "Written by a program, which may have used tools": [each for each in ranked if each.origin.may_use_tools],
        "Edited since the model wrote it": [each for each in ranked if each.origin.edited],
        "Counted as 0, since it failed the check when it was written": [
            each for each in ranked if each.origin.works is False and each.row.entry.finished
        ],
        "Written for another task": [each for each in ranked if not each.was_written_for(board)],
        "Of unknown cost, and not in the total": [each for each in priced if each.origin.cost is None],
        "Left out, with no run that counts yet": [each for each in left_out if not each.counts],
        "Left out, as written for another task": [each for each in left_out if each.counts],
    }.items():
        if samples:
            yield f"{sentence}: {names_of(sample.row for sample in samples)}."

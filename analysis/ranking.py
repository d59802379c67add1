"""A study's ranking, with the baselines in it."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from analysis.text_table import number, text_table
from harness.game.seeds import GRADED_GAMES, held_out_seeds
from harness.game.tasks import get_task
from harness.players.baselines import BASELINES
from harness.players.grading import play
from harness.store.catalog import StoredRun, group_by_solution


def describe_ranking(runs: Sequence[StoredRun]) -> str:
    task = get_task(runs[0].record.task)
    rows: list[tuple[Any, ...]] = [
        (play(player, task, held_out_seeds()).score, name, "baseline", *"----") for name, player in BASELINES.items()
    ]
    for group in group_by_solution(runs):
        records = [run.record for run in group if not run.record.error or run.record.error.kind.is_solutions_fault]
        if records:
            claims = [record.training_score for record in records if record.training_score is not None]
            rows.append(
                (
                    fmean(record.score or 0 for record in records),
                    records[0].solution,
                    records[0].ranked_track,
                    str(len(records)),
                    number(fmean(claims) if claims else None),
                    number(fmean(record.games for record in records), 0),
                    number(fmean(record.seconds for record in records), 1),
                )
            )
    rows.sort(key=lambda row: -row[0])
    table = [[str(rank), name, track, number(score), *rest] for rank, (score, name, track, *rest) in enumerate(rows, 1)]
    headings = ("rank", "solution", "track", "score", "runs", "training score", "games", "seconds")
    title = f"Mean food on {GRADED_GAMES:,} held-out games of {task.name} (a failed run counts as 0)"
    return f"{title}\n{text_table(headings, table, '><<>>>>>')}"

"""The baselines of a task's leaderboard."""

from functools import partial

from analysis.entries import BASELINE, Entry
from analysis.game_cache import played_once
from harness.game.seeds import held_out_seeds
from harness.game.task import Task
from harness.players.baselines import BASELINES
from harness.players.grading import play


def baseline_entries(task: Task) -> list[Entry]:
    games = {
        name: played_once(f"{task.name} {name}", partial(play, player, task, held_out_seeds()))
        for name, player in BASELINES.items()
    }
    return [Entry(task.name, name, BASELINE, baseline_games=games[name]) for name in games]

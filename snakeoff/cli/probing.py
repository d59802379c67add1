"""`serve --probe`, on the terminal."""

import click

from arena.battlesnake.probe import measure, suggest_margin
from arena.players.player import Contestant
from arena.players.prompt import HURRY, THINK
from harness.text.tables import number, text_table
from snakeoff.cli.command import SOME_RUN_FAILED, WrongUsage
from snakeoff.cli.progress import say


def probe_models(contestant: Contestant, requests: int) -> int:
    """Returns the exit status."""
    if not contestant.models:
        raise WrongUsage(f"--probe times models, and {contestant.name} asks none: give llm:MODEL or race:MODEL.")
    latencies = []
    for model in contestant.models:
        say(f"Asking {model.name} for {requests} moves.")
        latencies.append(measure(model, HURRY if contestant.is_race else THINK, requests))
        for problem in dict.fromkeys(latencies[-1].problems):
            say(f"{model.name}: {problem}")
    rows = [
        [each.model, str(len(each.answered)), str(len(each.problems))]
        + [number(each.percentile(percent), 0) for percent in (50, 95, 100)]
        for each in latencies
    ]
    headings = ["model", "answered", "failed", "median ms", "95th percentile ms", "worst ms"]
    click.echo(f"{text_table(headings, rows, '<>>>>>')}\n\n{suggest_margin(latencies)}")
    return 0 if all(each.answered for each in latencies) else SOME_RUN_FAILED

"""A jitted step against the yardstick, and where a generation's time goes. About half a minute."""

from measuring import best_seconds, yardstick_ns  # isort: skip

import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

from populations import EPISODES, POPULATION, SHAPE, train_populations

from harness.game.seeds import training_seeds, validation_seeds
from harness.policies.network.population import play_population
from harness.referee import ga, referee
from harness.referee.job import Job
from harness.referee.run import Run
from harness.scheduling.events import EventSender
from harness.solutions.finding import shipped_folder
from harness.solutions.source import read_source
from harness.store.folder import RunFolder
from harness.store.protocol import Protocol
from harness.tasks.classic import CLASSIC
from harness.text.tables import text_table
from harness.tracks import Track


def print_steps() -> None:
    populations = train_populations()
    seeds = training_seeds(1, 1, range(POPULATION), EPISODES)
    cases = {name: (genomes, seeds) for name, genomes in populations.items()}
    cases["validation"] = populations["late"][:1], validation_seeds()
    rows = []
    for name, (genomes, games) in cases.items():
        trace = play_population(CLASSIC, SHAPE, genomes, games)
        yardstick = yardstick_ns(SHAPE)  # beside each, since a machine's speed drifts
        row = [name, f"{trace.food.mean():.1f}", f"{yardstick:.0f} ns"]
        for shortcuts in (True, False):

            def play(genomes=genomes, games=games, shortcuts=shortcuts):
                play_population(CLASSIC, SHAPE, genomes, games, shortcuts=shortcuts)

            step = 1e9 * best_seconds(play, 60) / trace.steps.sum()
            row.append(f"{step:.0f} ns = {step / yardstick:.2f}x")
        rows.append(row)
    print("A whole step, game included, on 17-32-24-3. The shortcuts are remembered actions and skipped loops.")
    print(text_table(("population", "food", "yardstick", "a step", "without shortcuts"), rows, "<>>>>"))


@contextmanager
def timing(seconds: Counter) -> Iterator[None]:
    """Adds up the time in each part of the referee, while that does its real work."""

    def timed(function, share):
        def wrapper(*arguments, **keywords):
            began = time.perf_counter()
            try:
                return function(*arguments, **keywords)
            finally:
                seconds[share(*arguments)] += time.perf_counter() - began

        return wrapper

    parts = [
        (ga, "play_population", lambda *_: "games"),
        (Run, "call", lambda _, request, *rest: request),
        (Run, "checkpoint", lambda *_: "validation and checkpoints"),
        (Run, "save", lambda *_: "saving state"),
        (referee, "import_solution", lambda *_: "starting the isolated process"),
    ]
    with ExitStack() as stack:
        for owner, name, share in parts:
            stack.enter_context(mock.patch.object(owner, name, timed(getattr(owner, name), share)))
        yield


def print_shares() -> None:
    job, seconds = Job(read_source(shipped_folder(Track.GA) / "snes.py"), Protocol(), seed=0), Counter()
    with tempfile.TemporaryDirectory() as folder, timing(seconds):
        record = referee.referee(job, RunFolder(Path(folder)), EventSender(0, lambda event: None))
    shares = {
        "the solution's ask and tell": record.solution_seconds,
        "games": seconds["games"],
        "rewards, with sending the trace": seconds["fitness"],
        "sending populations and fitness": seconds["ask"] + seconds["tell"] - record.solution_seconds,
        **{
            name: seconds[name]
            for name in ("validation and checkpoints", "saving state", "starting the isolated process")
        },
    }
    shares["the rest"] = record.seconds - sum(shares.values())
    rows = [
        [name, f"{share / record.seconds:.1%}", f"{1e9 * share / record.steps:.1f}"] for name, share in shares.items()
    ]
    step = 1e9 * record.harness_seconds / record.steps
    print(f"\nA default run of snes: {record.steps / 1e6:.0f} million steps in {record.seconds:.1f} s.")
    print(text_table(("part", "share", "ns a step"), rows, "<>>"))
    print(f"harness_seconds a step: {step:.0f} ns = {step / yardstick_ns(SHAPE):.2f}x the yardstick")


if __name__ == "__main__":
    print_steps()
    print_shares()

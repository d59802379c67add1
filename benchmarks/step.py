"""A step against the yardstick, in the kernel and over whole runs, and where a run's time goes. About two minutes."""

from measuring import best_seconds, cpu_name, yardstick_ns  # isort: skip

import re
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from unittest import mock

from populations import EPISODES, POPULATION, SHAPE, train_populations

from harness.game.seeds import training_seeds, validation_seeds
from harness.game.trace import Trace
from harness.policies.network.population import play_population
from harness.policies.network.shape import Shape
from harness.referee import ga, referee
from harness.referee.job import Job
from harness.referee.run import Run
from harness.scheduling.events import EventSender
from harness.solutions.finding import shipped_folder
from harness.solutions.source import read_source
from harness.store.folder import RunFolder
from harness.store.protocol import Protocol
from harness.store.record import Record
from harness.tasks.classic import CLASSIC
from harness.tasks.suites import BLIND
from harness.text.tables import text_table
from harness.tracks import Track
from harness.wire.channel import Channel

SUITE_STEPS = BLIND.max_steps[Track.GA]


def train(solution: str, protocol: Protocol, **config: int) -> Record:
    """One run of a shipped solution, with some numbers of its config changed."""
    text = (shipped_folder(Track.GA) / f"{solution}.py").read_text()
    for key, value in config.items():
        text, found = re.subn(rf'"{key}": \d+', f'"{key}": {value}', text)
        assert found == 1, key
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, f"{solution}.py")).write_text(text)
        job = Job(read_source(path), protocol, seed=0)
        record = referee.referee(job, RunFolder(Path(folder, "run")), EventSender(0, lambda event: None))
    if record.error:
        raise SystemExit(f"{solution} failed: {record.error.message}")
    return record


def harness_ns(record: Record) -> float:
    return 1e9 * record.harness_seconds / record.steps


def step_and_yardstick(shape: Shape, play: Callable[[], Trace]) -> tuple[float, float]:
    """In nanoseconds. They take turns, since a machine's speed drifts."""
    steps = play().steps.sum()
    turns = [(1e9 * best_seconds(play, 6) / steps, yardstick_ns(shape)) for _ in range(3)]
    return min(step for step, _ in turns), min(yardstick for _, yardstick in turns)


def against(step: float, yardstick: float) -> str:
    return f"{step:.0f} ns = {step / yardstick:.2f}x"


def print_steps() -> None:
    populations = train_populations()
    seeds = training_seeds(1, 1, range(POPULATION), EPISODES)
    cases = {name: (genomes, seeds) for name, genomes in populations.items()}
    cases["validation"] = populations["late"][:1], validation_seeds()
    rows = []
    for name, (genomes, games) in cases.items():
        play = partial(play_population, CLASSIC, SHAPE, genomes, games)
        timings = [step_and_yardstick(SHAPE, partial(play, shortcuts=shortcuts)) for shortcuts in (True, False)]
        rows.append([name, f"{play().food.mean():.1f}", f"{timings[0][1]:.0f} ns", *(against(*t) for t in timings)])
    print("A whole step, game included, on 17-32-24-3. The shortcuts are remembered actions and skipped loops.")
    print(text_table(("population", "food", "yardstick", "a step", "without shortcuts"), rows, "<>>>>"))


def last_generation(task: str, hidden1: int, hidden2: int) -> tuple[Shape, Callable[[], Trace]]:
    """Trains `budget_es` on the suite's budget. Returns its network, and what plays its last population again."""
    latest = []

    def keep(*arguments, **keywords):
        latest[:] = arguments
        return play_population(*arguments, **keywords)

    with mock.patch.object(ga, "play_population", keep):
        train("budget_es", Protocol(task, max_steps=SUITE_STEPS), HIDDEN_LAYER_1=hidden1, HIDDEN_LAYER_2=hidden2)
    return latest[1], partial(play_population, *latest)


def print_suite() -> None:
    rows = []
    for task in BLIND.id.tasks:
        for hidden in ((32, 24), (12, 8)):
            shape, play = last_generation(task, *hidden)
            step, yardstick = step_and_yardstick(shape, play)
            network = "-".join(map(str, (*shape, 3)))
            rows.append([task, network, f"{play().food.mean():.1f}", f"{yardstick:.0f} ns", against(step, yardstick)])
    print("\nA trained step on the suite's tasks: the last generation of budget_es, on snes's network and on its own.")
    print(text_table(("task", "network", "food", "yardstick", "a step"), rows, "<<>>>"))


def print_small_generations() -> None:
    protocol = Protocol(max_steps=SUITE_STEPS)
    turns = [
        [train("snes", protocol, POP_SIZE=genomes, EPISODES_PER_EVAL=games) for genomes, games in ((192, 1), (256, 5))]
        for _ in range(3)
    ]
    small, large = (min(map(harness_ns, records)) for records in zip(*turns, strict=True))
    print(f"\nharness_seconds a step, over a run of snes on classic for {SUITE_STEPS:,} steps (the best of three):")
    print(f"{small:.0f} ns with 192 genomes of one game, and {large:.0f} ns with 256 of five = {small / large:.2f}x")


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
        (Channel, "send", lambda _, fields, *rest: f"sending {fields['request']}"),
        (Run, "checkpoint", lambda *_: "validation and checkpoints"),
        (Run, "save", lambda *_: "saving state"),
        (referee, "import_solution", lambda *_: "starting the isolated process"),
    ]
    with ExitStack() as stack:
        for owner, name, share in parts:
            stack.enter_context(mock.patch.object(owner, name, timed(getattr(owner, name), share)))
        yield


def print_shares() -> None:
    before, seconds = yardstick_ns(SHAPE), Counter()
    with timing(seconds):
        record = train("snes", Protocol())
    yardstick = min(before, yardstick_ns(SHAPE))
    isolation = {
        "sending traces": seconds["sending fitness"],
        "sending populations and fitness": seconds["ask"] + seconds["tell"] - record.solution_seconds,
        **{name: seconds[name] for name in ("saving state", "starting the isolated process")},
    }
    shares = {
        "the solution's ask and tell": record.solution_seconds,
        "games": seconds["games"],
        "rewards": seconds["fitness"] - seconds["sending fitness"],
        "validation and checkpoints": seconds["validation and checkpoints"],
        **isolation,
    }
    shares["the rest"] = record.seconds - sum(shares.values())
    rows = [
        [name, f"{share / record.seconds:.1%}", f"{1e9 * share / record.steps:.1f}"] for name, share in shares.items()
    ]
    print(f"\nA default run of snes: {record.steps / 1e6:.0f} million steps in {record.seconds:.1f} s.")
    print(text_table(("part", "share", "ns a step"), rows, "<>>"))
    print(f"Isolation, which is the rows that send, save and start: {sum(isolation.values()) / record.seconds:.1%}")
    print(f"harness_seconds a step: {against(harness_ns(record), yardstick)} the yardstick")


if __name__ == "__main__":
    print(f"CPU: {cpu_name()}\n")
    print_steps()
    print_suite()
    print_small_generations()
    print_shares()

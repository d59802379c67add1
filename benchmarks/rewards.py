"""Each style of reward: its tier, its time a step, and its largest difference from the plain replay.

uv run python benchmarks/rewards.py                  # on early, middle and late populations of the shipped SNES
uv run python benchmarks/rewards.py probing sparse   # whole default runs of SNES with these rewards, or with `all`

The first table is in CPU time, and includes the sample check. A whole run gives `harness_seconds`, which is wall time.
"""

import measuring  # isort: skip

import runpy
import shutil
import sys
import tempfile
from pathlib import Path
from types import ModuleType

import numpy as np
import reward_styles as styles

from harness.game.seeds import training_seeds
from harness.guest.eval_harness import exports
from harness.guest.rewards.replay import replay_fitness
from harness.guest.rewards.tiers import Rewards, Tier
from harness.guest.rewards.traces import Excerpts
from harness.policies.network.population import play_population
from harness.policies.network.shape import Shape
from harness.referee.job import Job
from harness.referee.referee import referee
from harness.solutions.source import read_source
from harness.store.folder import RunFolder
from harness.store.protocol import Protocol
from harness.tasks.classic import CLASSIC
from harness.wire.limits import Limits

SNES = Path(__file__).resolve().parents[1] / "llm_solutions" / "snes.py"
SHAPE, POPULATION, EPISODES = Shape(CLASSIC.num_inputs, 32, 24), 256, 5
STAGES = {"early": 5, "middle": 50, "late": 200}  # generations
COMPARED_GENOMES = 16


def populations():
    """The trace of one generation at each stage."""
    sys.modules["eval_harness"] = ModuleType("eval_harness")
    vars(sys.modules["eval_harness"]).update(exports(CLASSIC.name))
    optimiser = runpy.run_path(str(SNES))["create_ga_instance"](SHAPE.num_weights, POPULATION)
    optimiser.rng = np.random.default_rng(0)
    for generation in range(1, max(STAGES.values()) + 1):
        seeds = training_seeds(0, generation, np.arange(POPULATION), EPISODES)
        trace = play_population(CLASSIC, SHAPE, optimiser.ask(), seeds)
        optimiser.tell(trace.food.reshape(-1, EPISODES).mean(axis=1))
        if generation in STAGES.values():
            yield trace


def measure(reward, traces, yardstick):
    rewards = Rewards(CLASSIC, {styles.__file__}, print)
    parts = [Excerpts(trace).between(0, COMPARED_GENOMES * EPISODES) for trace in traces]

    def a_step(work, trace, repeats):
        return 1e9 * measuring.best_seconds(lambda: work(trace), repeats) / trace.steps.sum()

    def quickest(trace):
        return rewards.fitness(reward, trace, EPISODES)

    def plain(trace):
        return replay_fitness(reward, CLASSIC, trace, EPISODES, print)

    first_call = measuring.best_seconds(lambda: quickest(parts[0]), 1)
    row = f"{reward.__name__:20} {rewards.tier:9} {a_step(plain, parts[-1], 2):8.0f}"
    if rewards.tier is Tier.PLAIN:
        return f"{row}   line {rewards.refusal.line}: {rewards.refusal.reason}"
    times = [a_step(quickest, trace, 5) for trace in traces]
    difference = max(np.abs(quickest(part) - plain(part)).max() / np.abs(plain(part)).max() for part in parts)
    row += "".join(f" {each:7.1f}" for each in times)
    return f"{row} {times[-1] / yardstick:14.2f}x {1000 * first_call:10.0f} {difference:11.1e}"


class Unwatched:
    threads = 1

    def progress(self, record, checkpointed):
        pass

    def note(self, text):
        pass


def whole_run(name, yardstick):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        shutil.copy(styles.__file__, folder / "_styles.py")
        (folder / "styled.py").write_text(f"{SNES.read_text()}\nfrom ._styles import {name} as calculate_reward\n")
        source = read_source(folder / "styled.py")
        job = Job(source, Protocol().on_track(source.expected_track), 0, Limits())
        record = referee(job, RunFolder(job.path_in(folder / "checkpoints")), Unwatched())
    if record.error:
        return f"{name:20} {record.error.message}"
    a_step = 1e9 * record.harness_seconds / record.steps
    return f"{name:20} {record.reward_tier.name:9} {record.steps / 1e6:13.0f} {a_step:9.1f} {a_step / yardstick:9.2f}x"


def main(names):
    yardstick = measuring.yardstick_ns(SHAPE)
    print(f"yardstick: {yardstick:.0f} ns a row\n")
    if names:
        print(f"{'style':20} {'tier':9} million steps ns a step  yardstick")
        for name in [reward.__name__ for reward in styles.COMPILED] if names == ["all"] else names:
            print(whole_run(name, yardstick), flush=True)
        return
    traces = list(populations())
    print(f"{'':31}{'ns a step':-^32}")
    print(f"{'style':20} {'tier':9}    plain", *(f"{stage:>7}" for stage in STAGES), end="")
    print("  late/yardstick  set-up ms  difference")
    for reward in (*styles.COMPILED, *styles.PLAIN):
        print(measure(reward, traces, yardstick), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])

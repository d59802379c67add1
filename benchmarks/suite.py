"""Whether only training can win the suite, and how well it ranks: `uv run python benchmarks/suite.py [PART ...]`.

The parts are `untrained`, `shuffle` and `ranking`. The last takes about 90 s of one core for each solution.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import fmean

from scipy import stats

import snakeoff
from analysis.ranking.loading import load_study
from analysis.ranking.suite import suite_boards
from harness.solutions.finding import shipped_folder
from harness.store.folder import RunFolder
from harness.tasks.suites import BLIND
from harness.tracks import Track
from snakeoff.api.training import StudyOptions, run_study

SEEDS_A_STUDY, SHUFFLE_SEEDS = 3, 10
SHIPPED = shipped_folder(Track.GA)

FIXED_GENOME = """
import numpy as np
from eval_harness import NUM_INPUTS

def get_config():
    return dict(POP_SIZE={population}, HIDDEN_LAYER_1={hidden1}, HIDDEN_LAYER_2={hidden2}, EPISODES_PER_EVAL=1)

def calculate_reward(env, ate_food, is_alive):
    return float(ate_food)

class Fixed:
    def ask(self):
        first = np.zeros((NUM_INPUTS, {hidden1}))
        first[:17] = np.reshape({first}, (17, -1))
        return np.tile(np.r_[first.ravel(), {rest}], ({population}, 1))

    def tell(self, fitness):
        pass

def create_ga_instance(num_weights, pop_size):
    return Fixed()
"""


def write_untrained(folder: Path, checkpoints: Path) -> list[Path]:
    """Weights that play `classic` well: set by hand, pasted from a champion, and those with a huge population."""
    (path,) = snakeoff.train("budget_es", max_steps=5_000_000, checkpoints=checkpoints, progress=False).path
    champion = RunFolder(Path(path)).read_checkpoint().policy
    cut = 17 * champion.shape.hidden1
    pasted = {
        "first": champion.genome[:cut].tolist(),
        "rest": champion.genome[cut:].tolist(),
    } | champion.shape._asdict()
    rows = {8: [-1, 0, 1], 9: [0, -1, 0], 14: [0, -3, 0], 15: [0, 0, -3], 16: [-3, 0, 0]}  # food, then danger
    wired = {
        "first": [rows.get(row, [0] * 3) for row in range(17)],
        "rest": [0] * 3 + 2 * [1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0],
    }
    kinds = {
        "wired": wired | {"hidden1": 3, "hidden2": 3, "population": 1},
        "pasted": pasted | {"population": 1},
        "pasted_20000_times": pasted | {"population": 20_000},
    }
    for name, fields in kinds.items():
        (folder / f"{name}.py").write_text(FIXED_GENOME.format(**fields))
    return [folder / f"{name}.py" for name in kinds]


def suite_entries(paths: list[Path], checkpoints: Path, seed: int, runs: int) -> dict:
    options = StudyOptions(solutions=list(map(str, paths)), suite=BLIND, seed=seed, runs=runs, checkpoints=checkpoints)
    boards = suite_boards(load_study(run_study(options).runs, print))
    return {row.entry.name: row.entry for board in boards for row in board.solutions}


def budget_share(entries: list) -> float:
    return max(run.record.steps / run.record.protocol.max_steps for entry in entries for run in entry.results)


def solutions_in(folders: list[Path]) -> list[Path]:
    return [path for folder in folders for path in sorted(folder.glob("[!_]*.py"))]


def untrained(checkpoints: Path, more: list[Path]) -> None:
    folder = checkpoints / ".untrained"
    folder.mkdir(parents=True, exist_ok=True)
    own = write_untrained(folder, checkpoints)
    plain = snakeoff.train(own, generations=1, checkpoints=checkpoints, progress=False).set_index("solution").score
    entries = suite_entries([*own, *solutions_in(more)], checkpoints, 0, 1)
    print("Untrained solutions (target: fail, or under 10)")
    for name, entry in entries.items():
        food = f"; {plain[name]:.1f} food on plain classic" if name in plain else ""
        print(f"  {name}: {entry.score:.1f}, with {sum(run.failed for run in entry.results)} runs failed{food}")
    print(f"  The most that a run spent: {budget_share(list(entries.values())):.2%} of its budget")


def shuffle(checkpoints: Path) -> None:
    print(
        f"Shuffled against not, on classic with the suite's budget, over {SHUFFLE_SEEDS} seeds (target: no difference)"
    )
    for name in ("snes", "tournament"):
        study = {"max_steps": BLIND.max_steps[Track.GA], "runs": SHUFFLE_SEEDS, "checkpoints": checkpoints}
        plain, shuffled = (snakeoff.train(SHIPPED / f"{name}.py", shuffle=s, **study).score for s in (False, True))
        p = stats.ttest_ind(plain, shuffled, equal_var=False).pvalue
        print(f"  {name}: {shuffled.mean():.2f} against {plain.mean():.2f} food; Welch's p = {p:.2f}")


def ranking(checkpoints: Path, more: list[Path]) -> None:
    paths = solutions_in([SHIPPED, *more])
    first, second = (suite_entries(paths, checkpoints, seed, SEEDS_A_STUDY) for seed in (0, SEEDS_A_STUDY))
    print(f"Two studies of {SEEDS_A_STUDY} seeds (target: the best shipped from 45 to 70)")
    for name in first:
        print(f"  {name:20} {first[name].score:5.1f} {second[name].score:5.1f}")
    tau = stats.kendalltau(*([study[name].score for name in first] for study in (first, second))).statistic
    seconds = fmean(sum(run.record.seconds for run in study["snes"].results) for study in (first, second))
    print(f"  Kendall's tau between them: {tau:.2f} (target: 0.85)")
    print(f"  One seed of snes: {seconds / SEEDS_A_STUDY:.0f} s (target: 60)")
    print(f"  The most that a run spent: {budget_share([*first.values(), *second.values()]):.2%} of its budget")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["untrained", "shuffle", "ranking"])
    parser.add_argument("--checkpoints", type=Path, help="keep the runs here, so that the same command resumes")
    parser.add_argument("--untrained", type=Path, action="append", default=[], help="a folder of more such solutions")
    parser.add_argument("--rank", type=Path, action="append", default=[], help="a folder of more GA solutions to rank")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        checkpoints = given.checkpoints or Path(temporary)
        parts = {
            "untrained": lambda: untrained(checkpoints, given.untrained),
            "shuffle": lambda: shuffle(checkpoints),
            "ranking": lambda: ranking(checkpoints, given.rank),
        }
        if unknown := set(given.parts) - parts.keys():
            parser.error(f"there is no part {unknown.pop()!r}")
        for part in given.parts:
            parts[part]()


if __name__ == "__main__":
    main()

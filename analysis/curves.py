"""Learning curves."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from matplotlib.figure import Figure

from harness.store.catalog import StoredRun, group_by_solution


def plot_learning_curves(runs: Sequence[StoredRun], out: Path) -> Path:
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for group in group_by_solution(runs):
        scores = defaultdict(list)
        for row in (row for run in group for row in run.folder.read_history() if row.validation_score is not None):
            scores[row.generation].append(row.validation_score or 0.0)
        if scores:
            generations = sorted(scores)
            label = group[0].record.solution.replace("$", r"\$")
            axes.plot(generations, [fmean(scores[each]) for each in generations], marker=".", label=f" {label}")
    axes.set(xlabel="Generation", ylabel="Validation score (mean food)")
    if axes.lines:
        figure.legend(loc="outside right upper", frameon=False)
    out.mkdir(parents=True, exist_ok=True)
    figure.savefig(out / "learning_curves.png", dpi=150)
    return out / "learning_curves.png"

"""For tests that disturb a whole study."""

import psutil

from harness.store.catalog import find_runs
from tests.support import ga_solution

# Slow enough to be caught in the middle, at no cost in CPU.
PACED = ga_solution(
    top="import time",
    tell="time.sleep(0.05); self.genomes = np.random.normal(self.genomes[fitness.argmax()], 0.3, self.genomes.shape)",
)


def results(checkpoints):
    """All that must not depend on how a study was run, by solution and seed."""
    runs, problems = find_runs(checkpoints)
    assert runs
    assert not problems
    assert not list(checkpoints.rglob("*.partial"))
    return {
        (run.record.solution, run.record.seed): (
            (run.record.status, run.record.score, run.record.games, run.record.steps, run.record.confinement),
            [(row.generation, row.mean_fitness, row.validation_score) for row in run.folder.read_history()],
            sorted(path.name for path in run.folder.path.iterdir() if path.name != ".lock"),
            run.folder.read_checkpoint().policy.genome.tobytes(),
        )
        for run in runs
    }


def solution_processes(pid):
    """The solutions under a process, and their supervisors."""
    return [child for child in psutil.Process(pid).children(recursive=True) if "harness.guest.entry" in child.cmdline()]


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False

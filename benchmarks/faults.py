"""A study killed at random instants against an undisturbed one, and 500 short runs against 50. About four minutes.

`faults.py kills` or `faults.py runs` does one part.
"""

import contextlib
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from studies import measure_study, start_study, with_population

from harness.store.catalog import find_runs

KILLS = 20
STUDY = (
    "--solution",
    "snes",
    "--solution",
    "tournament",
    "--solution",
    "differential",
    "--runs",
    3,
    "--generations",
    300,
)


def results(checkpoints: Path) -> dict:
    """Reads every file, so one that is half written raises."""
    runs, problems = find_runs(checkpoints)
    if problems:
        raise problems[0]
    return {
        run.folder.path.relative_to(checkpoints): (
            run.record.score,
            [(row.steps, row.mean_fitness, row.validation_score) for row in run.folder.read_history()],
            [run.folder.read_checkpoint(number).policy.genome.tobytes() for number in run.folder.checkpoint_paths()],
            run.folder.read_resume_point() is None,
        )
        for run in runs
    }


def kill(study: subprocess.Popen, way: int) -> int:
    """By Ctrl-C, by kill -9 of the command, or of all its processes at once. Returns how many outlive it."""
    children = psutil.Process(study.pid).children(recursive=True)
    os.killpg(study.pid, signal.SIGINT) if way == 0 else study.kill()
    for child in children if way == 2 else ():
        with contextlib.suppress(psutil.Error):
            child.kill()
    study.wait()
    return len(psutil.wait_procs(children, timeout=5)[1])


def compare_killed(folder: Path) -> None:
    calm = measure_study(folder / "calm", *STUDY)
    rng, kills, survivors = random.Random(0), 0, 0
    while kills < KILLS:
        study = start_study(folder / "killed", *STUDY)
        time.sleep(rng.uniform(0.2, 2 + calm.seconds / KILLS))
        if study.poll() is not None:
            break
        survivors += kill(study, way=kills % 3)
        kills += 1
        results(folder / "killed")
    unfinished = 9 - sum(score is not None for score, *_ in results(folder / "killed").values())
    measure_study(folder / "killed", *STUDY)
    same = results(folder / "killed") == results(folder / "calm")
    partial = len(list(folder.rglob("*.partial")))
    print(f"Killed {kills} times, after which {unfinished} of 9 runs were still to finish.")
    print(f"  scores, histories and every checkpoint: {'the same' if same else 'DIFFERENT'}")
    print(f"  files half written: {partial}; processes left behind: {survivors}")
    if kills < KILLS or not same or partial or survivors:
        raise SystemExit(1)


def compare_sizes(folder: Path) -> None:
    flags = ("--solution", with_population("tournament", 16, folder), "--generations", 2)
    few, many = (measure_study(folder / str(runs), *flags, "--runs", runs) for runs in (50, 500))
    print(
        f"500 short runs against 50: {many.seconds:.0f} s and {few.seconds:.0f} s = {many.seconds / few.seconds:.1f}x"
    )
    large, small = many.scheduler_mb, few.scheduler_mb
    print(f"  the scheduler's memory: {large:.0f} MB and {small:.0f} MB = {large / small:.2f}x")


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job's children would ignore Ctrl-C
    parts = {"kills": compare_killed, "runs": compare_sizes}
    with tempfile.TemporaryDirectory() as name:
        os.environ["TMPDIR"] = name  # a kill of every process leaves no one to remove the scratch folders
        for part in sys.argv[1:] or parts:
            parts[part](Path(name))

"""Running whole studies from the benchmarks, as a user would."""

import contextlib
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from harness.solutions.finding import shipped_folder
from harness.tracks import Track

MB = 1 << 20


@dataclass(frozen=True)
class Measured:
    seconds: float
    scheduler_mb: float  # the peak of the command's own process while runs were going
    total_mb: float  # the peak of all its processes together


def start_study(checkpoints: Path, *flags: object) -> subprocess.Popen:
    line = [sys.executable, "-P", "-m", "snakeoff", "train", "--checkpoints", checkpoints, *flags]
    return subprocess.Popen(list(map(str, line)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, process_group=0)


def measure_study(checkpoints: Path, *flags: object) -> Measured:
    began, own, total = time.perf_counter(), 0, 0
    study = start_study(checkpoints, *flags)
    while study.poll() is None:
        with contextlib.suppress(psutil.Error):
            root = psutil.Process(study.pid)
            sizes = [process.memory_info().rss for process in (root, *root.children(recursive=True))]
            if len(sizes) > 1:
                own, total = max(own, sizes[0]), max(total, sum(sizes))
        with contextlib.suppress(subprocess.TimeoutExpired):
            study.wait(0.5)
    if study.returncode:
        raise SystemExit(f"the study failed: {study.args}")
    return Measured(time.perf_counter() - began, own / MB, total / MB)


def with_population(solution: str, population: int, folder: Path) -> Path:
    """A copy of a shipped solution whose POP_SIZE is 256, with another."""
    path = folder / f"{solution}_{population}.py"
    text = (shipped_folder(Track.GA) / f"{solution}.py").read_text()
    path.write_text(text.replace('"POP_SIZE": 256', f'"POP_SIZE": {population}'))
    return path

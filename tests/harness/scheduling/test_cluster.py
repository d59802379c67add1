"""Studies on a real Dask cluster, on loopback."""

import json
import socket
import subprocess
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest

from arena.match import plan_matches
from arena.rules.rulesets import make_rules
from harness.scheduling.cluster import ClusterPool
from tests.arena_support import contestants
from tests.study_support import PACED, results, solution_processes
from tests.support import command, run_command, wait_until, write_solution

pytestmark = pytest.mark.slow

TRAIN = ("train", "--solution", "paced.py", "--generations", 60)

FICKLE_VERSION = """
import importlib.metadata as metadata

def real(name):
    return metadata.distribution(name).version

answers = [OSError("busy"), real("snakeoff"), "0.0.0", metadata.PackageNotFoundError("snakeoff")]

def version(name):
    answer = answers.pop(0) if name == "snakeoff" else real(name)
    if isinstance(answer, Exception):
        raise answer
    return answer

metadata.version = version
"""


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        file = folder / "scheduler.json"
        self.start("scheduler", "--port", 0, "--scheduler-file", file)
        self.address = json.loads(wait_until(lambda: file.exists() and file.read_text()))["address"]

    def start(self, *arguments):
        dashboard = ("--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        line = command(*arguments, "--host", "127.0.0.1", *dashboard, program="dask")
        self.processes.append(subprocess.Popen(line, cwd=self.folder, stderr=subprocess.DEVNULL))
        return self.processes[-1]

    def add_worker(self, *flags):
        return self.start(
            "worker", self.address, "--nthreads", 2, "--no-nanny", "--local-directory", self.folder, *flags
        )


@pytest.fixture
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    for process in cluster.processes:
        process.kill()
        process.wait()


def test_a_study_survives_a_killed_client_and_a_killed_worker_with_local_results(tmp_path, cluster):
    worker = cluster.add_worker()
    write_solution(tmp_path, PACED, "paced")
    (tmp_path / "remote").mkdir()
    line = command(*TRAIN, "--runs", 2, "--checkpoints", "remote", "--scheduler", cluster.address)

    with subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.DEVNULL) as study:
        wait_until(lambda: len(list(tmp_path.glob("remote/*/*/resume.state"))) == 2)
        solutions = solution_processes(worker.pid)
        study.kill()
    assert solutions
    assert not psutil.wait_procs(solutions, timeout=30)[1]

    with subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as study:
        wait_until(lambda: any("resumed" in log.read_text() for log in tmp_path.glob("remote/*/*/run.log")))
        worker.kill()
        cluster.add_worker()
        said = study.communicate(timeout=200)[1]
    assert study.returncode == 0, said
    assert "tried again" in said
    assert "starting again" not in said

    run_command(*TRAIN, "--runs", 2, "--checkpoints", "local", cwd=tmp_path)
    assert results(tmp_path / "remote") == results(tmp_path / "local")


def test_an_address_that_is_no_scheduler_gets_one_message(tmp_path):
    write_solution(tmp_path, PACED, "paced")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"nonsense://127.0.0.1:{unused.getsockname()[1]}"
        said = run_command(*TRAIN, "--scheduler", address, cwd=tmp_path, status=1).stderr
    assert f"No Dask scheduler answers at {address}" in said


def test_a_worker_is_asked_again_after_an_error_and_left_out_for_another_version(tmp_path, cluster):
    cluster.add_worker("--preload", write_solution(tmp_path, FICKLE_VERSION, "fickle"))
    work, said = SimpleNamespace(cores=1), []
    with closing(ClusterPool(cluster.address, said.append)) as pool:
        wait_until(lambda: pool.has_room_for(work), seconds=60)
    assert sum("left out until it answers: OSError('busy')" in line for line in said) == 1

    for cause in ("it has snakeoff 0.0.0", "snakeoff is not installed there"):
        said.clear()
        with closing(ClusterPool(cluster.address, said.append)) as pool:
            assert not pool.has_room_for(work)
        assert f"is left out: {cause}" in said[0]


def test_arena_games_come_back_from_a_cluster_as_local_workers_play_them(tmp_path, cluster):
    cluster.add_worker()
    flags = "arena", "--player", "flood", "--player", "random"
    run_command(*flags, "--out", "remote", "--scheduler", cluster.address, cwd=tmp_path)
    remote = {path.stem: json.loads(path.read_text())["rounds"] for path in tmp_path.glob("remote/*.json")}
    matches = plan_matches(make_rules(), contestants("flood", "random"), 2)
    local = {match.id: match.play([each.open() for each in match.contestants]) for match in matches}
    assert remote == {id: json.loads(replay.to_json())["rounds"] for id, replay in local.items()}

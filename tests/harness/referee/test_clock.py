"""Which time is a solution's."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import pytest

from harness.referee import watchdog
from harness.wire.failure import Kind
from harness.wire.limits import Limits
from tests.study_support import PACED
from tests.support import command, ga_solution, run_command, train, wait_until, write_solution

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells waiting from sleeping")

TOP = """
import multiprocessing, os, signal, subprocess, threading, time

def work():
    began = time.process_time()
    while time.process_time() < began + 0.7:
        pass
"""


@contextlib.contextmanager
def crowded_core():
    core = min(os.sched_getaffinity(0))
    with contextlib.ExitStack() as stack:
        for _ in range(5):  # a session each, since Linux may share a core out by sessions
            spinner = stack.enter_context(subprocess.Popen(["sh", "-c", "while :; do :; done"], start_new_session=True))
            stack.callback(spinner.kill)
            os.sched_setaffinity(spinner.pid, {core})
        yield core


@pytest.mark.slow
@pytest.mark.parametrize("work", ["work()", "(child := multiprocessing.Process(target=work)).start(); child.join()"])
def test_waiting_for_a_core_is_not_charged(tmp_path, work):
    with crowded_core() as core:
        tell = f"os.sched_setaffinity(0, [{core}]); began = time.time(); {work}; assert time.time() > began + 2"
        limits = Limits(stall_limit=2)
        assert train(tmp_path, ga_solution(top=TOP, tell=tell), generations=1, limits=limits).record.error is None


@pytest.mark.slow
def test_a_suspended_solution_is_not_charged(tmp_path):
    tell = "subprocess.Popen(['sh', '-c', 'sleep 3; kill -CONT $PPID']); os.kill(os.getpid(), signal.SIGSTOP)"
    record = train(tmp_path, ga_solution(top=TOP, tell=tell), generations=1, limits=Limits(stall_limit=2)).record
    assert record.error is None
    assert record.solution_seconds < 1


def test_one_that_stays_suspended_ends_and_is_blamed_the_second_time(tmp_path, monkeypatch):
    monkeypatch.setattr(watchdog, "_SUSPENSION_SECONDS", -1)
    text = ga_solution(top=TOP, tell="os.kill(os.getpid(), signal.SIGSTOP)")
    first, second = (train(tmp_path, text, limits=Limits(stall_limit=1.5)).record.error for _ in range(2))
    assert (first.kind, second.kind) == (Kind.MACHINE, Kind.CRASH)
    assert "left suspended in tell()" in second.message


@pytest.mark.slow
def test_a_resume_is_not_charged_for_an_earlier_suspension_of_the_command(tmp_path):
    write_solution(tmp_path, PACED, "paced")
    flags = "train", "--solution", "paced.py", "--generations", 40, "--time-limit", 7

    def generations():
        return max((len(path.read_bytes().splitlines()) for path in tmp_path.rglob("history.jsonl")), default=0)

    with subprocess.Popen(command(*flags), cwd=tmp_path, start_new_session=True, stderr=subprocess.DEVNULL) as study:
        try:
            wait_until(lambda: generations() > 1)
            os.killpg(study.pid, signal.SIGSTOP)
            stopped_at = generations()
            time.sleep(8)
            os.killpg(study.pid, signal.SIGCONT)
            wait_until(lambda: generations() > stopped_at + 15)
        finally:
            os.killpg(study.pid, signal.SIGKILL)
    assert "resumed after" in run_command(*flags, cwd=tmp_path).stderr


@pytest.mark.parametrize(
    "tell",
    [
        "(lock := threading.Lock()).acquire(); lock.acquire()",
        "while True: time.sleep(0.002)",
        "while True: subprocess.run(['true'])",
    ],
)
@pytest.mark.slow
def test_a_solution_that_waits_for_itself_still_ends(tmp_path, tell):
    error = train(tmp_path, ga_solution(top=TOP, tell=tell), limits=Limits(stall_limit=1.5)).record.error
    assert (error.kind, error.generation) == (Kind.STALL_LIMIT, 1)

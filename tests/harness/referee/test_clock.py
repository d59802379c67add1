"""Which time is a solution's."""

import contextlib
import os
import subprocess
import sys

import pytest

from harness.wire.failure import Kind
from harness.wire.limits import Limits
from tests.support import ga_solution, train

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


def test_a_suspended_solution_is_not_charged(tmp_path):
    tell = "subprocess.Popen(['sh', '-c', 'sleep 3; kill -CONT $PPID']); os.kill(os.getpid(), signal.SIGSTOP)"
    record = train(tmp_path, ga_solution(top=TOP, tell=tell), generations=1, limits=Limits(stall_limit=2)).record
    assert record.error is None


@pytest.mark.parametrize(
    "tell",
    [
        "(lock := threading.Lock()).acquire(); lock.acquire()",
        "while True: time.sleep(0.002)",
        "while True: subprocess.run(['true'])",
    ],
)
def test_a_solution_that_waits_for_itself_still_ends(tmp_path, tell):
    error = train(tmp_path, ga_solution(top=TOP, tell=tell), limits=Limits(stall_limit=1.5)).record.error
    assert (error.kind, error.generation) == (Kind.STALL_LIMIT, 1)

import re

import psutil
import pytest

from harness.wire import caps
from harness.wire.failure import Kind
from harness.wire.limits import Limits
from tests.support import TINY_CONFIG, ga_solution, train

HOARDING_CHILD = "os.fork() or (np.ones(60_000_000), time.sleep(100)); time.sleep(100)"


def line_of(text, code):
    return next(number for number, line in enumerate(text.splitlines(), 1) if code in line)


@pytest.mark.parametrize(
    ("part", "code", "where"),
    [("tell", "while True: pass", "tell()"), ("reward", "return sum(range(10**14))", "calculate_reward")],
)
@pytest.mark.slow
def test_a_stall_names_the_call_its_line_and_the_flag(tmp_path, part, code, where):
    text = ga_solution(**{part: code})
    error = train(tmp_path, text, limits=Limits(stall_limit=2)).record.error
    assert (error.kind, error.line, error.generation) == (Kind.STALL_LIMIT, line_of(text, code), 1)
    assert where in error.message
    assert "--stall-limit" in error.message


@pytest.mark.slow
def test_a_run_out_of_time_has_no_score(tmp_path):
    text = ga_solution(top="import time", tell="time.sleep(0.05)")
    record = train(tmp_path, text, generations=10_000, limits=Limits(time_limit=1.5)).record
    assert (record.error.kind, record.score) == (Kind.TIME_LIMIT, None)
    assert "--time-limit" in record.error.message


@pytest.mark.parametrize(
    "tell",
    ["self.hoard = np.ones(60_000_000); time.sleep(100)", HOARDING_CHILD],
    ids=["itself", "its child"],
)
@pytest.mark.slow
def test_the_memory_limit_covers_the_process_tree(tmp_path, tell):
    error = train(tmp_path, ga_solution(top="import os, time", tell=tell), limits=Limits(memory_limit=300)).record.error
    assert error.kind is Kind.MEMORY_LIMIT
    assert "300 MB in tell(); --memory-limit" in error.message


@pytest.mark.slow
def test_the_memory_limit_holds_where_only_root_sees_shared_pages(tmp_path, monkeypatch):
    def refuse(process):
        raise psutil.AccessDenied

    monkeypatch.setattr(psutil.Process, "memory_full_info", refuse)
    text = ga_solution(top="import os, time", tell=HOARDING_CHILD)
    assert train(tmp_path, text, limits=Limits(memory_limit=300, stall_limit=20)).record.error.kind is Kind.MEMORY_LIMIT


@pytest.mark.slow
def test_slowly_filling_too_much_memory_is_no_stall(tmp_path):
    tell = """
    for row in np.empty((1000, 1_000_000)):
        row[:] = 1
        time.sleep(0.1)
    """
    error = train(tmp_path, ga_solution(top="import time", tell=tell), limits=Limits(stall_limit=3)).record.error
    assert error.kind is Kind.MEMORY_LIMIT
    assert "--memory-limit" in error.message


def test_saving_its_state_does_not_count_against_its_memory(tmp_path):
    text = ga_solution(init="self.archive = [np.ones(4000) for _ in range(4000)]")
    assert train(tmp_path, text, generations=11, limits=Limits(memory_limit=280)).record.error is None


@pytest.mark.slow
def test_many_short_calls_of_a_reward_are_no_stall(tmp_path):
    config = TINY_CONFIG | {"POP_SIZE": 20, "EPISODES_PER_EVAL": 1}
    text = ga_solution(top="import time", config=config, reward="time.sleep(0.2 * (env.steps == 1)); return 0")
    assert train(tmp_path, text, generations=1, limits=Limits(stall_limit=2)).record.error is None


@pytest.mark.slow
def test_disk_use_is_capped(tmp_path, monkeypatch):
    monkeypatch.setattr(caps, "DISK_BYTES", 100 * caps.MB)
    tell = """
    for name in "abc":
        open(name, "wb").truncate(50 << 20)
    time.sleep(100)
    """
    error = train(tmp_path, ga_solution(top="import time", tell=tell)).record.error
    assert error.kind is Kind.SIZE_LIMIT
    assert "cap on disk use" in error.message


def test_the_log_is_capped_with_a_warning_and_none_reaches_the_terminal(tmp_path, capfd):
    run = train(tmp_path, ga_solution(top="import os", tell="print('x' * 10**6); os.write(1, b'raw')"))
    assert run.record.error is None
    assert any("cap on its log" in warning for warning in run.record.warnings)
    assert run.folder.log_path.stat().st_size < caps.LOG_BYTES + 1000
    assert capfd.readouterr() == ("", "")


def test_a_source_that_is_too_large_is_not_run(tmp_path):
    record = train(tmp_path, ga_solution(top="#" * caps.SOURCE_BYTES)).record
    assert (record.error.kind, record.track) == (Kind.SIZE_LIMIT, None)


@pytest.mark.parametrize("ending", ["pass", "os._exit(3)"])
def test_no_process_outlives_its_run(tmp_path, ending):
    tell = f"""
    if os.fork() == 0:
        os.setsid()
        if daemon := os.fork():
            print("DAEMON", daemon, flush=True)
            os._exit(0)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        time.sleep(100)
    os.wait()
    {ending}
    """
    run = train(tmp_path, ga_solution(top="import os, signal, time", tell=tell), generations=1)
    assert (run.record.error and run.record.error.kind) == (None if ending == "pass" else Kind.EXIT)
    assert not psutil.pid_exists(int(re.search(r"DAEMON (\d+)", run.folder.log_path.read_text())[1]))

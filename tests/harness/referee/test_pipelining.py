"""A generation's reward, tell() and the next ask() go in one message, and are still three calls."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness.referee import ga
from harness.wire.channel import Channel
from harness.wire.failure import Kind
from harness.wire.limits import Limits
from tests.support import TINY_CONFIG, ga_solution, train

# Each part in its first call from the middle of a message, with its name, its generation and the generations done.
PLACES = [("reward", "calculate_reward", 3, 2), ("tell", "tell()", 3, 2), ("ask", "ask()", 4, 3)]
SLIPS = [
    ("1 / 0", Kind.EXCEPTION),
    ("os._exit(3)", Kind.EXIT),
    pytest.param("time.sleep(100)", Kind.STALL_LIMIT, marks=pytest.mark.slow),
]


def with_slip(part, generation, slip):
    parts = {"reward": "return ate_food", "tell": "global TOLD; TOLD += 1; print('told')", "ask": "return self.genomes"}
    parts[part] = f"if globals()['TOLD'] == {generation - 1}: {slip}\n{parts[part]}"
    return ga_solution(top="import os, time\nTOLD = 0", **parts)


@pytest.mark.parametrize(("slip", "kind"), SLIPS)
@pytest.mark.parametrize(("part", "call", "generation", "done"), PLACES)
def test_a_failure_is_put_down_to_its_own_call_and_generation(tmp_path, part, call, generation, done, slip, kind):
    limits = Limits(stall_limit=2) if kind is Kind.STALL_LIMIT else None
    run = train(tmp_path, with_slip(part, generation, slip), generations=6, limits=limits, exact_rewards=True)
    error = run.record.error
    assert (error.kind, error.generation, call in error.message) == (kind, generation, True)
    assert len(run.folder.read_history()) == run.folder.log_path.read_text().split("\n").count("told") == done


@pytest.mark.parametrize(
    ("slice_bytes", "usual"),
    [(ga.SLICE_BYTES, ["fitness tell ask"]), (3 * 2 * 400, ["fitness", "fitness", "tell ask"])],
    ids=["one slice", "two"],
)
def test_no_ask_is_sent_across_a_save_or_the_end(tmp_path, monkeypatch, slice_bytes, usual):
    sent, send = [], Channel.send

    def keep(channel, fields, arrays):
        sent.append(" ".join([fields["request"], *(call.request for call in fields.get("then", ()))]))
        send(channel, fields, arrays)

    monkeypatch.setattr(Channel, "send", keep)
    monkeypatch.setattr(ga, "SLICE_BYTES", slice_bytes)
    assert train(tmp_path, ga_solution(), generations=12).record.error is None
    alone = [message.removesuffix(" ask") for message in usual]
    assert sent[3:] == ["ask", *alone, "ask", *usual * 8, *alone, "save", "ask", *usual, *alone, "final_genome"]


def test_the_time_in_pipelined_calls_is_the_solutions(tmp_path):
    text = ga_solution(top="import time", ask="time.sleep(0.1); return self.genomes", tell="time.sleep(0.1)")
    assert train(tmp_path, text, generations=5).record.solution_seconds > 0.7


@pytest.mark.slow
@pytest.mark.skipif(not Path("/proc/self/schedstat").exists(), reason="only Linux reports waits for a core")
def test_its_waits_for_a_core_do_not_claim_the_rewards_time(tmp_path):
    pin = f"import os, time; os.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}])"
    burn = "end = time.process_time() + 0.2\nwhile time.process_time() < end: pass"
    config = TINY_CONFIG | {"POP_SIZE": 1, "EPISODES_PER_EVAL": 1}
    text = ga_solution(top=pin, config=config, reward="time.sleep(0.4 * (env.steps == 1)); return 0", tell=burn)
    with subprocess.Popen([sys.executable, "-c", f"{pin}\nwhile True: pass"]) as rival:
        try:
            record = train(tmp_path, text, generations=3, exact_rewards=True).record
        finally:
            rival.kill()
    assert 0.5 < record.solution_seconds < 0.9

import signal
import subprocess
import threading

import pytest

from tests.chat_support import KEY, error, fenced, says, serving
from tests.cli_support import call_command
from tests.support import command, ga_solution, run_command, wait_until, write_solution

pytestmark = pytest.mark.slow


def test_from_a_models_name_to_its_rank(tmp_path):
    def answer(body):
        return says(fenced(ga_solution()) if body["model"] == "able" else "I would rather not.")

    with serving(answer) as server:
        (tmp_path / ".env").write_text(f"OPENAI_API_KEY={KEY}\nOPENAI_BASE_URL={server.url}\n")
        models = ("--model", "able,price=2/10", "--model", "unwilling")
        done = run_command("author", *models, "--samples", 1, cwd=tmp_path, status=1)
    assert {request.key for request in server.requests} == {KEY}
    rows = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert "able llm_solutions/able_1.py works 1,000 200 0.0040" in rows
    assert "unwilling llm_solutions/unwilling_1.py failed after 1 repair 2,000 400 -" in rows

    write_solution(tmp_path / "llm_solutions", f"# model: able\n{ga_solution()}", "pasted")
    done = call_command("train", "--solution", "all", "--generations", 1, "--workers", 1, cwd=tmp_path, status=1)
    _, costs, ranking = ([line.split() for line in table.splitlines()[3:5]] for table in done.stdout.split("Models on"))
    able, unwilling = ranking
    assert able[:5] + costs[0][3:5] == ["1", "able", "2", "100%", "100%", "1,200", "0.0040"]
    assert unwilling[1:6] == ["unwilling", "1", "0%", "0%", "0.00"]


def test_a_wrong_key_stops_with_the_endpoints_message(tmp_path):
    with serving(error(401, f"Incorrect API key: {KEY}")) as server:
        flags = ("--model", "toy", "--base-url", server.url, "--concurrency", 1)
        done = call_command("author", *flags, cwd=tmp_path, env={"OPENAI_API_KEY": KEY}, status=2)
    assert done.stderr.count("Incorrect API key: [key]") == len(server.requests) == 1
    assert not list(tmp_path.iterdir())


def test_an_interruption_waits_for_no_reply_and_loses_none(tmp_path):
    over = threading.Event()
    with serving(says("No."), lambda body: over.wait(200) and says("Late.")) as server:
        arguments = command("author", "--model", "toy", "--samples", 1, "--base-url", server.url)
        with subprocess.Popen(arguments, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
            try:
                wait_until(lambda: len(server.requests) == 2)
                process.send_signal(signal.SIGINT)
                assert process.wait(60) == 130
                assert "Traceback" not in process.stderr.read()
            finally:
                over.set()
    assert "No." in (tmp_path / "llm_solutions/.toy_1.draft.json").read_text()

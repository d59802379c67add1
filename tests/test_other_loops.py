"""The examples for OpenEvolve and Inspect, each with the real package and a loopback model. Neither is a dependency:

uv run --with openevolve --with inspect-ai pytest -n0 tests/test_other_loops.py
"""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from harness.game.seeds import validation_seeds
from tests.chat_support import KEY, fenced, says, serving
from tests.cli_support import call_command
from tests.rounds_support import food_of, seeker
from tests.support import PROJECT, write_solution

pytestmark = pytest.mark.slow

FAIR, GOOD = (1, 0), (1, 3)


def needs(module, package):
    return pytest.mark.skipif(not importlib.util.find_spec(module), reason=f"{package} is not installed")


def completion(text):
    answer = says(text, usage={"total_tokens": 1200})
    answer.body |= {"id": "1", "object": "chat.completion", "created": 0, "model": "toy"}
    answer.body["choices"][0]["index"] = 0
    return answer


def run_module(folder, *words, **variables):
    env = os.environ | {"no_proxy": "127.0.0.1", "XDG_DATA_HOME": str(folder)} | variables
    done = subprocess.run(
        [sys.executable, "-m", *words], cwd=folder, env=env, capture_output=True, text=True, timeout=280
    )
    assert done.returncode == 0, done.stdout + done.stderr


@needs("openevolve", "openevolve")
def test_openevolve_improves_a_solution(tmp_path):
    for name in ("openevolve.yaml", "openevolve_evaluator.py"):
        shutil.copy(PROJECT / "examples" / name, tmp_path)
    (tmp_path / "prompts").mkdir()
    (tmp_path / "prompts" / "system_message.txt").write_text(call_command("prompt", cwd=tmp_path).stdout)
    write_solution(tmp_path, seeker(*FAIR), "start")
    with serving(completion(fenced(seeker(*GOOD)))) as server:
        config = tmp_path / "openevolve.yaml"
        text, count = re.subn(r"api_base: .*", f"api_base: {server.url}", config.read_text())
        assert count == 1
        config.write_text(text)
        words = ["start.py", "openevolve_evaluator.py", "--config", config.name, "--iterations", "2", "--output", "out"]
        words += ["--evaluator-args", '{"generations": 1, "workers": 1}']
        run_module(tmp_path, "openevolve.cli", *words, OPENAI_API_KEY=KEY)
    best = json.loads((tmp_path / "out" / "best" / "best_program_info.json").read_text())
    assert best["metrics"]["combined_score"] == food_of(GOOD, validation_seeds())
    system, user = (message["content"] for message in server.requests[-1].body["messages"])
    assert system.startswith("# Write a training algorithm")
    assert "Validation games: " in user


@needs("inspect_ai", "inspect-ai")
def test_inspect_scores_the_best_try(tmp_path):
    shutil.copy(PROJECT / "examples" / "inspect_task.py", tmp_path)
    with serving(*map(completion, (fenced(seeker(*FAIR)), fenced(seeker(*GOOD)), "snes"))) as server:
        words = ["eval", "inspect_task.py", "--model", "openai-api/local/toy", "--log-format", "json"]
        words += ["--display", "none", "-T", "rounds=3", "-T", "suite=null", "-T", "generations=1"]
        run_module(tmp_path, "inspect_ai", *words, LOCAL_BASE_URL=server.url, LOCAL_API_KEY=KEY)
    (log,) = (json.loads(path.read_text()) for path in tmp_path.glob("logs/*snake*.json"))
    assert log["status"] == "success", log.get("error")
    assert log["results"]["scores"][0]["metrics"]["mean"]["value"] == food_of(GOOD, validation_seeds())
    assert [each["works"] for each in log["samples"][0]["metadata"]["tries"]] == [True, True, False]
    assert f"{food_of(FAIR, validation_seeds()):.2f} food" in server.requests[1].body["messages"][-1]["content"]

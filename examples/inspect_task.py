"""A task for Inspect: a model writes a solution, sees its feedback, and tries again. Its best try counts."""

import asyncio
import subprocess
import sys
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver

import snakeoff


@task
def snake(rounds: int = 1, suite: str | None = "blind", generations: int | None = None) -> Task:
    protocol = {name: value for name, value in {"suite": suite, "generations": generations}.items() if value}
    flags = [f"--{name}={value}" for name, value in protocol.items()]
    prompt = subprocess.check_output([sys.executable, "-m", "snakeoff", "prompt", *flags], encoding="utf-8")
    return Task([Sample(prompt)], solver=improve(rounds, suite, generations), scorer=validation_score())


@solver
def improve(rounds: int, suite: str | None, generations: int | None) -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        tries: list[dict[str, Any]] = state.metadata.setdefault("tries", [])
        for _ in range(rounds):
            if tries:
                state.messages.append(ChatMessageUser(content=f"{tries[-1]['feedback']}\n\nWrite a better file."))
            state = await generate(state)
            reply = f"{state.output.completion}\n"  # without a line break, it would be taken for a file's name
            result = await asyncio.to_thread(
                snakeoff.evaluate, reply, suite=suite, generations=generations, progress=False
            )
            tries.append(result | {"reply": reply})
        return state

    return solve


@scorer(metrics=[mean(), stderr()])
def validation_score() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        best = max(state.metadata["tries"], key=lambda each: each["score"])
        return Score(value=best["score"], answer=best["reply"], explanation=best["feedback"])

    return score

"""How long a served player's models take to answer, and what margin that leaves."""

import contextlib
import math
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import wait
from dataclasses import dataclass
from random import Random

import numpy as np

from arena.battlesnake.app import WINDING_UP_MS, WRITING_MS
from arena.players.llm import Adviser, read_reply
from arena.players.player import DEFAULT_TIMEOUT_MS, ERROR, GameInfo, View, ms_since
from arena.players.prompt import write_prompt
from arena.rules.game import start
from arena.rules.rulesets import make_rules
from harness.llm.model import ModelSpec

USUAL_MARGIN_MS, WIDEST_MARGIN_MS = 50, 150
_PATIENCE_SECONDS = 30
_MOST_FAILURES = 3


@dataclass(frozen=True)
class Latency:
    model: str
    answered: Sequence[float]  # in milliseconds
    problems: Sequence[str]

    def percentile(self, percent: int) -> float | None:
        return float(np.percentile(self.answered, percent)) if self.answered else None


def measure(spec: ModelSpec, request: str, count: int) -> Latency:
    """One request after another, with prompts as in a game of four. It gives up after a few failures."""
    answered: list[float] = []
    problems: list[str] = []
    with contextlib.closing(Adviser(spec)) as adviser:
        seconds = min(spec.seconds, _PATIENCE_SECONDS)
        for view in _views(count):
            began, future = time.monotonic(), adviser.ask(write_prompt(view, request), retry_seconds=0)
            if not wait([future], seconds).done:
                future.cancel()
                problems.append(f"no reply within {seconds:g} s")
            elif (fields := read_reply(future)).get("fallback") == ERROR:
                problems.append(fields["problem"])
            else:
                answered.append(ms_since(began))
            if len(problems) == _MOST_FAILURES:
                break
    return Latency(spec.name, answered, problems)


def _views(count: int) -> Iterator[View]:
    game = GameInfo("probe", make_rules("standard"), ("",) * 4)
    return (View(game, start(game.rules, len(game.names), Random(seed)), 0) for seed in range(count))


def suggest_margin(latencies: Sequence[Latency]) -> str:
    """The widest that still lets the quickest model answer 19 times in 20."""
    timed = [(slow, each.model) for each in latencies if (slow := each.percentile(95)) is not None]
    if not timed:
        return "No model answered, so there is no margin to suggest."
    slow, model = min(timed)
    needed = math.ceil((slow + WINDING_UP_MS + WRITING_MS) / 10) * 10
    if (spare := DEFAULT_TIMEOUT_MS - needed) >= USUAL_MARGIN_MS:
        return (
            f"Suggested: --margin {min(spare, WIDEST_MARGIN_MS)}. At a timeout of {DEFAULT_TIMEOUT_MS} ms, "
            f"{model} then answers in time for 95% of moves."
        )
    return (
        f"Suggested: --margin {USUAL_MARGIN_MS}, in games with a timeout of {needed + USUAL_MARGIN_MS} ms or more. "
        f"At {DEFAULT_TIMEOUT_MS} ms, {model} is often too slow, and those moves fall back."
    )

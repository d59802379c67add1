"""The player `llm:MODEL`, which asks a chat model for each move."""

import time
from concurrent.futures import Future, wait
from typing import Any

from arena.players.player import ERROR, TIMEOUT, UNCLEAR, Answer, ArenaPlayer, View, ms_since
from arena.players.prompt import move_in, write_prompt
from arena.players.scripted import random_move, safe_moves
from harness.llm.model import ModelSpec
from harness.llm.response import Reply


class Adviser:
    """A model that can be asked for a move."""

    def __init__(self, spec: ModelSpec) -> None:
        from harness.llm.chat import Chat  # slow to import

        self.name, self.seconds = spec.name, spec.seconds
        # A filter may reject one move's prompt, and let the next one pass.
        self._chat = Chat(spec.with_key(), spec.temperature, spec.max_tokens, stays_rejected=False)
        self._last: Future[Reply] | None = None

    def ask(self, prompt: str, retry_seconds: float) -> "Future[Reply]":
        """The caller keeps the time, and cancels the future when that is up.

        After a request that failed there are no retries until one passes, so that an outage is sat out only once.
        """
        if (last := self._last) and last.done() and not last.cancelled() and last.exception():
            retry_seconds = 0
        future = self._last = self._chat.ask([{"role": "user", "content": prompt}], self.seconds + 1, retry_seconds)
        return future

    def close(self) -> None:
        self._chat.close()


def read_reply(future: "Future[Reply]") -> dict[str, Any]:
    """Of a future that is done: fields of an `Answer`, with either a move or a fallback."""
    if error := future.exception():
        return {"fallback": ERROR, "problem": str(error) or repr(error)}
    reply = future.result()
    paid: dict[str, Any] = {
        "input_tokens": reply.input_tokens,
        "output_tokens": reply.output_tokens,
        "cost": reply.cost,
    }
    paid["reply"] = (reply.content or reply.refusal or "").encode(errors="replace").decode()
    if move := move_in(reply.content):
        return paid | {"move": move}
    problem = "the reply was cut off, and names no direction" if reply.cut_off else "the reply names no direction"
    return paid | {"fallback": UNCLEAR, "problem": problem}


class LlmPlayer(ArenaPlayer):
    waits = True

    def __init__(self, spec: ModelSpec) -> None:
        self._adviser = Adviser(spec)

    def choose(self, view: View) -> Answer:
        began = time.monotonic()
        seconds = max(0, min(self._adviser.seconds, view.deadline - began))
        future = self._adviser.ask(write_prompt(view), seconds)
        if wait([future], seconds).done:
            fields = read_reply(future)
        else:
            future.cancel()
            fields = {"fallback": TIMEOUT, "problem": f"no reply within {seconds:.3g} s"}
        fields.setdefault("move", random_move(view, safe_moves(view)))
        return Answer(**fields, latency_ms=ms_since(began))

    def close(self) -> None:
        self._adviser.close()

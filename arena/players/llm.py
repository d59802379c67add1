"""The player `llm:MODEL`, which asks a chat model for each move."""

import time
from concurrent.futures import Future, wait
from typing import Any

from arena.players.player import (
    ERROR,
    TIMEOUT,
    UNCLEAR,
    Answer,
    ArenaPlayer,
    ModelCannotPlay,
    Oversight,
    View,
    ms_since,
)
from arena.players.prompt import move_in, write_prompt
from arena.players.scripted import random_move, safe_moves
from harness.llm.errors import CostCapReached, Outage, Rejected, SpoiltReply, Unreachable
from harness.llm.model import ModelSpec
from harness.llm.response import Reply


class Adviser:
    """A model that can be asked for a move."""

    def __init__(self, spec: ModelSpec, oversight: Oversight | None = None) -> None:
        from harness.llm.chat import Chat  # slow to import

        self._spec, self.name, self.seconds = spec, spec.name, spec.seconds
        accounts, alive = oversight or Oversight()
        # A served model goes on asking: its credit may come back.
        self._chat = Chat(
            spec.with_key(),
            spec.temperature,
            spec.max_tokens,
            stays_rejected=False,
            account=accounts.get(spec.model.label),
            alive=lambda text: alive(f"{spec.name}: {text}"),
        )
        self._was_reached = False
        self._last: Future[Reply] | None = None

    def ask(self, prompt: str, retry_seconds: float) -> "Future[Reply]":
        """The caller keeps the time, and cancels the future when that is up.

        After an outage there is no backing off until a request passes, so that it is sat out only once.
        """
        messages, backs_off = [{"role": "user", "content": prompt}], not isinstance(self._last_failure(), Outage)
        future = self._last = self._chat.ask(messages, self.seconds + 1, retry_seconds, backs_off)
        return future

    def check(self) -> None:
        """Raises `ModelCannotPlay` if the endpoint has rejected the model, or has never been reached."""
        failure = self._last_failure()
        if isinstance(failure, CostCapReached):
            raise failure
        if isinstance(failure, Rejected) or (isinstance(failure, Unreachable) and not self._was_reached):
            raise ModelCannotPlay(self._spec, str(failure), isinstance(failure, Rejected))

    def _last_failure(self) -> BaseException | None:
        if not (last := self._last) or not last.done() or last.cancelled():
            return None
        self._was_reached |= not isinstance(last.exception(), Unreachable)
        return last.exception()

    def close(self) -> None:
        self._chat.close()


def read_reply(future: "Future[Reply]") -> dict[str, Any]:
    """Of a future that is done: fields of an `Answer`, with either a move or a fallback."""
    error = future.exception()
    if error and not isinstance(error, SpoiltReply):
        return {"fallback": ERROR, "problem": str(error) or repr(error)}
    reply = error.reply if isinstance(error, SpoiltReply) else future.result()
    paid: dict[str, Any] = {
        "input_tokens": reply.input_tokens,
        "output_tokens": reply.output_tokens,
        "cost": reply.cost,
    }
    paid["reply"] = (reply.content or reply.refusal or "").encode(errors="replace").decode()
    if error:
        return paid | {"fallback": ERROR, "problem": str(error)}
    if reply.cut_off:  # its last direction may be one that it was ruling out
        return paid | {"fallback": UNCLEAR, "problem": "the reply was cut off at the token limit"}
    if move := move_in(reply.content):
        return paid | {"move": move}
    return paid | {"fallback": UNCLEAR, "problem": "the reply names no direction"}


class LlmPlayer(ArenaPlayer):
    waits = True

    def __init__(self, spec: ModelSpec, oversight: Oversight | None = None) -> None:
        self._adviser = Adviser(spec, oversight)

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

    def check(self) -> None:
        self._adviser.check()

    def close(self) -> None:
        self._adviser.close()

"""`llm:MODEL`."""

import importlib
import time
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from typing import Any

from arena.players.player import ERROR, TIMEOUT, UNCLEAR, Answer, ArenaPlayer, View, ms_since
from arena.players.prompt import move_in, write_prompt
from arena.players.scripted import random_move, safe_moves
from harness.llm.model import Model, make_model
from harness.llm.response import Reply

DEFAULT_SECONDS = 300  # for a reply


@dataclass(frozen=True)
class ModelSpec:
    """A model without its key. That never travels: each process reads it from its own environment."""

    model: Model
    has_key: bool
    temperature: float | None = None
    max_tokens: int | None = None
    seconds: float = DEFAULT_SECONDS

    @property
    def name(self) -> str:
        """Without a provider's prefix, as in SnakeBench's replays, unless it was given a label."""
        return self.model.label if self.model.label != self.model.name else short_name(self.model.name)

    @property
    def identity(self) -> str:
        settings = {"temperature": self.temperature, "max_tokens": self.max_tokens, **self.model.extra_body}
        given = (f",{name}={value}" for name, value in sorted(settings.items()) if value is not None)
        return self.model.name + "".join(given)


def short_name(model: str) -> str:
    return model.rpartition("/")[2] or model


class Adviser:
    """A model that can be asked for a move."""

    def __init__(self, spec: ModelSpec) -> None:
        from harness.llm.chat import Chat  # slow to import

        importlib.import_module("openai.resources")  # or the first move would wait for it
        model = spec.model
        if spec.has_key and model.key_variable:
            with_key = make_model(model.name, {"base-url": model.base_url, "key-env": model.key_variable})
            model = replace(model, key=with_key.key)
        self.name, self.seconds = spec.name, spec.seconds
        # A filter may reject one move's prompt, and let the next one pass.
        self._chat = Chat(model, spec.temperature, spec.max_tokens, stays_rejected=False)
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
    return paid | {"fallback": UNCLEAR, "problem": f"the reply {'was cut off, and ' * reply.cut_off}names no direction"}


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

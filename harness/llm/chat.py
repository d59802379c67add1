"""Plain chat completions from any OpenAI-compatible endpoint."""

import asyncio
import functools
import itertools
import math
import random
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import openai

from harness.llm.model import KEY_VARIABLE, Model
from harness.llm.response import Problem, Reply, read_response, without_key

Message = dict[str, str]

BACKOFF_SECONDS: Sequence[float] = (1, 2, 4, 8, 16)
LONGEST_WAIT = 300  # seconds that a Retry-After may ask for
_CONNECT_SECONDS = 20
_CONNECTION_RETRIES = 2
_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens")


class EndpointError(Exception):
    """No reply came, through no fault of the model's. The message is whole, and holds no key."""


class Rejected(EndpointError):
    """Asking again cannot help: the key, the model or the address is wrong, or the credit is spent."""


class TooLong(EndpointError):
    """The messages do not fit in the model's context."""


class Chat:
    """One model. It remembers the settings that the endpoint refused. `note` is called from another thread.

    With `stays_rejected`, it sends nothing more once a request has been `Rejected`.
    """

    def __init__(
        self,
        model: Model,
        temperature: float | None = None,
        max_tokens: int | None = None,
        note: Callable[[str], None] = lambda text: None,
        stays_rejected: bool = True,
    ) -> None:
        self.model, self._note, self._stays_rejected = model, note, stays_rejected
        if any(name in model.extra_body for name in _TOKEN_LIMITS):
            max_tokens = None
        sampling = {"temperature": temperature, "max_tokens": max_tokens, **model.extra_body}
        self._sampling: dict[str, Any] = {name: value for name, value in sampling.items() if value is not None}
        self._rejection: Rejected | None = None
        url = urlsplit(model.base_url)
        self._client = openai.AsyncOpenAI(
            api_key=model.key or "none",
            base_url=url._replace(query="").geturl(),
            default_query=dict(parse_qsl(url.query)),
            timeout=openai.Timeout(None, connect=_CONNECT_SECONDS),
            max_retries=0,
        )
        # The library imports this part at first use, which the first request would wait for.
        self._create = self._client.chat.completions.with_raw_response.create

    def ask(self, messages: Sequence[Message], seconds: float, retry_seconds: float = math.inf) -> "Future[Reply]":
        """Returns at once. The future ends within `seconds`, retries included, and cancelling it hangs up.

        It fails at once, with the cause, where a retry could not start within both `seconds` and `retry_seconds`.
        """
        last_retry = time.monotonic() + min(seconds, retry_seconds)
        return asyncio.run_coroutine_threadsafe(self._ask_within(messages, seconds, last_retry), _event_loop())

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._client.close(), _event_loop()).result()

    async def _ask_within(self, messages: Sequence[Message], seconds: float, last_retry: float) -> Reply:
        # Not the HTTP client's timeout, which starts again at each blank that a gateway sends to keep the line open.
        try:
            async with asyncio.timeout(seconds):
                return await self._ask(messages, last_retry)
        except TimeoutError:
            raise EndpointError(f"{self.model.endpoint} gave no reply within {seconds:g} s") from None

    async def _ask(self, messages: Sequence[Message], last_retry: float) -> Reply:
        retries = itertools.count()
        while not self._rejection:
            sampling = dict(self._sampling)
            try:
                answer = await self._post(messages, sampling)
            except openai.APIConnectionError as error:
                cause = without_key(str(error.__cause__ or "") or str(error), self.model)
                await self._back_off(f"cannot be reached: {cause}", next(retries), _CONNECTION_RETRIES, last_retry)
                continue
            if isinstance(answer, Reply):
                return answer
            if self._drop_refused_setting(answer, sampling):
                continue
            if answer.is_too_long:
                raise TooLong(f"{self.model.endpoint} says: {answer}")
            if answer.may_pass:
                most = len(BACKOFF_SECONDS)
                await self._back_off(f"says: {answer}", next(retries), most, last_retry, answer.retry_after)
                continue
            rejection = Rejected(f"{self.model.endpoint} says: {answer}{self._key_hint(answer)}")
            if not self._stays_rejected:
                raise rejection
            self._rejection = rejection
        raise self._rejection

    async def _post(self, messages: Any, sampling: dict[str, Any]) -> Reply | Problem:
        try:
            response = (await self._create(model=self.model.name, messages=messages, extra_body=sampling)).http_response
        except openai.APIStatusError as error:
            response = error.response
        return read_response(self.model, sampling, response.status_code, response.headers, response.text)

    async def _back_off(
        self, trouble: str, retries: int, most: int, last_retry: float, asked: float | None = None
    ) -> None:
        trouble = f"{self.model.endpoint} {trouble}"
        if retries >= most:
            raise EndpointError(f"{trouble}; gave up after {retries + 1} tries")
        if asked and asked > LONGEST_WAIT:
            raise EndpointError(f"{trouble}; it asks for a wait of {asked:.0f} s")
        # The jitter keeps requests that were turned away together from coming back together.
        seconds = (asked or BACKOFF_SECONDS[retries]) + random.uniform(0, BACKOFF_SECONDS[retries] / 4)
        if time.monotonic() + seconds > last_retry:
            raise EndpointError(trouble)
        self._note(f"{trouble}; trying again in {seconds:.0f} s")
        await asyncio.sleep(seconds)

    def _drop_refused_setting(self, problem: Problem, sent: Mapping[str, Any]) -> bool:
        if problem.status not in (200, 400, 422):
            return False
        patterns = dict.fromkeys(_TOKEN_LIMITS, r"max.?(?:completion.?|output.?|new.?)?tokens|in the completion")
        for name, pattern in (patterns | {"temperature": "temperature"}).items():
            if name not in sent or not problem.mentions(pattern):
                continue
            if name in self._sampling:  # unless another request has met the same refusal
                value = self._sampling.pop(name)
                if name == "max_tokens" and problem.mentions("max_completion_tokens"):
                    self._sampling["max_completion_tokens"] = value
                else:
                    self._note(f"asking without {name}, which the endpoint refuses: {problem}")
            return True
        return False

    def _key_hint(self, problem: Problem) -> str:
        if problem.status not in (401, 403):
            return ""
        if not (variable := self.model.key_variable):
            return f"; {KEY_VARIABLE} goes only to the default endpoint, so name this one's key with ,key-env=NAME"
        return f"; the key came from {variable}" if self.model.key else f"; {variable} is not set"


@functools.cache
def _event_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="chat", daemon=True).start()
    return loop

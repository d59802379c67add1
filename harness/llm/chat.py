"""Plain chat completions from any OpenAI-compatible endpoint."""

import asyncio
import math
import random
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import openai

from harness.llm.errors import EndpointError, Outage, Rejected, SpoiltReply, TooLong, Unreachable
from harness.llm.model import KEY_VARIABLE, Model
from harness.llm.response import Problem, Reply, read_response, servers_fault, without_key
from harness.llm.spending import Account
from harness.llm.token_limits import LEAST_LIMIT, LIMIT_NAMES, Excess, excess_in, lower_limit, refuses_name

Message = dict[str, str]

BACKOFF_SECONDS: Sequence[float] = (1, 2, 4, 8, 16)
LONGEST_WAIT = 300  # seconds that a Retry-After may ask for
_CONNECT_SECONDS = 20
_CONNECTION_RETRIES = 2
_LIMIT_OPTION = "--max-tokens (the arena's max-tokens=N)"
_FAIR_SHARE = 0.25  # of the limit: a context that leaves less is taken for the server's setting, not the model's
_EXACT_LOWERINGS = 3  # of one request's limit; after so many, the endpoint's numbers are not believed


@dataclass
class _ChatRequest:
    """One call of `Chat.ask`, over all its tries."""

    messages: Sequence[Message]
    last_retry: float  # by `time.monotonic`
    backs_off: bool
    least_input: int
    retries: int = 0
    lowerings: int = 0
    limit: int | None = None  # where these messages leave room for less than the model's
    excess: Excess | None = None  # why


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
        account: Account | None = None,
    ) -> None:
        self.account = account
        self.model, self._note, self._stays_rejected = model, note, stays_rejected
        if any(name in model.extra_body for name in LIMIT_NAMES):
            max_tokens = None
        sampling = {"temperature": temperature, "max_tokens": max_tokens, **model.extra_body}
        self._sampling: dict[str, Any] = {name: value for name, value in sampling.items() if value is not None}
        self._rejection: Rejected | None = None
        self._refused_names: set[str] = set()
        self._loop = _event_loop()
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

    def ask(
        self,
        messages: Sequence[Message],
        seconds: float,
        retry_seconds: float = math.inf,
        backs_off: bool = True,
        least_input: int = 0,
    ) -> "Future[Reply]":
        """Returns at once. The future ends within `seconds`, retries included, and cancelling it hangs up.

        It fails at once, with the cause, where a retry could not start within both `seconds` and `retry_seconds`.
        Without `backs_off`, it tries again only after a wait that the endpoint names. `least_input` is how many tokens
        the messages are known to have: a server that counts fewer has dropped some.
        """
        request = _ChatRequest(messages, time.monotonic() + min(seconds, retry_seconds), backs_off, least_input)
        return asyncio.run_coroutine_threadsafe(self._ask_within(request, seconds), self._loop)

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._client.close(), self._loop).result()

    async def _ask_within(self, request: _ChatRequest, seconds: float) -> Reply:
        # Not the HTTP client's timeout, which starts again at each blank that a gateway sends to keep the line open.
        try:
            async with asyncio.timeout(seconds):
                return await self._ask(request)
        except TimeoutError:
            raise Outage(f"{self.model.endpoint} gave no reply within {seconds:g} s") from None

    async def _ask(self, request: _ChatRequest) -> Reply:
        while not self._rejection:
            sampling = dict(self._sampling)
            if (name := _limit_name(sampling)) and request.limit:
                sampling[name] = min(sampling[name], request.limit)
            try:
                answer = await self._post(request.messages, sampling)
            except openai.APIConnectionError as error:
                cause = without_key(str(error.__cause__ or "") or str(error), self.model)
                await self._back_off(request, Unreachable, f"cannot be reached: {cause}", _CONNECTION_RETRIES)
                continue
            if isinstance(answer, Reply):
                return self._accept(answer, request)
            says, excess = f"{self.model.endpoint} says: {answer}", excess_in(answer)
            if excess and self._lower_limit(request, answer, excess, sampling):
                continue
            if excess is Excess.CONTEXT:
                raise TooLong(says)
            if not excess and self._change_refused_setting(answer, sampling):
                continue
            if answer.is_filtered:
                raise EndpointError(says)
            if answer.may_pass and not excess:
                await self._back_off(request, Outage, f"says: {answer}", len(BACKOFF_SECONDS), answer.retry_after)
                continue
            rejection = Rejected(says + (f"; see {_LIMIT_OPTION}" if excess else self._key_hint(answer)))
            if not self._stays_rejected:
                raise rejection
            self._rejection = rejection
        raise self._rejection

    def _accept(self, reply: Reply, request: _ChatRequest) -> Reply:
        """Raises `SpoiltReply`."""
        name = _limit_name(self._sampling)
        limit = self._sampling[name] if name else None
        if limit and request.limit and request.limit >= _FAIR_SHARE * limit:
            limit = min(limit, request.limit)
        fault = servers_fault(reply, limit, request.least_input)
        if reply.cut_off and request.excess is Excess.ALLOWANCE:
            fault = f"cut the reply off, since the account's tokens a minute allow less than {_LIMIT_OPTION}"
        if fault:
            raise SpoiltReply(f"{self.model.endpoint} {fault}", reply)
        return reply

    async def _post(self, messages: Any, sampling: dict[str, Any]) -> Reply | Problem:
        try:
            response = (await self._create(model=self.model.name, messages=messages, extra_body=sampling)).http_response
        except openai.APIStatusError as error:
            response = error.response
        return read_response(self.model, sampling, response.status_code, response.headers, response.text)

    async def _back_off(
        self, request: _ChatRequest, kind: type[Outage], trouble: str, most: int, asked: float | None = None
    ) -> None:
        trouble, retries = f"{self.model.endpoint} {trouble}", request.retries
        if retries >= most:
            raise kind(f"{trouble}; gave up after {retries + 1} tries")
        if asked and asked > LONGEST_WAIT:
            raise kind(f"{trouble}; it asks for a wait of {asked:.0f} s")
        # The jitter keeps requests that were turned away together from coming back together.
        seconds = (asked or BACKOFF_SECONDS[retries]) + random.uniform(0, BACKOFF_SECONDS[retries] / 4)
        if time.monotonic() + seconds > request.last_retry or not (request.backs_off or asked):
            raise kind(trouble)
        self._note(f"{trouble}; trying again in {seconds:.0f} s")
        request.retries += 1
        await asyncio.sleep(seconds)

    def _lower_limit(self, request: _ChatRequest, problem: Problem, excess: Excess, sent: Mapping[str, Any]) -> bool:
        """A cap holds for all later requests. What a prompt leaves room for holds for this one."""
        if not (name := _limit_name(sent)):
            return False
        limit = lower_limit(problem, excess, sent[name], sum(len(each["content"]) for each in request.messages))
        if request.lowerings >= _EXACT_LOWERINGS:
            limit = min(limit, sent[name] // 2)
        if limit < LEAST_LIMIT:
            return False
        request.lowerings += 1
        if excess is not Excess.CAP:
            request.limit, request.excess = limit, excess
        elif limit < self._sampling.get(name, 0):
            self._sampling[name] = limit
        else:  # another request has met the same refusal
            return True
        self._note(f"asking for at most {limit:,} tokens, since the endpoint says: {problem}")
        return True

    def _change_refused_setting(self, problem: Problem, sent: Mapping[str, Any]) -> bool:
        """A limit goes by its other name, and is left out only where the endpoint knows neither."""
        name = _limit_name(sent) if refuses_name(problem) else None
        name = name or ("temperature" if "temperature" in sent and problem.mentions("temperature") else None)
        if not name or problem.status not in (200, 400, 422):
            return False
        if name in self._sampling:  # unless another request has met the same refusal
            value = self._sampling.pop(name)
            self._refused_names.add(name)
            if name in LIMIT_NAMES and (others := set(LIMIT_NAMES) - self._refused_names):
                self._sampling[others.pop()] = value
            else:
                self._note(f"asking without {name}, which the endpoint refuses: {problem}")
        return True

    def _key_hint(self, problem: Problem) -> str:
        if problem.status not in (401, 403):
            return ""
        if not (variable := self.model.key_variable):
            return f"; {KEY_VARIABLE} goes only to the default endpoint, so name this one's key with ,key-env=NAME"
        return f"; the key came from {variable}" if self.model.key else f"; {variable} is not set"


def _limit_name(sampling: Mapping[str, Any]) -> str | None:
    return next((name for name in LIMIT_NAMES if isinstance(sampling.get(name), int)), None)


_loops: list[asyncio.AbstractEventLoop] = []
_loop_lock = threading.Lock()


def _event_loop() -> asyncio.AbstractEventLoop:
    """The process's one loop. Not `functools.cache`, which runs its function twice if two threads call at once."""
    with _loop_lock:
        if not _loops:
            _loops.append(asyncio.new_event_loop())
            threading.Thread(target=_loops[0].run_forever, name="chat", daemon=True).start()
        return _loops[0]

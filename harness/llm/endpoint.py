"""One request to an OpenAI-compatible endpoint, by chat completions or the Responses API, streamed or not."""

import json
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import openai

from harness.llm.model import RESPONSES, Model
from harness.llm.response import GATEWAY_TIMEOUTS, Problem, Reply, read_response, without_key
from harness.llm.streams import ChatStream, ResponsesStream
from harness.llm.token_limits import LIMIT_NAMES, RESPONSES_LIMIT

_CONNECT_SECONDS = 20


class NoConnection(Exception):
    """The message is the cause. Unless it `was_sent`, the endpoint never saw the request."""

    def __init__(self, cause: str, was_sent: bool) -> None:
        super().__init__(cause)
        self.was_sent = was_sent


class Endpoint:
    """Where the model's options leave `api` or `stream` open, it goes by what the endpoint's refusals ask for."""

    def __init__(self, model: Model, note: Callable[[str], None]) -> None:
        self._model, self._note = model, note
        self._uses_responses, self._streams, self._asks_for_usage = model.api == RESPONSES, bool(model.stream), True
        self._may_start_streaming = model.stream is None
        url = urlsplit(model.base_url)
        self._client = openai.AsyncOpenAI(
            api_key=model.key or "none",
            base_url=url._replace(query="").geturl(),
            default_query=dict(parse_qsl(url.query)),
            timeout=openai.Timeout(None, connect=_CONNECT_SECONDS),
            max_retries=0,
        )
        self._creator()  # the library imports this part at first use, which the first request would wait for

    async def close(self) -> None:
        await self._client.close()

    async def post(self, messages: Any, sampling: dict[str, Any], hear: Callable[[int], None]) -> Reply | Problem:
        """`hear` is told how many characters each part of a stream brings. Raises `NoConnection`."""
        while True:
            form = self._form
            try:
                answer = await self._post(messages, sampling, hear)
            except openai.APIConnectionError as error:
                # By name, since the library's versions use different HTTP packages.
                was_sent = type(error.__cause__).__name__ not in ("ConnectError", "ConnectTimeout", "ProxyError")
                if was_sent:
                    self._start_streaming("the connection was dropped")
                cause = without_key(str(error.__cause__ or "") or str(error), self._model)
                raise NoConnection(cause, was_sent) from None
            if isinstance(answer, Reply):
                return answer
            if answer.status in GATEWAY_TIMEOUTS:
                self._start_streaming("a gateway gave up waiting")
            if answer.status not in (400, 404, 422):
                return answer
            if form == self._form:  # or else another request has met the same refusal
                self._change_form(answer)
            if form == self._form:
                return answer

    @property
    def _form(self) -> tuple[bool, bool, bool]:
        return self._uses_responses, self._streams, self._asks_for_usage

    def _creator(self) -> Any:
        api = self._client.responses if self._uses_responses else self._client.chat.completions
        return api.with_raw_response.create

    async def _post(self, messages: Any, sampling: dict[str, Any], hear: Callable[[int], None]) -> Reply | Problem:
        stream: ChatStream | ResponsesStream
        is_streamed = self._streams
        if self._uses_responses:
            # Unlike chat completions, this API keeps every reply unless it is told not to.
            sampling, request, stream = _for_responses(sampling), {"input": messages, "store": False}, ResponsesStream()
        else:
            request, stream = {"messages": messages}, ChatStream()
            if is_streamed and self._asks_for_usage:
                request["stream_options"] = {"include_usage": True}
        if is_streamed:
            request["stream"] = True
        try:
            raw = await self._creator()(model=self._model.name, **request, extra_body=sampling)
        except openai.APIStatusError as error:
            refusal = error.response
            return read_response(self._model, sampling, refusal.status_code, refusal.headers, refusal.text)
        response = raw.http_response
        try:
            if is_streamed and not any(kind in response.headers.get("content-type", "") for kind in ("/json", "/html")):
                text = await _join(raw.parse(to=openai.AsyncStream[object]), stream, hear)
            else:
                await response.aread()
                text = response.text
        except Exception:  # a cut line raises whatever the HTTP package or the JSON reader does
            text = json.dumps(body) if (body := stream.body()) else None
        finally:
            await response.aclose()
        if text is None:
            return Problem(200, "the stream ended before the reply did", cost=None)
        return read_response(self._model, sampling, response.status_code, response.headers, text)

    def _change_form(self, problem: Problem) -> None:
        """Each change is made once at most, so refusals cannot go on for ever."""
        says = f"the endpoint says: {problem}"
        if not (self._uses_responses or self._model.api) and problem.mentions(
            r"v1/responses|responses\W+(?:api|endpoint)"
        ):
            self._uses_responses = True
            self._note(f"asking with api=responses, since {says}")
        elif self._streams and self._asks_for_usage and problem.mentions("stream_options|include_usage"):
            self._asks_for_usage = False
        elif problem.mentions(r"stream(?:ing|ed)?"):
            if not self._streams:
                self._start_streaming(says)
            elif self._model.stream is None:
                self._streams = False
                self._note(f"asking with stream=false, since {says}")

    def _start_streaming(self, reason: str) -> None:
        if self._may_start_streaming:
            self._streams, self._may_start_streaming = True, False
            self._note(f"asking with stream=true, since {reason}")


async def _join(events: Any, stream: ChatStream | ResponsesStream, hear: Callable[[int], None]) -> str | None:
    try:
        async for event in events:
            if isinstance(event, dict):
                hear(stream.add(event))
    except openai.APIError as error:
        if not error.body:  # it is the connection's, and not the endpoint's
            raise
        stream.add({"type": "error", "error": error.body})
    return json.dumps(body) if (body := stream.body()) else None


def _for_responses(sampling: dict[str, Any]) -> dict[str, Any]:
    renamed = {RESPONSES_LIMIT if name in LIMIT_NAMES else name: value for name, value in sampling.items()}
    if "reasoning_effort" in renamed:
        renamed.setdefault("reasoning", {"effort": renamed.pop("reasoning_effort")})
    return renamed

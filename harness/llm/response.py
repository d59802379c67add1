"""What an endpoint answered: a reply, or a problem. Providers differ in every detail of both."""

import json
import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

from harness.llm.model import Model
from harness.text.words import shorten

_TOO_LONG = re.compile(r"context.(?:length|size|window)|prompt is too long|too many tokens", re.IGNORECASE)


@dataclass(frozen=True)
class Reply:
    content: str  # without a separate reasoning field; `<think>` tags are still in it
    refusal: str | None
    cut_off: bool  # at the token limit
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    sampling: dict[str, Any]  # as it was sent
    response: dict[str, Any]  # whole, but for the key


@dataclass(frozen=True)
class Problem:
    status: int  # the one in the body, where a status 200 holds an error
    message: str
    code: str = ""  # the provider's own names for the error, and for the parameter at fault
    retry_after: float | None = None  # seconds

    def __str__(self) -> str:
        return f"{self.message} (status {self.status})"

    @property
    def may_pass(self) -> bool:
        return (self.status in (200, 408, 409, 425, 429) or self.status >= 500) and not self.mentions(
            "insufficient_quota|invalid_api_key|model_not_found"
        )

    @property
    def is_too_long(self) -> bool:
        """For the model's context. A limit on the account's tokens a minute, whatever its status, is not that."""
        if self.status == 429 or self.mentions("rate.limit.exceeded|per minute"):
            return False
        return self.status == 413 or bool(_TOO_LONG.search(f"{self.message} {self.code}"))

    def mentions(self, pattern: str) -> bool:
        return bool(re.search(rf"\b(?:{pattern})\b", f"{self.message} {self.code}", re.IGNORECASE))


def read_response(
    model: Model, sampling: dict[str, Any], status: int, headers: Mapping[str, str], text: str
) -> Reply | Problem:
    try:
        body = without_key(json.loads(text, parse_constant=lambda name: None), model)
    except (ValueError, RecursionError):
        if status == 200 and re.match(r"\s*(?:<|data:)", text):
            return Problem(404, "it answers with a web page or a stream; a base URL usually ends in /v1")
        return Problem(status, _printable(text, model) or "an empty answer", retry_after=_retry_after(headers))
    body = body[0] if isinstance(body, list) and body else body
    choices = _at(body, "choices")
    choice = choices[0] if isinstance(choices, list) and choices else None
    error = _at(body, "error") or _at(choice, "error")
    has_failed = error or _at(choice, "finish_reason") == "error"
    if status == 200 and not has_failed and isinstance(_at(choice, "message"), dict):
        return _reply(model, sampling, body, choice)
    said = _at(error, "message") or error or _at(body, "message") or _at(body, "detail") or f"no reply in {body}"
    if upstream := _at(error, "metadata", "raw"):
        said = f"{said}: {upstream}"
    inner = str(_at(error, "code") or _at(error, "status") or _at(body, "code"))
    status = int(inner) if status == 200 and re.fullmatch(r"[45]\d\d", inner) else status
    code = " ".join(str(_at(error, name) or "") for name in ("code", "type", "param"))
    return Problem(status, _printable(str(said), model), code, _retry_after(headers))


def without_key(value: Any, model: Model) -> Any:
    """Also mends half characters, which JSON can hold and a file cannot."""
    if isinstance(value, dict):
        return {without_key(name, model): without_key(item, model) for name, item in value.items()}
    if isinstance(value, list):
        return [without_key(item, model) for item in value]
    if not isinstance(value, str):
        return value
    return model.hide_key(value.encode(errors="replace").decode())


def _printable(message: str, model: Model) -> str:
    if model.key:
        message = re.sub(rf"(?<!\w){re.escape(model.key)}(?!\w)", "[key]", without_key(message, model))
    return shorten(message, 500)


def _reply(model: Model, sampling: dict[str, Any], body: dict[str, Any], choice: Any) -> Reply:
    content, ending = _at(choice, "message", "content"), _at(choice, "finish_reason")
    if isinstance(content, list):
        content = "".join(str(_at(part, "text") or "") for part in content if _at(part, "type") == "text")
    refusal = _at(choice, "message", "refusal") or ("a content filter" if ending == "content_filter" else None)
    tokens_in, tokens_out, cost = (_amount(body, name) for name in ("prompt_tokens", "completion_tokens", "cost"))
    if model.price and tokens_in is not None and tokens_out is not None:
        cost = (tokens_in * model.price[0] + tokens_out * model.price[1]) / 1e6
    return Reply(
        content=content if isinstance(content, str) else "",
        refusal=refusal and str(refusal),
        cut_off=ending in ("length", "max_tokens", "model_length"),
        input_tokens=None if tokens_in is None else int(tokens_in),
        output_tokens=None if tokens_out is None else int(tokens_out),
        cost=cost,
        sampling=without_key(sampling, model),
        response=body,
    )


def _at(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _amount(body: dict[str, Any], name: str) -> float | None:
    value = _at(body, "usage", name)
    return value if isinstance(value, int | float) and 0 <= value < 1e15 else None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """The header holds seconds, or a date."""
    text = headers.get("retry-after", "")
    try:
        seconds = float(text)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(text).timestamp() - time.time()
        except ValueError:
            return None
    return max(0.0, seconds) if math.isfinite(seconds) else None

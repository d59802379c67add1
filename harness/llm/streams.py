"""Joins a streamed reply's events into the body that the same request would have had without streaming."""

from typing import Any

from harness.llm.response import at, text_of

_TEXTS = ("content", "refusal", "reasoning_content", "reasoning")


class ChatStream:
    """Chunks of a chat completion. The library's own joiner raises on the fields that providers leave out."""

    def __init__(self) -> None:
        self._body: dict[str, Any] = {}
        self._texts: dict[str, list[str]] = {}
        self._ending: Any = None
        self._ends_with_usage = False

    def add(self, chunk: dict[str, Any]) -> int:
        """Returns how many characters the model wrote in it."""
        choices = chunk.get("choices")
        choice = next((each for each in choices if not at(each, "index")), None) if isinstance(choices, list) else None
        usage = chunk.get("usage") or at(chunk, "x_groq", "usage") or at(choice, "usage")
        fields = chunk | {"usage": usage, "error": chunk.get("error") or at(choice, "error"), "choices": None}
        self._body |= {name: value for name, value in fields.items() if value}
        texts = {name: text for name in _TEXTS if (text := text_of(at(choice, "delta", name)))}
        for name, text in texts.items():
            self._texts.setdefault(name, []).append(text)
        self._ending = at(choice, "finish_reason") or self._ending
        self._ends_with_usage = bool(usage) and not choice
        return sum(map(len, texts.values()))

    def body(self) -> dict[str, Any] | None:
        """None if the stream ended before the reply did."""
        if not (self._ending or self._ends_with_usage or "error" in self._body):
            return None
        message = {"role": "assistant"} | {name: "".join(parts) for name, parts in self._texts.items()}
        return self._body | {"choices": [{"message": message, "finish_reason": self._ending}]}


class ResponsesStream:
    """Events of the Responses API, of which the last holds the whole response."""

    def __init__(self) -> None:
        self._body: dict[str, Any] | None = None
        self._items: list[Any] = []

    def add(self, event: dict[str, Any]) -> int:
        """Returns how many characters the model wrote in it."""
        kind, response = event.get("type"), event.get("response")
        if kind == "error":
            self._body = {"error": event.get("error") or event}
        elif kind == "response.output_item.done":
            self._items.append(event.get("item"))
        elif kind in ("response.completed", "response.incomplete", "response.failed") and isinstance(response, dict):
            status = kind.removeprefix("response.")
            self._body = {"status": status} | response | {"output": response.get("output") or self._items}
        return len(text_of(event.get("delta")))

    def body(self) -> dict[str, Any] | None:
        """None if the stream ended before the reply did."""
        return self._body

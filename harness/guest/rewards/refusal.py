"""The error that says why a reward cannot be compiled."""


class Refusal(Exception):
    """`reason` goes on from "the reward ...". Whoever knows the line fills it in."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.reason, self.line = reason, line


def name_of(thing: object) -> str:
    name = getattr(thing, "__name__", None) if callable(thing) else None
    return f"{name}()" if isinstance(name, str) else f"an object of type {type(thing).__name__}"

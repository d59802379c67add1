"""Words for messages: one printable line, a count with its noun, and the nearest names."""

import difflib
import re
from collections.abc import Iterable

# Control codes but tab and newline, what reorders or breaks a line, and the stand-ins for a name's undecodable bytes.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """With all that could send a terminal commands spelt out, as `\\x1b`. Lines stay lines."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def shorten(text: str, most: int) -> str:
    """A solution's text as one printable line, so that it can neither flood a terminal nor send it commands."""
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in text[: 20 * most]).split())
    return line if len(line) <= most else line[: most - 3] + "..."


def suggest(word: str, names: Iterable[str]) -> str:
    """A sentence that offers the nearest names, or all of them if none is near."""
    known = sorted(set(names))
    by_lower_case = {name.lower(): name for name in known}
    near = [by_lower_case[match] for match in difflib.get_close_matches(word.lower(), by_lower_case, cutoff=0.5)]
    near += [name for name in known if word and word.lower() in name.lower() and name not in near]
    if near:
        return f"Did you mean {' or '.join(near[:3])}?"
    return f"There are: {', '.join(known[:30])}{', ...' if len(known) > 30 else ''}."

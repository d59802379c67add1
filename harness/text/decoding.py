"""From a file's bytes, in whatever encoding and with whatever line ends, to text with plain newlines."""

import codecs
import io
import re
import tokenize

_BYTE_ORDER_MARKS = {
    "UTF-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),  # first, since one of them starts like UTF-16's
    "UTF-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}
_OTHER_LINE_END = re.compile("[\v\f\x1e\x85\u2028\u2029]")


def decode(content: bytes) -> tuple[str, list[str]]:
    """The text, and a phrase for each thing that was repaired."""
    text, encoding = _characters(content)
    repairs = [f"read it as {encoding}, since it is not UTF-8"] if encoding else []
    plain = re.sub(r"\r\r\n|\r\n?", "\n", text)
    if len(_OTHER_LINE_END.findall(plain)) > plain.count("\n"):  # a few may be a string's own
        plain = _OTHER_LINE_END.sub("\n", plain)
    if plain != text.replace("\r\n", "\n"):
        repairs.append("read its unusual line ends as newlines")
    return plain, repairs


def _characters(content: bytes) -> tuple[str, str | None]:
    """Names the encoding only if Python would not have found it."""
    if wide := _wide_encoding(content):
        return content.decode(wide, errors="replace"), wide
    try:
        declared, _ = tokenize.detect_encoding(io.BytesIO(content.replace(b"\r", b"\n")).readline)
        return content.decode(declared), None
    except (SyntaxError, UnicodeError, LookupError):
        pass
    try:
        return content.decode("utf-8-sig"), None
    except UnicodeError:
        return content.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace"), "Windows-1252"


def _wide_encoding(content: bytes) -> str | None:
    for name, marks in _BYTE_ORDER_MARKS.items():
        if content.startswith(marks):
            return name
    start = content[:400]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if abs(even - odd) > len(start) / 4:  # code is mostly ASCII, whose other byte is zero
        return "UTF-16-BE" if even > odd else "UTF-16-LE"
    return None

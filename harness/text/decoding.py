"""The text of a file that a person saved. What snakeoff wrote itself is plain UTF-8, and needs none of this."""

import codecs
import io

# No code page is offered: for one stray byte, chardet would read all of a UTF-8 file in it.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_STRAY_BYTES = "snakeoff-windows-1252"


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_STRAY_BYTES, _as_windows_1252)


def to_text(content: bytes, newline: str | None = None) -> str:
    """UTF-8, UTF-16 or UTF-32, in which a byte that does not fit is Windows-1252. `newline` is as for `open`."""
    import chardet  # slow to import, and most commands read no such file

    encoding = chardet.detect(content, include_encodings=_ENCODINGS, no_match_encoding="utf-8")["encoding"]
    return io.TextIOWrapper(io.BytesIO(content), encoding or "utf-8", _STRAY_BYTES, newline).read()

"""Plain-text tables, and the numbers in them."""

from collections.abc import Sequence

from harness.text.words import shorten


def text_table(headings: Sequence[str], rows: Sequence[Sequence[str]], align: str) -> str:
    """`align` has a `<` or a `>` for each column."""
    lines = [list(headings), *([shorten(cell, 80) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(line, align, widths, strict=True)).rstrip()
        for line in lines
    )


def number(value: float | None, places: int = 2) -> str:
    return "-" if value is None else f"{value:,.{places}f}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 100 * 60 else f"{seconds / 3600:.1f} h"


def compact(value: float | None) -> str:
    """A count or an amount, in at most seven characters if it is of any earthly size."""
    if value is None or abs(value) < 999_999.5:
        return number(value, 0)
    for size, letter in ((1e6, "M"), (1e9, "G"), (1e12, "T")):
        if abs(value) < 999.5 * size:
            return f"{value / size:.3g}{letter}"
    return f"{value:.1e}"


def score(value: float | None) -> str:
    """A trainer may claim any number."""
    return number(value) if abs(value or 0) < 10_000 else compact(value)

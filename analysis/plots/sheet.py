"""A figure with its title, caption and footnote, laid out in inches. No pyplot, so no window.

Margins come from the measured width of the labels, which costs far less than a layout engine's trial drawings.
"""

import contextlib
import functools
import io
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.textpath import text_to_path

WIDTH, EDGE = 7.5, 0.25  # in a post that is 720 pixels wide, TEXT is then 12 pixels
INK, MUTED, FAINT, GRID = "#1c2128", "#57606a", "#afb8c1", "#e8ebee"
TEXT, SMALL = 9.0, 8.0
POINTS = 72  # in an inch

_DPI = 200
_FALLBACK_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "Segoe UI Symbol")
_STYLE = {
    "font.size": TEXT,
    "text.parse_math": False,  # a name with a $ in it is no formula
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.labelpad": 6,
    "axes.edgecolor": FAINT,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": GRID,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "legend.frameon": False,
    "svg.hashsalt": "snakeoff",  # the same runs give the same file
}


@contextlib.contextmanager
def house_style() -> Iterator[None]:
    """Make and save sheets inside this. It sets the user's own matplotlibrc aside."""
    installed = {font.name for font in fontManager.ttflist}
    fonts = ["DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in installed)]
    with matplotlib.style.context(["default", _STYLE | {"font.family": fonts}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


class Sheet:
    """`height` is that of the body, between the caption and the footnote. Places in it count from its lower left."""

    def __init__(self, title: str, caption: str, footnote: str, height: float, width: float = WIDTH) -> None:
        self.title, self.caption, self.width = title, caption, width
        above, below = _wrap(caption, width - 2 * EDGE, TEXT), _wrap(footnote, width - 2 * EDGE, SMALL)
        self._floor = 0.22 + 0.15 * len(below)
        self._height = self._floor + height + 0.17 * len(above) + 0.68
        self.figure = Figure(figsize=(width, self._height))
        top = self._height - self._floor
        self.text(EDGE, top - 0.2, title, size=13, weight="bold", va="top")
        self.text(EDGE, top - 0.5, "\n".join(above), color=MUTED, va="top", linespacing=1.35)
        self.text(EDGE, 0.14 - self._floor, "\n".join(below), color=MUTED, size=SMALL, va="bottom", linespacing=1.35)

    def axes(self, left: float, bottom: float, width: float, height: float) -> Axes:
        return self.figure.add_axes(
            (left / self.width, (self._floor + bottom) / self._height, width / self.width, height / self._height)
        )

    def text(self, x: float, y: float, text: str, **style: Any) -> None:
        self.figure.text(*self.place(x, y), text, **style)

    def place(self, x: float, y: float) -> tuple[float, float]:
        """In the figure's own coordinates."""
        return x / self.width, (self._floor + y) / self._height

    def png(self) -> bytes:
        return self._saved(format="png", dpi=_DPI, pil_kwargs={"compress_level": 3})

    def svg(self) -> bytes:
        return self._saved(format="svg", metadata={"Date": None, "Title": self.title})

    def _saved(self, **options: Any) -> bytes:
        content = io.BytesIO()
        self.figure.savefig(content, **options)
        return content.getvalue()


@functools.lru_cache(4096)
def text_width(text: str, size: float = TEXT) -> float:
    """In inches, with a little to spare for hinting."""
    return 1.03 * text_to_path.get_text_width_height_descent(text, FontProperties(size=size), False)[0] / POINTS


def widest(texts: Iterable[str], size: float = TEXT) -> float:
    return max((text_width(text, size) for text in texts), default=0)


def _wrap(text: str, width: float, size: float) -> list[str]:
    lines: list[str] = []
    used = width
    for word in text.split():
        needed = text_width(word, size) + 0.33 * size / POINTS
        if used + needed > width:
            lines.append(word)
            used = needed
        else:
            lines[-1] += f" {word}"
            used += needed
    return lines

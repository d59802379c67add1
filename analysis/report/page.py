"""Pages in one file that need no network. A template extends `base.html`, and all that it is given is escaped."""

import base64
import functools
import importlib.metadata
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from analysis.report.exports import lines_as_csv

# Headings of the columns that say whose row it is, and of those that say how well it did.
_NAMING = ("solution", "model", "player", "task", "seed", "round", "rounds")
_SCORING = ("score", "rating")


class PageColumn(NamedTuple):
    place: int  # in the `Table`
    is_text: bool
    is_name: bool

    @property
    def classes(self) -> str | None:
        return " ".join(name for name, has in (("text", self.is_text), ("name", self.is_name)) if has) or None


def render_page(template: str, **context: Any) -> bytes:
    # A file's name may hold bytes that are no text.
    return _environment().get_template(template).render(context).encode(errors="replace")


def page_columns(headings: Sequence[str], align: str) -> list[PageColumn]:
    """The score and its interval come right after the name, so that a phone shows them together."""

    def places(*wanted: str) -> list[int]:
        return [place for place, heading in enumerate(headings) if heading in wanted]

    names, scores = places(*_NAMING), places(*_SCORING)
    certainty = places("95% interval", "could rank") if scores else []
    order = dict.fromkeys([*places("rank"), *names, *scores, *certainty, *range(len(headings))])
    return [PageColumn(place, align[place] == "<", place in names[:1]) for place in order]


def _csv_values(texts: Iterable[str], values: Iterable[float | str | None]) -> list[float | str | None]:
    """Names whole and numbers unrounded. A range or a lower bound stays text: it is not the number it sorts by."""

    def exported(text: str, value: float | str | None) -> float | str | None:
        if isinstance(value, str):
            return value
        if text == "-":
            return None
        return text if value is None or text.startswith(">") or len(re.findall(r"\d[\d,.]*", text)) > 1 else value

    return list(map(exported, texts, values))


def _csv_url(lines: Iterable[Iterable[object]]) -> str:
    return (
        f"data:text/csv;charset=utf-8;base64,{base64.b64encode(lines_as_csv(lines).encode(errors='replace')).decode()}"
    )


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["svg_url"] = lambda svg: f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
    environment.filters["file_stem"] = lambda title: "_".join(re.findall(r"\w+", title.lower()))[:80]
    environment.filters |= {"csv_values": _csv_values, "csv_url": _csv_url}
    environment.globals["page_columns"] = page_columns
    environment.globals["version"] = importlib.metadata.version("snakeoff")
    return environment

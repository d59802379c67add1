"""Pages in one file that need no network. A template extends `base.html`, and all that it is given is escaped."""

import base64
import functools
import importlib.metadata
from pathlib import Path
from typing import Any

import jinja2


def render_page(template: str, **context: Any) -> bytes:
    # A file's name may hold bytes that are no text.
    return _environment().get_template(template).render(context).encode(errors="replace")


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
    environment.globals["version"] = importlib.metadata.version("snakeoff")
    return environment

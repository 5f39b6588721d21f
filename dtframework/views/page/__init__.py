"""A tree as one self-contained HTML page."""

import html
import json
import string
from importlib import resources

from dtframework.views.outline import Outline, check_limit
from dtframework.views.page.content import content
from dtframework.views.words import inert

_SCRIPTS = ("tree", "words", "layout", "drawing", "camera", "gestures", "panel", "routing", "trial", "leaves", "main")


def to_html(outline: Outline, title: str | None = None, max_depth: int | None = None) -> str:
    """The page holds every node, and opens unfolded to `max_depth`; by default, as far as fits on a screen."""
    check_limit("max_depth", max_depth)
    data = json.dumps(content(outline, max_depth), separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    return string.Template(_read("page.html")).substitute(
        title=html.escape(outline.title if title is None else inert(title)),
        data=data.replace("<", "\\u003c"),  # So that no label can close the script element.
        style=_read("page.css"),
        script="\n".join(_read(f"{name}.js") for name in _SCRIPTS),
    )


def _read(name: str) -> str:
    return resources.files(__name__).joinpath(name).read_text("utf-8")

"""A MkDocs hook that turns a line `<!-- entries: MODULE -->` into an entry for each name in the module's `__all__`.

A name that several modules export gets one entry: in the package that defines it, and in the top-level package only if
no other has it. `<!-- plugins -->` stands for every plugin's package, which is read but not imported.
"""

import importlib
import inspect
import re
from pathlib import Path

HERE = Path(__file__).parent
MARK = re.compile(r"^<!-- entries: (\S+) -->$", re.MULTILINE)
PLUGINS = sorted(path.parent.name for path in HERE.parent.parent.glob("plugins/*/dtframework_*/__init__.py"))
INTERNAL_MEMBERS = {
    "Dataset": ["of_parts"],
    "NodeStore": ["router", "router_of", "routing_table", "pool"],
    "Objective": ["estimated", "summarise", "summary", "weights"],
    "Pessimistic": ["bound"],
    "RowGroups": ["of"],
    "Summary": ["completed", "join"],
    "Table": ["block", "column", "labels", "spelled"],
}


def public_modules():
    """The modules of all pages."""
    return [module for page in HERE.glob("*.md") for module in MARK.findall(page.read_text("utf-8"))]


def on_page_markdown(markdown, page, **_):
    """Expand the marks of one page, and rank its entries above the guides that mention them."""
    expanded = MARK.sub(lambda mark: _section(mark[1]), markdown)
    expanded = expanded.replace("<!-- plugins -->", "".join(map(_entry, PLUGINS)))
    if expanded != markdown:
        page.meta["search"] = {"boost": 4}
    return expanded


def _section(path):
    module, section = importlib.import_module(path), _entry(path, members=False)
    others = [importlib.import_module(other) for other in public_modules() if other not in (path, "dtframework")]
    for name in module.__all__:
        item = getattr(module, name)
        also_in = tuple(f"{other.__name__}." for other in others if name in other.__all__)
        is_elsewhere = also_in if path == "dtframework" else f"{getattr(item, '__module__', '')}.".startswith(also_in)
        if not (is_elsewhere or inspect.ismodule(item)):
            filters = ["!^_", *(f"!^{member}$" for member in INTERNAL_MEMBERS.get(name, ()))]
            section += _entry(f"{path}.{name}", heading_level=3, filters=filters, inherited_members=_inherited(item))
    return section


def _entry(path, **options):
    return f"::: {path}\n    options: {options}\n\n"


def _inherited(item):
    """The members that a class gets from our private bases, which have no entries of their own."""
    bases = [base for base in getattr(item, "__mro__", ()) if base.__module__.startswith("dtframework")]
    return [name for base in bases if base.__name__[0] == "_" for name in vars(base) if name[0] != "_"]

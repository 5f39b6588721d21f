"""The built site has an entry for all that users meet and for nothing else, and can be searched from disk.

A type without an entry goes into its package's `__all__`, or into docs/api/types.md. A member that only the engine
calls goes into `INTERNAL_MEMBERS` in docs/api/entries.py.
"""

import pprint
import re
import subprocess
import sys

import griffe
import pytest

from docs.api.entries import PLUGINS, public_modules
from tests.test_docs import PAGES, ROOT
from tests.views.test_page import tab  # noqa: F401

INTERNAL = re.compile(r"dtframework\.(engine|sources|building|support|cli|nodes\.(routing|flow|totals))\b")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "--quiet", "--site-dir", folder], cwd=ROOT, check=True)
    return folder


@pytest.fixture(scope="module")
def code():
    loader = griffe.GriffeLoader(search_paths=[ROOT, *ROOT.glob("plugins/*")])
    for package in ("dtframework", *PLUGINS):
        loader.load(package)
    return loader.modules_collection


def defined(code, path):
    found = code[path]
    return found.final_target if found.is_alias else found


@pytest.fixture(scope="module")
def headings(site):
    pages = "".join(page.read_text("utf-8") for page in site.glob("api/*.html"))
    return re.findall(r'<h\d id="(dtframework[\w.]+)"[^>]*doc-heading', pages)


@pytest.fixture(scope="module")
def entries(headings, code):
    """What has a heading, by the path of its definition."""
    return {(item := defined(code, path)).path: item for path in headings}


def types_in(item):
    """The paths of our own names in the annotations and bases of a function, class or attribute."""
    if item.is_class:
        fields = [
            one.annotation for one in item.attributes.values() if one.name[0] != "_" and "property" not in one.labels
        ]
        annotations = [*(base for base in item.bases if str(base)[0] != "_"), *fields]
    elif item.is_function:
        annotations = [item.returns, *(parameter.annotation for parameter in item.parameters)]
    else:
        annotations = [getattr(item, "annotation", None)]
    parts = [part for one in annotations if isinstance(one, griffe.Expr) for part in one.iterate(flat=True)]
    return {
        part.canonical_path
        for part in parts
        if isinstance(part, griffe.ExprName) and part.canonical_path.startswith("dtframework")
    }


def lacking(paths, code, entries):
    def has_entry(path):
        try:
            item = defined(code, path)
        except KeyError:  # In a class, a method hides a module of the same name from the parser.
            return path.rpartition(".")[2] in {item.name for item in entries.values()}
        return item.is_module or item.path in entries or str(getattr(item, "value", "")).startswith("TypeVar")

    return sorted(path for path in paths if not has_entry(path))


def test_every_exported_name_has_an_entry(code, entries):
    packages = [f"dtframework.{name}" for name in code["dtframework"].exports if code["dtframework"][name].is_module]
    modules = {*packages, *PLUGINS, *public_modules()}
    names = [f"{module}.{name}" for module in modules for name in code[module].exports]
    assert lacking(names, code, entries) == []


def test_every_type_in_a_public_signature_has_an_entry(code, entries):
    gaps = {path: lacking(types_in(item), code, entries) for path, item in entries.items()}
    assert not (lacks := {path: types for path, types in gaps.items() if types}), pprint.pformat(lacks)


def test_every_name_in_a_guide_has_an_entry(code, entries):
    text = "\n".join(page.read_text("utf-8") for page in PAGES if page.name != "architecture.md")
    paths = {f"dtframework.{name}" for name in re.findall(r"\bdt\.(\w+(?:\.\w+)?)", text)}
    for module, names in re.findall(r"^from (dtframework[\w.]*) import (.+)", text, re.MULTILINE):
        paths |= {f"{module}.{name}" for name in names.split(", ")}
    assert lacking(paths, code, entries) == []

    classes, pending = {}, list(code.members.values())
    while pending:
        members = [member for member in pending.pop().members.values() if not member.is_alias]
        pending += [member for member in members if member.is_module]
        classes |= {member.path: member.name for member in members if member.is_class}
    undocumented = set(classes.values()) - {item.name for item in entries.values()}
    assert undocumented & set(re.findall(r"`([A-Z]\w+)[`.(]", text)) == set()


def test_internals_have_no_entry(headings, entries):
    assert [path for path in entries if INTERNAL.match(path)] == []
    assert [path for path in headings if re.search(r"\._(?!_version__)", path)] == []


def test_the_site_is_searched_and_followed_from_disk_with_no_network(site, tab):  # noqa: F811
    tab.goto((site / "index.html").as_uri())
    for query, entry in {"importance": "Tree.feature_importances", "Builder.build": "Builder.build"}.items():
        tab.locator("[name=query]").clear()
        tab.locator("[name=query]").press_sequentially(query)
        link = tab.locator(".md-search-result__item").first.locator(f'a[href$="#dtframework.{entry}"]')
        link.wait_for()
    link.click()
    tab.wait_for_url("file:**/api/core.html*#dtframework.Builder.build")

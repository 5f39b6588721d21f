"""A tree as a Python module: `runtime.py`, with the tree's own `Coder` and its tables filled in."""

import datetime
import importlib.resources
import inspect
import math
from collections.abc import Mapping
from typing import Any

import attrs

import dtframework as dt
from dtframework.data import meaning
from dtframework_export.base import Export, values
from dtframework_export.routes import SPREAD, Test, is_coded, routes, used

_MARK = "# The tree.\n"
_IMPORT = "from dtframework.data.meaning import Coder\n"


@attrs.frozen(kw_only=True)
class Python(Export):
    """A module with no dependencies, whose `predict(row)` takes a dict. It can express every missing-value policy.

    The tree is a table that a loop follows, since Python allows only 100 levels of indentation.

    Examples:
        >>> tree = dt.Builder.id3().build({"age": [10, 30], "group": ["minor", "adult"]})
        >>> exec(Python().dumps(tree), module := {})
        >>> module["predict"]({"age": 12})
        'minor'
    """

    def write(self, tree: dt.Tree) -> bytes:
        """The module's source, as UTF-8."""
        results, inner = self.results(tree), routes(tree)
        shares = {
            node: {child: share for child in route.children if (share := tree.node(child).share) > 0}
            for node, route in inner.items()
            if route.fallback == SPREAD
        }
        tables: dict[str, Mapping[Any, Any]] = {
            "FEATURES": {f.name: (f.kind.value, list(f.categories)) for f in used(tree, inner.values())},
            "ROUTES": {node: (list(map(_test, route.tests)), route.fallback) for node, route in inner.items()},
            "RESULTS": dict(enumerate(results)),
            "SHARES": shares,
            "BLEND": self._blend(tree) if shares and self.output != "leaf" else {},
        }
        lines = [_MARK]
        for name, table in tables.items():
            if table:
                lines += [f"{name} = {{\n", *(f"    {key!r}: {_source(item)},\n" for key, item in table.items()), "}\n"]
        runtime = importlib.resources.files(__package__).joinpath("runtime.py").read_text(encoding="utf-8")
        coder = inspect.getsource(meaning).split('"""', 2)[2].lstrip()  # Without its docstring.
        return runtime.replace(_IMPORT, coder).replace(_MARK, "".join(lines)).encode()

    def _blend(self, tree: dt.Tree) -> dict[str, Any]:
        column = self.column(tree)
        wanted = slice(None) if column is None else slice(column, column + 1)
        blend: dict[str, Any] = {"values": [values(tree.node(node))[wanted] for node in range(tree.n_nodes)]}
        if tree.classes and column is None:
            blend["classes"] = tree.classes
            if tree.store.costs is not None:
                blend["costs"] = tree.store.costs.T.tolist()
        return blend


def _test(test: Test) -> tuple[Any, ...]:
    if is_coded(test.feature):
        return test.feature.name, test.categories, test.otherwise
    return test.feature.name, [cut for cut, _ in test.cuts], [*(target for _, target in test.cuts), test.otherwise]


def _source(value: Any) -> str:
    """An expression for plain data. Types must match exactly, as a subclass can make its `repr` say anything."""
    kind = type(value)
    if kind is float and math.isinf(value):
        return "math.inf" if value > 0 else "-math.inf"
    if kind in (int, float, str, bool, bytes, datetime.timedelta) or value is None:
        return repr(value)
    if kind is list:
        return f"[{', '.join(map(_source, value))}]"
    if kind is tuple:
        return f"({', '.join(map(_source, value))}{',' * (len(value) == 1)})"
    if kind is dict:
        return repr(value)  # Only ever of ids, positions and shares.
    if kind in (datetime.date, datetime.datetime, datetime.time):
        return f"datetime.{kind.__name__}.fromisoformat({value.isoformat()!r})"
    raise dt.ModelFileError(f"A module without dependencies cannot hold {value!r}. Use text, or try output='leaf'.")

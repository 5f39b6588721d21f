"""A tree as one SQL CASE expression."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal

import attrs

import dtframework as dt
from dtframework_export.base import Export
from dtframework_export.conditions import Column, Terms, any_of, column_for
from dtframework_export.dialects import DIALECTS, Dialect
from dtframework_export.routes import NEXT, REFUSE, STOP, Route, refuse_spreading, routes, used

_MOST_NESTED = 6  # The parser of SQLite 3.40 overflows at 19, less whatever the query around it needs.


@attrs.frozen(kw_only=True)
class Sql(Export):
    """One CASE expression over columns named like the features.

    A row that a tree grown with `missing="error"` would refuse gets NULL.

    Attributes:
        dialect: The database; `"mysql"` serves MariaDB too. Without one, the expression is for SQLite and DuckDB,
            and the others reject it.
        table: A table name or alias to put before each column.

    Examples:
        >>> tree = dt.Builder.id3().build({"age": [10, 30], "group": ["minor", "adult"]})
        >>> print(Sql(dialect="mysql").dumps(tree).decode())
        CASE
          WHEN `age` > 20e0 THEN 'adult'
          ELSE 'minor'
        END
    """

    dialect: Literal["sqlite", "duckdb", "postgresql", "mysql"] | None = None
    table: str | None = None

    def write(self, tree: dt.Tree) -> bytes:
        """The expression, as UTF-8."""
        if self.dialect not in list(DIALECTS):
            known = ", ".join(map(repr, filter(None, DIALECTS)))
            raise dt.ModelFileError(f"dialect must be one of {known}, not {self.dialect!r}.")
        dialect, results, inner = DIALECTS[self.dialect], self.results(tree), routes(tree)
        refuse_spreading(inner.values(), "SQL")
        _check_results(results, tree)
        features = used(tree, inner.values())
        names = {
            f.name: ".".join(dialect.name(part) for part in (self.table, f.name) if part is not None) for f in features
        }
        _check_distinct(list(names), dialect)
        columns = {f.name: column_for(f, names[f.name], dialect) for f in features}
        bare = [(names[f.name], f.name) for f in features if self.table is None and f.coder.find(f.name) is None]
        lines = ["CASE", *(f"  WHEN {guard} THEN NULL" for guard in dialect.guards(bare))]
        if inner:
            lines += _lines(inner, columns, lambda node: dialect.literal(results[node]))
        else:
            lines.append(f"  WHEN 1 = 1 THEN {dialect.literal(results[0])}")
        return "".join(f"{line}\n" for line in [*lines, "END"]).encode()


def _check_distinct(names: Sequence[str], dialect: Dialect) -> None:
    first: dict[object, str] = {}
    for name in names:
        if (other := first.setdefault(dialect.name_key(name), name)) != name:
            raise dt.ModelFileError(f"The database cannot tell the columns {other!r} and {name!r} apart. Rename one.")


def _check_results(results: Sequence[Any], tree: dt.Tree) -> None:
    if isinstance(results[0], tuple) and not tree.classes:
        raise dt.ModelFileError(f"An expression gives one number. Choose it with of=, from {tree.store.outputs}.")
    if len({isinstance(result, int | float) for result in results}) > 1:
        raise dt.ModelFileError("An expression has one type, but the classes mix numbers and text. Try output='leaf'.")


def _conditions(route: Route, columns: Mapping[str, Column]) -> Terms:
    """For each place that a row can go from a node, a condition that holds for just those rows."""
    own, *surrogates = (columns[test.feature.name].terms(test) for test in route.tests)
    missing = own.pop(NEXT)
    cases = [(target, terms) for found in surrogates for target, terms in found.items() if target != NEXT]
    if not cases:
        own[route.fallback] += missing
        return own
    whens = " ".join(f"WHEN {any_of(terms)} THEN {target}" for target, terms in cases)
    for target in sorted({route.fallback, *(target for target, _ in cases)}):
        own[target].append(f"{any_of(missing)} AND CASE {whens} ELSE {route.fallback} END = {target}")
    return own


def _lines(inner: Mapping[int, Route], columns: Mapping[str, Column], result: Callable[[int], str]) -> Iterator[str]:
    """The inside of the CASE, nested no deeper for a deep tree than for a shallow one.

    A node's largest branch needs no condition: it goes on in the same CASE, after the others have been ruled out.
    So at most log2(nodes) conditions lie on any path, and those that are not nested are joined by AND.
    """
    size: dict[int, int] = {}
    for node in reversed(list(inner)):
        size[node] = 1 + sum(size.get(child, 1) for child in inner[node].children)

    # A line, or else: a target, the node it is reached from, its nesting, and the conditions still to be stated.
    pending: list[str | tuple[int, int, int, tuple[str, ...]]] = [(0, 0, 1, ())]
    while pending:
        if isinstance(item := pending.pop(), str):
            yield item
            continue
        target, parent, nesting, stated = item
        opening = "  " * nesting + (f"WHEN {' AND '.join(stated)} THEN" if stated else "ELSE")
        if target not in inner:
            yield f"{opening} {'NULL' if target == REFUSE else result(parent if target == STOP else target)}"
            continue
        if stated and nesting < _MOST_NESTED:
            yield f"{opening} CASE"
            pending.append("  " * nesting + "END")
            nesting, stated = nesting + 1, ()
        conditions = _conditions(inner[target], columns)
        last = max(conditions, key=lambda way: (size.get(way, 1), sum(map(len, conditions[way]))))
        pending.append((last, target, nesting, stated))
        for way in sorted(conditions.keys() - {last}, reverse=True):
            pending.append((way, target, nesting, (*stated, any_of(conditions[way]))))

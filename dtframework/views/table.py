"""`Records`: the tables that views return."""

import html
import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from dtframework.storage import tables
from dtframework.views.words import amount, inert, width

_MOST_SHOWN = 60


class Records(list[dict[str, Any]]):
    """A table as a list of dicts, one per row. It prints in columns, and `pandas.DataFrame(records)` takes it.

    `print` shows every row; the `repr` of a long table leaves out the middle.

    Examples:
        >>> records = Records([{"name": "a", "share": 0.25}, {"name": "b", "share": 1 / 3}])
        >>> print(records)
        name   share
        a       0.25
        b     0.3333
        >>> records["name"], records[0]
        (['a', 'b'], {'name': 'a', 'share': 0.25})
    """

    @classmethod
    def from_columns(cls, columns: Mapping[str, Any]) -> Self:
        """Records from columns of equal length. NaN in an array becomes `None`."""
        cells = (
            [v if v == v else None for v in c.tolist()] if isinstance(c, np.ndarray) else c for c in columns.values()
        )
        return cls(dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True))

    def select(self, *names: str) -> "Records":
        """A table of these columns alone."""
        return Records({name: record[name] for name in names} for record in self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the table as an Excel workbook if the name ends in .xlsx, and otherwise as UTF-8 CSV."""
        names = self.columns
        tables.save(names, [[_saved(record.get(name)) for record in self] for name in names], path)

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return list(dict.fromkeys(name for record in self for name in record))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return [record[key] for record in self]
        return Records(super().__getitem__(key)) if isinstance(key, slice) else super().__getitem__(key)

    def _cells(self, most: int) -> tuple[list[list[str]], list[bool]]:
        """The header and rows as text, and which columns hold numbers."""
        names, cut = self.columns, len(self) > most
        shown = [*self[: most // 2], *self[-(most // 2) :]] if cut else self
        rows = [[_cell(record.get(name)) for name in names] for record in shown]
        if cut:
            rows.insert(most // 2, ["…"] * len(names))
        numeric = [all(isinstance(record.get(name), int | float | None) for record in shown) for name in names]
        return [list(map(inert, names)), *rows], numeric

    def __str__(self) -> str:
        return "\n".join(aligned(*self._cells(len(self))))

    def __repr__(self) -> str:
        return "\n".join(aligned(*self._cells(_MOST_SHOWN))) or "Records([])"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))

    def _repr_html_(self) -> str:
        rows, numeric = self._cells(_MOST_SHOWN)
        lines = []
        for number, row in enumerate(rows):
            tag = "td" if number else "th"
            cells = (
                f'<{tag} style="text-align:{"right" if right else "left"}">{html.escape(cell)}</{tag}>'
                for cell, right in zip(row, numeric, strict=True)
            )
            lines.append(f"<tr>{''.join(cells)}</tr>")
        # The classes stop notebooks from reading "$5-$10" as mathematics.
        return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(lines)}</table>'


def _saved(value: Any) -> Any:
    """A cell as one plain value: whole counts lose their `.0`, NaN is empty, and a list becomes text."""
    if isinstance(value, dict | list | tuple):
        return str(value)
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return value if value == value else None


def _cell(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{inert(key)}: {_cell(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_cell, value))}]"
    return "" if value is None else amount(value) if isinstance(value, float) else inert(value)


def aligned(rows: Sequence[Sequence[str]], right: Sequence[bool]) -> list[str]:
    """Rows of text as lines, with each column flush left or `right`."""
    columns: list[list[str]] = []
    for cells, flush_right in zip(zip(*rows, strict=True), right, strict=True):
        if len(columns) == len(right) - 1 and not flush_right:
            columns.append(list(cells))
            continue
        widths = list(map(width, cells))
        most = max(widths)
        padded = zip(cells, widths, strict=True)
        columns.append([" " * (most - w) + cell if flush_right else cell + " " * (most - w) for cell, w in padded])
    return ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]

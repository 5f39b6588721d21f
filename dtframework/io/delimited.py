"""CSV and its relatives."""

import collections
import contextlib
import csv
import functools
import io
import itertools
import re
from collections.abc import Iterator
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtframework.data.arrow import to_numpy
from dtframework.data.meaning import clean
from dtframework.io.cells import Block, rows_with_all, split
from dtframework.io.layout import Record, find_table
from dtframework.io.options import Options, unclear
from dtframework.io.text import TextTable

_SEPARATORS = "\t;,|"  # Among equals the first wins: semicolon files are often full of commas.
_LINES_TO_COMPARE = 100
_BLOCK_SIZE = 2**22
_RULE = re.compile(r"\s*([-=]{3}[-=\s]*)?")  # An empty line, or one drawn under the names.
_SINGLE_QUOTED = re.compile(r"'((?:[^'\\]|''|\\.|\b'\b)*)'")


def read_delimited(text: IO[str], options: Options) -> TextTable:
    """Read a file of separated or aligned cells."""
    head = list(itertools.islice(text, _LINES_TO_COMPARE)) or [""]
    head[0] = head[0].removeprefix("\ufeff")
    if head[0].count("\0") > max(2, len(head[0]) // 4):
        raise UnicodeError("NUL characters, as in UTF-16")
    if declared := re.fullmatch(r"sep=(.)\s*", head[0]):  # Excel's way to name the separator.
        head[0] = "\n"
    separators = options.separator or (declared[1] if declared else _SEPARATORS)
    if separators == _SEPARATORS and (start := _start_of_aligned(head)) is not None:
        head, separators = [*head, *text], " "
        if records := _aligned_records(head, {*range(options.header or start + 1), *options.skip_lines}):
            return TextTable(find_table(records, options, "line", _unquoted), options)
    rows = _Rows(head, text, *_likeliest_dialect(head, separators), options.skip_lines)
    cells = find_table(rows.records(), options, "line", _unquoted, rows.blocks)
    return TextTable(cells, options, points_may_group=rows.separator == ";")


def _unquoted(cell: str) -> str:
    found = _SINGLE_QUOTED.fullmatch(cell := clean(cell))
    return clean(re.sub(r"['\\]'", "'", found[1])) if found else cell


def _likeliest_dialect(head: list[str], separators: str) -> tuple[str, str]:
    """The separator and the quote with which most rows have the same number of cells."""

    def rows_that_agree(dialect: tuple[str, str]) -> int:
        try:
            rows = csv.reader(head, delimiter=dialect[0], quotechar=dialect[1], skipinitialspace=True)
            widths = collections.Counter(len(row) for row in rows if "".join(row).strip())
        except csv.Error:
            return 0
        return max((count for width, count in widths.items() if width > 1), default=0)

    quotes = "\"'" if "'" not in separators and any(map(_SINGLE_QUOTED.search, head)) else '"'
    best = max(((separator, quote) for quote in quotes for separator in separators), key=rows_that_agree)
    return best if rows_that_agree(best) or len(separators) == 1 else (",", '"')


def _start_of_aligned(head: list[str]) -> int | None:
    """The number of title lines, if most others have a run of spaces and no separator but a comma within a number."""
    above = itertools.takewhile(lambda line: "  " not in line.strip(), head)
    start = max((number for number, line in enumerate(above, 1) if not line.strip()), default=0)
    lines = [line.strip() for line in head[start:] if line.strip()]
    fit = sum("  " in line and not re.search(r"[\t;|]|(?<!\d),|,(?!\d)", line) for line in lines)
    return start if fit > len(lines) / 2 and " " in lines[0] and not set(lines[0]) & set(_SEPARATORS) else None


def _aligned_records(text: list[str], skipped: set[int]) -> list[Record] | None:
    """Cells between the positions at which every line has a space, if those are enough to part them."""
    lines = {n: line.rstrip() for n, line in enumerate(text, 1) if not (n in skipped or _RULE.fullmatch(line))}
    header, *rows = lines.values() or [""]
    values = "".join("v" if set(letters) != {" "} else " " for letters in itertools.zip_longest(*rows, fillvalue=" "))
    outline = "".join(max(pair) for pair in itertools.zip_longest(header, values, fillvalue=" "))
    spans: list[slice] = []
    for span in reversed([slice(*found.span()) for found in re.finditer(r"\S+", outline)]):
        # Every column but an index has a name and values, so a piece that lacks either joins one a single space away.
        is_index = span.start == 0 and all(row[span].strip().isdigit() for row in rows)
        is_near = spans and span.stop + 1 == spans[0].start and not is_index
        if is_near and not all(line[part].strip() for line in (header, values) for part in (span, spans[0])):
            span = slice(span.start, spans.pop(0).stop)
        spans.insert(0, span)
    records = [(number, [line[span].strip() for span in spans]) for number, line in lines.items()]
    return None if any("  " in cell or cell.startswith('"') for _, cells in records for cell in cells) else records


class _Rows:
    """The rows of a file. Arrow splits blocks of regular lines, and Python's slower reader the head and the rest."""

    def __init__(self, head: list[str], text: IO[str], separator: str, quote: str, skipped: frozenset[int]) -> None:
        self._ahead, self._text, self._skipped = collections.deque(head), text, skipped
        self.separator, self._quote, self._number = separator, quote, 1

    def records(self) -> Iterator[Record]:
        """The rows that `blocks` has not taken."""
        source: list[str] = []

        def remembered() -> Iterator[str]:
            while line := self._ahead.popleft() if self._ahead else self._text.readline():
                source.append(line)
                yield line

        reader = functools.partial(csv.reader, delimiter=self.separator, quotechar=self._quote, skipinitialspace=True)
        try:
            for cells in reader(remembered()):
                if len(source) > 1:
                    # The lenient reader allows spaces after a closing quote, but lets a stray quote swallow rows.
                    spaced = f"{self._quote} +" if self.separator != " " else self._quote
                    list(reader([re.sub(spaced, self._quote, line) for line in source], strict=True))
                if " " in (text := "".join(source)) and self._is_plain(text):  # Keep leading spaces, as Arrow does.
                    cells = next(reader(source, skipinitialspace=False))
                number, self._number = self._number, self._number + len(source)
                source.clear()
                yield number, cells
        except csv.Error as error:
            what = f"a quote that is never closed, or a cell of more than {csv.field_size_limit():,} characters"
            raise unclear(f"Line {self._number} has {what}. Mend it, or check --separator", "separator") from error

    def blocks(self, width: int) -> Iterator[Block]:
        """The next rows, for as long as each is one line of `width` cells."""
        while not self._ahead and (text := self._text.read(_BLOCK_SIZE) + self._text.readline()):
            # An empty line is added to show up an open quote, which would swallow it.
            ended, table = text + "\n" * (2 - text.endswith("\n")), None
            lines = self._number + np.arange(ended.count("\n") - 1)
            if self._is_plain(text) and not (self._skipped and self._skipped.intersection(lines.tolist())):
                with contextlib.suppress(pa.ArrowInvalid):
                    table = split(ended, width, self.separator, self._quote)[:-1]
            if table is None or len(table) != len(lines):
                self._ahead.extend(io.StringIO(text, newline=""))
                return
            self._number += len(lines)
            empty = rows_with_all(pc.or_kleene(cells.is_null(), pc.utf8_is_space(cells)) for cells in table.columns)
            yield (table, lines) if empty is None else (table.filter(pc.invert(empty)), lines[~to_numpy(empty)])

    def _is_plain(self, text: str) -> bool:
        """Whether lines end in a line feed, and no quote follows spaces, which Arrow would take for text."""
        if self.separator == " " or not self.separator.isascii() or ("\r" in text and re.search("\r(?!\n)", text)):
            return False
        is_spaced = self._quote in text and f" {self._quote}" in text
        return not (is_spaced and re.search(f"(?m)(?:^|{re.escape(self.separator)}) +{self._quote}", text))

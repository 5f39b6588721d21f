"""The options that settle what a file leaves ambiguous. `read` documents them."""

import io
from collections.abc import Iterable

import attrs

from dtframework.errors import DataError

_CHOICES = {"decimal": (".", ","), "date_order": ("dmy", "mdy", "ymd"), "spelling": ("merge", "keep")}


def unclear(message: str, option: str) -> DataError:
    """An error whose message ends by naming an option as on the command line. This adds its Python spelling."""
    return DataError(f"{message} (in Python: dt.read(path, {option}=...)).")


def _texts(value: str | Iterable[str]) -> frozenset[str]:
    return frozenset([value] if isinstance(value, str) else map(str, value))


def _lines(value: int | Iterable[int]) -> frozenset[int]:
    return frozenset([value] if isinstance(value, int) else value)


@attrs.frozen
class Options:
    """The keywords of `read`, checked."""

    encoding: str = "utf-8"
    separator: str | None = None
    sheet: str | None = None
    header: int | None = None
    skip_lines: frozenset[int] = attrs.field(default=frozenset(), converter=_lines)
    na: frozenset[str] = attrs.field(default=frozenset(), converter=_texts)
    numeric: frozenset[str] = attrs.field(default=frozenset(), converter=_texts)
    decimal: str | None = None
    date_order: str | None = None
    spelling: str | None = None

    def __attrs_post_init__(self) -> None:
        for name, allowed in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *allowed):
                raise DataError(f"{name} must be {' or '.join(map(repr, allowed))}, not {value!r}.")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding)
        except LookupError as error:
            raise DataError(f"Unknown encoding {self.encoding!r}. Try cp1252, cp949 or utf-16.") from error
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise DataError(f"separator must be one character or 'tab', not {self.separator!r}.")
        if any(not isinstance(line, int) or line < 1 for line in self.skip_lines):
            raise DataError("skip_lines must be line numbers, counting from 1.")
        if self.header is not None and (not isinstance(self.header, int) or self.header < 0):
            raise DataError(f"header must be a line number from 1, or 0 for none, not {self.header!r}.")

    def refuse_for(self, source: str) -> None:
        """Refuse any option that was given, because this source has no use for it."""
        for field in attrs.fields(Options):
            if getattr(self, field.name) != field.default:
                raise DataError(f"The option {field.name} does not apply to {source}.")

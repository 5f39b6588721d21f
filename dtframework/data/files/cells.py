"""The text of one cell: tidying it, and telling whether it stands for a missing value."""

import unicodedata
from typing import Any

from dtframework.data.meaning import meaning

_INVISIBLE = "\0\ufeff\u200b"

NO_TEXT = frozenset({"", "?", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", r"\N"})
"""Missing in any column. `NA` and `None` are not here: they can be categories."""

_NO_NUMBER = {cell.casefold() for cell in NO_TEXT} | {
    *("na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "none"),
    *(".", "..", "-", "--", "\N{EN DASH}", "\N{EM DASH}"),
}


def clean(cell: str) -> str:
    """The cell without space around it, and with its accents in one standard form."""
    return unicodedata.normalize("NFC", cell.strip().strip(_INVISIBLE).strip())


def is_blank_number(cell: str) -> bool:
    """Whether a clean cell means missing in a column of numbers or dates."""
    return cell.casefold() in _NO_NUMBER


def gist(text: str) -> str:
    """What is left of a category without its case, width, repeated spaces and final period."""
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold().removesuffix(".")


def loose_key(category: Any) -> Any:
    """What a cell and a model's category must share to match, when they are not spelled the same."""
    found = meaning(category)
    return gist(str(category)) if found is None else found

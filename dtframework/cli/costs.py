"""The option `--costs`."""

import re
from typing import Any

from dtframework.data import Coder, Schema
from dtframework.data.table import listed
from dtframework.errors import DataError

_ENDS_IN_COST = re.compile(r"(.+)=\s*(-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*", re.DOTALL)


def read_costs(given: list[str] | None, schema: Schema) -> dict[tuple[Any, Any], float] | None:
    """The costs by `(actual, predicted)`. Later entries replace earlier ones."""
    if not given:
        return None
    if not schema.classes:
        raise DataError("--costs applies to classification, but this is regression.")
    costs: dict[tuple[Any, Any], float] = {}
    for text in given:
        # A class may have commas in its own name, so parts are joined until they make an entry.
        parts: list[str] = []
        for part in text.split(","):
            parts.append(part)
            entry = _ENDS_IN_COST.fullmatch(",".join(parts))
            if entry and (mistakes := _mistakes(entry[1], schema.classes)):
                costs |= dict.fromkeys(mistakes, float(entry[2]))
                parts = []
        if parts:
            raise DataError(
                f"Cannot read {','.join(parts)!r} in --costs {text!r}. Write CLASS=COST for missing a class, or "
                f"ACTUAL:PREDICTED=COST for one mistake, with . as the decimal mark. "
                f"The classes are {listed(schema.classes)}."
            )
    return costs


def _mistakes(text: str, classes: tuple[Any, ...]) -> list[tuple[Any, Any]]:
    """The pairs that `CLASS` or `ACTUAL:PREDICTED` means, if any. A class may have a colon in its own name."""
    find = Coder("--costs", "category", classes).find
    if (actual := find(text)) is not None:
        return [(classes[actual], other) for at, other in enumerate(classes) if at != actual]
    for colon in re.finditer(":", text):
        actual, predicted = find(text[: colon.start()]), find(text[colon.end() :])
        if actual is not None and predicted is not None:
            return [(classes[actual], classes[predicted])]
    return []

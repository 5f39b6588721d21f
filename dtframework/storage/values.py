"""Labels, categories, cuts and floats as strict JSON data, and back without loss."""

import base64
import datetime
import json
import math
import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np

from dtframework.arrays import Floats
from dtframework.data import Feature, Kind
from dtframework.errors import ModelFileError

MAX_NESTING = 64
"""How deep a recipe or a label may nest."""

NON_FINITE = {"Infinity": math.inf, "-Infinity": -math.inf, "NaN": math.nan}
_EPOCH, _MICROSECOND = datetime.datetime(1970, 1, 1), datetime.timedelta(microseconds=1)

to_text = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False).encode


def to_bytes(text: str) -> bytes:
    """JSON text as UTF-8. Half a surrogate pair, which UTF-8 cannot hold, becomes its JSON escape."""
    return text.encode(errors="backslashreplace")


def parse(data: bytes, **options: Any) -> Any:
    """Strict JSON as Python data."""

    def refuse(word: str) -> None:
        raise ValueError(f"{word} is not JSON")

    if data.startswith(b"\x80"):
        raise ModelFileError("It looks like a pickle, which can run any code. If you trust it, pass format='pickle'.")
    try:
        return json.loads(data, parse_constant=refuse, **options)
    except RecursionError:
        raise ModelFileError("It is nested too deeply.") from None
    except ValueError as error:
        raise ModelFileError(f"It is cut short, damaged or not JSON ({error}).") from error


def check_plain(data: Any, what: str) -> None:
    """Refuse parsed JSON that could not be copied or written again."""
    level = [data]
    for _ in range(MAX_NESTING):
        if any(type(item) is float and not math.isfinite(item) for item in level):
            raise ModelFileError(f"A number in {what} is too large.")
        nested = (item.values() if type(item) is dict else item for item in level if type(item) in (dict, list))
        if not (level := [item for items in nested for item in items]):
            return
    raise ModelFileError(f"More than {MAX_NESTING} levels are nested in {what}.")


def write_float(number: float) -> float | str:
    """A float; as a word, if JSON has no number for it."""
    return number if math.isfinite(number) else json.dumps(number)


def write_floats(array: Floats) -> list[Any]:
    """An array as nested lists, in which whole numbers lose their `.0`."""
    finite = np.isfinite(array)
    whole = (np.abs(array) < 2**53) & (array == np.floor(array)) & ~((array == 0) & np.signbit(array))
    if whole.all():
        return array.astype(np.int64).tolist()  # type: ignore[no-any-return]
    items = array.astype(object)
    items[whole] = array[whole].astype(np.int64).astype(object)
    items[~finite] = [write_float(number) for number in array[~finite].tolist()]
    return items.tolist()  # type: ignore[no-any-return]


def write_value(value: Any) -> Any:
    """A class or a category: as itself if JSON has its type, else as `{type: content}`."""
    kind = type(value)
    if kind in (str, int, bool) or value is None:
        return value
    if kind is float:
        return value if math.isfinite(value) else {"float": write_float(value)}
    if kind in (datetime.date, datetime.datetime, datetime.time):
        return {kind.__name__: value.isoformat()}
    if kind is datetime.timedelta:
        return {"microseconds": value // _MICROSECOND}
    if kind in (np.datetime64, np.timedelta64):
        return {kind.__name__: [int(value.astype(np.int64)), np.datetime_data(value.dtype)[0]]}
    if kind is bytes:
        return {"bytes": base64.b64encode(value).decode()}
    if kind is tuple:
        return {"tuple": [write_value(item) for item in value]}
    raise ModelFileError(
        f"JSON cannot hold {value!r}, a {kind.__name__}, without running code to load it. "
        "Grow the tree on text, numbers or dates, or save it with format='pickle'."
    )


_READERS: dict[str, tuple[type, Callable[[Any], Any]]] = {
    "float": (str, NON_FINITE.__getitem__),
    "date": (str, datetime.date.fromisoformat),
    "datetime": (str, datetime.datetime.fromisoformat),
    "time": (str, datetime.time.fromisoformat),
    "microseconds": (int, _MICROSECOND.__mul__),
    "datetime64": (list, lambda pair: np.datetime64(*_ticks(*pair))),
    "timedelta64": (list, lambda pair: np.timedelta64(*_ticks(*pair))),
    "bytes": (str, lambda text: base64.b64decode(text, validate=True)),
    "tuple": (list, lambda items: tuple(map(read_value, items))),
}


def _ticks(count: Any, unit: Any) -> tuple[int, Any]:
    if type(count) is not int or unit not in ("ns", "ps", "fs", "as", "us", "D"):
        raise ValueError(unit)
    return count, unit


def read_value(written: Any) -> Any:
    """Undo `write_value`."""
    if type(written) not in (dict, list):
        return written
    try:
        ((tag, content),) = written.items()
        kind, read = _READERS[tag]
        if type(content) is kind:
            return read(content)
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError):
        pass
    raise ModelFileError(f"{shown(written)} is not a class or a category.")


def write_cut(feature: Feature, cut: float) -> Any:
    """A cut in the feature's own terms, where those are exact; else as the number that it is held as."""
    if feature.kind is Kind.ORDERED:
        return {"category": write_value(feature.decode(cut)), "plus": cut % 1}
    if feature.kind in (Kind.DATE, Kind.TIMESTAMP) and cut % 1 == 0:
        return (_EPOCH + int(cut) * _MICROSECOND).isoformat()
    return write_float(cut)


def read_cut(feature: Feature, written: Any) -> float:
    """Undo `write_cut`."""
    try:
        if type(written) in (float, int):
            return float(written)
        if feature.kind is Kind.ORDERED:
            if written.keys() == {"category", "plus"} and 0 <= written["plus"] < 1:
                return float(feature.codes[read_value(written["category"])] + written["plus"])
        elif feature.kind in (Kind.DATE, Kind.TIMESTAMP):
            return float((datetime.datetime.fromisoformat(written) - _EPOCH) // _MICROSECOND)
        else:
            return NON_FINITE[written]
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError):
        pass
    raise ModelFileError(f"{shown(written)} is not a cut of {feature.name!r}.")


def shown(written: Any) -> str:
    """A piece of a file, short enough for a message."""
    return reprlib.repr(written)

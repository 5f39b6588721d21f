"""Strategies as plain data, and back."""

import inspect
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from dtframework.errors import StrategyError
from dtframework.registry import migration
from dtframework.registry.strategies import (
    Strategy,
    create,
    installed,
    interface,
    lookup,
    name_of,
    names,
    parameters,
    plugins,
)


def describe(value: Any) -> Any:
    """A strategy, or anything it holds, as strict JSON data: `{"strategy": name, "kind": group, "parameters": {}}`.

    The name is the registered one. A built-in that has none goes by the name of its class, and any other class by
    its path, such as `"module:Class"`.
    """
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, Strategy):
        return _naming(type(value)) | {"parameters": describe(parameters(value))}
    if isinstance(value, np.ndarray):
        return {"array": describe(value.tolist())}
    if isinstance(value, np.generic):
        return describe(value.item())
    if isinstance(value, float):
        return value if math.isfinite(value) else {"float": repr(value)}
    if isinstance(value, Mapping):
        return {str(key): describe(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [describe(item) for item in value]
    return getattr(value, "__qualname__", None) or str(value)


def restore(described: Any) -> Any:
    """Undo `describe`. Only strategies already defined or installed are made: a file names nothing to import."""
    if isinstance(described, list):
        return tuple(restore(item) for item in described)
    if not isinstance(described, dict):
        return described
    if described.keys() == {"array"} and isinstance(described["array"], list):
        return np.array(restore(described["array"]))
    if described.keys() == {"float"} and isinstance(described["float"], str):
        return float(described["float"])
    if not _is_strategy(described):
        return {key: restore(item) for key, item in described.items()}
    if (cls := _find(described)) is None:
        plugins()  # Loads the installed ones, and the classes that they bring.
        cls = _find(described)
    if cls is None:
        raise StrategyError(f"This needs the strategy {described['strategy']!r}. Install or define it first.")
    return create(cls, [], {key: restore(item) for key, item in _arguments(described, cls).items()})


def migrated(described: Any) -> Any:
    """A copy of a recipe, in which the module paths that 0.1.0 wrote are the names of today."""
    if isinstance(described, list):
        return [migrated(item) for item in described]
    if not isinstance(described, dict):
        return described
    if _is_strategy(described) and "kind" not in described and (cls := _find(described)):
        described = _naming(cls) | {"parameters": _arguments(described, cls)}
    return {key: migrated(item) for key, item in described.items()}


def _is_strategy(described: dict[str, Any]) -> bool:
    texts = (described.get(key, "") for key in ("strategy", "kind", "class"))
    return (
        described.keys() - {"kind", "class"} == {"strategy", "parameters"}
        and isinstance(described["parameters"], dict)
        and all(isinstance(text, str) for text in texts)
    )


def _naming(cls: type[Strategy]) -> dict[str, str]:
    name, is_installed = name_of(cls)
    naming = {"strategy": name or _path(cls), "kind": cls.group}
    # A name from `register` lasts for one process, and another may only import the class.
    return naming | {"class": _path(cls)} if name and not is_installed else naming


def _path(cls: type) -> str:
    is_built_in = cls.__module__.partition(".")[0] == "dtframework"
    return cls.__qualname__ if is_built_in else f"{cls.__module__}:{cls.__qualname__}"


def _arguments(described: dict[str, Any], cls: type) -> dict[str, Any]:
    """The parameters; for a class that replaced the one described, those that it still takes."""
    given: dict[str, Any] = described["parameters"]
    if described["strategy"] not in migration.MOVED:
        return given
    return {key: item for key, item in given.items() if key in inspect.signature(cls).parameters}


def _find(described: dict[str, Any]) -> type[Strategy] | None:
    name, kind = described["strategy"], described.get("kind")
    if kind in _groups() and name in names(interface(kind)):
        return lookup(name, interface(kind))
    path = described.get("class", name)
    if path in migration.MOVED and issubclass(cls := migration.successor(path), Strategy):
        return cls  # type: ignore[no-any-return]
    return _defined(path) or _moved(path)


def _groups() -> list[str]:
    return [base.group for base in Strategy.__subclasses__()]


def _classes() -> list[type[Strategy]]:
    """Every strategy class, the latest first: attrs, and a notebook cell run twice, leave earlier ones behind."""
    found = Strategy.__subclasses__()
    for cls in found:
        found.extend(cls.__subclasses__())
    return found[::-1]


def _defined(path: str) -> type[Strategy] | None:
    return next((cls for cls in _classes() if path == _path(cls)), None)


def _moved(path: str) -> type[Strategy] | None:
    """The built-in or registered class that has a path's name and package, whatever its module now is."""
    module, _, name = path.partition(":")
    package = module.partition(".")[0]
    if package == "dtframework" and (cls := _defined(name)):
        return cls
    found = [cls for group in _groups() for cls in installed(group, package).values() if cls.__qualname__ == name]
    return found[0] if len(set(found)) == 1 else None

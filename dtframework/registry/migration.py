"""Keeping stored objects readable as classes move and grow.

The pickles and recipes of release 0.1.0 name classes by module path. Later ones use registered names, which
do not move.
"""

import functools
import importlib
import pkgutil
import sys
from types import ModuleType
from typing import Any, TypeVar

import attrs

MOVED = {
    "dtframework.default.cautious:Cautious": "dtframework.pruning:Pessimistic",
    "dtframework.default.charged:Charged": "dtframework.criteria:Charged",
    "dtframework.default.charged:ChargedGain": "dtframework.criteria:ChargedGain",
    "dtframework.default.charged:ChargedVariance": "dtframework.criteria:ChargedVariance",
    "dtframework.default.charged:NoNetGain": "dtframework.stopping:NoNetGain",
    "dtframework.default.damped:Damped": "dtframework.pruning:Damped",
    "dtframework.default.validated:Validated": "dtframework.pruning:Validated",
    "dtframework.files:LoadedRecipe": "dtframework.storage.reading:LoadedRecipe",
}
"""For each class of 0.1.0 that is no longer where it was: where it is now, or the class that replaces it."""

_Class = TypeVar("_Class", bound=type)


def successor(path: str) -> Any:
    """The class that a key of `MOVED` stands for."""
    return pkgutil.resolve_name(MOVED[path])


def redirect_pickles() -> None:
    """Let `pickle.load` find the classes in `MOVED`. It imports their old modules, and offers no other hook."""
    for name in {path.partition(":")[0] for path in MOVED}:
        vars(_module(name))["__getattr__"] = functools.partial(_moved_from, name)


def _module(name: str) -> ModuleType:
    """The module of this name, or an empty one in its place."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        _module(name.rpartition(".")[0])
        return sys.modules.setdefault(name, ModuleType(name))


def _moved_from(module: str, name: str) -> Any:
    if f"{module}:{name}" not in MOVED:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return successor(f"{module}:{name}")


def unpickles_with_defaults(cls: _Class) -> _Class:
    """Make an attrs class load a pickle from before it had some field, by giving that field its default."""
    if (set_state := vars(cls).get("__setstate__")) is None:
        return cls

    def with_defaults(self: Any, state: Any) -> None:
        set_state(self, state)
        for field in attrs.fields(cls):
            if field.default is not attrs.NOTHING and not hasattr(self, field.name):
                object.__setattr__(self, field.name, _default(field, self))

    cls.__setstate__ = with_defaults  # type: ignore[attr-defined]
    return cls


def _default(field: Any, instance: Any) -> Any:
    value = field.default
    if hasattr(value, "takes_self"):  # An `attrs.Factory`.
        value = value.factory(instance) if value.takes_self else value.factory()
    return field.converter(value) if field.converter else value

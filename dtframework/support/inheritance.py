"""Finding the class that a strategy gets a hook from."""

import functools
import inspect
from types import FunctionType
from typing import Any


@functools.lru_cache(maxsize=4096)
def owner(cls: type, name: str) -> type:
    """The first class in the method resolution order to define an attribute; `object` if none does.

    A method that only calls `super()` defines nothing, so adding one cannot change how a strategy is run.
    """
    defining = (base for base in cls.__mro__ if name in vars(base) and not _only_calls_super(vars(base)[name], name))
    return next(defining, object)


def withdraw(cls: type, interface: type, declarations: tuple[str, ...], hooks: tuple[str, ...]) -> None:
    """Reset the declarations that a class inherits from above the hooks that they make promises about."""
    order = cls.__mro__.index
    newest_hook = min(order(owner.__wrapped__(cls, hook)) for hook in hooks)
    for name in declarations:
        if order(owner.__wrapped__(cls, name)) > newest_hook:
            setattr(cls, name, inspect.getattr_static(interface, name))


def _only_calls_super(method: Any, name: str) -> bool:
    """Whether a method compiles to the same instructions as `return super().name(its arguments)`."""
    if not isinstance(method, FunctionType) or method.__code__.co_names != ("super", name):
        return False
    parameters = inspect.signature(method).parameters.values()
    first, *rest = (str(one.replace(default=one.empty, annotation=one.empty)) for one in parameters)
    namespace: dict[str, Any] = {}
    exec(f"class Model:\n def {name}({', '.join([first, *rest])}): return super().{name}({', '.join(rest)})", namespace)
    return bool(getattr(namespace["Model"], name).__code__.co_code == method.__code__.co_code)

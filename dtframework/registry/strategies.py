"""Finding strategies by name, through entry points that are listed at first need and loaded at first use."""

import ast
import contextlib
import copyreg
import difflib
import functools
import inspect
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, SupportsIndex, TypeVar

import attrs

from dtframework.errors import StrategyError
from dtframework.registry.migration import unpickles_with_defaults
from dtframework.support.inheritance import owner

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint


class Strategy:
    """The base of the seven strategy interfaces.

    Attributes:
        group: The interface's entry-point group, after `dtframework.`.
    """

    group: ClassVar[str]

    def overrides(self, hook: str) -> bool:
        """Whether this strategy replaces its interface's default for a hook."""
        return _overrides(type(self), hook)  # type: ignore[arg-type]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in parameters(self).items())})"

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """An installed strategy is pickled under its registered name, so that its class is free to move."""
        name, is_installed = name_of(type(self))
        usual = super().__reduce_ex__(max(int(protocol), 2))
        if not is_installed or usual[:2] != (copyreg.__newobj__, (type(self),)):  # type: ignore[attr-defined]
            return super().__reduce_ex__(protocol)
        return (_unpickle, (self.group, name), *usual[2:])

    @classmethod
    def __attrs_init_subclass__(cls) -> None:
        unpickles_with_defaults(cls)


def _unpickle(group: str, name: str) -> Strategy:
    """An instance for pickle to fill. Pickles name this function, so it must stay here."""
    cls = lookup(name, interface(group))
    return cls.__new__(cls)


def parameters(strategy: Any) -> dict[str, Any]:
    """The keywords that would make a strategy again.

    A plain class should keep each argument of `__init__` under its name, perhaps after an underscore. If it does
    not, these are its public attributes.
    """
    cls = type(strategy)
    if attrs.has(cls):
        return {field.alias: getattr(strategy, field.name) for field in attrs.fields(cls) if field.init}
    try:
        return {
            name: getattr(strategy, name if hasattr(strategy, name) else f"_{name}")
            for name in inspect.signature(cls).parameters
        }
    except AttributeError:
        return {name: value for name, value in vars(strategy).items() if not name.startswith("_")}


@functools.lru_cache(maxsize=1024)
def _overrides(cls: type, hook: str) -> bool:
    interface = next(base for base in cls.__mro__ if Strategy in base.__bases__)
    return owner(cls, hook) is not owner(interface, hook)


S = TypeVar("S", bound=Strategy)
_registered: dict[tuple[str, str], type[Strategy]] = {}


def interface(group: str) -> type[Strategy]:
    """The interface of an entry-point group, for layers that cannot import it."""
    return next(base for base in Strategy.__subclasses__() if base.group == group)


@functools.cache
def _entry_points(group: str) -> dict[str, list["EntryPoint"]]:
    from importlib.metadata import entry_points

    found: dict[str, list[EntryPoint]] = {}
    for point in entry_points(group=f"dtframework.{group}"):
        found.setdefault(point.name, []).append(point)
    return found


def _origin(point: "EntryPoint") -> str:
    return point.dist.name if point.dist else point.module


def _load(point: "EntryPoint", base: type[S]) -> type[S]:
    """Load one entry point. A built-in keeps its name against a duplicate; two plugins both lose it."""
    what = f"{point.name!r} from {_origin(point)}"
    rivals = [_origin(other) for other in _entry_points(base.group)[point.name] if other is not point]
    if rivals and _origin(point) != "dtframework":
        raise StrategyError(f"{what} is a duplicate: {', '.join(rivals)} registers that name too. Uninstall one.")
    try:
        loaded = point.load()
    except (Exception, SystemExit) as error:
        raise StrategyError(f"{what} is broken: {type(error).__name__}: {error}") from error
    if not (isinstance(loaded, type) and issubclass(loaded, base)):
        raise StrategyError(f"{what} is {loaded!r}, which is not a subclass of {base.__name__}.")
    return loaded


def register(name: str, strategy: type[S]) -> type[S]:
    """Give a class from a script or notebook a name, for this process.

    Args:
        name: The name. Registering it again replaces the class, unless an installed package owns it.
        strategy: A subclass of one of the seven interfaces.
    """
    if not (isinstance(strategy, type) and issubclass(strategy, Strategy)):
        raise StrategyError(f"{strategy!r} is not a subclass of a strategy interface, such as SplitCriterion.")
    for point in _entry_points(strategy.group).get(name, []):
        raise StrategyError(f"The name {name!r} belongs to {_origin(point)}. Choose another.")
    _registered[strategy.group, name] = strategy
    return strategy


def names(base: type[Strategy]) -> list[str]:
    """The registered names of one kind of strategy."""
    return sorted({*_entry_points(base.group), *(name for group, name in _registered if group == base.group)})


@functools.cache
def installed(group: str, package: str) -> dict[str, type[Strategy]]:
    """The working strategies of one kind that a top-level package registers, by name."""
    found = {}
    for name, points in sorted(_entry_points(group).items()):
        for point in points:
            if point.module.partition(".")[0] == package:
                with contextlib.suppress(StrategyError):
                    found[name] = _load(point, interface(group))
    return found


def name_of(cls: type[Strategy]) -> tuple[str | None, bool]:
    """A class's registered name, if it has one; and whether that comes from an installed package."""
    for name, known in installed(cls.group, cls.__module__.partition(".")[0]).items():
        if known is cls:
            return name, True
    return next((name for (_, name), known in _registered.items() if known is cls), None), False


def lookup(name: str, base: type[S]) -> type[S]:
    """The class that a name stands for."""
    if (base.group, name) in _registered:
        return _registered[base.group, name]  # type: ignore[return-value]
    if points := _entry_points(base.group).get(name):
        return _load(min(points, key=lambda point: _origin(point) != "dtframework"), base)
    near = difflib.get_close_matches(name.lower(), names(base))
    hint = f" Did you mean {' or '.join(map(repr, near))}?" if near else ""
    raise StrategyError(f"No {base.__name__} is named {name!r}.{hint} Available: {', '.join(names(base))}.")


def resolve(given: object, base: type[S]) -> S:
    """A strategy from an instance, a class, a name, or a name with parameters like `"tsallis:q=1.5"`."""
    if isinstance(given, base):
        return given
    if isinstance(given, type) and issubclass(given, base):
        return create(given, [], {})
    if not isinstance(given, str):
        raise StrategyError(f"Expected a {base.__name__} or the name of one, not {given!r}.")
    name, _, text = given.partition(":")
    pairs = [part.rpartition("=") for part in text.split(",") if part.strip()]
    positional = [_literal(value) for key, _, value in pairs if not key]
    keywords = {key.strip(): _literal(value) for key, _, value in pairs if key}
    return create(lookup(name.strip(), base), positional, keywords)


def _literal(text: str) -> Any:
    words = {"true": True, "false": False, "none": None}
    try:
        return ast.literal_eval(text.strip())
    except (ValueError, SyntaxError):
        return words.get(text.strip().lower(), text.strip())


def create(cls: type[S], positional: list[Any], keywords: Mapping[str, Any]) -> S:
    """An instance; or an error that lists the class's parameters."""
    try:
        return cls(*positional, **keywords)
    except (TypeError, ValueError) as error:
        accepted = ", ".join(inspect.signature(cls).parameters) or "none"
        raise StrategyError(
            f"Cannot make {cls.__name__} (parameters: {accepted}): {error.args[0] if error.args else error}"
        ) from error


@attrs.frozen
class Plugin:
    """One registered strategy.

    Attributes:
        name: The name that selects it.
        kind: Its entry-point group, such as `"criteria"`.
        origin: The distribution, or for `register` the module, that provides it.
        summary: The first line of its docstring.
        error: Why it cannot be used, if it cannot.
    """

    name: str
    kind: str
    origin: str
    summary: str = ""
    error: str | None = None


def plugins() -> list[Plugin]:
    """Load and list every registered strategy, broken ones included."""
    found = [Plugin(name, kind, cls.__module__, _summary(cls)) for (kind, name), cls in _registered.items()]
    for base in Strategy.__subclasses__():
        for name, points in _entry_points(base.group).items():
            for point in points:
                try:
                    found.append(Plugin(name, base.group, _origin(point), _summary(_load(point, base))))
                except StrategyError as error:
                    found.append(Plugin(name, base.group, _origin(point), error=str(error)))
    return sorted(found, key=lambda plugin: (plugin.kind, plugin.name, plugin.origin))


def _summary(cls: type) -> str:
    return (cls.__doc__ or "").strip().partition("\n")[0]

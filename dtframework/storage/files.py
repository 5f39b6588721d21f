"""Saving and loading trees: choosing the serializer, and touching the disk."""

import contextlib
import difflib
import os
import stat
from collections.abc import Iterator
from typing import Any, ClassVar, Protocol, cast

from dtframework import registry
from dtframework.errors import ModelFileError, StrategyError, blame

MAX_BYTES = 2**30
"""The size of the largest file that is loaded, and so of the largest that a loadable format saves."""

_EXPORTS = ("sql", "py", "onnx")
_OTHER_FORMATS = {"csv", "tsv", "xlsx", "parquet", "arff", "xml", "pmml", "yaml", "yml", "toml", "md", "gz", "zip"}
_OTHER_FORMATS |= {"jpg", "jpeg", "gif", "webp", "tif", "tiff", "bmp", "eps", "gv", "pkl", "joblib", "npz"}


class Format(Protocol):
    """The part of `Serializer` that files need."""

    runs_code: ClassVar[bool]

    def dumps(self, tree: Any, **options: Any) -> bytes: ...
    def loads(self, data: bytes, **options: Any) -> Any: ...
    def overrides(self, hook: str) -> bool: ...


def save(tree: Any, path: str | os.PathLike[str], serializer: Format, options: dict[str, Any]) -> None:
    """Write a tree to a file. If that fails, an earlier file of that name is left whole."""
    name = os.fsdecode(path)
    with _naming("save", name), blame(serializer):
        data = serializer.dumps(tree, **options)
        if not isinstance(data, bytes):
            raise StrategyError(f"dumps must return bytes, not {type(data).__name__}")
        if serializer.overrides("loads"):
            _check_size(len(data))
    write_atomically(name, data)


def load(path: str | os.PathLike[str], format: str | Format | None, options: dict[str, Any]) -> Any:
    """The tree in a file: see `dtframework.load`."""
    name = os.fsdecode(path)
    serializer = _named(name, format) or _resolve("json")
    with _naming("load", name):
        if format is None and serializer.runs_code:
            raise ModelFileError(
                f"Loading this format can run any code. If you trust the file, pass format={_suffix(name)!r}."
            )
        with open(name, "rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe.
            _check_size(size)
            data = file.read(size or MAX_BYTES + 1)
        _check_size(len(data))
        with blame(serializer):
            return serializer.loads(data, **options)


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace a file's content all at once, keeping its permissions and any symbolic link to it."""
    name = os.fsdecode(path)
    with _naming("write", name):
        try:
            mode = os.stat(name).st_mode
        except FileNotFoundError:
            mode = None
        if mode is not None:
            with open(name, "ab") as file:  # Renaming alone would replace a write-protected file.
                if not stat.S_ISREG(mode):  # A pipe or a device must stay one.
                    file.write(data)
                    return
        target = os.path.realpath(name)
        temporary = os.path.join(os.path.dirname(target), f".dtframework-{os.urandom(8).hex()}.tmp")
        try:
            with open(temporary, "xb") as file:
                if mode is not None:
                    os.chmod(temporary, stat.S_IMODE(mode))
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            os.replace(temporary, target)
        finally:
            with contextlib.suppress(OSError):
                os.unlink(temporary)


@contextlib.contextmanager
def _naming(action: str, name: str) -> Iterator[None]:
    """Put the file's name in errors."""
    try:
        yield
    except (ModelFileError, OSError) as error:
        cause = f"{error.strerror or error}." if isinstance(error, OSError) else error
        raise ModelFileError(f"Cannot {action} {name!r}: {cause}") from error


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ModelFileError(f"A model file is limited to {MAX_BYTES:,} bytes, and this one has {size:,}.")


def _suffix(name: str) -> str:
    return os.path.splitext(name)[1][1:].lower()


def _formats() -> list[str]:
    return registry.names(registry.interface("serializers"))


def _resolve(format: object) -> Format:
    if isinstance(format, str) and format in _EXPORTS and format not in _formats():
        raise ModelFileError(f"The format {format!r} needs a plugin. Install dtframework-export.")
    return cast(Format, registry.resolve(format, registry.interface("serializers")))


def _named(name: str, format: object) -> Format | None:
    """The serializer that the caller or the file's suffix names, if any."""
    if format is not None:
        return _resolve(format)
    return _resolve(_suffix(name)) if _suffix(name) in (*_formats(), *_EXPORTS) else None


def choose(name: str, format: object = None, described: object = None) -> Format:
    """The serializer to save with: the one named; else the Builder's, as `described` in a recipe; else JSON,
    unless the suffix shows that something else was meant."""
    if named := _named(name, format):
        return named
    if described:
        return _resolve(registry.restore(described))
    suffix = _suffix(name)
    near = [known for known in (*_formats(), *_EXPORTS) if sorted(known) == sorted(suffix)]
    near = near or difflib.get_close_matches(suffix, {*_formats(), *_EXPORTS}, 1, 0.7)
    if near or suffix in _OTHER_FORMATS:
        hint = f" Did you mean .{near[0]}?" if near else ""
        raise ModelFileError(
            f"Cannot save {name!r}: no format is named {suffix!r}.{hint} "
            f"Use one of these as the suffix or the format: {', '.join(_formats())}."
        )
    return _resolve("json")

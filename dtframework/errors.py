"""The errors that dtframework raises. Each message names the cause and what to do about it."""

__all__ = ["DTFrameworkError", "DataError", "DataWarning", "ModelFileError", "StrategyError"]


class DTFrameworkError(ValueError):
    """Base class of every error that a user's input can cause."""


class DataError(DTFrameworkError):
    """A table, file, column or row cannot be used as given."""


class DataWarning(UserWarning):
    """Data can be used, but is probably not what was meant."""


class StrategyError(DTFrameworkError):
    """A strategy is unknown, is set up wrongly, or misbehaved."""

    strategy: str | None = None


class ModelFileError(DTFrameworkError):
    """A tree cannot be saved to or loaded from a file."""


class blame:
    """A context that turns any failure inside it into a `StrategyError` naming the strategy."""

    __slots__ = ("strategy",)

    def __init__(self, strategy: object) -> None:
        self.strategy = strategy

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not isinstance(error, Exception) or isinstance(error, DataError | ModelFileError | MemoryError):
            return
        if isinstance(error, StrategyError) and error.strategy is not None:
            return  # A strategy that this one called is at fault, and is named already.
        cause = str(error) if isinstance(error, StrategyError) else f"{type(error).__name__}: {error}"
        blamed = StrategyError(f"{self.strategy!r} failed: {cause}")
        blamed.strategy = repr(self.strategy)
        raise blamed from error

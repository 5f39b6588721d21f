"""For `cli/growing.py`, until it imports `dtframework.storage.files`."""

from dtframework.storage.files import choose

__all__ = ["choose"]

"""`load`."""

import os
from typing import Any

from dtframework.serializers.base import Serializer
from dtframework.storage import files
from dtframework.tree import Tree


def load(path: str | os.PathLike[str], format: str | Serializer | None = None, **options: Any) -> Tree:
    """Read a tree from a file.

    Args:
        path: The file.
        format: A serializer or its name. By default, the one named like the file's suffix, else JSON.
            A format that can run code, as `"pickle"` can, is used only if it is given here.
        **options: Passed to the serializer.

    Raises:
        ModelFileError: The file is unreadable, damaged, too large or from a newer release.
    """
    tree: Tree = files.load(path, format, options)
    return tree

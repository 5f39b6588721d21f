"""Python's own format."""

import pickle
from typing import Any

import attrs

from dtframework.errors import ModelFileError
from dtframework.serializers.base import Serializer
from dtframework.storage.writing import check_loadable
from dtframework.tree import Tree


@attrs.frozen
class Pickle(Serializer):
    """A Python pickle. Loading one can run any code, so it takes `format="pickle"`, whatever the suffix.

    It is faster than `Json`, and holds labels of any type. Prefer `Json` for anything that is shared.

    Examples:
        >>> import dtframework as dt
        >>> tree = dt.Builder.id3().build(dt.datasets.weather(), target="play")
        >>> Pickle().loads(Pickle().dumps(tree)) == tree
        True
    """

    runs_code = True

    def dumps(self, tree: Tree, **options: Any) -> bytes:
        """The tree as a pickle. The option `protocol` is that of `pickle.dumps`."""
        self.check_options(options, "protocol")
        check_loadable(tree.store)
        return pickle.dumps(tree, **options)

    def loads(self, data: bytes, **options: Any) -> Tree:
        """The tree in a pickle that you trust."""
        self.check_options(options)
        try:
            tree = pickle.loads(data)
        except ModelFileError:
            raise
        except Exception as error:  # A damaged pickle can raise anything.
            raise ModelFileError(f"It is not a whole pickle ({type(error).__name__}: {error}).") from error
        if not isinstance(tree, Tree):
            raise ModelFileError(f"It holds a {type(tree).__name__}, not a tree.")
        check_loadable(tree.store)
        return tree

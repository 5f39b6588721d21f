"""Export-only serializers: the views of a tree, as files."""

import io
from typing import Any, ClassVar

import attrs

from dtframework.serializers.base import Serializer
from dtframework.tree import Tree
from dtframework.views import dot, page
from dtframework.views.outline import Outline


@attrs.frozen
class Text(Serializer):
    """What `print(tree)` shows, in UTF-8. Takes the options of `Tree.to_text`.

    Examples:
        >>> import dtframework as dt
        >>> Text().dumps(dt.Builder.id3().build(dt.datasets.weather()))[:28]
        b'Classification tree for play'
    """

    def dumps(self, tree: Tree, **options: Any) -> bytes:
        """The text."""
        return f"{tree.to_text(**options)}\n".encode()


@attrs.frozen
class Dot(Serializer):
    """Graphviz's DOT language. Takes `event` and `max_depth`; by default every node is written."""

    def dumps(self, tree: Tree, event: Any = None, **options: Any) -> bytes:
        """The source of the graph."""
        return dot.to_dot(Outline(tree.store, event), **options).encode()


@attrs.frozen
class GraphML(Serializer):
    """The graph of `Tree.to_networkx` as GraphML, for Gephi, yEd or Cytoscape."""

    def dumps(self, tree: Tree, **options: Any) -> bytes:
        """The document."""
        import networkx as nx

        # Keys are numbered: nodes and edges have attributes of the same names, and ids must be distinct.
        nx.write_graphml(tree.to_networkx(**options), file := io.BytesIO())
        return file.getvalue()


@attrs.frozen
class Html(Serializer):
    """One page that needs no network, to explore the tree and try rows. Takes `event`, `title` and `max_depth`."""

    def dumps(self, tree: Tree, event: Any = None, **options: Any) -> bytes:
        """The page."""
        return page.to_html(Outline(tree.store, event), **options).encode()


@attrs.frozen
class _Drawing(Serializer):
    suffix: ClassVar[str]

    def dumps(self, tree: Tree, event: Any = None, **options: Any) -> bytes:
        """The picture."""
        from dtframework.views.plot import render

        return render(Outline(tree.store, event), self.suffix, **options)


@attrs.frozen
class Png(_Drawing):
    """The picture of `Tree.plot` in pixels. Takes its options, and `dpi`."""

    suffix = "png"


@attrs.frozen
class Svg(_Drawing):
    """The picture of `Tree.plot` as SVG, with its glyphs embedded. Takes its options."""

    suffix = "svg"


@attrs.frozen
class Pdf(_Drawing):
    """The picture of `Tree.plot` as one PDF page. Takes its options."""

    suffix = "pdf"

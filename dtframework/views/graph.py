"""A tree as a networkx graph."""

from typing import Any

from dtframework.nodes.store import NodeStore
from dtframework.views.outline import Outline
from dtframework.views.words import inert


def to_networkx(outline: Outline) -> Any:
    """A `DiGraph` of the stored nodes, by id, whose attributes are all text, numbers or booleans."""
    import networkx as nx

    store, summary = outline.store, outline.summary
    edges = {b.node: b for b in outline.walk() if b.depth and not b.stops}
    across = _across(store)
    graph = nx.DiGraph(name=outline.title, task=outline.schema.task)
    graph.add_nodes_from((node, _attributes(outline, node, across[node])) for node in range(len(store)))
    for node in range(1, len(store)):
        parent, condition = edges[node].parent, edges[node].condition
        assert condition is not None
        graph.add_edge(
            parent,
            node,
            branch=node - int(store.child_start[parent]),
            label=condition.label(),
            condition=str(condition),
            missing=bool(condition.missing),
            rows=float(summary.rows[node]),
        )
    return graph


def _attributes(outline: Outline, node: int, x: float) -> dict[str, Any]:
    store, summary = outline.store, outline.summary
    is_leaf, depth, prediction = bool(store.is_leaf[node]), int(store.depth[node]), outline.prediction(node)
    found = {
        "label": outline.verdict(node) if is_leaf else inert(outline.feature(node)),
        "is_leaf": is_leaf,
        "depth": depth,
        "prediction": prediction if isinstance(prediction, int | float) else outline.verdict(node),
        "rows": float(summary.rows[node]),
        "weight": float(summary.weight[node]),
        "x": x,
        "y": float(-depth),
    }
    if is_leaf:
        found["stop_reason"] = inert(store.stop_reason[node])
    else:
        found.update(feature=found["label"], score=float(store.score[node]), forced=bool(store.forced[node]))
    if outline.classes:
        found["counts"] = outline.tally(node)
    if summary.rows[node]:
        columns = ({"share": outline.estimates.confidence} if outline.classes else {}) | outline.contrast
        found |= {name: float(column[node]) for name, column in columns.items()}
    return found


def _across(store: NodeStore) -> list[float]:
    """Positions that put the leaves one apart, and each other node over the middle of its leaves."""
    parents, span = store.parent.tolist(), store.is_leaf.astype(int).tolist()
    for node in range(len(store) - 1, 0, -1):
        span[parents[node]] += span[node]
    left = [0] * len(store)
    for node in range(1, len(store)):
        left[node] = left[node - 1] + span[node - 1] if parents[node] == parents[node - 1] else left[parents[node]]
    return [start + (leaves - 1) / 2 for start, leaves in zip(left, span, strict=True)]


def positions(graph: Any) -> dict[int, tuple[float, float]]:
    """The `pos` argument of `networkx.draw`, from a graph that `Tree.to_networkx` made."""
    return {node: (data["x"], data["y"]) for node, data in graph.nodes(data=True)}

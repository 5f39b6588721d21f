"""A tree as one self-contained HTML page."""

import html
import json
import math
import string
from importlib import resources
from typing import Any

from dtframework.views.cards import Deck
from dtframework.views.outline import STARRED, Branch, Outline, check_depth
from dtframework.views.words import exact, inert


def to_html(outline: Outline, title: str | None = None, max_depth: int | None = None) -> str:
    """The page holds every node, and opens unfolded to `max_depth`; by default, as far as fits on a screen."""
    check_depth(max_depth)
    deck, store = Deck(outline), outline.store
    features = {}
    for column in store.used:
        feature = outline.schema.features[column]
        features[column] = {
            "name": inert(feature.name),
            "kind": feature.kind,
            "values": list(map(exact, feature.categories)),
        }
    tree = {
        "features": features,
        "target": inert(outline.schema.targets[0]),
        "classes": outline.classes,
        "colours": deck.colours,
        "outputs": [] if outline.classes else list(map(inert, outline.outputs)),
        "scale": None if outline.classes else [outline.number(deck.low), outline.number(deck.high)],
        "costs": None if store.costs is None else store.costs.tolist(),
        "starred": STARRED,
        "notes": outline.notes,
        "columns": _columns(outline),
        "openDepth": None if max_depth is None else int(max_depth),
        "boxes": [_box(deck, branch) for branch in outline.walk() if branch.is_shown],
    }
    data = json.dumps(tree, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    folder = resources.files("dtframework.views")
    template, style, script = (folder.joinpath(f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js"))
    return string.Template(template).substitute(
        title=html.escape(outline.title if title is None else inert(title)),
        data=data.replace("<", "\\u003c"),  # So that no label can close the script element.
        style=style,
        script=script,
    )


def _columns(outline: Outline) -> list[str]:
    """The headings of a node's table of classes."""
    return ["rows", "by weight" if outline.estimates.by_weight else "share", *outline.contrast]


def _classes(outline: Outline, node: int) -> dict[int, list[float]]:
    """The rows and the share of each class that a node holds."""
    pairs = zip(outline.summary.counts[node].tolist(), outline.estimates.shares[node].tolist(), strict=True)
    return {at: [float(f"{count:.12g}"), round(share, 6)] for at, (count, share) in enumerate(pairs) if count}


def _box(deck: Deck, branch: Branch) -> dict[str, Any]:
    outline, node, card = deck.outline, branch.node, deck.card(branch)
    store = outline.store
    box: dict[str, Any] = {
        name: getattr(card, name) for name in ("shape", "label", "aside", "title", "detail", "colour")
    }
    box.update(id=node, parent=branch.parent, rows=card.rows, verdict=outline.verdict(node))
    if branch.depth:
        box["condition"] = branch.path[outline.column(branch.parent)].text(200)
    if branch.stops:
        return box
    box["value"] = outline.summary.value[node].tolist()
    box["classes"] = _classes(outline, node)
    box["bar"] = [(round(start, 3), round(end, 3), colour) for start, end, colour in deck.bar(node)]
    if store.share[node]:
        box["share"] = float(store.share[node])
    if store.is_leaf[node]:
        return box | {"reason": inert(store.stop_reason[node])}
    # JSON has no infinity, so such a cut goes as text.
    tests = [
        {"column": column, **test._asdict(), "points": [p if math.isfinite(p) else json.dumps(p) for p in test.points]}
        for column, test in outline.tests(node)
    ]
    return box | {
        "tests": tests,
        "missing": int(store.missing[node]),
        "surrogates": outline.surrogates(node) if len(tests) > 1 else [],
        "leaves": outline.leaves_below[node],
    }

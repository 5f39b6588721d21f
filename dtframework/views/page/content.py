"""All that the page's scripts know about a tree, as data for JSON."""

import itertools
import json
import math
from typing import Any

import numpy as np

from dtframework.arrays import Floats
from dtframework.views import folding, rates, stop_reasons
from dtframework.views.cards import Card, Deck
from dtframework.views.colours import OTHER, ink_on
from dtframework.views.conditions import Test
from dtframework.views.outline import Outline
from dtframework.views.shading import Shading, class_colours, shading_of
from dtframework.views.words import exact, inert, quoted

_MOST_ENDS_AT_FIRST = 30
_LISTED_IN_STEPS, _LISTED_IN_RULES = 8, 400


def content(outline: Outline, max_depth: int | None) -> dict[str, Any]:
    """The tree's features, legend and boxes. The boxes are depth first, in a column for each field, to save room."""
    store, deck = outline.store, Deck(outline)
    cards = [deck.card(branch) for branch in outline.walk() if branch.is_shown]
    shading, colours = shading_of(outline, np.arange(len(store))), class_colours(outline)
    rate_name, figures = _figures(outline)
    boxes = [_looks(deck, shading, card) | _facts(outline, card, figures) for card in cards]
    return {
        "features": _features(outline),
        "target": inert(outline.schema.targets[0]),
        "classes": outline.classes,
        "event": outline.event,
        "colours": [colours.get(at, OTHER) for at in range(len(outline.classes))] if outline.event is None else None,
        "outputs": [] if outline.classes else list(map(inert, outline.outputs)),
        "spans": [] if outline.classes else [min(span, 1e308) for span in outline.spans],
        "costs": None if store.costs is None else store.costs.tolist(),
        "keys": shading.keys,
        "notes": [*outline.notes, shading.note, *deck.notes(cards)],
        "probabilityName": outline.probability_name,
        "rateName": rate_name,
        "classColumns": ["rows", "by weight" if outline.estimates.by_weight else "share"]
        + [outline.probability_name] * outline.estimates.any_moved,
        "openDepth": None if max_depth is None else int(max_depth),
        "openOrder": folding.most_important(store, _MOST_ENDS_AT_FIRST),
        "boxes": {name: [box.get(name) for box in boxes] for name in dict.fromkeys(itertools.chain(*boxes))},
    }


def _features(outline: Outline) -> list[dict[str, Any]]:
    """The features that the tree tests: those of its own splits from the root down, then those of surrogates."""
    store = outline.store
    own = store.splits.feature[store.split_start[:-1][~store.is_leaf]].tolist()
    found = []
    for column in dict.fromkeys([*own, *store.used]):
        feature = outline.schema.features[column]
        values = [(exact(category), quoted(category)) for category in feature.categories]
        found.append({"column": column, "name": inert(feature.name), "kind": feature.kind, "values": values})
    return found


def _figures(outline: Outline) -> tuple[str, Floats]:
    """What the table of leaves calls their rate, and `(nodes, 4)` that rate, its interval and its lift."""
    store, estimates = outline.store, outline.estimates
    if outline.event is not None:
        return "rate", np.column_stack(outline.rates)
    figures = np.full((len(store), 4), np.nan)
    if outline.classes:
        figures[:, 0] = estimates.confidence
        figures[:, 3] = rates.quotient(estimates.confidence, estimates.shares[0, store.label])
        return "share", figures
    if outline.has_spread and estimates.mean is not None:
        means = rates.means(estimates.mean[:, 0], store.summary.deviation[:, 0], store.summary.evidence)
        return "mean", np.column_stack(means)
    return "", figures


def _looks(deck: Deck, shading: Shading, card: Card) -> dict[str, Any]:
    """What is drawn, and the branch into it in words."""
    branch, outline = card.branch, deck.outline
    box: dict[str, Any] = {name: value for name, value in card._asdict().items() if name != "branch"}
    box.update(id=branch.node, parent=branch.parent, verdict=outline.verdict(branch.node))
    if card.rows:
        fill, edge = shading.colours(branch.node, is_end=card.shape != "split")
        bar = [(round(start, 3), round(end, 3), colour) for start, end, colour in shading.bar(branch.node)]
        box.update(fill=fill, edge=edge, ink=ink_on(fill), bar=bar)
    if branch.condition:
        merged = branch.path[outline.column(branch.parent)]
        aside = merged.aside(missing=deck.asides.names_missing(branch.parent), unseen=False)
        box.update(condition=merged.text(_LISTED_IN_RULES, aside=aside), test=branch.condition.test(_LISTED_IN_STEPS))
    return box


def _facts(outline: Outline, card: Card, figures: Floats) -> dict[str, Any]:
    """What a node holds and predicts, and where it sends rows."""
    store, node = outline.store, card.branch.node
    if card.branch.stops:
        return {}
    pairs = zip(outline.summary.counts[node].tolist(), outline.estimates.shares[node].tolist(), strict=True)
    box: dict[str, Any] = {
        "value": outline.summary.value[node].tolist(),
        "classes": {at: [count, share] for at, (count, share) in enumerate(pairs) if count},
        "figures": [number if card.rows and math.isfinite(number) else None for number in figures[node].tolist()],
        "share": float(store.share[node]) or None,
    }
    if store.is_leaf[node]:
        return box | {"reason": stop_reasons.in_words(store.stop_reason[node])}
    tests = [_test(*pair) for pair in outline.tests(node)]
    for test, ways in zip(tests[1:], outline.surrogate_ways(node), strict=True):
        test["ways"] = [(way.text(_LISTED_IN_STEPS), branch) for way, branch in ways]
    return box | {"tests": tests, "missing": int(store.missing[node]), "leaves": outline.leaves_below[node]}


def _test(column: int, test: Test) -> dict[str, Any]:
    points = [point if math.isfinite(point) else json.dumps(point) for point in test.points]  # JSON has no infinity.
    return {"column": column, **test._asdict(), "points": points}

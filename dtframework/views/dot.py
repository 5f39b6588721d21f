"""A tree in Graphviz's DOT language."""

import textwrap

import numpy as np

from dtframework.views.cards import Deck
from dtframework.views.colours import ink_on
from dtframework.views.outline import Outline
from dtframework.views.shading import shading_of

_STYLES = {"split": "filled", "leaf": "rounded,filled", "empty": "rounded,dotted", "folded": "rounded,dashed,filled"}
_LONGEST_STRING = 2000  # Graphviz refuses a quoted string of more than 16 kB, but joins strings with "+".


def to_dot(outline: Outline, max_depth: int | None = None) -> str:
    """Nodes are named by their ids; an empty branch ends in `"ID.empty"`."""
    deck = Deck(outline)
    cards = [deck.card(b, folded=b.depth == max_depth) for b in outline.walk(max_depth) if b.is_shown]
    shading = shading_of(outline, np.array([card.branch.node for card in cards]))
    heading = [outline.title, *outline.notes, *deck.notes(cards)]
    lines = [
        "digraph tree {",
        f'  graph [label={_string(*heading)}, labelloc=t, fontname="Helvetica", ordering=out];',
        '  node [shape=box, fontname="Helvetica", color="#5B6673"];',
        '  edge [fontname="Helvetica", color="#8793A0"];',
    ]
    for card in cards:
        branch = card.branch
        name = f'"{branch.node}.empty"' if branch.stops else branch.node
        fill = shading.colours(branch.node, is_end=card.shape != "split")[0] if card.rows else "#ffffff"
        label = _string(card.title, card.figure, *card.details, outline.tally(branch.node, 3) if card.rows else "")
        style = f'style="{_STYLES[card.shape]}", fillcolor="{fill}", fontcolor="{ink_on(fill)}"'
        lines.append(f"  {name} [label={label}, {style}];")
        if branch.condition:
            words = branch.condition.label() if card.is_abridged else card.label
            test = _string(*textwrap.wrap(words, 60, break_long_words=False, break_on_hyphens=False), card.aside)
            lines.append(f"  {branch.parent} -> {name} [label={test}];")
    return "\n".join([*lines, "}", ""])


def _string(*lines: str) -> str:
    """Lines as a label. Graphviz reads backslashes and HTML entities in one."""
    text = "\n".join(filter(None, lines))
    parts = (text[at : at + _LONGEST_STRING] for at in range(0, len(text) or 1, _LONGEST_STRING))
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})
    return " + ".join(f'"{part.translate(escapes)}"' for part in parts)

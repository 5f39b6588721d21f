"""A tree in Graphviz's DOT language."""

from dtframework.views.cards import Deck, blend
from dtframework.views.outline import Outline

_STYLES = {"split": "filled", "leaf": "rounded,filled", "empty": "rounded,dotted", "folded": "rounded,dashed"}
_LONGEST_STRING = 2000  # Graphviz refuses a quoted string of more than 16 kB, but joins strings with "+".


def to_dot(outline: Outline, max_depth: int | None = None) -> str:
    """Nodes are named by their ids; an empty branch ends in `"ID.empty"`."""
    deck = Deck(outline)
    lines = [
        "digraph tree {",
        f'  graph [label={_string(outline.title, *outline.notes)}, labelloc=t, fontname="Helvetica", ordering=out];',
        '  node [shape=box, fontname="Helvetica", color="#5B6673"];',
        '  edge [fontname="Helvetica", color="#8793A0"];',
    ]
    for branch in outline.walk(max_depth):
        if branch.is_shown:
            card = deck.card(branch, folded=branch.depth == max_depth)
            name = f'"{branch.node}.empty"' if branch.stops else branch.node
            fill = blend(card.colour, "#ffffff", 0.7) if card.shape == "leaf" else "white"
            label = _string(card.title, card.detail, outline.tally(branch.node, 3) if card.rows else "")
            lines.append(f'  {name} [label={label}, style="{_STYLES[card.shape]}", fillcolor="{fill}"];')
            if branch.depth:
                lines.append(f"  {branch.parent} -> {name} [label={_string(card.label, card.aside)}];")
    return "\n".join([*lines, "}", ""])


def _string(*lines: str) -> str:
    """Lines as a label. Graphviz reads backslashes and HTML entities in one."""
    text = "\n".join(filter(None, lines))
    parts = (text[at : at + _LONGEST_STRING] for at in range(0, len(text) or 1, _LONGEST_STRING))
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})
    return " + ".join(f'"{part.translate(escapes)}"' for part in parts)

"""A tree as lines of text."""

import numpy as np

from dtframework.nodes.splits import REFUSE, STOP
from dtframework.views.outline import STARRED, Branch, Outline
from dtframework.views.table import aligned
from dtframework.views.words import amount, counted, inert, percent, width

_MOST_CLASS_COLUMNS = 6
_WIDEST_CLASS_COLUMNS = 60
_MOST_INDENTS = 40  # Beyond this a chain of nodes would print a square of spaces.


class _Asides:
    """Words where missing and unseen values go, except on a node's largest branch, for which one footnote serves."""

    def __init__(self, outline: Outline) -> None:
        store, rows = outline.store, outline.summary.rows
        most = np.zeros(len(store))
        np.maximum.at(most, store.parent[1:], rows[1:])
        self._is_largest = rows == most[store.parent]
        ties = np.bincount(store.parent[1:], self._is_largest[1:], len(store)) > 1
        self._is_largest &= ~ties[store.parent]
        # Refused rows, and unseen categories that stop at a node, have no line on which to say otherwise.
        self._names_missing = REFUSE in store.missing
        self._names_unseen = STOP in store.splits.otherwise[store.split_start[:-1][~store.is_leaf]]
        self._left_out: set[str] = set()

    def of(self, branch: Branch) -> str:
        condition = branch.condition
        assert condition is not None
        full = condition.aside(starred=True)
        if branch.stops or not self._is_largest[branch.node]:
            return full
        short = condition.aside(missing=self._names_missing, unseen=self._names_unseen, starred=True)
        self._left_out.update(word for word in ("missing", "unseen") if word in full and word not in short)
        return short

    def footnote(self) -> list[str]:
        what = " and ".join(sorted(self._left_out)).capitalize()
        return ["", f"{what} values take the branch with the most rows, unless a line says otherwise."] * bool(what)


def to_text(
    outline: Outline, max_depth: int | None = None, max_categories: int | None = 12, surrogates: bool = False
) -> str:
    """One line per node: its figures in columns, then its condition, and the prediction if it is a leaf."""
    names = outline.classes
    in_columns = len(names) <= _MOST_CLASS_COLUMNS and sum(map(width, names)) <= _WIDEST_CLASS_COLUMNS
    header = ["node", "rows", *["weight"] * outline.is_weighted, *names * in_columns]
    if names:
        header += [*["share"] * _shows_share(outline), *outline.contrast]
    else:
        header += [*map(inert, outline.outputs), *outline.contrast, *["sd"] * outline.has_spread]
    branches = [b for b in outline.walk(max_depth) if b.is_shown]
    asides = _Asides(outline)
    last = {branch.parent: branch for branch in branches}
    lines, indents, is_starred = [[*header, ""]], [""], False
    for branch in branches:
        del indents[max(branch.depth, 1) :]
        stem = indent = indents[-1]
        if branch.depth > _MOST_INDENTS:
            stem += f"(depth {branch.depth}) "
        elif branch.depth:
            is_last = last[branch.parent] is branch
            stem, indent = stem + ("└─ " if is_last else "├─ "), indent + ("   " if is_last else "│  ")
        indents += [indent] * bool(branch.depth)
        is_folded = branch.depth == max_depth and not outline.ends(branch)
        words = _words(outline, branch, is_folded, max_categories, asides)
        if not in_columns and outline.rows(branch):
            words += f"  [{outline.tally(branch.node, 2)}]"
        lines.append([*_figures(outline, branch, in_columns), stem + words])
        if not outline.ends(branch) and not is_folded and outline.has_surrogates(branch.node):
            is_starred = True
            notes = _surrogates(outline, branch.node) if surrogates else []
            lines += [[*[""] * len(header), f"{indent}│  {note}"] for note in notes]
    notes = ["", STARRED + " to_text(surrogates=True) lists them." * (not surrogates)] * is_starred
    notes += ["", "A missing value is an error at any split that needs it."] * (REFUSE in outline.store.missing)
    table = aligned(lines, [True] * len(header) + [False])
    return "\n".join([outline.title, "", *table, *_legend(outline), *asides.footnote(), *notes])


def _shows_share(outline: Outline) -> bool:
    """Whether the counts alone would not explain a classification tree's predictions."""
    return bool(outline.classes) and (outline.estimates.by_weight or outline.estimates.any_moved)


def _legend(outline: Outline) -> list[str]:
    notes = outline.notes
    if _shows_share(outline):
        how = ", by weight" * outline.estimates.by_weight
        notes = [f"Classes are counted in rows. The share is that of the node's predicted class{how}.", *notes]
    return ["", *notes] if notes else []


def _figures(outline: Outline, branch: Branch, with_counts: bool) -> list[str]:
    summary, node, rows = outline.summary, branch.node, outline.rows(branch)
    counts = [rows, *[summary.weight[node]] * outline.is_weighted, *summary.counts[node].tolist() * with_counts]
    cells = ["" if branch.stops else str(node), *(amount(count, 3) if rows else "0" for count in counts)]
    if _shows_share(outline):
        cells.append(percent(outline.estimates.confidence[node]) if rows else "")
        cells += [percent(column[node]) for column in outline.contrast.values()]
    elif not outline.classes:
        cells += [outline.number(value, output) for output, value in enumerate(summary.value[node].tolist())]
        cells += [outline.number(mean[node], at) if rows else "" for at, mean in enumerate(outline.contrast.values())]
    if outline.has_spread:
        cells.append(amount(summary.deviation[node, 0], 3) if rows else "")
    return cells


def _words(outline: Outline, branch: Branch, is_folded: bool, most: int | None, asides: _Asides) -> str:
    words = branch.condition.text(most, aside=asides.of(branch)) if branch.condition else "all rows"
    if branch.depth and outline.store.forced[branch.parent]:
        words += " [forced]"
    if is_folded:
        return f"{words} … {counted(outline.leaves_below[branch.node], 'leaf', 'leaves')}"
    if outline.ends(branch):
        return f"{words} → {outline.verdict(branch.node)}{'' if outline.rows(branch) else ' (no rows)'}"
    return words


def _surrogates(outline: Outline, node: int) -> list[str]:
    ways = outline.surrogates(node)
    return [f"if {inert(outline.feature(node))} is missing: {ways[0]}", *(f"  else {way}" for way in ways[1:])]

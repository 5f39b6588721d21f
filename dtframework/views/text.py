"""A tree as lines of text."""

import numpy as np

from dtframework.views.asides import Asides
from dtframework.views.outline import Branch, Outline
from dtframework.views.table import aligned
from dtframework.views.words import amount, counted, inert, p_value, percent, shortened, width

_MOST_CLASS_COLUMNS = 6
_WIDEST_CLASS_COLUMNS = 60
_LONGEST_EVENT = 12
_MOST_INDENTS = 40  # Beyond this a chain of nodes would print a square of spaces.


def to_text(
    outline: Outline, max_depth: int | None = None, max_categories: int | None = 12, surrogates: bool = False
) -> str:
    """One line per node: its figures in columns, then its condition, and the prediction if it is a leaf."""
    names = outline.classes
    in_columns = len(names) <= _MOST_CLASS_COLUMNS and sum(map(width, names)) <= _WIDEST_CLASS_COLUMNS
    header = ["node", "rows", *["weight"] * outline.is_weighted, *names * in_columns]
    if names:
        of = "" if outline.event is None else f"({shortened(names[outline.event], _LONGEST_EVENT)})"
        header += [f"share{of}"] * _shows_share(outline) + [outline.probability_name + of] * outline.estimates.any_moved
    else:
        header += [*map(inert, outline.outputs), *outline.contrast, *["sd"] * outline.has_spread]
    branches = [b for b in outline.walk(max_depth) if b.is_shown]
    asides, is_tested = Asides(outline, unseen=True), outline.is_tested
    header += ["p"] * is_tested
    last = {branch.parent: branch for branch in branches}
    lines, indents, has_surrogates = [[*header, ""]], [""], False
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
        lines.append([*_figures(outline, branch, in_columns), *[_p(outline, branch)] * is_tested, stem + words])
        if not outline.ends(branch) and not is_folded and outline.has_surrogates(branch.node):
            has_surrogates = True
            notes = _surrogates(outline, branch.node) if surrogates else []
            lines += [[*[""] * len(header), f"{indent}│  {note}"] for note in notes]
    notes = asides.notes(branches, "line")
    notes += ["to_text(surrogates=True) lists the surrogate splits."] * (has_surrogates and not surrogates)
    table = aligned(lines, [True] * len(header) + [False])
    return "\n".join([outline.title, "", *table, *_legend(outline), *[""] * bool(notes), *notes])


def _shows_share(outline: Outline) -> bool:
    """Whether the counts alone would not explain a classification tree's predictions."""
    return bool(outline.classes) and (outline.estimates.by_weight or outline.estimates.any_moved)


def _legend(outline: Outline) -> list[str]:
    notes = [outline.contrast_note] * outline.estimates.any_moved + outline.notes
    if _shows_share(outline):
        how = ", by weight" * outline.estimates.by_weight
        notes = [f"Classes are counted in rows. The share is that of {outline.quoted_class}{how}.", *notes]
    return ["", *notes] if notes else []


def _figures(outline: Outline, branch: Branch, with_counts: bool) -> list[str]:
    summary, node, rows = outline.summary, branch.node, outline.rows(branch)
    counts = [rows, *[summary.weight[node]] * outline.is_weighted, *summary.counts[node].tolist() * with_counts]
    cells = ["" if branch.stops else str(node), *(amount(count, 3) if rows else "0" for count in counts)]
    if _shows_share(outline):
        share, probability = outline.estimates.quoted
        cells += [percent(share[node]) if rows else "", *[percent(probability[node])] * outline.estimates.any_moved]
    elif not outline.classes:
        cells += [outline.number(value, output) for output, value in enumerate(summary.value[node].tolist())]
        cells += [outline.number(mean[node], at) if rows else "" for at, mean in enumerate(outline.contrast.values())]
    if outline.has_spread:
        cells.append(amount(summary.deviation[node, 0], 3) if rows else "")
    return cells


def _p(outline: Outline, branch: Branch) -> str:
    log_p = outline.store.log_p[branch.node]
    return "" if branch.stops or np.isnan(log_p) else p_value(log_p)


def _words(outline: Outline, branch: Branch, is_folded: bool, most: int | None, asides: Asides) -> str:
    words = branch.condition.text(most, aside=asides.of(branch)) if branch.condition else "all rows"
    if branch.depth and outline.store.forced[branch.parent]:
        words += " [forced]"
    if is_folded:
        return f"{words} … {counted(outline.leaves_below[branch.node], 'leaf', 'leaves')}"
    if outline.ends(branch):
        return f"{words} → {outline.verdict(branch.node)}{'' if outline.rows(branch) else ' (no rows)'}"
    return words


def _surrogates(outline: Outline, node: int) -> list[str]:
    first = outline.store.child_start[node]
    ways = [", ".join(f"{way.text(6)} → node {first + at}" for way, at in one) for one in outline.surrogate_ways(node)]
    return [f"if {inert(outline.feature(node))} is missing: {ways[0]}", *(f"  else {way}" for way in ways[1:])]

"""The textbook's nested dict as a file."""

import contextlib
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs

from dtframework.errors import DataError, ModelFileError
from dtframework.nodes.assembly import Decision, Leaf, assemble
from dtframework.nodes.node import Split
from dtframework.serializers.base import Serializer
from dtframework.storage.values import parse, shown, to_bytes, to_text
from dtframework.tree import Tree
from dtframework.views.nested import keyed
from dtframework.views.outline import ROOT, Branch, Outline
from dtframework.views.words import exact

_MOST_INDENTS = 40  # Further indents would make a deep tree's file grow with the square of its depth.
_TEST = re.compile(r"(<=|>) \S.*|in \{.*\}|is (missing|known|unseen|never met)", re.DOTALL)
_MEMBER = re.compile(r'("(?:[^"\\]|\\.)*+"|[^,"][^,]*+)(?:, *+|\Z)')


@attrs.frozen
class NestedDict(Serializer):
    """`Tree.to_dict()` as JSON: `{feature: {category: subtree or label}}`.

    Every tree can be saved so, and one whose splits are all by category loads again. The form holds no counts,
    so in the loaded tree an unseen or missing value gets the vote of the leaves below its node.

    Examples:
        >>> tree = NestedDict().from_dict({"outlook": {"sunny": "no", "in {overcast, rainy}": "yes"}})
        >>> tree.predict({"outlook": "rainy"})
        'yes'
    """

    lossless = False

    def dumps(self, tree: Tree, **options: Any) -> bytes:
        """The nested dict as UTF-8 JSON, with a line for each branch."""
        self.check_options(options)
        return to_bytes("".join(_pieces(Outline(tree.store))) + "\n")

    def loads(self, data: bytes, **options: Any) -> Tree:
        """The tree in a nested dict written as JSON. The options are those of `from_dict`."""
        self.check_options(options, "literal", "schema", "features", "task", "target")
        return self.from_dict(parse(data, object_pairs_hook=_distinct_keys), **options)

    def from_dict(self, nested: Any, *, literal: bool = False, **options: Any) -> Tree:
        """The tree in a nested dict.

        Args:
            nested: `{feature: {key: subtree or label}}`, or a lone label.
            literal: Take every key as a category, even one that reads like `"<= 5"` or `"in {a, b}"`.
            **options: The `schema`, or the `features`, `task` and `target`, as for `Tree.assemble`.
        """
        try:
            return Tree(assemble(_root(nested, literal), **options))
        except DataError as error:
            raise ModelFileError(str(error)) from error


def _pieces(outline: Outline) -> Iterator[str]:
    pending: list[Branch | str] = [ROOT]
    while pending:
        branch = pending.pop()
        if isinstance(branch, str):
            yield branch
        elif outline.ends(branch):
            label = outline.prediction(branch.node)
            is_json = math.isfinite(label) if type(label) is float else isinstance(label, str | int)
            yield to_text(label if is_json or not outline.classes else str(label))
        else:
            indent = "\n" + "  " * min(branch.depth, _MOST_INDENTS)
            yield f"{{{to_text(outline.feature(branch.node))}: {{"
            pending.append(indent + "}}")
            below = list(keyed(outline, branch).items())
            keys = [to_text(_key(*pair)) for pair in below]
            if len(set(keys)) < len(keys):
                raise ModelFileError(f"Two categories of {outline.feature(branch.node)!r} are spelled alike. Use JSON.")
            for at in reversed(range(len(below))):
                pending += [below[at][1], f"{',' * (at > 0)}{indent}  {keys[at]}: "]


def _key(key: Any, branch: Branch) -> str:
    """A key of `to_dict` as text that reads back as the same categories, whatever their spelling."""
    assert branch.condition is not None
    categories = (key,) if branch.stops else branch.condition.categories
    if not categories or (key == "is known" and categories != (key,)):
        return str(key)
    texts = [_spelling(category) for category in categories]
    if len(texts) == 1 and not _TEST.fullmatch(texts[0]):
        return texts[0]
    bare = (text if re.fullmatch(r'[^\s,{}"]+( [^\s,{}"]+)*', text) else to_text(text) for text in texts)
    return f"in {{{', '.join(bare)}}}"


def _spelling(category: Any) -> str:
    return exact(category) if isinstance(category, float) else str(category)


def _distinct_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError(f"a key is repeated among {shown([key for key, _ in pairs])}")
    return members


def _root(nested: Any, literal: bool) -> Decision | Leaf:
    made: dict[int, Decision | None] = {}  # By a dict's id; None while its subtrees are still to be made.

    def node(item: Any) -> Decision | Leaf:
        if not isinstance(item, Mapping):
            return Leaf(tuple(item) if isinstance(item, list) else item)
        if (decision := made[id(item)]) is None:
            raise ModelFileError("The nested dict contains itself.")
        return decision

    pending = [(nested, False)] if isinstance(nested, Mapping) else []
    while pending:
        item, is_ready = pending.pop()
        feature, branches = next(iter(item.items()), (None, None))
        if len(item) != 1 or not isinstance(branches, Mapping) or not branches:
            raise ModelFileError(f"A node must read {{feature: {{category: subtree or label}}}}, not {shown(item)}.")
        if is_ready:
            branches = {key: below for key, below in branches.items() if literal or key != "is never met"}
            made[id(item)] = Decision(_split(str(feature), list(branches), literal), map(node, branches.values()))
        elif id(item) not in made:
            made[id(item)] = None
            pending += [(item, True), *((below, False) for below in branches.values() if isinstance(below, Mapping))]
    return node(nested)


def _split(feature: str, keys: Sequence[Any], literal: bool) -> Split:
    tests = {key: at for at, key in enumerate(keys) if not literal and isinstance(key, str) and _TEST.fullmatch(key)}
    if len(tests) == len(keys) and any(key[0] in "<>" for key in tests):
        raise ModelFileError(
            f"{feature!r} is split at a threshold ({shown(keys[0])}), and a nested dict only loads splits by "
            "category. Save the tree as JSON; or, if these keys are categories, pass literal=True."
        )
    missing, known, unseen = (tests.get(f"is {word}") for word in ("missing", "known", "unseen"))
    categories: dict[Any, int] = {}
    for at, key in enumerate(keys):
        if at not in (missing, known, unseen):
            for category in _members(key) if key in tests and key.startswith("in {") else [key]:
                if categories.setdefault(category, at) != at:
                    raise ModelFileError(f"The category {category!r} of {feature!r} is on two branches.")
    if not categories and 0 in (known, unseen):
        return Split(feature, missing=missing)
    if not categories:
        raise ModelFileError(f"The first branch of {feature!r} must be a category, or 'is known'.")
    return Split(feature, categories=categories, missing=missing, otherwise=unseen if known is None else known)


def _members(key: str) -> list[str]:
    """The categories in `in {a, "b, c"}`."""
    members, at, text = [], 0, key[4:-1]
    with contextlib.suppress(ValueError):
        while found := _MEMBER.match(text, at):
            members.append(json.loads(found[1]) if found[1].startswith('"') else found[1].strip())
            at = found.end()
    if at < len(text) or not members:
        raise ModelFileError(f"{shown(key)} is not a list of categories. If it is one category, pass literal=True.")
    return members

"""The laws of splitters, stopping rules and missing-value policies."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from dtframework import registry
from dtframework.arrays import Array, Bools, Floats, Ints
from dtframework.builder import Builder
from dtframework.data import Dataset
from dtframework.errors import StrategyError
from dtframework.missing.base import LEFT_OUT, Gaps, MissingValuePolicy
from dtframework.nodes.splits import SPREAD
from dtframework.splitters.base import Splitter
from dtframework.stopping.base import Best, Candidates, Frontier, Growth, StoppingRule
from dtframework.testing.cases import cases, made_up
from dtframework.testing.laws import Broken, call, grows_soundly, hold, id3, one_by_one, require, some_of, tables_for


def check_splitter(splitter: Splitter | str, *, criterion: Any = None, examples: int = 30) -> None:
    """Check a splitter on each kind of feature that it declares.

    Its proposals must be well formed, repeatable, and the same whatever else is in the batch. It must split something.

    Args:
        splitter: An instance or a registered name.
        criterion: The criterion to grow with, if the splitter needs a certain one.
        examples: How many tables to try.

    Raises:
        AssertionError: With the broken law and a minimal counterexample.

    Examples:
        >>> check_splitter("threshold")
    """
    __tracebackhide__ = True
    found = registry.resolve(splitter, Splitter)
    kinds = {"numeric": found.numeric, "categorical": found.categorical}
    if not any(kinds.values()):
        raise AssertionError(f"{found!r} must declare numeric or categorical.")
    builder = id3(criterion, **{f"{kind}_splitter": found for kind, serves in kinds.items() if serves})

    def law(builder: Builder, data: Dataset) -> bool:
        root, features = grows_soundly(builder, data).root, range(len(data.schema.features))
        if len(features) > 1:
            stump = attrs.evolve(builder, max_depth=1)
            alone = [stump.build(_only(data, feature)).root for feature in features]
            scores = [node.score for node in alone if node.score is not None]
            same = not scores if root.score is None else root.split in [node.split for node in alone]
            if same and root.score is not None and not builder.criterion.overrides("compare"):
                same = bool(np.isclose(root.score, max(scores)))
            require(same, "its proposals for a feature must not depend on the other items in the batch")
        return root.split is not None and bool(root.split.cuts or root.split.categories)

    if not any(hold(found, law, builder, cases(tables_for(builder, **kinds), examples, "missing"))):
        raise AssertionError(f"{found!r} split none of {examples} tables.")


def _only(data: Dataset, feature: int) -> Dataset:
    """The data with all other features constant. They keep their positions, on which random draws depend."""
    return attrs.evolve(data, values=np.where(np.arange(data.values.shape[1]) == feature, data.values, 0.0))


def check_stopping_rule(rule: StoppingRule | str, *, criterion: Any = None, examples: int = 30) -> None:
    """Check each hook that a stopping rule implements, on the arrays that the engine passes it.

    A hook must give one boolean for each node, candidate or split, and judge each node and candidate on its own.
    `least_rows` must not fall as the rows grow, and `keeps` must not drop early what it would keep in the end.

    Args:
        rule: An instance, or a registered name with its parameters.
        criterion: The criterion to grow with, if the rule needs a certain one or serves one task.
        examples: How many tables to try.

    Raises:
        AssertionError: With the broken law and a minimal counterexample.

    Examples:
        >>> check_stopping_rule("max_depth:2")
    """
    __tracebackhide__ = True
    found = registry.resolve(rule, StoppingRule)
    if not any(map(found.overrides, ("prepare", "before", "least_rows", "allows", "after", "keeps"))):
        raise AssertionError(f"{found!r} must implement prepare, before, least_rows, allows, after or keeps.")
    builder = id3(criterion, stopping=found)

    def law(builder: Builder, data: Dataset) -> None:
        require(isinstance(found.name, str) and found.name, "its name must be some text")
        try:
            watched = attrs.evolve(builder, stopping=_Watched(found)).build(data)
        except StrategyError as error:
            raise error.__cause__ or error from None  # The engine blames the watcher.
        same = grows_soundly(builder, data) == watched
        require(same, "before growth is final, keeps must drop only splits that it could never keep")

    hold(found, law, builder, cases(tables_for(builder), examples, "categorical_splitter", "missing"))


@attrs.frozen
class _Watched(StoppingRule):
    """Acts as a rule does while checking its answers, but lets it judge the whole tree only once that is grown."""

    rule: StoppingRule

    def overrides(self, hook: str) -> bool:
        return self.rule.overrides(hook)

    def prepare(self, data: Dataset) -> StoppingRule:
        prepared = self.rule.prepare(data)
        require(isinstance(prepared, StoppingRule), f"prepare must return a rule, not {prepared!r}")
        return _Watched(prepared)

    def before(self, frontier: Frontier) -> Bools:
        return _mask(self.rule.before, len(frontier.rows), lambda some: [frontier.take(some)])

    def least_rows(self, known: Floats, n_classes: int, categorical: bool) -> Floats | float:
        sizes = np.concatenate([np.arange(100.0), np.geomspace(100, 1e9, 50)])
        limits = np.broadcast_to(call(self.rule.least_rows, sizes, n_classes, categorical), sizes.shape)
        require((limits >= 0).all(), "least_rows must not be negative or NaN")
        for at in np.flatnonzero(limits[1:] < limits[:-1])[:1]:
            raise Broken(f"least_rows must not fall as known grows, as it does from {sizes[at]:g} to {sizes[at + 1]:g}")
        return self.rule.least_rows(known, n_classes, categorical)

    def allows(self, candidates: Candidates) -> Bools:
        return _mask(self.rule.allows, len(candidates.rows), lambda some: [some_of(candidates, some)])

    def after(self, frontier: Frontier, best: Best) -> Bools:
        def arguments(some: Ints) -> list[Any]:
            return [frontier.take(some), some_of(best, some)._replace(finalists=lambda: best.finalists().of(some))]

        return _mask(self.rule.after, len(frontier.rows), arguments)

    def keeps(self, growth: Growth) -> Bools:
        kept = _booleans(self.rule.keeps, len(growth.gain), growth)
        return kept | (not growth.final)


def _booleans(hook: Callable[..., Bools], count: int, *arguments: Any) -> Bools:
    found = np.asarray(call(hook, *arguments))
    require(
        found.dtype == bool and found.shape == (count,),
        f"{hook.__name__} must give booleans of shape ({count},), not {found.dtype} of shape {found.shape}",
    )
    return found


def _mask(hook: Callable[..., Bools], count: int, arguments: Callable[[Ints], list[Any]]) -> Bools:
    _booleans(hook, count, *arguments(np.arange(count)))
    return one_by_one(hook, count, arguments)


def check_missing_policy(policy: MissingValuePolicy | str, *, examples: int = 30) -> None:
    """Check a missing-value policy's placements, its declarations and the trees that it grows.

    Placements must name real branches, and not depend on the other candidates in a block. `fixed`, `either_side`,
    `apart` and `spreads` must be true. A table that `check` refuses with a `DataError` is skipped.

    Args:
        policy: An instance or a registered name.
        examples: How many tables to try.

    Raises:
        AssertionError: With the broken law and a minimal counterexample.

    Examples:
        >>> check_missing_policy("learned")
    """
    __tracebackhide__ = True
    found = registry.resolve(policy, MissingValuePolicy)  # type: ignore[type-abstract]
    builder = Builder.id3(missing=found)

    def places(_: Builder, data: Dataset) -> None:
        counts = np.eye(len(data.schema.classes))[data.target] * data.weights[:, None]
        missing, values = counts[0], counts  # Each row stands for a value, and the first for the missing rows too.
        _placements(found, values[None], missing)
        left = values.cumsum(axis=0)[:-1]
        cuts = np.stack([left, values.sum(axis=0) - left], axis=1)
        placed = _placements(found, cuts, missing)
        for at, cut in enumerate(cuts):
            tried, where = set(placed[at].tolist()), f"{placed[at].tolist()} for the cut {cut.tolist()}"
            alone = set(_placements(found, cut[None], missing)[0].tolist())
            require(alone == tried, f"placements must not depend on the other candidates, but are {where} in a block")
            require(not found.either_side or tried == {0, 1}, f"it declares either_side, but places {where}")
            require(not found.apart or not tried & {0, 1}, f"it declares apart, but places {where}")
            same = tried == set(placed[0].tolist())
            require(not found.fixed or same, f"it declares fixed, but places {where}, and {placed[0]} for the first")

    def grows(builder: Builder, data: Dataset) -> None:
        if not found.spreads:  # Looked at in a stump, as undeclared fragments might be split without end.
            spreads = (attrs.evolve(builder, max_depth=1).build(data).store.missing == SPREAD).any()
            require(not spreads, "it routes rows by SPREAD, so it must declare spreads")
        grows_soundly(builder, data)

    hold(found, places, builder, cases(made_up([("classification", 1)], {}), examples))
    hold(found, grows, builder, cases(tables_for(builder), examples, "categorical_splitter"))


def _placements(policy: MissingValuePolicy, children: Floats, missing: Floats) -> Array:
    """`(candidates, placements)` for some candidates with the same missing rows."""

    def placements(gaps: Gaps) -> list[Any]:
        return list(policy.placements(gaps))

    rows, count = children.sum(axis=-1), len(children)
    typical = (2 * rows.cumsum(axis=1) >= rows.sum(axis=1)[:, None]).argmax(axis=1) if policy.imputes else None
    found = call(placements, Gaps(children, rows, np.tile(missing, (count, 1)), typical))
    require(found, "placements must yield at least one")
    for branch in map(np.asarray, found):
        sound = branch.dtype.kind in "iu" and branch.shape in ((), (count,))
        require(sound, f"a placement must be an integer, or one for each candidate, not {branch!r}")
        special = (branch.ndim == 0 and branch == LEFT_OUT) or (branch == rows.shape[1]).all()
        inside = ((branch >= 0) & (branch < rows.shape[1])).all()
        require(special or inside, f"it places missing values in branch {branch} of a split with {rows.shape[1]}")
    return np.stack([np.broadcast_to(branch, count) for branch in found], axis=1)

"""`check_criterion`: which laws a criterion is held to, on which tables."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from dtframework import registry
from dtframework.arrays import Bools, Floats
from dtframework.builder import Builder
from dtframework.criteria.base import SplitCriterion
from dtframework.criteria.fitness import predicts_each_target
from dtframework.criteria.rows import RowCriterion
from dtframework.data import Dataset, Task
from dtframework.splitters.base import NodeSplitter
from dtframework.testing import formulas
from dtframework.testing.cases import cases, made_up, sampled
from dtframework.testing.formulas import Trial
from dtframework.testing.laws import Broken, grows_soundly, hold, require
from dtframework.testing.rows import ROW_LAWS

Shapes = list[tuple[Task, int]]


def check_criterion(
    criterion: SplitCriterion | str,
    *,
    side: Mapping[str, Sequence[Any]] | None = None,
    targets: int | None = None,
    data: Any = None,
    target: Any = None,
    waive: Iterable[str] | str = (),
    examples: int = 40,
) -> None:
    """Check a criterion's scores, its loss, its declarations and the trees that it grows.

    Scores must have the right shape, never be NaN, and depend neither on the order of the branches nor on the other
    candidates in a block. Separating the targets must not always lose to mixing them. `loss` must suit the statistics,
    and `weight`, `order`, `term`, `concave`, `quadratic`, `bounds` and `centred` must be true. Of a `RowCriterion`,
    an estimate must not depend on other groups, `score_cuts` must agree with `score_branches`, and `row_loss` must be
    lower for better predictions.
    A table that `prepare` refuses with a `DataError` is skipped.

    Args:
        criterion: An instance or a registered name.
        side: The values to draw each side column from. By default, 0 and 1.
        targets: How many targets the made-up tables have. By default one, and also two if the criterion then
            predicts more outputs.
        data: A table of your own to draw rows from, where made-up ones will not do.
        target: The target of `data`, as in `Builder.build`.
        waive: The names of laws that the criterion breaks on purpose. A failure names its law.
        examples: How many tables to try.

    Raises:
        AssertionError: With the broken law and a minimal counterexample.

    Examples:
        >>> check_criterion("variance")
    """
    __tracebackhide__ = True
    found = registry.resolve(criterion, SplitCriterion)  # type: ignore[type-abstract]
    builder, waived = Builder.id3(criterion=found), {waive} if isinstance(waive, str) else set(waive)
    if unknown := waived - {*formulas.LAWS, "trees"}:
        raise ValueError(f"No law is named {min(unknown)!r}. The laws are {', '.join(formulas.LAWS)} and trees.")
    if data is None:
        side = {**dict.fromkeys(found.side_columns, (0, 1)), **(side or {})}
        tables = made_up(_shapes(builder, side) if targets is None else _given_shapes(found, targets), side)
    else:
        tables = sampled(builder.dataset(data, target))
    laws = {name: law for name, law in formulas.LAWS.items() if name not in waived}
    tried = cases(tables, 2 * examples)  # Formulas are far cheaper than trees.
    leanings = hold(found, functools.partial(_formulas, laws), builder, tried)
    for name, law in formulas.LEANINGS.items():
        if name in laws and {leaning[name] for leaning in leanings} - {0} == {-1}:
            strict = {name: functools.partial(formulas.leans_right, law)}
            hold(found, functools.partial(_formulas, strict), builder, tried)
    if "trees" not in waived:
        grown = cases(tables, (examples + 1) // 2, "categorical_splitter", "missing")
        hold(found, functools.partial(_trees, "concave" in laws), builder, grown)


def _given_shapes(criterion: SplitCriterion, targets: int) -> Shapes:
    if targets < 1 or (targets > 1 and criterion.task == "classification"):
        raise ValueError(f"targets must be 1, or more for a regression criterion, not {targets}.")
    if targets > 1 or criterion.task:
        return [(criterion.task or "regression", targets)]
    return [("classification", 1), ("regression", 1)]


def _shapes(builder: Builder, side: Mapping[str, Sequence[Any]]) -> Shapes:
    """The criterion's tasks with one target; and with two, if it predicts something for each."""
    single = _given_shapes(builder.criterion, 1)
    if builder.criterion.task != "classification":
        for case in cases(made_up([("regression", 2)], side), 8):  # `prepare` may refuse some for their values.
            with contextlib.suppress(Exception):  # A real fault recurs with one target.
                if predicts_each_target(builder.objective(case.data).criterion, case.data):
                    return [*single, ("regression", 2)]
    return single


def _formulas(laws: Mapping[str, Callable[[Trial], None]], builder: Builder, data: Dataset) -> dict[str, int]:
    """Hold a table to some laws, and return which way it leans on those that no single table can break."""
    criterion = builder.objective(data).criterion
    assert isinstance(criterion, SplitCriterion)
    if isinstance(criterion, RowCriterion):  # The other laws are about sums.
        for name in [name for name in ROW_LAWS if name in laws]:
            with _naming(name):
                ROW_LAWS[name](criterion, data)
        return dict.fromkeys(formulas.LEANINGS, 0)
    trial = Trial(criterion, data)
    for name, law in laws.items():
        with _naming(name):
            law(trial)
    return {name: lean(trial)[0] for name, lean in formulas.LEANINGS.items() if name in laws}


@contextlib.contextmanager
def _naming(law: str) -> Iterator[None]:
    try:
        yield
    except Broken as broken:
        raise Broken(f"{broken}\nIf that is by design, pass waive={law!r}.") from broken.__cause__


@attrs.frozen
class _EveryThreshold(NodeSplitter):
    """Lists every cut itself, so that none can be skipped."""

    def candidates(self, values: Floats, sums: Floats, rows: Floats) -> Iterable[Bools]:
        return values > values[:-1, None]


def _trees(with_promises: bool, builder: Builder, data: Dataset) -> None:
    with _naming("trees"):
        tree = grows_soundly(builder, data)
    if with_promises and builder.criterion.concave:
        full = attrs.evolve(builder, numeric_splitter=_EveryThreshold(), max_depth=1).build(data)
        same = np.isclose(tree.store.score[0], full.store.score[0], rtol=1e-7, atol=1e-9)
        require(same, "it declares concave, but skipping candidates loses the best split")

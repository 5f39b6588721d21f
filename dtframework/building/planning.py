"""From a Builder's keywords to what the engine takes."""

import math
import numbers
from typing import TYPE_CHECKING, Any

import numpy as np

from dtframework.arrays import Bools, cores
from dtframework.constraints import Constraint, Monotone
from dtframework.criteria.base import SplitCriterion
from dtframework.data import Dataset, Schema
from dtframework.data.partitioned import Partitioned
from dtframework.engine.plan import Plan
from dtframework.errors import DataError, StrategyError, blame
from dtframework.nodes.context import NodeContext
from dtframework.nodes.rowwise import refuse_partitions
from dtframework.nodes.summary import Objective
from dtframework.sources.base import Source
from dtframework.sources.chunks import Chunks
from dtframework.sources.memory import MemorySource
from dtframework.sources.row_source import RowSource
from dtframework.stopping import MaxDepth, MinSamplesLeaf
from dtframework.stopping.base import StoppingRule, alternatives
from dtframework.support.workers import Workers

if TYPE_CHECKING:
    from dtframework.builder import Builder


def prepared(
    builder: "Builder", data: Dataset, objective: Objective, workers: Workers, may_lack: Bools | None = None
) -> tuple[Plan, Source]:
    """The strategies and the rows of one tree. `may_lack` is as in `Plan`."""
    if builder.missing.overrides("check"):
        with blame(builder.missing):
            data.parts.collect(builder.missing.check)
    strategies: list[Any] = [builder.numeric_splitter, builder.categorical_splitter, *rules(builder)]
    for at, strategy in enumerate(strategies):
        with blame(strategy):
            strategies[at] = strategy.prepare(data)
    assert isinstance(objective.criterion, SplitCriterion)
    plan = Plan(
        schema=data.schema,
        criterion=objective.criterion,
        objective=objective,
        numeric_splitter=strategies[0],
        categorical_splitter=strategies[1],
        rules=tuple(strategies[2:]),
        policy=builder.missing,
        max_features=count_features(builder.max_features, len(data.schema.features)),
        spreads=builder.missing.spreads and data.encoded.has_gaps,
        may_lack=may_lack,
    )
    if isinstance(data, Partitioned):
        refuse_partitions(plan.criterion)
        return plan, Chunks.of(data, objective, plan.spreads)
    return plan, (RowSource if plan.row_criterion else MemorySource).of(data, objective, workers, plan.policy.spreads)


def rules(builder: "Builder") -> tuple[StoppingRule, ...]:
    """The stopping rules, with those that the keywords for limits add."""
    deepest = None if builder.max_leaves is None else builder.max_leaves - 1
    limits: Any = ((MaxDepth, builder.max_depth), (MaxDepth, deepest), (MinSamplesLeaf, builder.min_samples_leaf))
    return alternatives((*builder.stopping, *(rule(limit) for rule, limit in limits if limit is not None)))


def constraints(builder: "Builder") -> tuple[Constraint, ...]:
    """The constraints, with the one that `monotone` adds."""
    monotone = Monotone(builder.monotone)
    return (*builder.constraints, monotone) if monotone.directions else builder.constraints


def constraints_for(builder: "Builder", schema: Schema, criterion: SplitCriterion) -> tuple[Constraint, ...]:
    """The constraints, once it is clear that they suit the columns and what the tree predicts."""
    for constraint in (listed := constraints(builder)):
        with blame(constraint):
            governed = constraint.governs(schema)
            if getattr(governed, "dtype", None) != np.dtype(bool) or governed.shape != (len(schema.names),):
                raise StrategyError("governs must return an array with a boolean for each feature")
        if governed.any() and (constraint.overrides("allows") or constraint.overrides("bounds")):
            needs = f"{type(constraint).__name__} needs a tree that predicts one number, or one of two classes"
            if (count := len(schema.classes)) > 2:
                advice = "If they are amounts, set the task to regression."
                raise DataError(f"{needs}, but {schema.targets[0]!r} has {count} classes. {advice}")
            if not schema.classes and len(outputs := criterion.outputs(schema)) > 1:
                raise DataError(f"{needs}, but {criterion!r} predicts {len(outputs)} numbers.")
    return listed


def count_features(given: int | float | str | None, total: int) -> int | None:
    """`max_features` as a count; None for all of them."""
    if given is None:
        return None
    if given in ("sqrt", "log2"):
        count = math.isqrt(total) if given == "sqrt" else total.bit_length() - 1
    elif isinstance(given, numbers.Integral) and given >= 1:
        count = int(given)
    elif isinstance(given, numbers.Real) and 0 < given <= 1:
        count = int(given * total)
    else:
        raise StrategyError(f"max_features must be a count, a fraction up to 1, 'sqrt' or 'log2', not {given!r}.")
    return max(count, 1) if count < total else None


def workers(builder: "Builder") -> Workers:
    """The threads for one tree."""
    threads = int(builder.n_jobs or cores())
    return Workers(threads if threads > 0 else max(cores() + 1 + threads, 1))


def seed(builder: "Builder") -> int:
    """The `random_state`, or a new seed if that is None."""
    return int(np.random.default_rng().integers(2**31) if builder.random_state is None else builder.random_state)


def root_context(builder: "Builder", data: Dataset) -> NodeContext:
    """The context of a tree's first node."""
    return NodeContext.root(len(data.schema.features), seed(builder))

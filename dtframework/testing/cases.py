"""The tables that the checks run on, and their shrinking.

Growing a tree is too slow for hundreds of examples, and most of Hypothesis's first few dozen are trivial. So the checks
draw full tables from a seeded generator, and shrink one only when it fails.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from dtframework.data import Dataset, Task, as_table, make_dataset
from dtframework.testing.examples import RECIPES, TARGETS, Columns, awkward, feature_pools, target_names


class Case(NamedTuple):
    """Some rows, and the keywords for `Builder.id3` to grow them with, besides the strategy under test."""

    data: Dataset
    recipe: dict[str, Any]

    def __str__(self) -> str:
        weights = f", frequency={self.data.frequency.tolist()}" if (self.data.frequency != 1).any() else ""
        recipe = "".join(f", {keyword}={value!r}" for keyword, value in self.recipe.items())
        return f"{as_table(self.data).to_dict()}{weights}\n({self.data.schema.task}{recipe})"

    def smaller(self) -> Iterator["Case"]:
        """The cases that are one step simpler."""
        data, rows, features = self.data, np.arange(len(self.data)), range(len(self.data.schema.features))
        simpler = [data.take(rows, np.ones(len(rows)))] if (data.frequency != 1).any() else []
        if len(features) > 1:
            simpler += [columns(data, [at for at in features if at != dropped]) for dropped in features]
        if len(rows) > 4:
            simpler += map(data.take, np.array_split(rows, 2))
        if len(rows) > 2:
            simpler += [data.take(np.delete(rows, row)) for row in rows]
        simpler += [data.take(rows, np.where(rows == row, 1, data.frequency)) for row in rows[data.frequency != 1]]
        return (Case(some, self.recipe) for some in simpler)


def columns(data: Dataset, features: Sequence[int]) -> Dataset:
    """The data with only some of its features."""
    schema = attrs.evolve(data.schema, features=[data.schema.features[at] for at in features])
    return attrs.evolve(data, schema=schema, values=np.ascontiguousarray(data.values[:, features]))


def made_up(
    shapes: Sequence[tuple[Task, int]],
    side: Mapping[str, Sequence[Any]],
    *,
    numeric: bool = True,
    categorical: bool = True,
    hard_text: bool = False,
) -> Iterator[Dataset]:
    """Endless tables with ties and gaps, taking turns at each task and its number of targets."""
    random = np.random.default_rng(0)

    def draw(pool: Sequence[Any], count: int) -> list[Any]:
        return [pool[at] for at in random.integers(len(pool), size=count)]

    for number in itertools.count():
        (task, targets), turn = shapes[number % len(shapes)], number // len(shapes)
        pools = draw(feature_pools(numeric, categorical, missing=turn % 3 > 0), 1 + (turn + 1) % 4)
        names, size = target_names(targets), int(random.integers(4, 17))
        named = {f"x{at}": pool for at, pool in enumerate(pools)} | dict(side)
        named |= dict.fromkeys(names, TARGETS[task][turn % len(TARGETS[task])])
        table: Columns = {name: draw(pool, size) for name, pool in named.items()}
        table = awkward(table, task, turn) if hard_text else table
        data = _weighted(make_dataset(table, names, task=task, side=list(side)), random)
        yield data.take(np.array([0, 0])) if number % 15 == 3 else data  # Now and then, a tree of one leaf.


def sampled(data: Dataset) -> Iterator[Dataset]:
    """Endless small samples of an author's own table."""
    random = np.random.default_rng(0)
    while True:
        yield _weighted(data.take(random.integers(len(data), size=random.integers(4, 17))), random)


def _weighted(data: Dataset, random: np.random.Generator) -> Dataset:
    weights = random.choice([1.0, 1, 1, 2, 3, 5, 10, 40], len(data)) if random.random() < 0.6 else np.ones(len(data))
    return attrs.evolve(data, frequency=weights)


def cases(tables: Iterator[Dataset], count: int, *varied: str) -> list[Case]:
    """Some of the tables, each with a choice of strategy for the `varied` keywords."""
    if count < 1:
        raise ValueError(f"examples must be at least 1, not {count}.")
    random = np.random.default_rng(0)
    recipes = ({keyword: str(random.choice(RECIPES[keyword])) for keyword in varied} for _ in range(count))
    return [Case(data, recipe) for recipe, data in zip(recipes, tables, strict=False)]

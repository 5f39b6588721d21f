"""Small random tables, with a recipe for each."""

import random
from typing import NamedTuple

from hypothesis import strategies as st

import dtframework as dt
from tests.engine.oracle import Row

POLICIES = ["learned", "fractional", "majority", "impute", "own_branch", "surrogate"]


class Case(NamedTuple):
    rows: list
    criterion: str
    policy: str
    multiway: bool
    least: int
    class_weight: dict
    costly: bool

    def weighted_rows(self):
        return [row._replace(unit=row.unit * self.class_weight.get(row.y, 1)) for row in self.rows]


@st.composite
def cases(draw):
    """Hypothesis picks the shape and a seed fills it: long random tables find more than short shrunk ones."""
    rng = random.Random(draw(st.integers(0, 2**32)))
    name = draw(st.sampled_from(["gini", "entropy", "gain_ratio", "variance"]))
    policy, multiway = draw(st.sampled_from(POLICIES)), draw(st.booleans())
    least, n = draw(st.sampled_from([0, 0, 2, 3])), rng.randint(2, 40)
    pools = [[0.0, 1.0], [-2.5, 0.1, 0.2, 7.0], [rng.gauss(0, 1) for _ in range(60)]]
    # Under a size limit, subsets are by design only cuts in the order of a key; and majority's ties depend on sides.
    pools += [list("ab"), list("abcde")] * (multiway or not (least or policy == "majority"))
    table = []
    for _ in range(rng.randint(1, 4)):
        pool, gaps = rng.choice(pools), rng.choice([0, 0, 0.3])
        table.append([rng.choice(pool)] + [None if rng.random() < gaps else rng.choice(pool) for _ in range(n - 1)])
    targets = rng.choice([[0.5, 1.5], [rng.gauss(5, 3) for _ in range(30)]])
    targets = targets if name == "variance" else "ABCD"[: rng.choice([2, 2, 3, 4])]
    sizes, units = rng.choice([[1], [1], [2], [1, 2, 5]]), rng.choice([[1], [1], [1.25, 1.5, 3.75]])
    rows = [Row(x, rng.choice(targets), rng.choice(sizes), rng.choice(units)) for x in zip(*table, strict=True)]
    class_weight = {rows[0].y: 2.5} if name != "variance" and rng.random() < 0.25 else {}
    return Case(rows, name, policy, multiway, least, class_weight, rng.random() < 0.3)


def criterion_of(case):
    """If `costly`, features are compared by their score over a cost that rises with their position."""
    base = type(dt.registry.resolve(case.criterion, dt.SplitCriterion))

    def compare(self, finalists):
        return finalists.score / [1 + at / 4 for at in range(len(finalists.features))]

    return type("Costly", (base,), {"compare": compare})() if case.costly else base()


def build(case, **keywords):
    builder = dt.Builder.id3(
        **{"criterion": criterion_of(case)} | keywords,
        missing=case.policy,
        categorical_splitter="multiway" if case.multiway else "subsets",
        min_samples_leaf=case.least or None,
        class_weight=case.class_weight or None,
    )
    x, y, sizes, units = zip(*case.rows, strict=True)
    data = {f"x{at}": list(column) for at, column in enumerate(zip(*x, strict=True))}
    return builder.build(data, list(y), frequency=sizes, sample_weight=units if max(units) > 1 else None)

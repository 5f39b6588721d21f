"""The growth loop: the textbook algorithm, a frontier of nodes at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dtframework.arrays import Bools, Floats, Ints, lengths
from dtframework.criteria.base import Finalists
from dtframework.data.ordering import canonical_order
from dtframework.engine.columns import Columns, Move
from dtframework.engine.contest import Splits
from dtframework.engine.forcing import Forced, force
from dtframework.engine.ledger import Ledger
from dtframework.engine.level import Level
from dtframework.engine.plan import Plan
from dtframework.engine.route import route
from dtframework.engine.scan import Entries
from dtframework.engine.search import Search
from dtframework.engine.summarising import summarise
from dtframework.errors import blame
from dtframework.nodes.flow import Flow, Fork, batches
from dtframework.nodes.store import NodeStore
from dtframework.stopping.base import Best, Frontier, as_mask

_BATCH_CELLS = 1 << 23


class _Choice(NamedTuple):
    """Some nodes' splits and scores, the level to route them by, and every item's merit if they were compared."""

    level: Level
    splits: Splits
    score: Floats
    merit: Floats | None = None


class _Children(NamedTuple):
    """Children `low:high` of some split `nodes` of a level, waiting their turn."""

    level: Level
    nodes: Ints
    fork: Fork
    merit: Floats | None
    low: int
    high: int


class Start(NamedTuple):
    """Where growth begins: at some `depth` of a tree with `other_leaves`, perhaps with a `forced` split."""

    depth: int = 0
    other_leaves: int = 0
    forced: Forced | None = None


def grow(plan: Plan, start: Start, progress: Callable[[float], None] | None = None) -> NodeStore:
    """Grow a tree, or a subtree, from all rows of the plan's data."""
    ledger = Ledger(plan, start.other_leaves, forced=bool(start.forced))
    with np.errstate(all="ignore"):
        _grow(plan, ledger, start, progress)
        return ledger.assemble()


def _grow(plan: Plan, ledger: Ledger, start: Start, progress: Callable[[float], None] | None) -> None:
    random = np.random.default_rng(plan.seed) if plan.max_features else None
    level = _open_root(plan, ledger, start.depth, regardless=bool(start.forced))
    pending = _split(ledger, level, start.forced, random)
    del level  # A level's arrays should go as soon as its children have theirs.
    while True:
        if progress:
            progress(_done(plan, pending))
        if not pending:
            return
        pending += _split(ledger, _descend(pending.pop(), ledger), None, random)


def _split(
    ledger: Ledger, level: Level | None, forced: Forced | None, random: np.random.Generator | None
) -> list[_Children]:
    """Choose and record the splits of a level's nodes, and route their entries. Gives the children, first ones last."""
    choice = level and (_Choice(*force(level, forced)) if forced else _choose(level, ledger, random))
    if not (level and choice):
        return []
    routed_as, splits, score, merit = choice
    router, fork = route(routed_as, splits)
    gain = score * level.weight.take(splits.node) if level.plan.criterion.per_row else score
    ledger.split(level.ids.take(splits.node), score, gain, router)
    # Spread rows multiply, so a level that outgrows the data is worked through in batches, depth first.
    limit = max(len(level.plan.data), _BATCH_CELLS // len(level.plan.categorical))
    return [
        _Children(level, splits.node, fork, merit, *span) for span in reversed(batches(fork.child_entries(), limit))
    ]


def root_level(plan: Plan) -> Level:
    """The level that holds just the root, open even if it would be a leaf."""
    level = _open_root(plan, Ledger(plan), 0, regardless=True)
    assert level is not None
    return level


def _open_root(plan: Plan, ledger: Ledger, depth: int, regardless: bool) -> Level | None:
    root = Flow.root(plan.data.frequency, None if plan.sums_are_exact else canonical_order(plan.data))

    def sort(_: Bools) -> Columns:
        return Columns.sort(plan.values, len(plan.categorical), root.row, plan.workers)

    return _open(plan, ledger, root, np.array([-1]), np.zeros(1), depth, sort, regardless)


def _descend(children: _Children, ledger: Ledger) -> Level | None:
    """The level of some waiting children."""
    above, nodes, fork, merit, low, high = children
    flow, place = fork.divide(above.flow, low, high)
    parents = nodes.repeat(lengths(fork.child_start))[low:high]

    def deal(is_open: Bools) -> Columns:
        in_place = high - low == len(fork.share) and not (above.plan.spreads and fork.routed.spread.any())
        return above.columns.deal(Move(nodes, fork, low, flow, place, is_open), above.plan.workers, in_place)

    depth = int(above.frontier.depth[0]) + 1
    level = _open(above.plan, ledger, flow, above.ids.take(parents), fork.share[low:high], depth, deal)
    return level._replace(above=merit[parents[level.nodes]]) if level and merit is not None else level


def _open(
    plan: Plan,
    ledger: Ledger,
    flow: Flow,
    parent: Ints,
    share: Floats,
    depth: int,
    arrange: Callable[[Bools], Columns],
    regardless: bool = False,
) -> Level | None:
    """Record new nodes, stop those that need no search, and arrange the columns of the rest."""
    summary, statistics, pure = summarise(plan, flow)
    ids = ledger.add(parent, share, summary)
    sums, weight = summary.sums, flow.size
    if plan.is_weighted:
        factor = summary.evidence_per_weight()
        sums, factor = sums * factor[:, None], factor.repeat(lengths(flow.start))
        statistics = statistics._replace(values=statistics.values * factor[:, None])
        weight = plan.objective.weights(plan.data, flow) * factor
    frontier = Frontier(np.full(len(ids), depth), summary.rows, summary.evidence, summary.counts, sums, plan.criterion)
    is_open = np.ones(len(ids), bool) if regardless else _not_stopped(plan, ledger, frontier, ids, parent, pure)
    nodes = is_open.nonzero()[0]
    if not len(nodes):
        return None
    columns, frontier = arrange(is_open), _some(frontier, nodes)
    entries = Entries(columns.cells.ravel(), *statistics, flow.size, plan.row_size)
    tally = np.concatenate([frontier.sums, frontier.rows[:, None]], axis=1)
    return Level(
        plan, flow, nodes, ids.take(nodes), columns, entries, tally, frontier, weight, summary.weight.take(nodes)
    )


def _not_stopped(plan: Plan, ledger: Ledger, frontier: Frontier, ids: Ints, parent: Ints, pure: Bools) -> Bools:
    ledger.stop(ids[pure], "pure")
    is_open = ~pure
    for rule in plan.at["before"]:
        with blame(rule):
            stopped = is_open & as_mask(rule.before(frontier), len(ids))
            ledger.stop(ids[stopped], rule.name)
        is_open ^= stopped
    if plan.at["keeps"] and parent[0] >= 0:
        is_open &= ~np.isin(parent, ledger.veto(final=False))
    return is_open


def _choose(level: Level, ledger: Ledger, random: np.random.Generator | None) -> _Choice | None:
    """The best split and its score, for the nodes that the rules let go on."""
    search = Search(level, None if random is None else _sample_features(level, random))
    feature, merit = search.winners()
    if feature.min() < 0:
        _explain_no_split(level, ledger, (feature < 0).nonzero()[0], search.score)
    for rule in level.plan.at["after"]:
        if not len(nodes := (feature >= 0).nonzero()[0]):
            break
        with blame(rule):
            verdict = rule.after(_some(level.frontier, nodes), _best(search, feature, merit, nodes))
            stopped = nodes[as_mask(verdict, len(nodes))]
            ledger.stop(level.ids[stopped], rule.name)
        feature[stopped] = -1
    if feature.max() < 0:
        return None
    splits = search.splits(feature)
    return _Choice(level, splits, search.score[splits.node, splits.table.feature], merit if search.detailed else None)


def _best(search: Search, feature: Ints, merit: Floats, nodes: Ints) -> Best:
    """What the rules after the search see of some nodes. Details cost a second look, at the winners only."""

    def finalists() -> Finalists:
        mask = feature[:, None] == np.arange(search.score.shape[1])
        return (search if search.detailed else Search(search.level, mask, detailed=True)).finalists().of(nodes)

    return Best(search.score[nodes, feature[nodes]], merit[nodes, feature[nodes]], feature[nodes], finalists)


def _explain_no_split(level: Level, ledger: Ledger, nodes: Ints, score: Floats) -> None:
    plan = level.plan
    ledger.stop(level.ids[nodes], "no split")
    if names := dict.fromkeys(rule.name for rule in plan.at["least_rows"] + plan.at["allows"]):
        ledger.stop(level.ids[nodes[level.columns.varies(nodes).any(axis=1)]], " | ".join(names))
    ledger.stop(level.ids[nodes[score[nodes].max(axis=1) > -np.inf]], type(plan.criterion).__name__)


def _sample_features(level: Level, random: np.random.Generator) -> Bools:
    """For each node, `max_features` random features among those that could split it."""
    varies = level.columns.varies(np.arange(len(level.nodes)))
    draw = random.random(varies.shape) + ~varies
    last = (level.plan.max_features or 0) - 1
    return draw <= np.partition(draw, last, axis=1)[:, last, None]


def _some(frontier: Frontier, nodes: Ints) -> Frontier:
    depth, rows, weight, counts, sums, criterion = frontier
    return Frontier(
        depth[: len(nodes)], rows[nodes], weight[nodes], counts.take(nodes, 0), sums.take(nodes, 0), criterion
    )


def _done(plan: Plan, pending: list[_Children]) -> float:
    """A rough fraction of the work done, taking a node's work as rows times their logarithm."""
    rows = [children.fork.child_entries()[children.low : children.high] for children in pending]
    total = len(plan.data)
    return float(1 - min(sum((some * np.log1p(some)).sum() for some in rows) / (total * np.log1p(total)), 1))

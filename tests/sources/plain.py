"""A source in plain NumPy, written against `sources.base` alone. It keeps a list of rows for each node."""

import numpy as np

from dtframework.nodes.measure import Rows, Slotted
from dtframework.nodes.splits import SPREAD
from dtframework.nodes.totals import Totals
from dtframework.sources.base import Source
from dtframework.splitters import ValueSums


class PlainSource(Source):
    def __init__(self, data, objective, nodes=None):
        self.data, self.objective = data, objective
        self.nodes = [(np.arange(len(data)), data.frequency)] if nodes is None else nodes  # Rows, and their sizes.
        self.unit = np.ones(len(data)) if data.sample_weight is None else data.sample_weight
        if objective.class_weight is not None:
            self.unit = self.unit * objective.class_weight[data.target]

    def summarise(self, centre=None):
        found = [self._summarise(*node, None if centre is None else centre[at]) for at, node in enumerate(self.nodes)]
        self.statistics = [statistics for _, statistics in found]
        return Totals(*map(np.array, zip(*(totals for totals, _ in found), strict=True)))

    def _summarise(self, rows, size, centre):
        data, criterion, n_classes = self.data, self.objective.criterion, len(self.data.schema.classes)
        target, weight, none = data.target[rows], size * self.unit[rows], np.empty(0)
        is_class = np.eye(n_classes)[target] if n_classes else np.empty((len(rows), 0))
        numbers = np.empty((len(rows), 0)) if n_classes else target.reshape(len(rows), -1)
        mean = numbers[0] + weight @ (numbers - numbers[0]) / weight.sum()
        deviation = np.sqrt(weight @ (numbers - mean) ** 2 / weight.sum())
        centre = none if not criterion.centred else mean if centre is None else centre
        away = target - centre.reshape(target.shape[1:]) if centre.size else target
        statistics = criterion.statistics(Rows(away, n_classes, {name: side[rows] for name, side in data.side.items()}))
        if isinstance(statistics, Slotted):
            values = np.ones((len(rows), 1)) if statistics.values is None else statistics.values
            statistics = (np.eye(statistics.n_slots)[statistics.slot, :, None] * values[:, None]).reshape(len(rows), -1)
        statistics, squares = statistics * weight[:, None], none
        if data.sample_weight is not None or self.objective.class_weight is not None:
            squares = (weight * self.unit[rows]) @ (is_class if n_classes else np.ones((len(rows), 1)))
        counts, same = (size @ is_class, weight @ is_class), (target == target[0]).all()
        totals = size.sum(), weight.sum(), *counts, squares, mean, deviation, same, centre, statistics.sum(axis=0)
        return totals, statistics

    def keep(self, nodes):
        self.nodes, self.statistics = [self.nodes[at] for at in nodes], [self.statistics[at] for at in nodes]

    def by_value(self, items):
        pairs = [(n, f) for n in items.nodes for f in items.features if items.wanted is None or items.wanted[n, f]]
        width = self.statistics[0].shape[1] + 1
        values, known, missing = [np.empty(0)], [np.empty((0, width))], [np.empty((0, width))]
        for node, feature in pairs:
            rows, size = self.nodes[node]
            column, tally = self.data.values[rows, feature], np.column_stack([self.statistics[node], size])
            values.append(np.unique(column[~np.isnan(column)]).astype(float))
            known.append((values[-1][:, None] == column) @ tally)
            missing.append(np.isnan(column)[None] @ tally)
        node, feature = np.array(pairs, int).reshape(-1, 2).T
        start, known, missing = np.cumsum([len(some) for some in values]), np.vstack(known), np.vstack(missing)
        sums = known[:, :-1], known[:, -1], missing[:, :-1], missing[:, -1]
        return ValueSums(node, feature, start, np.concatenate(values), *sums)

    def _branches(self, table, split, rows):
        """The branch of each row under one split; negative where it cannot tell."""
        value, span = self.data.values[rows, table.feature[split]], slice(*table.start[split : split + 2])
        points, branches = table.points[span], np.append(table.branches[span], table.otherwise[split])
        takes = value[:, None] == points if table.by_category[split] else value[:, None] <= points
        return np.where(np.isnan(value), -1, branches[np.column_stack([takes, value == value]).argmax(axis=1)])

    def branch_weights(self, splits):
        weights = np.zeros(splits.start[-1])
        for at, (rows, size) in enumerate(self.nodes[node] for node in splits.node):
            branch = self._branches(splits.table, at, rows)
            np.add.at(weights, splits.start[at] + branch[branch >= 0], (size * self.unit[rows])[branch >= 0])
        return weights

    def by_branch(self, splits, slot):
        other = PlainSource(self.data, self.objective, self.nodes)
        other.statistics = [np.zeros((len(rows), slot.max() + 1)) for rows, _ in self.nodes]
        for at, node in enumerate(splits.node):
            rows, size = self.nodes[node]
            branch = self._branches(splits.table, at, rows)
            own = np.where(branch >= 0, slot[splits.start[at] + branch], -1)
            other.statistics[node] = (own[:, None] == np.arange(slot.max() + 1)) * (size * self.unit[rows])[:, None]
        return other

    def partition(self, splits, router):
        children = []
        for at, (rows, size) in enumerate(self.nodes[node] for node in splits.node):
            branch = np.full(len(rows), router.missing[at])
            for split in reversed(range(*router.split_start[at : at + 2])):  # The split overrules its surrogates.
                found = self._branches(router.splits, split, rows)
                branch = np.where(found >= 0, found, branch)
            for number, share in enumerate(router.share[splits.start[at] : splits.start[at + 1]]):
                part = (branch == number) + share * (branch == SPREAD)
                children.append((rows[part > 0], (size * part)[part > 0]))
        return PlainSource(self.data, self.objective, children)

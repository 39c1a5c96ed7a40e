"""The uncertainty of any formula of a few cells, such as tp, fp, fn and tn, under any sampling design."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from math import inf
from typing import NamedTuple

import numpy as np

from fourfold.inference.influence import bessel
from fourfold.inference.limits import Uncertainty, clopper_pearson, guarded_wilson, has_few, wilson
from fourfold.inference.pseudo import row_weights, step_of, with_unseen_cluster
from fourfold.metrics.kinds import CountMetric
from fourfold.summaries.aggregate import tally
from fourfold.summaries.clusters import class_products, cluster_products
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.summaries.pair import Pair
from fourfold.summaries.sizes import Numbers, kish
from fourfold.summaries.summary import Summary
from fourfold.types import Array

Formula = Callable[..., Numbers]
# An interval's limits, and its method's name.
Found = tuple[Numbers, Numbers, Numbers]
# Which of tp, fp, fn and tn hold positives.
POSITIVE_CELLS = np.array([True, False, True, False])
# Formulas are solved together until they have this many entries in all. Beyond it, NumPy's overhead no longer tells.
_ENTRIES_AT_ONCE = 1024
# The share of a cell by which a numerical derivative moves it.
_STEP = 1e-5
_DOWN_AND_UP = np.array([-1.0, 1.0])


class ClusterTotals(NamedTuple):
    """What clusters add to `Cells`.

    `products` has the summed products of their totals in each pair of cells. `of_class` is the effective number
    of clusters that hold positives and of those that hold negatives, and `df` the most degrees of freedom there are.
    """

    products: Array
    of_class: Array
    df: Numbers


class Cells(NamedTuple):
    """The weight in each cell along the first axis, and its sum of squared weights. Cells alternate between
    positives and negatives. Further axes are classes, segments or thresholds.

    `row_weight` is what one more row would weigh in each cell; None means 1.
    """

    mass: Array
    squares: Array
    row_weight: Array | None = None
    clusters: ClusterTotals | None = None

    @property
    def simple(self) -> bool:
        """Whether each cell is a plain count of independent rows."""
        return self.row_weight is None and self.clusters is None

    @property
    def each(self) -> list[Numbers]:
        """The mass of each cell. Those of a single entry are scalars, whose arithmetic is ten times as quick."""
        return list(self.mass.ravel() if self.mass[0].size == 1 else self.mass)

    def uncertainty(self, formula: Formula, low: Numbers = -inf, high: Numbers = inf) -> Uncertainty:
        """The uncertainty of a formula of these cells that has this range."""
        value, slopes, with_row = _probed(formula, self.mass, 1.0 if self.row_weight is None else self.row_weight)
        parts, df = slopes * slopes * self.squares, inf
        variance = by_rows = parts.sum(0)

        def moves(moved: Array) -> tuple[Numbers, Numbers]:
            changes = moved - value
            fall, rise = np.fmax(-np.fmin.reduce(changes), 0), np.fmax(np.fmax.reduce(changes), 0)
            # Where no one row can move the value, as for an odds ratio without any error, nothing bounds it.
            known = np.where((variance > 0) | (fall + rise > 0), 1, np.nan)
            return known * step_of(fall, value - low), known * step_of(rise, high - value)

        if self.clusters is not None:
            units = np.fmin(_satterthwaite(parts, self.clusters.of_class), self.clusters.df + 1)
            products = np.einsum("i...,ij...,j...->...", slopes, self.clusters.products, slopes)
            variance, df = np.maximum(products, 0) * bessel(units), np.clip(units - 1, 1, self.clusters.df)
            cluster = self._cluster_weights(self.clusters)
            row = self._in_each_cell(_by_class(self.squares) / _by_class(self.mass)) * variance / by_rows
            # Where nothing varies, a cluster's rows are taken to be alike.
            row = np.where(row > 1e-9 * cluster, np.minimum(row, cluster), cluster)
            with_row, with_cluster = (_probed(formula, self.mass, weight)[2] for weight in (row, cluster))
        elif not self.simple:
            df = np.maximum(_satterthwaite(parts, kish(_by_class(self.mass), _by_class(self.squares))) - 1, 1)
        slope = variance * self._growth(formula, slopes, by_rows, variance)
        found = Uncertainty(value, variance, slope, *moves(with_row), low, high, df)
        return found if self.clusters is None else with_unseen_cluster(found, *moves(with_cluster))

    def widened(self) -> "Cells":
        """These cells with a new last axis, along which `_each_formula` lays the values of several formulas."""

        def widened(values: Numbers) -> Numbers:
            return None if values is None else np.asarray(values)[..., None]

        clusters = self.clusters and ClusterTotals._make(map(widened, self.clusters))
        return Cells(widened(self.mass), widened(self.squares), widened(self.row_weight), clusters)

    def design_effect(self, formula: Formula) -> float:
        """How many rows are worth one independent row to this formula. Without errors, those of a whole cluster."""
        own, by_rows = (each.uncertainty(formula) for each in (self, self._replace(clusters=None)))
        if own.variance > 0:
            return float(own.variance / by_rows.variance)
        return float((own.fall + own.rise) / (by_rows.fall + by_rows.rise))

    def _growth(self, formula: Formula, slopes: Array, by_rows: Numbers, variance: Numbers) -> Numbers:
        """The variance's relative growth with the value, from reweighting the rows to move it down and up a little."""
        tilt = np.fmax(self.squares / self.mass, 0) * slopes
        size = np.minimum(np.sqrt(variance) / by_rows, 1 / abs(tilt).max(0)) / 2
        factors = 1 + (size * tilt)[:, None] * _DOWN_AND_UP.reshape(2, *[1] * (tilt.ndim - 1))
        tilted = gradient(formula, self.mass[:, None] * factors)
        lower, higher = (tilted * tilted * self.squares[:, None] * factors).sum(0)
        return _finite((higher - lower) / (2 * size * by_rows) / by_rows)

    def _cluster_weights(self, clusters: ClusterTotals) -> Array:
        """What one more cluster would weigh in each cell: as much as one holds of that cell's class."""
        everything = np.einsum("ij...->...", clusters.products) / self.mass.sum(0)
        of_class = _by_class(self.mass) / clusters.of_class
        return self._in_each_cell(np.where(of_class > 0, of_class, everything))

    def _in_each_cell(self, of_class: Array) -> Array:
        return np.concatenate([of_class] * (len(self.mass) // 2))


def _each_formula(formulas: Sequence[Formula], *cells: Array) -> Array:
    """The formulas' values along the last axis. There the cells have an entry for each formula, or one for all."""
    *shape, width = cells[0].shape
    columns = list(zip(*[cell.reshape(-1, width).T for cell in cells], strict=True))
    values = np.empty((len(formulas), cells[0].size // width))
    for index, formula in enumerate(formulas):
        values[index] = formula(*columns[index % width])
    return values.T.reshape(*shape, len(formulas))


def _by_class(cells: Array) -> Array:
    return np.array([cells[0::2].sum(0), cells[1::2].sum(0)])


def _satterthwaite(parts: Array, units: Array) -> Numbers:
    """How many units a variance rests on, from each cell's part in it and each class's units."""
    shares = _by_class(parts) / parts.sum(0)
    return 1 / _finite(shares * shares / units).sum(0)


def gradient(formula: Formula, mass: Array) -> Array:
    """The formula's derivative by each cell, numerically. That of an empty cell is given as 0."""
    factors = _probes(len(mass), mass.ndim - 1)[0]
    return _slopes(formula(*mass[:, None] * factors[:, : 2 * len(mass)]), mass)


def _probed(formula: Formula, mass: Array, added: Numbers) -> tuple[Numbers, Array, Array]:
    """The formula's value, its `gradient`, and its values with `added` more in each cell in turn, from one call."""
    factors, chosen = _probes(len(mass), mass.ndim - 1)
    values = formula(*(mass[:, None] * factors + chosen * (added[:, None] if isinstance(added, np.ndarray) else added)))
    return values[-1], _slopes(values, mass), values[2 * len(mass) : -1]


def _slopes(values: Array, mass: Array) -> Array:
    return _finite((values[: len(mass)] - values[len(mass) : 2 * len(mass)]) / (2 * _STEP * mass))


@cache
def _probes(cells: int, more_axes: int) -> tuple[Array, Array]:
    """What to multiply the cells by, and which to add to. Along the second axis, each in turn takes a step up, then a
    step down, then an addition; and at last none changes."""
    one, none, last = np.eye(cells), np.zeros((cells, cells)), np.zeros((cells, 1))
    factors, chosen = 1 + _STEP * np.hstack([one, -one, none, last]), np.hstack([none, none, one, last])
    shape = cells, -1, *[1] * more_axes
    return factors.reshape(shape), chosen.reshape(shape)


def _finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, 0.0)


def count_limits(metrics: Sequence[CountMetric], cells: Cells, z: float, interval: str) -> Found:
    """The limits of count metrics and their methods' names, each with a first axis of metrics.

    Those that share a method are solved in one go.
    """
    shape = len(metrics), *cells.mass.shape[1:]
    low, high, methods = np.empty(shape), np.empty(shape), np.empty(shape, object)
    size, simple = max(_ENTRIES_AT_ONCE // max(cells.mass[0].size, 1), 1), cells.simple
    for solve, of_shares in ((partial(_of_shares, interval=interval), True), (_of_formulas, False)):
        alike = [at for at, each in enumerate(metrics) if (each.proportion is not None and simple) == of_shares]
        for start in range(0, len(alike), size):
            block = np.array(alike[start : start + size])
            low[block], high[block], methods[block] = solve([metrics[at] for at in block], cells, z)
    return low, high, methods


def _of_shares(metrics: Sequence[CountMetric], cells: Cells, z: float, interval: str) -> Found:
    counts = cells.each
    shares = np.array([each.proportion(*counts) for each in metrics if each.proportion])
    hits, rows = shares.swapaxes(0, 1).reshape(2, len(metrics), *cells.mass.shape[1:])
    low, high, method = proportion_limits(hits, rows, z, interval)
    for at, metric in enumerate(metrics):
        if metric.link is not np.positive:
            low[at], high[at] = metric.link(low[at]), metric.link(high[at])
    return low, high, method


def _of_formulas(metrics: Sequence[CountMetric], cells: Cells, z: float) -> Found:
    """Odds are solved as the shares that they stand for, whose range has two ends."""
    formulas = [partial(_as_share, each) if each.odds else each.for_choosing for each in metrics]
    ranges = np.array([(0, 1) if each.odds else (each.low, each.high) for each in metrics], float)
    found = np.array(cells.widened().uncertainty(partial(_each_formula, formulas), *ranges.T).limits(z))
    for at, metric in enumerate(metrics):
        if metric.odds:
            share = found[..., at].clip(0, 1)
            found[..., at] = share / (1 - share)
    low, high = found.transpose(0, -1, *range(1, found.ndim - 1))
    return low, high, "score"


def _as_share(metric: CountMetric, *cells: Array) -> Numbers:
    return 1 - 1 / (1 + metric.raw(*cells))


def proportion_limits(hits: Numbers, rows: Numbers, z: float, interval: str) -> Found:
    """The limits of a share of independent rows, and the method's name."""
    if interval == "exact":
        return *clopper_pearson(hits, rows, z), "clopper-pearson"
    share, method = hits / rows, "wilson"
    few = interval != "wilson" and has_few(share, rows)
    if not np.count_nonzero(few):
        low, high = wilson(share, rows, z)
        return np.fmax(low, 0), np.fmin(high, 1), method
    low, high = guarded_wilson(share, rows, z)
    return np.fmax(low, 0), np.fmin(high, 1), np.where(few, "modified-wilson", method)


def cells_of(summary: Summary) -> Cells:
    """The four counts: of the positive class, or of each class against the rest."""
    mass, squares = np.array(summary.counts), np.array(summary.squares)
    cells = Cells(mass, squares, row_weights(mass, squares) if summary.design.weighted else None)
    if summary.design.rows_are_units:
        return cells
    if summary.task != "binary":
        products = summary.remember(
            cells_of, lambda: summary.reduce(lambda part: class_products(part.pooled_labels.rows), sum)
        )
        return cells._replace(clusters=_cluster_totals(summary, products, slice(None)))
    products = summary.remember(
        cells_of, lambda: summary.reduce(lambda part: cluster_products(part.cell, 4, part.rows), sum)
    )
    return cells._replace(clusters=_cluster_totals(summary, products, 0))


def _cluster_totals(summary: Summary, products: Array, classes: int | slice) -> ClusterTotals:
    design, sizes = summary.design, summary.sizes
    return ClusterTotals(products, np.array(sizes.units)[:, classes], design.df(design.units(sizes), sizes))


def paired_cells(pair: Pair) -> Cells:
    """Eight cells: the first model's four where the second flags the row, then where it does not."""
    first = pair.first
    mass, squares, *products = first.remember(
        (paired_cells, pair.second), lambda: first.reduce(_of_pair, sum, pair.second)
    )
    cells = Cells(mass, squares)
    if first.design.weighted:
        of_first, of_second = (row_weights(np.array(each.counts), np.array(each.squares)) for each in pair.models)
        cells = cells._replace(row_weight=np.maximum(np.tile(of_first, 2), of_second[[0, 1, 0, 1, 2, 3, 2, 3]]))
    if first.design.rows_are_units:
        return cells
    return cells._replace(clusters=_cluster_totals(first, np.array(products), 0))


def _of_pair(first: InMemorySummary, second: InMemorySummary) -> Array:
    """The eight cells' mass, their squared weights, and under those the products of any clusters."""
    assert second.rows.predicted is not None
    cell = first.cell + 4 * ~second.rows.predicted
    products = np.empty((0, 8)) if first.design.rows_are_units else cluster_products(cell, 8, first.rows)
    return np.array([*tally(cell, 8, first.rows.weights), *products], float)


def differences_in(metrics: Sequence[CountMetric], cells: Cells) -> list[Uncertainty]:
    """The uncertainty of the second model's value less the first's in each metric, given the `paired_cells`."""
    found = cells.widened().uncertainty(partial(_differences, [each.for_choosing for each in metrics]))
    table = np.empty((len(found), len(metrics)))
    for row, values in zip(table, found, strict=True):
        row[:] = values
    return list(map(Uncertainty._make, table.T))


def _differences(formulas: Sequence[Formula], *cells: Array) -> Numbers:
    """`_each_formula` of `paired_cells`: the second model's values less the first's."""
    # By the second model's answer, then the first's, then the truth.
    table = np.array(cells).reshape(2, 2, 2, *cells[0].shape)
    both = np.array([table[0] + table[1], table[:, 0] + table[:, 1]]).reshape(2, 4, *cells[0].shape)
    first, second = _each_formula(formulas, *both.swapaxes(0, 1))
    return second - first


def stack_cells(parts: Sequence[Cells]) -> Cells:
    """Put two-class cells side by side, so that one call serves every segment."""
    mass, squares, row_weight, clusters = zip(*parts, strict=True)
    return Cells(
        np.column_stack(mass),
        np.column_stack(squares),
        None if row_weight[0] is None else np.column_stack(row_weight),
        None if clusters[0] is None else ClusterTotals(*(np.stack(each, -1) for each in zip(*clusters, strict=True))),
    )

"""Influence functions: how much one more of each row would move a metric. This is the infinitesimal jackknife.

Influences are added up within each of the design's units, squared, and added up again to give the variance.
"""

from collections.abc import Callable
from functools import partial
from operator import methodcaller
from typing import NamedTuple

import numpy as np

from fourfold.metrics.kinds import CountMetric, RankingMetric
from fourfold.metrics.metric import Measured
from fourfold.metrics.ranked import roc_auc
from fourfold.summaries.aggregate import add_up
from fourfold.summaries.confusion import Counts, marked_cells
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.summaries.ranking import Ranking
from fourfold.summaries.row_ranks import LevelFormula
from fourfold.summaries.score_counts import ScoreCounts, Steps, dot
from fourfold.summaries.sizes import Numbers
from fourfold.summaries.summary import PerRow, RowFormula, Summary
from fourfold.threads import map_blocks, parallel_map
from fourfold.types import Array

# A variance below this is rounding error.
ROUNDING = 1e-20


class Moments(NamedTuple):
    """An estimate's variance under the design; and its variance and third moment if rows were independent."""

    variance: Numbers
    by_rows: Numbers
    third: Numbers

    @property
    def slope(self) -> Numbers:
        """How fast the variance grows with the value, when rows are reweighted to move it."""
        slope = np.divide(self.third, self.by_rows) * np.divide(self.variance, self.by_rows)
        return np.where(np.isfinite(slope), slope, 0.0)[()]

    def design_effect(self, summary: Summary) -> Numbers:
        """How many rows are worth one independent row. Where nothing varies, a cluster's rows are taken to be alike."""
        if summary.design.rows_are_units:
            return 1.0
        sizes = summary.sizes
        most = sizes.total**2 / sizes.total_squares / summary.design.units(sizes)
        varies = np.minimum(self.variance, self.by_rows) > ROUNDING
        return np.where(varies, np.minimum(np.divide(self.variance, self.by_rows), most), most)[()]


def bessel(units: Numbers) -> Numbers:
    """Bessel's correction to a variance from so many units."""
    return np.maximum(units, 1) / np.maximum(units - 1, 1)


def moments(summary: Summary, influence: PerRow, baseline: PerRow = None) -> Moments:
    """The moments of an estimate whose rows have this influence, less that of a `baseline` if there is one."""
    return _as_moments(summary, summary.reduce(_powers, sum, influence, *([] if baseline is None else [baseline])))


def _as_moments(summary: Summary, powers: Array) -> Moments:
    variance, by_rows, cubes = powers
    return Moments(variance, by_rows, cubes * summary.sizes.total_squares / summary.sizes.total)


def _powers(part: InMemorySummary, influence: Array, baseline: Array | None = None) -> Array:
    weights = part.rows.weights

    def block(rows: slice) -> Array:
        own = influence[rows] if baseline is None else influence[rows] - baseline[rows]
        squares = own * own if weights is None else own * own * weights.squares[rows]
        return np.array([squares.sum(), dot(squares, own)])

    by_rows, cubes = np.sum(map_blocks(block, len(influence)), 0)
    if part.design.rows_are_units:
        return np.array([by_rows, by_rows, cubes])
    by_unit = part.design.sum_by_unit(influence if baseline is None else influence - baseline, part.rows)
    return np.array([dot(by_unit, by_unit), by_rows, cubes])


# Means over rows.


def of_mean(part: InMemorySummary, formula: RowFormula, mean: float, scale: float) -> Array:
    """Each row's value less the mean, times `scale`. Rows without a value have no influence."""
    each = np.empty(part.size)

    def fill(rows: slice) -> None:
        np.multiply(formula(part.rows.take(rows)) - mean, scale, each[rows])
        each[rows][np.isnan(each[rows])] = 0

    map_blocks(fill, part.size, part.block_rows)
    return each


# Rankings.


def ranking_moments(metric: RankingMetric, summary: Summary, value: Numbers) -> Moments:
    """For independent rows of two classes, from the ranking alone. For the AUC this is DeLong's variance."""
    if not summary.stacked and value != value:
        return Moments(value, value, value)
    ranking, levels = summary.rankings()[0], summary.grid_counts[0]
    second, third = _level_powers(metric, levels, ranking, value, cubes=True)
    by_class = second
    if not (metric.cumulative_influence or summary.grid_is_complete(0)):
        by_class = np.sum(ranking.map(lambda slab: _level_powers(metric, slab.runs(), ranking, value)[0]), 0)
    entries, sizes = summary.entries(0), summary.sizes
    rows, mass = np.array(sizes.rows)[:, entries], np.array([sizes.mass, sizes.total - sizes.mass])[:, entries]
    return Moments((by_class * bessel(rows)).sum(0), second.sum(0), (third * mass / rows).sum(0))


def _level_powers(
    metric: RankingMetric, levels: ScoreCounts, ranking: Ranking, value: Numbers, *, cubes: bool = False
) -> Array:
    """Each class's sum of squared influences, and perhaps of their cubes, by squared weight."""
    assert metric.influence is not None
    sums = []
    for move, squares in zip(metric.influence(levels, ranking, value), levels.squares, strict=True):
        weighted = move * squares
        sums.append([dot(weighted, move), dot(weighted * move, move)] if cubes else [dot(weighted, move)])
    return np.array(sums).swapaxes(0, 1)


def of_rankings(
    metric: RankingMetric, summary: Summary, measured: Measured, by_class: dict[int, Moments] | None = None
) -> PerRow:
    """Each row's influence on a ranking metric or its average. `by_class` is filled with each class's moments."""
    corrections = np.sqrt(bessel(np.array(summary.sizes.units)))

    def of_class(index: int, value: float) -> PerRow:
        own = summary.at_levels(index, _scaled(metric, value, corrections[:, index]), balanced=metric.balanced)
        if by_class is not None:
            by_class[index] = moments(summary, own)
        return own

    influence, support = _over_classes(summary, measured, of_class), summary.support
    if metric.average == "weighted" and measured.each is not None:  # a row also adds to its class's share
        gains = np.nan_to_num(measured.each - measured.value) / support[measured.each == measured.each].sum()
        return summary.by_row(partial(_with_gains, gains), influence)
    if metric.balanced and summary.task == "multiclass":
        means = summary.reduce(_class_totals, sum, influence) / support
        return summary.by_row(lambda part, own: (own - means[part.rows.truth]) / support[part.rows.truth], influence)
    return influence


def by_rows(metric: RankingMetric, summary: Summary, measured: Measured) -> tuple[PerRow, Moments, Moments]:
    """Each row's influence on a ranking metric, the moments that follow, and those of each class."""

    def compute() -> tuple[PerRow, Moments, Moments]:
        by_class: dict[int, Moments] = {}
        shown = measured.each is None or metric.class_values(summary, measured.each) is not None
        influence = of_rankings(metric, summary, measured, by_class if shown else None)
        own = by_class[0] if measured.each is None and by_class else moments(summary, influence)
        each = [by_class.get(index, [np.nan] * 3) for index in range(len(summary.support))]
        return influence, own, Moments(*np.transpose(each))

    # With clusters, those of the AUC also give the design effect of every other ranking metric.
    shared = metric == roc_auc and not summary.design.rows_are_units
    return summary.remember(by_rows, compute) if shared else compute()


def ranks(summary: Summary, measured: Measured, scales: Array) -> PerRow:
    """The share of all rows that score above each row, times its ranking's scale, and averaged over the classes."""

    def of_class(index: int, _: float) -> PerRow:
        formula = LevelFormula(partial(_share_above, scales[index]), every_level=True)
        return summary.at_levels(index, formula, balanced=False)

    return _over_classes(summary, measured, of_class)


def _share_above(scale: float, levels: ScoreCounts, ranking: Ranking) -> Array:
    share = (levels.outranking() + levels.outranked()) * (scale / (ranking.positives + ranking.negatives))
    return np.array([share, share])


def _over_classes(summary: Summary, measured: Measured, of_class: Callable[[int, float], PerRow]) -> PerRow:
    """Average something that each row has for each class, as the metric averages the classes."""
    each = np.atleast_1d(measured.value) if measured.each is None else measured.each
    defined, weights = (each == each).nonzero()[0], measured.weights
    if not len(defined):
        return summary.by_row(lambda part: np.zeros(part.size))
    if weights is None:
        return of_class(0, each[0])

    def of_classes(indexes: Array) -> PerRow:
        total: list[PerRow] = []
        for index in indexes:
            total = [summary.by_row(partial(_added, weights[index]), of_class(index, each[index]), *total)]
        return total[0]

    totals = parallel_map(of_classes, np.array_split(defined, min(len(defined), 8)), summary.size)
    return summary.by_row(lambda _, first, *others: sum(others, first), *totals)


def _scaled(metric: RankingMetric, value: float, scales: Array) -> LevelFormula:
    """The metric's influence for positives and for negatives, each times its scale."""
    influence, cumulative = metric.influence, metric.cumulative_influence
    assert influence is not None

    def within(levels: ScoreCounts, ranking: Ranking) -> Array:
        table = np.empty((2, len(levels)))
        for row, each, scale in zip(table, influence(levels, ranking, value), scales, strict=True):
            np.multiply(each, scale, row)
        return table

    def upwards(steps: Steps, ranking: Ranking) -> Array:
        assert cumulative is not None
        return np.asarray(scales * [each.sum() for each in cumulative(steps, ranking)])

    return LevelFormula(within, upwards if cumulative else None)


def _added(weight: float, _: Summary, own: Array, total: Numbers = 0.0) -> Array:
    return np.asarray(total + weight * own)


def _with_gains(gains: Array, part: InMemorySummary, own: Array) -> Array:
    truth = part.rows.truth
    return np.asarray(own + (gains[truth] if part.task == "multiclass" else truth @ gains))


def _class_totals(part: InMemorySummary, values: Array) -> Array:
    rows = part.rows
    return add_up(rows.truth, len(rows.classes.labels), values if rows.weights is None else values * rows.weights.total)


# Count metrics pooled over classes or labels.


def of_counts(metric: CountMetric, summary: Summary, correction: float) -> tuple[Moments, Callable[[Summary], PerRow]]:
    """The moments of a count metric over many classes or labels, and a way to get each row's influence."""
    total = summary.sizes.total
    if summary.task == "multilabel":
        slopes = _gradient(metric, summary)
        mean = sum(map(dot, slopes, summary.counts)) / total - slopes.tn.sum()
        each = summary.by_row(partial(_of_labels, slopes, mean, np.sqrt(correction)))
        return moments(summary, each), lambda _: each
    table = summary.confusion
    if metric.has_table(summary) and metric.proportion:
        by_cell = (table.truth == (table.predicted if metric.share_correct else summary.support.argmax())) / total
    else:
        tp, fp, fn, tn = _gradient(metric, summary)
        wrong = (fn - tn)[table.truth] + (fp - tn)[table.predicted]
        by_cell = np.where(table.truth == table.predicted, (tp - tn)[table.truth], wrong)
    by_cell = (by_cell - dot(by_cell, table.mass) / total) * np.sqrt(correction)

    def of_part(part: InMemorySummary) -> Array:
        assert part.rows.predicted is not None
        return np.asarray(by_cell.take(table.cell_of(part.rows.truth, part.rows.predicted)))

    of_rows = methodcaller("by_row", of_part)
    if not summary.design.rows_are_units:
        powers = summary.reduce(lambda part: _powers(part.pooled_labels, of_part(part.pooled_labels)), sum)
        return _as_moments(summary, powers), of_rows
    squares = by_cell * by_cell * table.squares
    return Moments(squares.sum(), squares.sum(), dot(squares, by_cell) * summary.sizes.total_squares / total), of_rows


def _of_labels(slopes: Counts, mean: float, scale: float, part: InMemorySummary) -> Array:
    """Each multilabel row's influence. It is summed as a change from a row with no label, and so is the `mean`."""
    rows, (tp, fp, fn, tn) = part.rows, slopes
    row, cell = part.remember(marked_cells, lambda: marked_cells(rows.truth, rows.predicted))
    each = add_up(row, len(rows), np.column_stack([fn - tn, fp - tn, tp - tn]).take(cell))
    return np.asarray((each - mean) * scale)


def bias_of_average(metric: CountMetric, summary: Summary, value: float, design_effect: float) -> float:
    """The jackknife's bias of an average. Each class's own is small, but averaging shrinks only the noise."""
    mass = np.array(summary.counts)
    one_row = np.fmin(design_effect * np.array(summary.squares) / mass, mass)
    each = mass / one_row * (_moved(metric, summary, -one_row) - value)
    return float(np.sum(np.nan_to_num(each, posinf=0, neginf=0)))


def _gradient(metric: CountMetric, summary: Summary) -> Counts:
    """The pooled value's derivative by each cell of each class."""
    steps = 1e-5 * np.array(summary.counts)
    up, down = _moved(metric, summary, steps), _moved(metric, summary, -steps)
    return Counts(*np.nan_to_num((up - down) / (2 * steps), posinf=0, neginf=0))


def _moved(metric: CountMetric, summary: Summary, steps: Array) -> Numbers:
    """The pooled value with each cell of each class moved in turn, in time that follows the classes."""
    pooled, cells = metric.pooled(summary), np.array(summary.counts)
    own, terms = pooled.terms(*cells), pooled.terms(*(cells[:, None] + np.eye(4)[:, :, None] * steps))
    return pooled.finish(*(before.sum() + (after - before) for before, after in zip(own, terms, strict=True)))

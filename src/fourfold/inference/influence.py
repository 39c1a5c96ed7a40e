"""Linearised variances: how much each row moves a metric, squared and summed by row or by cluster."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fourfold.inference.design import all_units, small_sample, too_few_clusters
from fourfold.inputs.rows import Rows
from fourfold.metrics.counting import accuracy
from fourfold.metrics.kinds import CountMetric, RankingMetric
from fourfold.metrics.metric import Measured
from fourfold.metrics.ranked import roc_auc
from fourfold.summaries.aggregate import add_up
from fourfold.summaries.confusion import Counts
from fourfold.summaries.design import design_of
from fourfold.summaries.ranking import Ranking
from fourfold.summaries.row_ranks import LevelFormula
from fourfold.summaries.score_counts import ScoreCounts, dot
from fourfold.summaries.sizes import kish
from fourfold.summaries.summary import PerRow, RowFormula, Summary
from fourfold.threads import BLOCK, map_blocks, parallel_map
from fourfold.types import Array


def by_unit(influence: Array, rows: Rows) -> Array:
    """Each independent unit's part in the error: their squares add up to the variance."""
    return design_of(rows).sum_by_unit(influence, rows)


def of_mean(part: Summary, formula: RowFormula, mean: float, scale: float) -> Array:
    """The deviations of a mean over rows, times `scale`. Rows without a value have none."""
    each = np.empty(part.size)

    def fill(rows: slice) -> None:
        np.multiply(formula(part.rows.take(rows)) - mean, scale, each[rows])
        each[rows][np.isnan(each[rows])] = 0

    map_blocks(fill, part.size, BLOCK // 2)
    return by_unit(each, part.rows)


def squared(summary: Summary, deviations: PerRow) -> float:
    return float(summary.reduce(lambda _, each: dot(each, each), sum, deviations))


def ranking_variance(metric: RankingMetric, summary: Summary, value: Any) -> Any:
    """For independent rows of two classes, from the ranking alone. For the AUC this is DeLong's variance."""
    if not summary.stacked and value != value:
        return value
    ranking = summary.rankings()[0]
    if metric.cumulative_influence or summary.grid_is_complete(0):
        by_class = outline_moments(metric, summary, 0, value).second
    else:
        by_class = np.sum(ranking.map(lambda slab: _second_moments(metric, slab.runs(), ranking, value)[0]), 0)
    return (by_class * small_sample(np.array(summary.sizes.rows)[:, summary.entries(0)])).sum(0)


class Moments(NamedTuple):
    """The rows' influences on a ranking metric: squared and added up by class, and their fourth powers in all."""

    second: Array
    fourth: Any


def outline_moments(metric: RankingMetric, summary: Summary, index: int, value: Any) -> Moments:
    def compute() -> Moments:
        levels = summary.grid_counts[index]
        second, terms = _second_moments(metric, levels, summary.rankings()[index], value)
        fourth = 0.0
        for (move, weighted), squares, mass in zip(
            terms, levels.squares, (levels.positives, levels.negatives), strict=True
        ):
            if summary.weighted:  # the rows of a level are taken to weigh alike
                move = move * np.fmax(squares / mass, 0)
            fourth += dot(weighted * move, move)
        return Moments(second, fourth)

    return summary.remember((Moments, metric.influence, index), compute)


def _second_moments(
    metric: RankingMetric, levels: ScoreCounts, ranking: Ranking, value: Any
) -> tuple[Array, list[tuple[Array, Array]]]:
    """Each class's sum, and at each level its influence and its part in that sum."""
    assert metric.influence is not None
    moves = metric.influence(levels, ranking, value)
    terms = [(move, move * move * squares) for move, squares in zip(moves, levels.squares, strict=True)]
    return np.array([part.sum(-1) for _, part in terms]), terms


def of_rankings(metric: RankingMetric, summary: Summary, measured: Measured) -> tuple[PerRow, Array]:
    """The deviations of a ranking metric or its average over classes, and each class's own variance."""
    each = np.atleast_1d(measured.value) if measured.each is None else measured.each
    weights = np.ones(1) if measured.weights is None else measured.weights
    corrections, variances = np.sqrt(small_sample(np.array(summary.sizes.units))), np.full(len(each), np.nan)

    def of_class(index: int) -> PerRow:
        return summary.at_levels(
            index, _corrected(metric, each[index], corrections[:, index]), balanced=metric.balanced
        )

    def of_classes(indexes: Array) -> PerRow:
        total: list[PerRow] = []
        for index in indexes:
            own = of_class(index)
            variances[index] = summary.reduce(_variance, sum, own)
            total = [summary.by_row(partial(_added, weights[index]), own, *total)]
        return total[0]

    defined, support = (each == each).nonzero()[0], summary.support
    if not len(defined):
        return summary.by_row(lambda part: by_unit(np.zeros(part.size), part.rows)), variances
    if summary.task == "binary":

        def deviations() -> PerRow:
            return summary.by_row(lambda part, own: by_unit(own, part.rows), of_class(0))

        # Those of clusters are small, and bands and calibration ask for them again.
        return summary.remember(metric.influence, deviations) if summary.clustered else deviations(), variances
    gains = np.nan_to_num(each - measured.value) / support[defined].sum() if metric.average == "weighted" else None

    def averaged(part: Summary, *totals: Array) -> Array:
        influence, truth = sum(totals[1:], totals[0]), part.rows.truth
        if gains is None:
            return influence
        return np.asarray(influence + (gains[truth] if part.task == "multiclass" else truth @ gains))

    shares = np.array_split(defined, min(len(defined), 8))
    influence = summary.by_row(averaged, *parallel_map(of_classes, shares, summary.size))
    if metric.balanced and summary.task == "multiclass":
        means = summary.reduce(_class_totals, sum, influence) / support
        influence = summary.by_row(
            lambda part, own: (own - means[part.rows.truth]) / support[part.rows.truth], influence
        )
    return summary.by_row(lambda part, own: by_unit(own, part.rows), influence), variances


def _corrected(metric: RankingMetric, value: float, corrections: Array) -> LevelFormula:
    """The metric's influence, times each class's small-sample correction."""
    influence, cumulative_influence = metric.influence, metric.cumulative_influence
    assert influence is not None

    def within(levels: ScoreCounts, ranking: Ranking) -> Array:
        table = np.empty((2, len(levels)))
        for row, each, correction in zip(table, influence(levels, ranking, value), corrections, strict=True):
            np.multiply(each, correction, row)
        return table

    return LevelFormula(
        within,
        cumulative_influence and (lambda *slab: corrections * [each.sum() for each in cumulative_influence(*slab)]),
    )


def _variance(part: Summary, influence: Array) -> Any:
    deviations = by_unit(influence, part.rows)
    return dot(deviations, deviations)


def _added(weight: float, _: Summary, own: Array, total: Any = 0.0) -> Array:
    return np.asarray(total + weight * own)


def _class_totals(part: Summary, values: Array) -> Array:
    rows = part.rows
    return add_up(rows.truth, len(rows.classes.labels), values if rows.weights is None else values * rows.weights.total)


def of_counts(
    metric: CountMetric, summary: Summary, value: float, correction: float
) -> tuple[float, Callable[[], Array]]:
    """The variance and the deviations of a count metric pooled over classes or labels."""
    total = summary.sizes.total
    if summary.task == "multilabel":
        rows = summary.rows
        tp, fp, fn, tn = _gradient(metric, summary)
        truth, predicted = rows.truth, rows.predicted
        each = truth @ (fn - tn) + predicted @ (fp - tn) + rows.both() @ (tp - fp - fn + tn)
        each -= (each.sum() if rows.weights is None else dot(each, rows.weights.total)) / total
        deviations = by_unit(each * np.sqrt(correction), rows)
        return dot(deviations, deviations), lambda: deviations
    table = summary.confusion
    if metric.has_table(summary) and metric.proportion:
        answer = table.predicted if metric.formula is accuracy.formula else summary.support.argmax()
        by_cell = (table.truth == answer) / total
    else:
        tp, fp, fn, tn = _gradient(metric, summary)
        wrong = (fn - tn)[table.truth] + (fp - tn)[table.predicted]
        by_cell = np.where(table.truth == table.predicted, (tp - tn)[table.truth], wrong)
    by_cell = (by_cell - dot(by_cell, table.mass) / total) * np.sqrt(correction)

    def by_rows() -> Array:
        return by_unit(by_cell.take(summary.in_memory().cell), summary.rows)

    terms = by_rows() if summary.clustered else by_cell * np.sqrt(table.squares)
    return dot(terms, terms), by_rows


def design_effect(summary: Summary) -> float:
    """How much clusters add to the variance of a two-class ranking, going by its AUC. At least 1."""
    return summary.remember(design_effect, lambda: _clusters_over_rows(summary)) if summary.clustered else 1.0


def _clusters_over_rows(summary: Summary) -> float:
    measured = roc_auc.measure(summary)
    deviations = of_rankings(roc_auc, summary, measured)[0]
    by_rows = ranking_variance(roc_auc, summary, measured.value)
    if by_rows > 1e-18 and not too_few_clusters(summary):
        return max(float(dot(deviations, deviations)) / by_rows, 1.0)
    return float(kish(summary.sizes.total, summary.sizes.total_squares) / all_units(summary))


def residual_effect(summary: Summary) -> float:
    """The same by outcomes less probabilities: a cluster can lift all its rows, and leave the AUC alone."""
    if not summary.clustered:
        return 1.0
    sums = summary.sums(_residuals, _residuals)
    by_cluster = of_mean(summary, _residuals, sums.mean, 1.0)
    return float(
        np.fmax(dot(by_cluster, by_cluster) * small_sample(all_units(summary)) / sums.mass**2 / sums.variance, 1)
    )


def _residuals(rows: Rows) -> Array:
    return np.asarray(np.subtract(rows.truth, rows.known_scores, dtype=float))


def _gradient(metric: CountMetric, summary: Summary) -> Counts:
    """How the pooled value moves with each cell of each class."""
    steps = 1e-5 * np.array(summary.counts)
    up, down = _moved(metric, summary, steps), _moved(metric, summary, -steps)
    return Counts(*np.nan_to_num((up - down) / (2 * steps), posinf=0, neginf=0))


def bias_of_average(metric: CountMetric, summary: Summary, value: float) -> float:
    """By the jackknife. Each class's own is small, but averaging many shrinks the noise and leaves it."""
    mass = np.array(summary.counts)
    one_row = np.fmin(np.array(summary.squares) / mass, mass)
    return float(
        np.sum(np.nan_to_num(mass / one_row * (_moved(metric, summary, -one_row) - value), posinf=0, neginf=0))
    )


def _moved(metric: CountMetric, summary: Summary, steps: Array) -> Any:
    """The pooled value with each cell of each class moved in turn, in time that follows the classes."""
    pooled, cells = metric.pooled(summary), np.array(summary.counts)
    own, terms = pooled.terms(*cells), pooled.terms(*(cells[:, None] + np.eye(4)[:, :, None] * steps))
    return pooled.finish(*(before.sum() + (after - before) for before, after in zip(own, terms, strict=True)))

"""The uncertainty of a metric that gives its own influence function, as those of calibration do."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import inf, nan
from operator import methodcaller

import numpy as np

from fourfold.inference.influence import Moments, bessel, moments, of_mean
from fourfold.inference.limits import FEW, Uncertainty
from fourfold.inference.pseudo import wrong_labels
from fourfold.inputs.encoding import code_type, look_up
from fourfold.inputs.quantiles import bin_codes
from fourfold.inputs.rows import Rows
from fourfold.metrics.calibration import CalibrationMetric
from fourfold.metrics.recalibration import forecasts_of
from fourfold.summaries.grid import WHOLE
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.summaries.pair import Pair
from fourfold.summaries.sizes import kish
from fourfold.summaries.summary import PerRow, RowFormula, Summary
from fourfold.types import Array


def linearized_uncertainty(
    metric: CalibrationMetric, summary: Summary
) -> tuple[Uncertainty, Callable[[Summary], PerRow]]:
    """The metric's uncertainty, and a way to get each row's influence. `summary` is the metric's view of the rows."""
    value, influence, bias, removed, room = metric.linearized(summary)
    if influence is None:
        return Uncertainty(nan, nan), methodcaller("by_row", lambda part: np.zeros(part.size))
    design, sizes, pooled = summary.design, summary.sizes, _pooled(summary)
    sums, units = pooled.sums(influence, influence), design.units(sizes)
    if not metric.absolute:  # the variance rests on the smaller class
        units = np.minimum(*sizes.units)[summary.support > 0].min(initial=units)
    scale = np.sqrt(bessel(units)) / sums.mass
    by_rows = methodcaller("by_row", partial(of_mean, formula=influence, mean=sums.mean, scale=scale))
    found = Moments(sums.variance * bessel(units), sums.variance, sums.third_moment)
    if not design.rows_are_units:
        many = summary.task == "binary" and summary.count > 2 * WHOLE
        found = moments(summary, _by_grid(summary, influence, sums.mean, scale) if many else by_rows(summary))
    # The pseudo-observation is one of the rows with a wrong label.
    rows = kish(sums.mass, sums.squares) / found.design_effect(summary)
    fall, rise = (_of_wrong_label(pooled, influence, sign) / rows for sign in (-1, 1))
    # Where there is little room, each further row does less than the last. So take the mean effect of a few.
    fall, slope = (np.nan_to_num(each / (1 + FEW * abs(each) / room)) for each in (fall, found.slope))
    if metric.absolute:  # the sign of a small gap is noise, so the row may move it either way
        fall = rise = np.hypot(fall, rise)
    # A correction has noise of its own, which is taken to be as large as itself.
    variance = found.variance + removed**2
    low, high = (-inf, inf) if metric.absolute else (metric.low, metric.high)
    return Uncertainty(value, variance, slope, fall, rise, low, high, design.df(units, sizes), bias), by_rows


def _pooled(summary: Summary) -> Summary:
    """The rows pooled by the threshold grid, which is close enough for a variance."""
    if summary.task != "binary":
        return summary
    return summary.remember(_pooled, lambda: InMemorySummary(forecasts_of(summary).as_rows()))


def _by_grid(summary: Summary, influence: RowFormula, mean: float, scale: float) -> PerRow:
    """Each row's influence at the mean probability of its cell in the threshold grid, as `_pooled` takes it."""
    probability, edges = forecasts_of(summary).probability, summary.grids[0].thresholds[::-1]
    both = Rows(summary.classes, np.arange(2 * len(edges)) % 2 == 1, scores=probability.repeat(2))
    table = of_mean(InMemorySummary(both), influence, mean, scale)
    cells = summary.remember(_by_grid, lambda: summary.stored(summary.by_row(partial(_cells_in_grid, edges))))
    return summary.by_row(lambda _, own: look_up(table, own), cells)


def _cells_in_grid(edges: Array, part: InMemorySummary) -> Array:
    cells = bin_codes(part.rows.known_scores, edges).astype(code_type(2 * len(edges) + 2))
    return np.asarray(2 * (cells - 1) + part.rows.truth)


def _of_wrong_label(summary: Summary, influence: RowFormula, sign: int) -> float:
    """The root mean square of the influence in one direction, if every label were wrong."""

    sums = summary.sums((influence, sign), lambda rows: np.maximum(sign * _relabelled(influence, rows), 0))
    return float(np.sqrt(sums.squares_xx / sums.squares))


def _relabelled(influence: RowFormula, rows: Rows) -> Array:
    return influence(replace(rows, truth=wrong_labels(rows)))


def influence_of_wrong_labels(metric: CalibrationMetric, pair: Pair) -> PerRow:
    """Each row's influence on the difference between two models, if its label were wrong."""
    first, second = (metric.linearized(each).influence for each in pair.models)
    assert first is not None
    assert second is not None
    return pair.first.by_row(
        lambda one, other: _relabelled(second, other.rows) - _relabelled(first, one.rows), pair.second
    )

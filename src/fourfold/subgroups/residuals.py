"""What the search adds up: how much better or worse each row was answered than the others of its class."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fourfold.inference.estimates import influence_by_unit
from fourfold.metrics.calibration import CalibrationMetric, oe_ratio
from fourfold.metrics.kinds import ConfusionMetric, RankingMetric
from fourfold.metrics.losses import brier
from fourfold.metrics.metric import Metric
from fourfold.metrics.ranked import roc_auc
from fourfold.summaries.aggregate import add_up
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.types import Array


class Residuals(NamedTuple):
    """Each row's influence on the metric, less the mean in its class. Lower is worse.

    `variances` has each row's if nothing is amiss, and `rows` how many rows each stands for. A segment's gap is the sum
    of its mean residual in each `group`. `gain` is the model's lead over a baseline, and `area` the value of an AUC.
    """

    values: Array
    variances: Array
    rows: Array
    group: Array
    gain: float | None
    area: float | None


def judges_calibration(metric: Metric) -> bool:
    """Whether it asks if the probabilities are too high or too low. A segment's prevalence is then no excuse."""
    return isinstance(metric, CalibrationMetric) and not metric.higher_is_better


def each_direction(metric: Metric, residuals: Residuals) -> list[Residuals]:
    """The residuals to search: one model's calibration can be off either way."""
    is_two_sided = judges_calibration(metric) and residuals.gain is None
    return [residuals, *[residuals._replace(values=-residuals.values)] * is_two_sided]


def residuals_of(metric: Metric, models: Sequence[InMemorySummary], classes: Array) -> Residuals:
    """For one model, or for the second less the first. `classes` has each row's true class."""
    rows, binary = models[0].rows, models[0].task == "binary"
    if judges_calibration(metric):
        classes = np.zeros(len(rows), np.uint8)
        metric = brier if len(models) > 1 else oe_ratio if metric.ideal is None else metric
    sign = 1 if metric.higher_is_better else -1
    *baseline, influence = (_influence(metric, each) for each in models)
    influence = influence - baseline[0] if baseline else influence
    *before, value = (float(metric.measure(each).value) for each in models)

    weights, size = rows.weights, int(classes.max()) + 1
    mass, squares = (np.ones(len(rows)),) * 2 if weights is None else (weights.total, weights.squares)
    centred = influence - np.nan_to_num(add_up(classes, size, influence * mass) / add_up(classes, size, mass))[classes]
    # Many classes have too few rows each for a variance of their own.
    pools = classes if binary else np.zeros(len(rows), np.uint8)
    spread = np.nan_to_num(add_up(pools, 2, centred * centred * squares) / add_up(pools, 2, squares))
    spread[spread < 1e-12 * np.mean(influence * influence)] = 0  # only rounding
    return Residuals(
        sign * centred * mass,
        spread[pools] * squares,
        np.ones(len(rows), np.uint8) if weights is None or weights.count is None else weights.count,
        pools if metric.prevalence_free else np.zeros(len(rows), np.uint8),
        sign * (value - before[0]) if before else None,
        value if binary and not before and isinstance(metric, RankingMetric) and metric.chance == 0.5 else None,
    )


def _influence(metric: Metric, summary: InMemorySummary) -> Array:
    """How much one more of each row would raise the metric. One without an influence function has a stand-in."""
    rows = summary.rows
    if isinstance(metric, ConfusionMetric):
        assert rows.predicted is not None
        return np.asarray(-abs(rows.truth.astype(float) - rows.predicted) / summary.sizes.total)
    if isinstance(metric, RankingMetric) and metric.influence is None:
        return (1 if metric.higher_is_better else -1) * _influence(roc_auc, summary)
    if not summary.design.rows_are_units:
        summary = summary.like(replace(rows, cluster=None))
    by_row = np.nan_to_num(influence_by_unit(metric, summary), posinf=0, neginf=0)
    return np.asarray(by_row if rows.weights is None else by_row / np.sqrt(rows.weights.squares))

"""The uncertainty of a mean over groups, and of the mean difference between two models. See docs/methods.md.

Folds
    Nadeau and Bengio's (2003) variance: that of the folds' values, times 1/J + n_test/n_train for J folds in all.
    Two safeguards are ours: the degrees of freedom have a cap, and the interval is never narrower than the rows' own.
Repeats alone
    The rows' variance, plus that of the mean over the repeats, with Satterthwaite's degrees of freedom.
Groups of `within`
    The groups are a sample, and their values are the observations.
"""

from math import inf

import numpy as np

from fourfold.inference.limits import Uncertainty, t_quantile
from fourfold.inputs.grouping import GROUP
from fourfold.inputs.rows import Grouping
from fourfold.metrics.grouped import groups_of, mean_of
from fourfold.metrics.kinds import CountMetric
from fourfold.metrics.metric import Metric
from fourfold.summaries.aggregate import add_up
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.summaries.sizes import Numbers
from fourfold.summaries.summary import Summary
from fourfold.types import Array

_METHODS = {"folds": "nadeau-bengio", "repeats": "rows and repeats", "groups": "over groups"}
#: Every repeat tests the same rows, so repeats must not add degrees of freedom without end.
MOST_DF = 10


def mean_with_limits(
    metric: Metric, summary: Summary, values: Array | None, pooled: tuple[Array, Array, Array], z: float
) -> tuple[Array, Numbers, Numbers, str]:
    """The mean of each column of the groups' values, its limits, and their method.

    `pooled` has the value and the limits of each on all rows together.
    """
    value, *limits = pooled
    sides = np.array([(limit - value) / z for limit in limits]) ** 2
    found = of_mean(metric, summary, values, Uncertainty(value, sides), z)
    low, high = (np.broadcast_to(each, sides.shape)[side] for side, each in enumerate(found.limits(z)))
    return np.asarray(found.value), low, high, method_of(summary, values)


def of_mean(
    metric: Metric, summary: Summary, values: Array | None, pooled: Uncertainty, z: float, *, change: bool = False
) -> Uncertainty:
    """The uncertainty of the mean of each column of `values`, which may be each group's `change` between models.

    `values` is None if the folds are too small to have any. `pooled` has the value of all rows together and their
    variance, which allows for the luck of the rows alone.
    """
    grouping = summary.design.grouping
    assert grouping is not None
    if values is None:
        return Uncertainty(pooled.value, pooled.variance * _pooled_factor(grouping))
    if grouping.over == "groups":
        return _over_groups(values, summary, metric, change)
    of_rows = np.nan_to_num(pooled.variance, posinf=inf) * _shrinkage(metric, grouping.groups) ** 2
    return _over_folds(values, of_rows, grouping, z)


def method_of(summary: Summary, values: Array | None) -> str:
    """The name of the interval of a mean over this summary's groups."""
    assert summary.design.grouping is not None
    return "pooled " * (values is None) + _METHODS[summary.design.grouping.over]


def variance_factor(grouping: Grouping, groups: int) -> float:
    """The variance of the mean over so many groups, as a multiple of the variance of their values."""
    if grouping.over != "folds":
        return 1 / groups
    # With one test set a repeat, the rows do not show how large the training set was. It is seldom the smaller.
    test_over_train = grouping.copies / max(grouping.groups - grouping.copies, grouping.copies)
    return 1 / groups + test_over_train


def _over_folds(values: Array, of_rows: Numbers, grouping: Grouping, z: float) -> Uncertainty:
    mean, df = values.mean(0), len(values) - 1
    variance = values.var(0, ddof=1) * variance_factor(grouping, len(values))
    if grouping.over == "repeats":
        return Uncertainty(mean, of_rows + variance, df=np.fmin(df * (1 + of_rows / variance) ** 2, inf))
    df = min(df, MOST_DF)
    by_folds = t_quantile(z, df) ** 2 * variance > z * z * of_rows
    return Uncertainty(mean, np.where(by_folds, variance, of_rows), df=np.where(by_folds, df, inf))


def _pooled_factor(grouping: Grouping) -> float:
    """Nadeau and Bengio's variance over that of the rows, if folds differ only as their rows would make them."""
    if grouping.over != "folds":
        return 1.0
    return grouping.groups / grouping.copies * variance_factor(grouping, grouping.groups)


def _shrinkage(metric: Metric, groups: int) -> float:
    """A group's value over that of all rows. It is 1 except for a user's own total, such as a profit."""
    if metric.source is None or not isinstance(metric, CountMetric):
        return 1.0
    counts = np.array([7.0, 2.0, 3.0, 11.0])
    return float(np.nan_to_num(metric.raw(*counts) / metric.raw(*counts * groups), nan=1, posinf=1, neginf=1))


def _over_groups(values: Array, summary: Summary, metric: Metric, change: bool) -> Uncertainty:
    """The pseudo-observation is a group at the end of the metric's range, or else like the most extreme one seen."""
    mean, defined = mean_of(values), values == values
    shares = np.where(defined, values - mean, 0) / np.count_nonzero(defined, axis=0)
    if (cluster := _cluster_of_each_group(summary)) is not None:
        shares, defined = (add_up(cluster, int(cluster.max()) + 1, 1.0 * each.T).T for each in (shares, defined))
    units, squares = np.count_nonzero(defined, axis=0), shares * shares
    spread, extreme = squares.sum(0), np.sqrt(squares.max(0))
    low, high = (-inf, inf) if change else (metric.low, metric.high)
    if change and metric.high - metric.low < inf:  # models that agree in every group may differ in the next
        extreme = np.where(extreme > 1e-15, extreme, (metric.high - metric.low) / units)
    fall, rise = (abs(mean - end) / units if abs(end) < inf else extreme for end in (low, high))
    slope = np.nan_to_num((squares * shares).sum(0) / spread)
    return Uncertainty(mean, spread * units / np.maximum(units - 1, 1), slope, fall, rise, low, high, units - 1)


def _cluster_of_each_group(summary: Summary) -> Array | None:
    """None if every group is a unit of its own."""

    if summary.design.rows_are_units or GROUP not in summary.kind.side:
        return None

    def of_part(part: InMemorySummary, first_unit: int) -> Array:
        group, groups = groups_of(part)
        cluster_of = np.empty(groups, np.intp)
        cluster_of[group] = part.design.unit_of_row(part.rows)
        return first_unit + cluster_of

    return summary.remember(_cluster_of_each_group, lambda: summary.reduce(of_part, np.hstack, summary.first_units))

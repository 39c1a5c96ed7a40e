"""Pointwise bands on the ROC and precision-recall curves.

A point is unsure both up and along: the band squares and adds Wilson's limits for the height and
the curve's movement over Wilson's limits for the position.
"""

from typing import NamedTuple

import numpy as np

from fourfold.inference.limits import guarded_wilson
from fourfold.metrics.curves import Sweep
from fourfold.types import Array

_ENDS = np.geomspace(1e-4, 0.008, 12)
_GRID = np.concatenate([[0], _ENDS, np.arange(1, 100) / 100, 1 - _ENDS[::-1], [1]])


class Band(NamedTuple):
    """Limits for a curve's height at each x, each holding on its own."""

    x: Array
    low: Array
    high: Array


class BandInputs(NamedTuple):
    """The classes' sizes in effective rows, the normal quantile, and the prevalence if one was stated."""

    positives: float
    negatives: float
    z: float
    prevalence: float | None = None


@np.errstate(all="ignore")
def roc_band(sweep: Sweep, inputs: BandInputs) -> Band:
    """Recall at each FPR."""
    positives, negatives, z, _ = inputs
    fpr, recall, _ = sweep.roc()
    left, right = guarded_wilson(_GRID, negatives, z)
    # The curve may rise straight up at an FPR of 1, where rounding must not decide whether the limit reaches its top.
    height, behind, ahead = (np.interp(x, fpr, recall) for x in (_GRID, left, right + 1e-12))
    # A handful of negatives cannot show how far down the curve is at its very start.
    behind = behind * (_GRID * negatives >= z * z)
    low, high = guarded_wilson(height, positives, z)
    low, high = height - np.hypot(height - low, height - behind), height + np.hypot(high - height, ahead - height)
    # The curve never falls, so neither need its limits.
    return Band(_GRID, np.maximum.accumulate(low.clip(0, 1)), np.maximum.accumulate(high.clip(0, 1)))


@np.errstate(all="ignore")
def precision_band(sweep: Sweep, inputs: BandInputs) -> Band:
    """Precision at each recall, from the band for the FPR there and that for the recall reached.

    Unless a `prevalence` is given, it is that of the rows, and unsure too.
    """
    positives, negatives, z, prevalence = inputs
    fpr, recall, _ = sweep.roc()
    grid = _GRID[_GRID >= 0.005]
    # The curve rises a whole positive at a time, so reach half of one further.
    fewer, more = np.array(guarded_wilson(grid, positives, z)) + np.array([[-0.5], [0.5]]) / positives
    rate, behind, ahead = (fpr[recall.searchsorted(np.clip(x, 0, 1) - 1e-12)] for x in (grid, fewer, more))
    ahead = np.where((1 - grid) * positives >= z * z, ahead, 1)
    low, high = guarded_wilson(rate, negatives, z)
    rises, falls = np.hypot(high - rate, ahead - rate), np.hypot(rate - low, rate - behind)
    if prevalence is None:
        # The odds of a negative multiply the FPR, and their logarithm has this standard error.
        prevalence, error = sweep.prevalence, z * np.sqrt(1 / positives + 1 / negatives)
        most, least = rate + np.hypot(rises, rate * np.expm1(error)), rate - np.hypot(falls, rate * np.expm1(-error))
    else:
        most, least = np.minimum(rate + rises, 1), rate - falls
    found = prevalence * grid
    return Band(grid, *(found / (found + (1 - prevalence) * each.clip(0)) for each in (most, least)))

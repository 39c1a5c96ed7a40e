"""Whether probabilities mean what they say."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import nan
from typing import NamedTuple

import numpy as np

from fourfold.inference.effects import design_effect, fewest_df, residual_effect
from fourfold.inference.estimates import Confidence, estimate
from fourfold.inference.limits import guarded_wilson, t_quantile
from fourfold.metrics.calibration import (
    INTERCEPT,
    calibration_in_the_large,
    calibration_slope,
    ece,
    ici,
    oe_ratio,
    scaled_brier,
)
from fourfold.metrics.curves import sweep_of
from fourfold.metrics.losses import brier
from fourfold.metrics.recalibration import BIN_EDGES
from fourfold.results import Estimate
from fourfold.summaries.grid import ThresholdGrid
from fourfold.summaries.hull import upper_hull
from fourfold.summaries.score_counts import dot, reaching
from fourfold.summaries.sizes import kish
from fourfold.summaries.summary import Summary
from fourfold.types import Array

CALIBRATION_METRICS = calibration_slope, calibration_in_the_large, oe_ratio, ici, ece, scaled_brier


class Reliability(NamedTuple):
    """Groups of rows from the lowest scores up: their range, mean score, share of positives, its limits, and mass."""

    lowest: Array
    highest: Array
    predicted: Array
    observed: Array
    low: Array
    high: Array
    mass: Array


@dataclass(frozen=True)
class Calibration:
    """How well probabilities match outcomes.

    `metrics` has the calibration metrics with their intervals. Of those, `slope` and `offset`
    (calibration-in-the-large) are fields too, and `intercept` goes with the slope.
    `binned` groups rows in ten equal ranges, and `plain_ece` is its mean gap, noise included. `isotonic` is the best
    non-decreasing fit, which splits the Brier score as miscalibration - discrimination + uncertainty.
    `pooled` says that the fits saw the scores in a few thousand groups; the bins are exact either way.

    >>> import fourfold as ff
    >>> round(ff.calibration([0, 0, 1, 1], [0.1, 0.1, 0.7, 0.7]).ece, 3)
    0.2
    """

    binned: Reliability
    isotonic: Reliability
    plain_ece: float
    slope: Estimate
    intercept: Estimate
    offset: Estimate
    brier: float
    miscalibration: float
    discrimination: float
    uncertainty: float
    pooled: bool
    metrics: dict[str, Estimate] = field(default_factory=dict)

    @property
    def ece(self) -> float:
        """The expected calibration error, corrected for noise. A report saved by 0.1.0 has only the plain one."""
        return float(self.metrics.get(ece.name, self.plain_ece))


@np.errstate(all="ignore")
def measure_calibration(
    summary: Summary, confidence: Confidence, known: Mapping[str, Estimate], *, of_top_label: bool
) -> Calibration:
    """Measure the calibration of two-class rows, taking the `known` estimates as they are.

    `of_top_label` says that the rows stand for many classes, whose scaled Brier score they cannot give.
    """
    grid = summary.grids[0]
    z = nan if confidence.interval == "none" else float(t_quantile(confidence.z, fewest_df(summary)))
    effect, sweep = max(design_effect(summary), residual_effect(summary)), sweep_of(grid.levels())
    starts = np.array(sorted({0, *reaching(grid.thresholds, *BIN_EDGES.tolist()).tolist()}))
    binned = _reliability(grid, starts[starts < len(grid.thresholds)], z, effect)
    isotonic = _reliability(grid, upper_hull(sweep.fp, sweep.tp)[:-1], z, effect)
    total, uncertainty = binned.mass.sum(), sweep.prevalence * (1 - sweep.prevalence)
    refitted = float(dot(isotonic.mass, isotonic.observed * (1 - isotonic.observed)) / total)
    score = float(known[brier.name] if brier.name in known else brier.measure(summary).value)
    wanted = [each for each in CALIBRATION_METRICS if each.of_top_label or not of_top_label]
    found = estimate([INTERCEPT, *(each for each in wanted if each.name not in known)], [summary], confidence)[
        0
    ].metrics
    metrics = {each.name: known.get(each.name) or found[each.name] for each in wanted}
    return Calibration(
        binned=binned._replace(mass=binned.mass * summary.unit),
        isotonic=isotonic._replace(mass=isotonic.mass * summary.unit),
        slope=metrics[calibration_slope.name],
        intercept=found[INTERCEPT.name],
        offset=metrics[calibration_in_the_large.name],
        brier=score,
        miscalibration=max(score - refitted, 0.0),
        discrimination=max(uncertainty - refitted, 0.0),
        uncertainty=uncertainty,
        pooled=False,
        plain_ece=float(dot(binned.mass, abs(binned.observed - binned.predicted)) / total),
        metrics=metrics,
    )


def better_cut(grid: ThresholdGrid, threshold: float, design_effect: float = 1.0) -> float | None:
    """The score above which most rows are positive, if cutting there makes clearly fewer errors than `threshold`."""
    sweep = sweep_of(grid.levels())
    errors = sweep.counts.fp + sweep.counts.fn
    used, best = reaching(grid.thresholds, threshold).item(), int(errors.argmin())
    between = slice(min(used, best), max(used, best))
    noise = np.sqrt((grid.positive_squares + grid.negative_squares)[between].sum() * design_effect)
    saved = errors[used] - errors[best]
    # Three standard errors, since the best of many cuts always saves something.
    return float(sweep.thresholds[best]) if saved > max(3 * noise, 0.05 * errors[used]) else None


def _reliability(grid: ThresholdGrid, starts: Array, z: float, design_effect: float) -> Reliability:
    """Pool the grid into groups that begin at `starts`, and give each its share of positives with limits."""
    columns = grid.positives, grid.negatives, grid.positive_squares, grid.negative_squares, grid.score_sums
    positives, negatives, *squares, sums = (np.add.reduceat(each, starts)[::-1] for each in columns)
    mass = (positives + negatives).astype(float)
    observed = positives / mass
    low, high = np.clip(guarded_wilson(observed, kish(mass, sum(squares)) / design_effect, z), 0, 1)
    ends = np.append(starts[1:], len(grid.thresholds)) - 1
    lowest, highest = (grid.thresholds[each][::-1].astype(float) for each in (ends, starts))
    return Reliability(lowest, highest, sums / mass, observed, low, high, mass)

"""Whether probabilities mean what they say."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import nan
from typing import Any, NamedTuple

import numpy as np

import fourfold.messages as messages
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
from fourfold.metrics.losses import SMALLEST_PROBABILITY, brier
from fourfold.metrics.recalibration import BIN_EDGES
from fourfold.results import Estimate
from fourfold.summaries.grid import ThresholdGrid
from fourfold.summaries.hull import upper_hull
from fourfold.summaries.score_counts import dot, reaching
from fourfold.summaries.sizes import kish
from fourfold.summaries.summary import Summary
from fourfold.threads import BLOCK, map_blocks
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

    `metrics` has the calibration metrics with their intervals. Of those, `slope`, `offset` (calibration-in-the-large)
    and the value of `ece` are fields too, and `intercept` goes with the slope.
    `binned` groups rows in ten equal ranges, and `plain_ece` is its mean gap, noise included. `isotonic` is the best
    non-decreasing fit, which splits the Brier score as miscalibration - discrimination + uncertainty.
    `pooled` says that the fits saw the scores in a few thousand groups; the bins are exact either way.

    >>> import fourfold as ff
    >>> round(ff.calibration([0, 0, 1, 1], [0.1, 0.1, 0.7, 0.7]).ece, 3)
    0.2
    """

    binned: Reliability
    isotonic: Reliability
    ece: float
    slope: Estimate
    intercept: Estimate
    offset: Estimate
    brier: float
    miscalibration: float
    discrimination: float
    uncertainty: float
    pooled: bool
    plain_ece: float = nan
    metrics: dict[str, Estimate] = field(default_factory=dict)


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
        ece=metrics[ece.name].value,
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


def calibrate(grid: ThresholdGrid, brier: float, z: float, design_effect: float = 1.0) -> Calibration:
    """Fit the reliability curves and the logistic recalibration of the scores in a threshold grid.

    `design_effect` is how much clusters add to a variance. A z of NaN gives no intervals.
    """
    sweep = sweep_of(grid.levels())
    starts = np.array(sorted({0, *reaching(grid.thresholds, *(step / 10 for step in range(1, 10))).tolist()}))
    binned = _reliability(grid, starts[starts < len(grid.thresholds)], z, design_effect)
    isotonic = _reliability(grid, upper_hull(sweep.fp, sweep.tp)[:-1], z, design_effect)
    total = binned.mass.sum()
    ece = float(dot(binned.mass, abs(binned.observed - binned.predicted)) / total)
    refitted = float(dot(isotonic.mass, isotonic.observed * (1 - isotonic.observed)) / total)
    uncertainty = sweep.prevalence * (1 - sweep.prevalence)
    mean = grid.score_sums / (grid.positives + grid.negatives)
    mean = mean.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    logit, error = np.log(mean / (1 - mean)), z * design_effect**0.5
    # Classes that do not overlap have an infinite slope.
    overlap = ((isotonic.observed > 0) & (isotonic.observed < 1)).any()
    intercept, slope = _logistic(grid, logit, error, with_slope=True) if overlap else [_NO_FIT] * 2
    (offset,) = _logistic(grid, logit, error, with_slope=False)
    parts = max(brier - refitted, 0.0), max(uncertainty - refitted, 0.0), uncertainty
    return Calibration(binned, isotonic, ece, slope, intercept, offset, brier, *parts, not grid.whole)


_NO_FIT = Estimate(nan, reason=messages.no_logistic_fit())


def _logistic(grid: ThresholdGrid, logit: Array, z: float, *, with_slope: bool) -> list[Estimate]:
    """Fit the outcome to the logit: the intercept, and the slope unless it is held at 1.

    Newton's method with halved steps, from a calibrated model; the variance is the sandwich, which suits weights too.
    """
    free = 2 if with_slope else 1

    def sums(coefficients: Array) -> Array:
        """The loss, its gradient, and the moments of the logit by information and by squared error."""

        def block(rows: slice) -> list[Any]:
            positives, mass, x = grid.positives[rows], grid.positives[rows] + grid.negatives[rows], logit[rows]
            linear = coefficients[0] + coefficients[1] * x
            odds = np.exp(-abs(linear))
            fitted = np.where(linear > 0, 1, odds) / (1 + odds)
            loss = dot(mass, np.maximum(linear, 0) + np.log1p(odds)) - dot(positives, linear)
            scatter = grid.positive_squares[rows] * (1 - fitted) ** 2 + grid.negative_squares[rows] * fitted**2
            errors, information = positives - mass * fitted, mass * odds / (1 + odds) ** 2
            moments = (each for by in (information, scatter) for each in (by.sum(), dot(by, x), dot(by * x, x)))
            return [loss, errors.sum(), dot(errors, x), *moments]

        return np.asarray(np.sum(map_blocks(block, len(logit), BLOCK // 4), axis=0))

    def square(moments: Array) -> Array:
        return np.array([moments[:2], moments[1:]])[:free, :free]

    # Where scores near 0 or 1 are often wrong, no slope at all is the safer start.
    starts = [np.array([0.0, slope]) for slope in (1, 0)[:free]]
    coefficients, current = min(((start, sums(start)) for start in starts), key=lambda tried: tried[1][0])
    for _ in range(50):
        information = square(current[3:6])
        if not np.linalg.det(information) > 1e-12 * information.diagonal().prod():
            break
        inverse, step = np.linalg.inv(information), np.zeros(2)
        step[:free] = inverse @ current[1 : 1 + free]
        if abs(step).max() < 1e-6:
            halves = z * np.sqrt((inverse @ square(current[6:]) @ inverse).diagonal())
            found = zip((coefficients + step)[:free].tolist(), halves.tolist(), strict=True)
            return [Estimate(value, value - half, value + half, "wald" if z == z else "none") for value, half in found]
        while (tried := sums(coefficients + step))[0] > current[0] * (1 + 1e-12) and abs(step).max() > 1e-9:
            step = step / 2
        coefficients, current = coefficients + step, tried
    return [_NO_FIT] * free

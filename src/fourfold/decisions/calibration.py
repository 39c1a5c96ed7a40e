"""Whether probabilities mean what they say."""

from dataclasses import dataclass
from math import nan
from typing import NamedTuple

import numpy as np

from fourfold.inference.limits import guarded_wilson
from fourfold.metrics.curves import sweep_of
from fourfold.metrics.hull import upper_hull
from fourfold.metrics.losses import SMALLEST_PROBABILITY
from fourfold.results import Estimate
from fourfold.summaries.levels import at_least, dot
from fourfold.summaries.outline import Outline
from fourfold.summaries.sizes import kish
from fourfold.types import Array

BINS = 10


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

    `binned` groups rows in ten equal ranges, and `ece` is its mean gap. `isotonic` is the best
    non-decreasing fit, which splits the Brier score as miscalibration - discrimination + uncertainty.
    `slope` and `intercept` fit the outcome to the logit, and are 1 and 0 for a calibrated model;
    `offset` is the intercept with the slope held at 1. `pooled` says that the fits saw the scores in a
    few thousand groups; the bins are exact either way.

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


def calibrate(outline: Outline, brier: float, z: float, design_effect: float = 1.0) -> Calibration:
    """`design_effect` is how much clusters add to a variance. A z of NaN gives no intervals."""
    sweep = sweep_of(outline.levels())
    edges = [np.count_nonzero(at_least(outline.thresholds, step / BINS)) for step in range(1, BINS)]
    starts = np.unique([0, *edges])
    binned = _reliability(outline, starts[starts < len(outline.thresholds)], z, design_effect)
    isotonic = _reliability(outline, upper_hull(sweep.fp, sweep.tp)[:-1], z, design_effect)
    total = binned.mass.sum()
    ece = float(dot(binned.mass, abs(binned.observed - binned.predicted)) / total)
    refitted = float(dot(isotonic.mass, isotonic.observed * (1 - isotonic.observed)) / total)
    uncertainty = sweep.prevalence * (1 - sweep.prevalence)
    mean = outline.score_sums / (outline.positives + outline.negatives)
    mean = mean.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    logit, ones, error = np.log(mean / (1 - mean)), np.ones(len(mean)), z * design_effect**0.5
    # Classes that do not overlap have an infinite slope.
    overlap = len(isotonic.mass) > 2 or ((isotonic.observed > 0) & (isotonic.observed < 1)).all()
    overlap &= np.count_nonzero((isotonic.observed > 0) & (isotonic.observed < 1)) > 0
    intercept, slope = _logistic(outline, np.array([ones, logit]), 0 * ones, error) if overlap else [_NO_FIT] * 2
    (offset,) = _logistic(outline, ones[None], logit, error)
    parts = max(brier - refitted, 0.0), max(uncertainty - refitted, 0.0), uncertainty
    return Calibration(binned, isotonic, ece, slope, intercept, offset, brier, *parts, not outline.whole)


def better_cut(outline: Outline, threshold: float, design_effect: float = 1.0) -> float | None:
    """The score above which most rows are positive, if cutting there makes clearly fewer errors than `threshold`."""
    sweep = sweep_of(outline.levels())
    errors = sweep.counts.fp + sweep.counts.fn
    used, best = int(np.count_nonzero(at_least(outline.thresholds, threshold))), int(errors.argmin())
    between = slice(min(used, best), max(used, best))
    noise = np.sqrt((outline.positive_squares + outline.negative_squares)[between].sum() * design_effect)
    saved = errors[used] - errors[best]
    # Three standard errors, since the best of many cuts always saves something.
    return float(sweep.thresholds[best]) if saved > max(3 * noise, 0.05 * errors[used]) else None


def _reliability(outline: Outline, starts: Array, z: float, design_effect: float) -> Reliability:
    positives, negatives, *squares, sums = (np.add.reduceat(each, starts)[::-1] for each in outline[1:6])
    mass = (positives + negatives).astype(float)
    observed = positives / mass
    low, high = np.clip(guarded_wilson(observed, kish(mass, sum(squares)) / design_effect, z), 0, 1)
    ends = np.append(starts[1:], len(outline.thresholds)) - 1
    lowest, highest = (outline.thresholds[each][::-1].astype(float) for each in (ends, starts))
    return Reliability(lowest, highest, sums / mass, observed, low, high, mass)


_NO_FIT = Estimate(nan, reason="the scores do not vary, or the classes do not overlap")


def _logistic(outline: Outline, inputs: Array, fixed: Array, z: float) -> list[Estimate]:
    """Newton's method with halved steps, and the sandwich variance, which suits weights too."""
    positives, mass = outline.positives, outline.positives + outline.negatives

    def loss(linear: Array) -> float:
        return float(dot(mass, np.maximum(linear, 0) + np.log1p(np.exp(-abs(linear)))) - dot(positives, linear))

    def products(weights: Array) -> Array:
        return np.asarray(dot((inputs * weights)[:, None], inputs))

    coefficients, linear = np.zeros(len(inputs)), fixed
    current = loss(linear)
    for _ in range(50):
        fitted = 1 / (1 + np.exp(-linear))
        information = products(mass * fitted * (1 - fitted))
        if not np.linalg.det(information) > 1e-12 * information.diagonal().prod():
            break
        inverse = np.linalg.inv(information)
        step = inverse @ dot(inputs, positives - mass * fitted)
        if abs(step).max() < 1e-7:
            scatter = products(outline.positive_squares * (1 - fitted) ** 2 + outline.negative_squares * fitted**2)
            halves = z * np.sqrt((inverse @ scatter @ inverse).diagonal())
            found = zip((coefficients + step).tolist(), halves.tolist(), strict=True)
            return [Estimate(value, value - half, value + half, "wald" if z == z else "none") for value, half in found]
        while (tried := loss(moved := linear + dot(inputs.T, step))) > current * (1 + 1e-12):
            step = step / 2
        coefficients, linear, current = coefficients + step, moved, tried
    return [_NO_FIT] * len(inputs)

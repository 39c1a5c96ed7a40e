"""The library's default intervals for many samples at once, set against the truth and the Wald interval.

The Wald interval uses the same variance: DeLong's for the AUC, Obuchowski's with clusters, else the delta method's.
A paired test rejects exactly when its interval leaves out 0, so equal models' coverage gives its size too.
"""

import numpy as np

from coverage_study.running import COVERAGE, SIZE, Outcomes
from fourfold.inference.cells import difference_of
from fourfold.inference.estimates import Confidence, estimate_cells
from fourfold.inference.fitting import fit
from fourfold.inference.spread import Spread, difference_limits
from fourfold.metrics.catalogue import find_metric

CONFIDENCE = Confidence()
Z = CONFIDENCE.z
DIFFERENCE, TEST = " difference", " test"


def questions(names, equal):
    """Each metric, and its paired difference or, between equal models, its paired test."""
    paired = {name + (TEST if equal else DIFFERENCE): 1 - SIZE if equal else COVERAGE for name in names}
    return dict.fromkeys(names, COVERAGE) | paired


def metric_of(question):
    """The metric that a question is about, and whether it is about two models."""
    name, *paired = question.split()
    return find_metric(name), bool(paired)


def holds(low, high, truth):
    return (low <= truth + 1e-12) & (truth - 1e-12 <= high)


def judged(value, low, high, variance, truth):
    low, high, half = np.minimum(low, value), np.maximum(high, value), Z * np.sqrt(variance)
    held = np.where(np.isfinite(value), holds(low, high, truth), np.nan)
    usual = np.where(np.isnan(half), np.nan, holds(value - half, value + half, truth))
    return Outcomes(held, usual, high - low, 2 * half, value - truth, variance=variance)


def of_cells(metric, cells, truth):
    value, low, high = np.array([each[:3] for each in estimate_cells(metric, cells, CONFIDENCE)[0]]).T
    return judged(value, low, high, cells.variances(metric.raw)[1], truth)


def of_paired_cells(metric, cells, truth):
    formula = difference_of(metric)
    value = formula(*cells.mass)
    return judged(value, *cells.limits(formula, value, Z), cells.variances(formula)[1], truth)


def of_spreads(spread, truth):
    return judged(spread.value, *spread.limits(Z), spread.variance, truth)


def of_paired_spreads(first, second, variance, truth):
    return judged(second.value - first.value, *difference_limits(first, second, variance)(Z), variance, truth)


def of_summaries(metric, samples, truths, paired):
    """For any metric but a count metric of two classes. A sample holds each model's summary."""
    spreads, variances = [], []
    for models in samples:
        fits = [fit(metric, each, metric.measure(each), 0, paired=paired) for each in models[: 1 + paired]]
        spreads.append([each.spread for each in fits])
        if paired:
            variances.append(np.square(fits[1].deviations() - fits[0].deviations()).sum())
    stacked = [Spread._make(fields) for fields in np.array(spreads, float).transpose(1, 2, 0)]
    if paired:
        return of_paired_spreads(*stacked, np.array(variances), truths[1] - truths[0])
    return of_spreads(stacked[0], truths[0])

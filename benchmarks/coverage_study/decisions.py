"""What is built on the intervals: chosen thresholds, the rows needed, other tests, and bands. All at 95%."""

from contextlib import suppress
from functools import cache

import numpy as np

import fourfold as ff
from coverage_study.measuring import Result, summary_of
from fourfold.inference.estimates import Confidence
from fourfold.inference.paired import paired
from fourfold.inference.power import rows_needed
from fourfold.metrics.catalogue import find_metric
from fourfold.summaries.pair import Pair


@cache
def _everybody(population):
    """Each model's sorted scores of the positives and of the negatives."""
    found = population.everybody(np.random.default_rng(0))
    return {
        name: [np.sort(getattr(found, name)[side]) for side in (found.truth, ~found.truth)] for name in ("old", "new")
    }


def _true(population, model, name, threshold):
    positives, negatives = _everybody(population)[model]
    fn, tn = positives.searchsorted(threshold), negatives.searchsorted(threshold)
    return find_metric(name).for_choosing(*np.array([len(positives) - fn, len(negatives) - tn, fn, tn], float))


def _design(sample):
    return {"sample_weight": sample.weight, "cluster": sample.cluster}


def _holds(estimate, truth):
    return estimate.low - 1e-12 <= truth <= estimate.high + 1e-12


def expected(population, sample, name, **goal):
    """Does `expected` hold what the chosen threshold really does?"""
    report = ff.evaluate(sample.truth, y_score=sample.old, metrics=name, **goal, **_design(sample))
    truth = _true(population, "old", name, report.threshold)
    return _holds(report.expected[name], truth), _holds(report[name], truth)


def cautious(population, sample, name, bound):
    """Does a constraint hold on new rows, with `cautious` and without?"""
    options = {"y_score": sample.old, "subject_to": f"{name}>={bound}", **_design(sample)}
    thresholds = (ff.choose_threshold(sample.truth, cautious=each, **options) for each in (True, False))
    return [_true(population, "old", name, each) >= bound for each in thresholds]


def rule_against_score(population, sample, name):
    """Does a comparison hold the real difference between a fixed rule and a score with a chosen threshold?"""
    models = {"old": 1.0 * (sample.old >= 0.4), "new": sample.new}
    result = ff.compare(sample.truth, y_score=models, maximize=name, metrics=name, **_design(sample))
    threshold, rule = result.reports["new"].threshold, 0.4 * result.reports["old"].threshold
    naive = ff.compare(sample.truth, y_pred={"old": sample.old >= rule, "new": sample.new >= threshold}, metrics=name)
    truth = _true(population, "new", name, threshold) - _true(population, "old", name, rule)
    return _holds(result.difference(name), truth), _holds(naive.difference(name), truth)


def no_odd_segment(population, sample, name):
    """Are five alike segments left unmarked?"""
    by = (np.arange(len(sample.truth)) if sample.cluster is None else sample.cluster) % 5
    report = ff.evaluate(sample.truth, y_score=sample.old, by=by, metrics=name, **_design(sample))
    return not any(group.differs for group in report.groups), np.nan


@cache
def _break_even(population):
    """The threshold that finds as many positives as it raises false alarms."""
    positives, negatives = _everybody(population)["old"]
    errors = positives.searchsorted(negatives[::-1]) + np.arange(len(negatives))
    return negatives[::-1][np.argmax(errors > len(positives))]


def no_false_lead(population, sample, name):
    """Is a model that is only as accurate as the constant answer found to be no better?"""
    report = ff.evaluate(sample.truth, sample.old >= _break_even(population), **_design(sample))
    return (
        report.baseline_p_value >= 0.05,
        np.nan if report.binomial_p_value is None else report.binomial_p_value >= 0.05,
    )


def roc_band(population, sample, name, fpr):
    """Does the band hold the recall at this FPR?"""
    band = ff.evaluate(sample.truth, y_score=sample.old, metrics="roc_auc", **_design(sample)).curves.roc_band
    truth = _true(population, "old", name, np.quantile(_everybody(population)["old"][1][::50], 1 - fpr))
    return np.interp(fpr, band.x, band.low) <= truth <= np.interp(fpr, band.x, band.high), np.nan


@np.errstate(all="ignore")
def measure_decision(check, population, rows, name, options, samples, seed):
    """A refusal claims nothing, so it is left out."""
    random, found = np.random.default_rng(seed), []
    for _ in range(samples):
        with suppress(ff.InputError):
            found.append(check(population, population.draw(random, rows), name, **options))
    ours, usual = np.mean(found, 0)
    label = " ".join([name, *map(str, options.values())])
    about = "decisions", check.__name__, str(population), rows, label, 0.95, samples
    return [Result(*about, np.nan, len(found) / samples, ours, textbook_coverage=usual)]


@np.errstate(all="ignore")
def measure_rows_needed(population, rows, name, samples, seed):
    """`width` is the median of `rows_needed` over the rows that 80% power takes at each sample's own difference."""
    random, metric = np.random.default_rng(seed), find_metric(name)

    def compared(sample):
        return paired(metric, Pair(summary_of(sample), summary_of(sample, "new")), Confidence())

    variance = compared(population.draw(random, 200_000)).standard_error ** 2 * 200_000
    tests = [compared(population.draw(random, rows)) for _ in range(samples)]
    ratios = [
        rows_needed(each.uncertainty, rows, 0.0, 0.95) * each.value**2 / variance / (1.96 + 0.8416) ** 2
        for each in tests
        if each.p_value >= 0.05 and abs(each.value) > 1e-6
    ]
    about = "decisions", "rows_needed", str(population), rows, name, 0.95, len(ratios)
    return [Result(*about, np.nan, 1.0, np.nan, np.median(ratios))]

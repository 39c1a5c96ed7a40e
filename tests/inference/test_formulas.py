"""Limits and p-values against SciPy and against hand-worked answers."""

from math import nan

import numpy as np
import pytest
from scipy import stats

import fourfold as ff
from fourfold.inference import limits, testing
from fourfold.inference.estimates import influence_by_unit
from fourfold.inputs.classes import Classes
from fourfold.inputs.rows import Rows
from fourfold.metrics.catalogue import find_metric
from fourfold.summaries.in_memory import InMemorySummary

Z = stats.norm.isf(0.025)


@pytest.mark.parametrize("interval", ["wilson", "exact"])
@pytest.mark.parametrize(("hits", "rows"), [(0, 10), (1, 10), (20, 25), (25, 25), (700, 2000)])
def test_textbook_proportions(interval, hits, rows):
    own = ff.from_counts(tp=hits, fn=rows - hits, fp=3, tn=9, interval=interval, confidence_level=0.9)["recall"]
    assert (own.low, own.high) == pytest.approx(stats.binomtest(hits, rows).proportion_ci(0.9, interval), abs=1e-10)


def test_the_default_is_wilson_with_a_continuity_correction_under_five_misses():
    def recall(misses):
        return ff.from_counts(tp=40, fn=misses, fp=9, tn=9)["recall"]

    for misses, method in ((0, "wilson"), (1, "wilsoncc"), (4, "wilsoncc"), (5, "wilson")):
        assert recall(misses)[1:3] == pytest.approx(stats.binomtest(40, 40 + misses).proportion_ci(0.95, method))
    assert (recall(4).method, recall(5).method) == ("modified-wilson", "wilson")


@pytest.mark.parametrize("level", [0.5, 0.9, 0.999, 0.999999])
@pytest.mark.parametrize("weight", [None, np.tile([1.0, 1.01], 100)])
def test_one_more_miss_never_raises_a_limit(level, weight):
    truth, options = np.arange(200) < 100, {"sample_weight": weight, "confidence_level": level, "metrics": "recall"}
    found = [ff.evaluate(truth, truth & (np.arange(200) >= misses), **options)["recall"][1:3] for misses in range(12)]
    assert (np.diff(found, axis=0) <= 1e-12).all()


@pytest.mark.parametrize(("df", "within"), [(2, 0.07), (4, 0.01), (10, 1e-3), (100, 1e-5), (np.inf, 1e-12)])
@pytest.mark.parametrize("tail", [0.05, 0.025, 0.005])
def test_students_quantile(df, within, tail):
    z = stats.norm.isf(tail)
    assert limits.t_quantile(z, df) == pytest.approx(stats.t.isf(tail, df), rel=within * (z / Z) ** 4)
    assert limits.normal_deviate(limits.t_quantile(z, df), df) == pytest.approx(z)


def test_a_score_limit_lies_z_of_its_own_standard_errors_away():
    """The variance at the limit is on the parabola with the given value and slope that vanishes at the range's end."""
    low, high = limits.Uncertainty(0.8, 0.002, -0.005, low=0.0, high=1.0).limits(Z)
    for distance, room, slope in ((0.8 - low, 0.8, 0.005), (high - 0.8, 0.2, -0.005)):
        variance = 0.002 + slope * distance - (0.002 + slope * room) * (distance / room) ** 2
        assert distance == pytest.approx(Z * np.sqrt(variance))


@pytest.mark.parametrize("level", [0.9, 0.95, 0.999])
def test_a_flawless_ranking_gets_the_rule_of_three(level):
    """At the limit, 50 positives would all be ranked rightly with a chance of 1 - level."""
    truth = np.arange(500) < 50
    found = ff.evaluate(truth, y_score=truth + np.arange(500) / 1000, confidence_level=level)
    assert found["roc_auc"].low ** 50 == pytest.approx(1 - level)


def test_half_a_standard_error_comes_off_the_rule_of_three():
    assert limits.Uncertainty(0.0, 0.04, fall=1.0).limits(Z) == pytest.approx((np.log(0.05) + 0.1, 0.2 * Z))


def test_the_bias_may_be_none_or_twice_its_estimate():
    assert limits.Uncertainty(0.0, 1.0, bias=0.3).limits(Z) == pytest.approx((-Z - 0.6, Z))


def test_the_unseen_negative_ranks_below_the_top_fortieth_of_the_positives():
    truth = np.arange(3000) < 1000
    found = ff.evaluate(truth, y_score=truth + np.arange(3000) / 1e4)["average_precision"]
    assert found.low == pytest.approx(0.05 ** (np.log(1 + 40) / 1000))


def test_a_resampled_variance_takes_200_replicates():
    truth = np.arange(100) % 2 == 0
    summary = InMemorySummary(Rows(Classes((0, 1), 1), truth, scores=np.sin(np.arange(100)) + truth))
    assert influence_by_unit(find_metric("ks"), summary).shape == (200,)


@pytest.mark.parametrize("rows", [1, 7, 300, 10**6, 10**9])
@pytest.mark.parametrize("errors", [-3, 0, 1, 6])
def test_binomial_tail(rows, errors):
    hits = round(0.3 * rows + errors * np.sqrt(0.21 * rows))
    assert testing.binomial_tail(hits, rows, 0.3) == pytest.approx(stats.binom.sf(hits - 1, rows, 0.3), rel=1e-7)


@pytest.mark.parametrize(("first", "second"), [(0, 1), (7, 1), (6, 16), (400, 470)])
def test_mcnemar(first, second):
    exact = stats.binomtest(first, first + second).pvalue
    assert testing.mcnemar(first, second, exact=True) == pytest.approx(exact)
    mid = exact - stats.binom.pmf(first, first + second, 0.5)
    assert testing.mcnemar(first, second, exact=False) == pytest.approx(mid)


def test_the_baseline_test_is_mcnemars_against_the_constant_answer():
    def mid_p(won, lost):
        return stats.binom.sf(won, won + lost, 0.5) + stats.binom.pmf(won, won + lost, 0.5) / 2

    assert ff.from_counts(tp=26, fp=14, fn=15, tn=58).baseline_p_value == pytest.approx(mid_p(26, 14))
    assert ff.from_counts(tp=58, fp=15, fn=14, tn=26).baseline_p_value == pytest.approx(mid_p(26, 14))
    three = ff.from_counts([[5, 2, 1], [3, 20, 4], [0, 2, 9]], labels=list("abc"))
    assert three.baseline_p_value == pytest.approx(mid_p(5 + 9, 3 + 4))
    caret = ff.from_counts(tp=26, fp=14, fn=15, tn=58).binomial_p_value
    assert caret == pytest.approx(stats.binomtest(84, 113, 72 / 113, alternative="greater").pvalue)


@pytest.mark.parametrize("null", [0.01, 0.55, 0.8, 0.97, 0.9999])
@pytest.mark.parametrize("variance", [1e-7, 0.001, 0.004])
@pytest.mark.parametrize("ends", [(0.0, 1.0), (-np.inf, np.inf)])
def test_the_p_value_is_the_level_at_which_a_limit_reaches_the_null(null, variance, ends):
    own = limits.Uncertainty(0.9, variance, -0.01, 0.02, 0.004, *ends, 12.0, 0.002)
    low, high = own.limits(stats.norm.isf(max(own.p_value(null), 1e-250) / 2))
    assert (low if null < 0.9 else high) == pytest.approx(null, abs=1e-9)


def test_holm():
    adjusted = testing.holm([0.04, 0.01, nan, 0.03, 0.6, 0.005])
    assert adjusted == pytest.approx([0.09, 0.04, nan, 0.09, 0.6, 0.025], nan_ok=True)
    assert testing.holm_levels(adjusted, 0.95) == pytest.approx(1 - 0.05 / np.array([3, 4, 3, 3, 3, 4]))

"""Limits and p-values against SciPy and against hand-worked answers."""

from math import nan

import numpy as np
import pytest
from scipy import stats

import fourfold as ff
from fourfold.inference import limits, testing
from fourfold.summaries.design import _df as design_freedom

Z = stats.norm.isf(0.025)


@pytest.mark.parametrize("interval", ["wilson", "exact"])
@pytest.mark.parametrize(("hits", "rows"), [(0, 10), (1, 10), (20, 25), (25, 25), (700, 2000)])
def test_textbook_proportions(interval, hits, rows):
    own = ff.from_counts(tp=hits, fn=rows - hits, fp=3, tn=9, interval=interval, confidence_level=0.9)["recall"]
    assert (own.low, own.high) == pytest.approx(stats.binomtest(hits, rows).proportion_ci(0.9, interval), abs=1e-10)


def test_the_default_is_wilson_until_misses_are_few():
    def both(misses):
        return [ff.from_counts(tp=40, fn=misses, fp=9, tn=9, interval=each)["recall"] for each in ("auto", "wilson")]

    assert len(set(both(5))) == 1
    own, wilson = both(4)
    assert own.method == "modified-wilson"
    assert own.low < wilson.low < wilson.high < own.high


@pytest.mark.parametrize(("freedom", "within"), [(2, 0.04), (3, 0.01), (10, 1e-4), (100, 1e-8), (np.inf, 1e-12)])
def test_students_quantile(freedom, within):
    assert limits.t_quantile(Z, freedom) == pytest.approx(stats.t.isf(0.025, freedom), rel=within)


def test_poisson_limits():
    low, high = limits.poisson(np.array([3.0, 30.0]), Z)
    assert low[0] == pytest.approx(stats.gamma.ppf(0.05, 3), rel=0.02)
    assert [(30 - each) / np.sqrt(each) for each in (low[1], high[1])] == pytest.approx([Z, -Z])


def test_design_freedom():
    assert design_freedom(31.0, 31.0) == np.inf
    assert design_freedom(31.0, 62.0) == pytest.approx(20)
    assert design_freedom(31.0, 1e12) == pytest.approx(10)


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


@pytest.mark.parametrize("score", [0.3, -2.0, 9.0])
def test_inverting_a_wald_interval_gives_its_test(score):
    assert testing.invert(lambda z: (score - z, score + z)) == pytest.approx(2 * stats.norm.sf(abs(score)), rel=1e-4)


def test_holm():
    adjusted = testing.holm([0.04, 0.01, nan, 0.03, 0.6, 0.005])
    assert adjusted == pytest.approx([0.09, 0.04, nan, 0.09, 0.6, 0.025], nan_ok=True)

"""What a gate and a comparison say about the difference between two models, and about the rows they lack."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

import fourfold as ff

RANDOM = np.random.default_rng(5)
TRUTH = RANDOM.random(500) < 0.2
NOISE = RANDOM.normal(size=(2, 500))
OLD, NEW = expit(2 * (2 * TRUTH - 1.5 + [NOISE[0], 0.8 * NOISE[0] + 0.6 * NOISE[1]]))


@pytest.mark.parametrize("design", [{}, {"sample_weight": 1 + OLD}, {"cluster": np.arange(500) % 12}])
@pytest.mark.parametrize("metric", ["roc_auc", "average_precision", "ks", "f1", "accuracy", "recall_macro"])
def test_a_gate_passes_any_margin_when_no_rank_or_decision_changed(metric, design):
    bolder = OLD**2 / (OLD**2 + (1 - OLD) ** 2)
    (found,) = ff.check(TRUTH, y_score=bolder, baseline=OLD, max_drop={metric: 0}, **design).conditions
    assert (found.status, found.estimate[:3]) == ("pass", (0, 0, 0))


def test_a_float32_copy_passes():
    margins = dict.fromkeys(["roc_auc", "average_precision", "f1", "brier", "log_loss"], 1e-4)
    assert ff.check(TRUTH, y_score=OLD.astype(np.float32), baseline=OLD, max_drop=margins)


@pytest.mark.parametrize("metric", ["roc_auc", "log_loss"])
def test_an_inconclusive_gate_says_what_margin_would_pass(metric):
    def check(margin):
        return ff.check(TRUTH, y_score=NEW, baseline=OLD, max_drop={metric: margin})

    (found,) = check(0.001).conditions
    assert (found.status, found.rows_needed > 500) == ("inconclusive", True)
    assert [check(found.certified * each).status for each in (0.999, 1.001)] == ["inconclusive", "pass"]
    assert f"{found.rows_needed:,} rows" in str(check(0.001))


def test_the_rows_that_would_settle_a_bound_on_a_share():
    """By the textbook's formula, 80% power for 0.9 against 0.85 takes 363 positives."""
    truth = np.arange(200) < 100
    result = ff.check(truth, truth & (np.arange(200) >= 10), min={"recall": 0.85}, by=np.arange(200) % 2)
    assert [each.rows_needed for each in result.conditions] == pytest.approx([726] * 3, rel=0.1)
    assert result.conditions[0].certified == result.report["recall"].low


def test_the_rows_that_would_settle_a_difference():
    losses = (NEW - TRUTH) ** 2 - (OLD - TRUTH) ** 2
    by_hand = (stats.norm.isf([0.025, 0.2]).sum() * losses.std(ddof=1) / losses.mean()) ** 2
    found = ff.compare(TRUTH, y_score={"old": OLD, "new": NEW}).difference("brier")
    assert found.rows_needed == pytest.approx(by_hand, rel=0.15)


@pytest.mark.parametrize("interval", ["auto", "exact", "bootstrap"])
@pytest.mark.parametrize("level", [0.5, 0.8, 0.95])
def test_every_interval_agrees_with_the_p_value_beside_it(interval, level):
    models = {"old": OLD, "new": NEW, "better": expit(2 * (2.2 * TRUTH - 1.6 + NOISE[0]))}
    options = {"interval": interval, "confidence_level": level, "resamples": 100 if interval == "bootstrap" else None}
    result = ff.compare(TRUTH, y_score=models, by=np.arange(500) % 4, metrics=["accuracy", "mcc", "brier"], **options)
    found = [each for part in (result, *result.groups) for each in part.differences]
    assert [each.low > 0 or each.high < 0 for each in found] == [each.p_adjusted < 1 - level for each in found]
    assert len({each.verdict for each in found}) > 1


def test_chosen_thresholds_are_compared_by_what_to_expect():
    options = {"maximize": "f1", "by": np.arange(500) % 2}
    result = ff.compare(TRUTH, y_score={"old": OLD, "new": NEW}, **options)
    old, new = (report.expected["f1"].value for report in result.reports.values())
    (gated, *_) = ff.check(TRUTH, y_score=NEW, baseline=OLD, max_drop={"f1": 0.1}, **options).conditions
    assert result.difference("f1").value == gated.estimate.value == new - old


@pytest.mark.parametrize("prevalence", [None, 0.01])
def test_the_outcomes_have_ranges(prevalence):
    report = ff.evaluate(TRUTH, y_score=OLD, maximize="f1", prevalence=prevalence)
    low, value, high = report.decision.outcomes_low, report.decision.outcomes, report.decision.outcomes_high
    assert (np.diff([low, value, high], axis=0) > 0).all()
    assert f"false alarms ({low.fp:,.0f} to {high.fp:,.0f})" in report.verdict
    if prevalence:
        assert (low.fp, high.fp) == pytest.approx(9900 * np.array(report.expected["fpr"][1:3]))

"""Ranking three models or more, their contenders, and the difference of any pair."""

from statistics import NormalDist

import numpy as np
import pytest

import fourfold as ff
from fourfold.inference.many import JointEstimate, contenders

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.random(600) < 0.4
SHARED = RANDOM.normal(size=600)
SCORES = {
    name: 1 / (1 + np.exp(0.5 - strength * TRUTH - 0.8 * SHARED - 0.6 * RANDOM.normal(size=600)))
    for name, strength in {"old": 1.0, "weak": 0.3, "good": 1.7, "twin": 1.7, "fair": 1.1}.items()
}
DESIGNS = {
    "rows": {},
    "weights": {"sample_weight": RANDOM.lognormal(0, 0.5, 600)},
    "clusters": {"cluster": np.arange(600) // 5},
    "folds": {"fold": np.arange(600) % 5},
    "within": {"within": np.arange(600) % 30},
}
METRICS = ["roc_auc", "f1", "log_loss"]


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_any_pair_is_the_comparison_of_those_two(design):
    result = ff.compare(TRUTH, y_score=SCORES, metrics=METRICS, **design)
    assert set(result.ranking[:2]) == {"good", "twin"} <= set(result.contenders)
    assert result.ranking[-1] == "weak" not in result.contenders
    alone = ff.compare(TRUTH, y_score={name: SCORES[name] for name in ("fair", "good")}, metrics=METRICS, **design)
    for metric in METRICS:
        found, own = result.difference(metric, "good", "fair"), alone.difference(metric)
        assert (found.value, found.of_model) == pytest.approx((own.value, own.of_model))
        assert NormalDist().inv_cdf(found.p_value / 2) == pytest.approx(NormalDist().inv_cdf(own.p_value / 2), rel=0.15)
        assert (found.low > 0 or found.high < 0) == (found.p_adjusted < 0.05) == (found.verdict != "inconclusive")
        assert result.difference(metric, "fair", "good").low == pytest.approx(-found.high)
        assert result.difference(metric, "old", "good").high == -result.difference(metric, "good").low


def test_a_loss_is_ranked_from_the_lowest():
    result = ff.compare(TRUTH, y_score=SCORES, metrics="brier")
    assert result.ranking == sorted(SCORES, key=lambda name: np.mean((SCORES[name] - TRUTH) ** 2))
    assert result.verdict.startswith(f"{result.ranking[0]} ")


def test_the_order_of_the_models_changes_nothing():
    forward, backward = (
        ff.compare(TRUTH, y_score=dict(each), metrics="roc_auc") for each in (SCORES.items(), reversed(SCORES.items()))
    )
    assert (forward.ranking, forward.contenders) == (backward.ranking, backward.contenders)


def test_of_two_models_the_verdict_names_the_contenders():
    for rival, kept in (("good", ["good"]), ("weak", ["old"])):
        assert ff.compare(TRUTH, y_score={name: SCORES[name] for name in ("old", rival)}).contenders == kept


def test_without_intervals_no_model_is_ruled_out():
    result = ff.compare(TRUTH, y_score=SCORES, interval="none")
    assert result.contenders == result.ranking
    assert np.isnan(result.difference("roc_auc", "good", "fair").low)


@pytest.mark.parametrize(("lead", "kept"), [(2.18, True), (2.28, False)])
def test_the_threshold_for_equal_errors_is_dunnetts(lead, kept):
    """Against five rivals, the one-sided 95% point of Dunnett's table is 2.23. Bonferroni's is 2.33."""
    joint = JointEstimate(np.array([0, lead, 0, 0, 0, 0]), 1 - np.eye(6), np.zeros(6), np.array(np.inf))
    assert contenders(joint, 0.95, 0, higher_is_better=True)[0] == kept


def test_copies_of_a_rival_count_as_one():
    variances = np.zeros((11, 11))
    variances[0, 1:] = variances[1:, 0] = 1
    joint = JointEstimate(np.array([0] + [1.75] * 10), variances, np.zeros(11), np.array(np.inf))
    assert contenders(joint, 0.95, 0, higher_is_better=True) == [False] + [True] * 10


def test_twenty_models_fit_on_a_screen():
    scores = {f"model {at}": SCORES["old"] ** (1 + at) + 1e-3 * at * TRUTH * (1 - SCORES["old"]) for at in range(20)}
    result = ff.compare(TRUTH, y_score=scores, metrics=["roc_auc", "accuracy"])
    lines = str(result).splitlines()
    assert len(lines) <= 40
    assert [line.split()[2] for line in lines if "contender" in line or " ruled out  " in line] == [
        name.split()[1] for name in result.ranking
    ]

"""Variances against slow versions: all pairs, the numerical delta method and the bootstrap."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics as sk

import fourfold as ff
from fourfold.inference.estimates import Confidence, influence_by_unit, uncertainty_of
from fourfold.inference.fitting import is_resampled
from fourfold.inference.limits import normal_quantile
from fourfold.inference.paired import paired
from fourfold.inference.resampling import replicate
from fourfold.inputs.classes import Classes
from fourfold.inputs.rows import Rows, Weights
from fourfold.metrics.catalogue import find_metric
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.summaries.pair import Pair

Z = normal_quantile(0.95)


def two_classes(rows):
    random = np.random.default_rng(1)
    truth, cluster = random.random(rows) < 0.4, np.arange(rows) // 5
    scores = (truth + random.normal(size=(2, rows)) + random.normal(size=rows // 5)[cluster]).round(1)
    return truth, scores, cluster, random.lognormal(0, 0.5, rows)


def variance(name, rows):
    return uncertainty_of(find_metric(name), [InMemorySummary(rows)]).variance.item()


def wins(truth, scores):
    return np.sign(scores[truth][:, None] - scores[~truth]) / 2 + 0.5


def delong(wins):
    return sum(wins.mean(axis).var(ddof=1) / len(wins.mean(axis)) for axis in (0, 1))


def test_delong_alone_and_paired():
    truth, (old, new), _, _ = two_classes(80)
    result = ff.compare(truth, y_score={"old": old, "new": new}, interval="delong")
    for own, pairs in (
        (result.reports["old"]["roc_auc"], wins(truth, old)),
        (result.difference("roc_auc", "new"), wins(truth, new) - wins(truth, old)),
    ):
        assert (own.low, own.high) == pytest.approx(pairs.mean() + np.array([-Z, Z]) * np.sqrt(delong(pairs)))


def test_obuchowski():
    """Every cluster holds two positives and three negatives, so Kish's number of clusters is their number."""
    _, (scores, _), cluster, _ = two_classes(100)
    truth = np.arange(100) % 5 < 2
    pairs = wins(truth, scores + truth)
    positive, negative = (
        np.bincount(cluster[side], pairs.mean(axis) - pairs.mean()) for side, axis in ((truth, 1), (~truth, 0))
    )
    theirs = 20 / 19 * (positive @ positive / 40**2 + negative @ negative / 60**2 + 2 * positive @ negative / (40 * 60))
    assert variance("roc_auc", Rows(Classes((0, 1), 1), truth, None, scores + truth, None, cluster)) == pytest.approx(
        theirs
    )


def delta_method(statistic, weight):
    """Each row's part in the error, by nudging its weight."""
    nudged = [statistic(weight * (1 + 1e-6 * row)) for row in np.eye(len(weight))]
    return (np.array(nudged) - statistic(weight)) / 1e-6


def test_two_classes_against_the_delta_method():
    truth, (scores, _), cluster, weight = two_classes(60)
    rows = Rows(Classes((0, 1), 1), truth, scores > 0.5, scores, Weights(weight=weight))
    parts = delta_method(lambda each: sk.matthews_corrcoef(truth, scores > 0.5, sample_weight=each), weight)
    assert variance("mcc", rows) == pytest.approx(parts @ parts, rel=1e-4)

    def bessel(amounts):
        return 1 / (1 - amounts @ amounts / amounts.sum() ** 2)

    totals, clustered = np.bincount(cluster, parts), replace(rows, cluster=cluster)
    most = max(bessel(np.bincount(cluster, weight * side)) for side in (truth, ~truth))
    assert 1 < variance("mcc", clustered) / (totals @ totals) < most
    parts = delta_method(lambda each: sk.average_precision_score(truth, scores, sample_weight=each), weight)
    by_class = sum(parts[side] @ parts[side] * bessel(weight[side]) for side in (truth, ~truth))
    assert variance("average_precision", rows) == pytest.approx(by_class, rel=1e-4)


def three_classes(rows):
    random = np.random.default_rng(2)
    truth = random.choice(3, rows, p=[0.2, 0.3, 0.5])
    scores = softmax(1.2 * np.eye(3)[truth] + random.normal(size=(rows, 3)), 1)
    return Rows(Classes((0, 1, 2)), truth, scores.argmax(1), scores)


@pytest.mark.parametrize(
    ("name", "theirs", "options"),
    [("f1", sk.f1_score, {"average": "macro"}), ("kappa", sk.cohen_kappa_score, {}), ("mcc", sk.matthews_corrcoef, {})],
)
def test_many_classes_against_the_delta_method(name, theirs, options):
    rows = three_classes(60)
    parts = delta_method(lambda each: theirs(rows.truth, rows.predicted, sample_weight=each, **options), np.ones(60))
    typical = 3 / (1 / np.bincount(rows.truth)).sum()
    assert variance(name, rows) == pytest.approx(parts @ parts * typical / (typical - 1), rel=1e-4)


@pytest.mark.parametrize("name", ["roc_auc", "average_precision", "roc_auc_ovo", "f1", "brier", "log_loss"])
@pytest.mark.parametrize("design", ["independent", "weighted clusters", "three classes"])
def test_against_the_bootstrap(name, design):
    truth, (scores, _), cluster, weight = two_classes(600)
    given = (Weights(weight=weight), cluster) if design == "weighted clusters" else ()
    rows = Rows(Classes((0, 1), 1), truth, scores > 0.5, 1 / (1 + np.exp(-scores)), *given)
    rows = three_classes(600) if design == "three classes" else rows
    ((drawn, _),) = replicate([find_metric(name)], InMemorySummary(rows), 1500, 0)
    assert variance(name, rows) == pytest.approx(drawn.var(), rel=0.12)


@pytest.mark.parametrize("name", ["roc_auc", "average_precision", "f1", "log_loss", "ks", "recall_macro"])
@pytest.mark.parametrize("clustered", [False, True])
def test_influences_line_up_across_models(name, clustered):
    truth, both, cluster, weight = two_classes(300)
    design, metric = (Weights(weight=weight), cluster if clustered else None), find_metric(name)
    models = [InMemorySummary(Rows(Classes((0, 1), 1), truth, s > 0.5, 1 / (1 + np.exp(-s)), *design)) for s in both]
    first, second = (influence_by_unit(metric, each) for each in models)
    error = paired(metric, Pair(*models), Confidence()).standard_error
    # A pair of rankings without clusters is resampled on its grids, with other draws than those of the rows.
    redrawn = is_resampled(metric) and not clustered
    assert np.linalg.norm(second - first) == pytest.approx(error, rel=0.15 if redrawn else 0.01)


@pytest.mark.parametrize("name", ["roc_auc", "mcc", "brier"])
def test_the_slope_is_how_the_variance_grows_when_rows_are_reweighted(name):
    truth, (scores, _), _, _ = two_classes(2000)
    rows = Rows(Classes((0, 1), 1), truth, scores + truth > 1, 1 / (1 + np.exp(2 - 2 * scores - 2 * truth)))
    metric, summary = find_metric(name), InMemorySummary(rows)
    tilt = influence_by_unit(metric, summary)
    tilts = [np.rint(1e6 * (1 + sign * tilt / abs(tilt).max() / 10)).astype(int) for sign in (-1, 1)]
    ends = uncertainty_of(metric, [InMemorySummary(replace(rows, weights=Weights(each))) for each in tilts])
    slope = 1e6 * np.diff(ends.variance) / np.diff(ends.value)
    # That of a ranking leaves out how each row's influence itself changes, and so is smaller.
    assert uncertainty_of(metric, [summary]).slope == pytest.approx(slope, rel=0.5 if name == "roc_auc" else 0.02)


@pytest.mark.parametrize("metric", ["ks", "partial_auc@0.2"])
def test_a_difference_resampled_on_the_grids_has_the_error_of_one_resampled_on_the_rows(metric):
    random = np.random.default_rng(8)
    truth = random.random(6000) < 0.3
    first = truth + random.normal(size=6000)
    models = {"first": first, "second": first + 0.5 * random.normal(size=6000)}
    on_grids, on_rows = (
        ff.compare(truth, y_score=models, metrics=metric, **options).difference(metric)
        for options in ({}, {"interval": "bootstrap", "resamples": 500})
    )
    assert on_grids.high - on_grids.low == pytest.approx(on_rows.high - on_rows.low, rel=0.2)


def test_rows_of_one_class_cannot_bound_a_difference_in_average_precision():
    found = ff.compare([1], y_score={"a": [0.2], "b": [0.7]}, metrics="ap").difference("ap")
    assert (found.low, found.high) == (-1, 1)


def test_sparing_the_pseudo_observations_pass_changes_no_result(monkeypatch):
    random = np.random.default_rng(9)
    truth = random.random(60_000) < 0.5
    scores = {name: 1 / (1 + np.exp(0.5 - truth - random.normal(size=60_000))) for name in "ab"}

    def figures():
        found = ff.compare(truth, y_score=scores, metrics=["roc_auc", "average_precision", "brier"]).differences
        return [(each.low, each.high, each.p_value, each.rows_needed) for each in found]

    with monkeypatch.context() as patch:
        patch.setattr("fourfold.inference.paired._sizes_of", None)  # it is not called
        spared = figures()
    monkeypatch.setattr("fourfold.inference.paired._STEPS_IN_AN_ERROR", np.inf)
    assert figures() == spared

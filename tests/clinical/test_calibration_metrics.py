"""The calibration metrics and net benefit: against R, the jackknife and brute force, and how they are judged."""

import json
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

import fourfold as ff

REFERENCE = Path(__file__).parents[1] / "reference"
CASES = json.loads((REFERENCE / "calibration.json").read_text())["cases"]
METRICS = ["calibration_slope", "calibration_in_the_large", "oe_ratio", "scaled_brier", "ici", "ece", "net_benefit@0.2"]


def sample(rows, seed=0):
    random = np.random.default_rng(seed)
    logit = random.normal(-1, 1.4, rows)
    return random.logistic(size=rows) < logit, logit


def risk(logit):
    return 1 / (1 + np.exp(-logit))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["input"]["score"])
def test_values_are_those_of_r(case):
    given = case["input"]
    rows = pl.read_csv(REFERENCE / given["file"]).head(given["rows"])
    report = ff.evaluate(
        given["truth"], y_score=given["score"], pos_label=given["positive"], data=rows, metrics=list(case["metrics"])
    )
    assert {name: each.value for name, each in report.metrics.items()} == pytest.approx(case["metrics"], abs=1e-6)
    if rms := case["val_prob"]:
        own = report.calibration
        found = {"Intercept": own.intercept, "Slope": own.slope, "Brier": own.brier, "Eavg": own.metrics["ici"]}
        assert {name: float(each) for name, each in found.items()} == pytest.approx(rms, abs=1e-4)


def test_fits_on_many_scores_are_not_those_of_the_grid():
    truth, logit = sample(60_000)
    scores, weight = risk(1.3 * logit + 0.2), np.random.default_rng(1).random(60_000)
    fit = LogisticRegression(C=np.inf, tol=1e-12, solver="newton-cholesky")
    fit.fit(1.3 * logit[:, None] + 0.2, truth, weight)
    assert ff.calibration_slope(truth, scores, sample_weight=weight) == pytest.approx(fit.coef_[0, 0], abs=1e-7)
    offset = ff.calibration_in_the_large(truth, scores, sample_weight=weight)
    assert weight @ (truth - risk(1.3 * logit + 0.2 + offset)) / weight.sum() == pytest.approx(0, abs=1e-9)


def test_the_calibration_error_is_shrunk_by_the_products_of_different_rows():
    truth, logit = sample(300)
    scores = risk(1.8 * logit)
    bins = [(truth - scores)[(scores * 10).astype(int) == index] for index in range(10)]
    plain = sum(abs(each.sum()) for each in bins) / 300
    products = sum(len(each) * np.outer(each, each)[~np.eye(len(each), dtype=bool)].mean() for each in bins)
    shrunk = plain * np.sqrt(products / sum(len(each) * each.mean() ** 2 for each in bins))
    assert ff.ece(truth, scores) == ff.calibration(truth, scores).ece == pytest.approx(shrunk)
    assert ff.calibration(truth, scores).plain_ece == pytest.approx(plain)


def test_a_perfect_model_mostly_has_no_calibration_error():
    found = [
        ff.evaluate(truth, y_score=risk(logit), metrics="ece")["ece"]
        for truth, logit in map(sample, [100] * 60, range(60))
    ]
    assert np.median(found) < 0.02
    assert np.mean([each.low == 0 for each in found]) > 0.9


@pytest.mark.parametrize("name", ["calibration_slope", "calibration_in_the_large", "oe_ratio", "scaled_brier", "ici"])
def test_intervals_under_clusters_and_weights_are_as_wide_as_the_jackknifes(name):
    truth, logit = sample(3000)
    cluster, weight = np.arange(3000) // 50, np.random.default_rng(1).random(3000)
    scores = risk(logit + 1 + np.random.default_rng(2).normal(0, 0.5, 60)[cluster])
    kept = [cluster != index for index in range(60)]
    without = [getattr(ff, name)(truth[own], scores[own], sample_weight=weight[own]) for own in kept]
    found = ff.evaluate(truth, y_score=scores, sample_weight=weight, cluster=cluster, metrics=name)[name]
    assert found.high - found.low == pytest.approx(2 * 2.0 * np.sqrt(59 * np.var(without)), rel=0.1)


def test_nearer_the_ideal_is_better_from_either_side():
    truth, logit = sample(6000)
    models = {"bold": risk(2 * logit), "right": risk(logit), "timid": risk(logit / 3), "as far": risk(logit / 1.5)}
    result = ff.compare(truth, y_score=models, metrics="calibration_slope")
    found = {name: result.difference("calibration_slope", name) for name in ("right", "timid", "as far")}
    assert [each.verdict for each in found.values()] == ["better", "worse", "inconclusive"]
    assert found["timid"].value == pytest.approx(abs(found["timid"].of_model - 1) - abs(found["timid"].of_baseline - 1))
    assert (result.ranking[0], result.ranking[-1], result.contenders) == ("right", "timid", ["right"])
    assert result.difference("calibration_slope", "timid", "right").verdict == "worse"
    assert "calibration_slope's distance from 1" in result.verdict

    def gate(new, old):
        return ff.check(truth, y_score=models[new], baseline=models[old], max_drop={"calibration_slope": 0.1}).status

    assert [gate("right", "bold"), gate("right", "timid"), gate("bold", "right"), gate("timid", "right")] == [
        *["pass"] * 2,
        *["fail"] * 2,
    ]


@pytest.mark.parametrize("options", [{"interval": "bootstrap", "resamples": 60}, {"fold": np.arange(1500) % 5}])
def test_so_it_is_with_other_intervals(options):
    truth, logit = sample(1500)
    found = ff.compare(truth, y_score={"high": risk(logit + 1.5), "right": risk(logit)}, metrics="oe_ratio", **options)
    difference = found.difference("oe_ratio")
    assert difference.verdict == "better"
    assert difference.low < difference.value < difference.high < 0 < difference.of_model - difference.of_baseline


def test_segments_are_sorted_and_judged_by_their_distance_from_the_ideal():
    truth, logit = sample(9000)
    site = np.array(["right", "low", "high"])[np.arange(9000) % 3]
    shift = np.select([site == "low", site == "high"], [-1.2, 0.8])
    report = ff.evaluate(
        truth, y_score=risk(logit + shift), by=site, reference="right", metrics="calibration_intercept"
    )
    assert [each.by["by"] for each in report.groups] == ["low", "high", "right"]
    assert [report.gap("calibration_in_the_large", each).verdict for each in ("low", "high")] == ["worse"] * 2
    assert report.groups[0].differs == "worse"


def test_net_benefit_is_at_the_threshold_given_and_is_never_tested():
    truth, logit = sample(2000)
    models = {"poor": risk(logit + 3), "good": risk(logit), "fair": risk(logit + 1)}
    result = ff.compare(truth, y_score=models, threshold=0.2, metrics="net_benefit", by=np.arange(2000) % 2)
    assert result.reports["good"]["net_benefit"].value == pytest.approx(
        ff.decision_curve(truth, models["good"], [0.2]).y[0]
    )
    for found in (*result.differences, *result.groups[0].differences, result.difference("net_benefit", "good", "fair")):
        assert (found.verdict, found.low < found.value < found.high) == ("untested", True)
        assert np.isnan([found.p_value, found.p_adjusted]).all()
    assert result.contenders == result.ranking == ["good", "fair", "poor"]
    assert np.isnan([each.p_adjusted for each in result.reports["good"].groups]).all()
    assert ff.check(truth, y_score=models["good"], baseline=models["poor"], max_drop={"net_benefit@0.2": 0})
    for options in ({"maximize": "f1"}, {"threshold": [0.1, 0.2, 0.3]}):
        with pytest.raises(ff.InputError, match=r"as in net_benefit@0\.2"):
            ff.compare(truth, y_score=models, metrics="net_benefit", **options)


@pytest.mark.parametrize("cluster", [None, np.arange(500) // 5])
def test_a_report_keeps_its_calibration_whatever_the_metrics_and_the_rows_become(cluster, tmp_path):
    truth, logit = sample(500)
    scores = risk(logit)
    named = ff.evaluate(truth, y_score=scores, cluster=cluster, metrics=METRICS)
    usual, single = (ff.evaluate(truth, y_score=scores, cluster=cluster, metrics=each) for each in (None, "recall"))
    truth[:], scores[:] = True, 0.5
    single.save(tmp_path / "report.json")
    for report in (usual, pickle.loads(pickle.dumps(single)), ff.load(tmp_path / "report.json")):
        for name in METRICS[:-1]:
            assert report[name][:3] == pytest.approx(named[name][:3])
    assert f"calibration_slope  {named['calibration_slope'].value:.3f}" in str(usual)


def test_confidences_give_the_calibration_of_the_top_label():
    random = np.random.default_rng(0)
    proba, truth = random.dirichlet([1, 1, 1], 300), random.integers(3, size=300)
    report = ff.evaluate(truth, proba.argmax(1), y_confidence=proba.max(1), metrics="ece")
    assert report["ece"].value == ff.ece(truth, proba) == ff.ece(truth == proba.argmax(1), proba.max(1))


def test_reports_on_different_rows_are_compared_by_their_distances():
    old, new = (
        ff.evaluate(truth, y_score=risk(boldness * logit), metrics=["calibration_slope", "net_benefit"])
        for (truth, logit), boldness in ((sample(3000, 1), 1), (sample(3000, 2), 2))
    )
    result = ff.compare_reports(old, new)
    assert [each.verdict for each in result.differences] == ["worse", "untested"]
    assert ff.compare_reports(new, old).difference("calibration_slope").verdict == "better"

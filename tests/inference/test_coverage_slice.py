"""A seeded slice of the coverage study: settings where the textbook fails, and one for each other promise."""

import numpy as np
import pytest
from coverage_study.measuring import Setting, measure
from coverage_study.populations import Binormal, Labels, Patients
from scipy.special import expit, ndtr
from scipy.stats import binom, norm

import fourfold as ff
from fourfold.inference.cells import proportion_limits


@pytest.fixture(autouse=True)
def a_smaller_population(monkeypatch):
    monkeypatch.setattr("coverage_study.populations.EVERYBODY", 200_000)


def results(population, rows, metrics, samples, question="value"):
    return measure(Setting("slice", population, rows, tuple(metrics.split()), samples, question), 7, [0.95])


@pytest.mark.parametrize("rows", [10, 20, 30, 50, 100, 300, 1000])
def test_proportions_exactly(rows):
    hits, share = np.arange(rows + 1.0), np.geomspace(0.001, 0.5, 300)[:, None]
    low, high, _ = proportion_limits(hits, rows, 1.959964, "auto")
    assert (binom.pmf(hits, rows, share) * ((low <= share) & (share <= high))).sum(1).min() > 0.92


@pytest.mark.parametrize(
    "setting",
    [
        (Binormal(0.995, at_bottom=0.02), 300, "roc_auc average_precision", 400),
        (Binormal(0.98, weights="score", prevalence=0.05), 300, "roc_auc", 400),
        (Patients(clusters=40), 800, "table_cost accuracy brier", 150),
        (Binormal(0.98, 0.995, prevalence=0.1, correlation=0.9), 300, "roc_auc", 200, "difference"),
    ],
    ids=lambda setting: str(setting[0]),
)
def test_defaults_hold_where_the_textbook_does_not(setting):
    found = results(*setting)
    assert min(each.coverage for each in found) > 0.925 > min(each.textbook_coverage for each in found)


def test_large_samples_are_no_wider_than_the_textbook():
    for each in results(Binormal(0.85), 2000, "roc_auc average_precision f1 mcc brier log_loss", 50):
        assert each.width < 1.06 * each.textbook_width, each


def test_a_small_gain_between_alike_models_is_found():
    models = Binormal(0.98, 0.985, correlation=0.99)
    assert (
        min(each.power for each in results(models, 500, "roc_auc average_precision log_loss", 80, "difference")) > 0.9
    )


def test_a_gate_stops_a_model_that_breaks_rare_rows():
    (found,) = results(Binormal(0.95, correlation=1, broken=0.02), 200, "roc_auc", 150, "gate")
    assert found.power < 0.07 < 0.3 < found.textbook_power


def test_no_interval_for_an_average_precision_over_many_rare_labels():
    rare, common = (Labels(40, 0.85, each).draw(np.random.default_rng(0), 200) for each in (0.025, 0.2))
    found = ff.evaluate(rare.truth, y_score=rare.old, metrics="average_precision")["average_precision"]
    assert (found.value > 0, np.isnan(found.low), found.reason.code) == (True, True, "too_biased")
    assert ff.check(rare.truth, y_score=rare.old, min={"average_precision": 0.01}).status == "inconclusive"
    assert ff.check(common.truth, y_score=common.old, min={"average_precision": 0.01}).status == "pass"


def test_macro_f1_of_many_small_classes():
    """Its value runs low by several standard errors."""
    random, held = np.random.default_rng(0), 0
    for truth in random.integers(1000, size=(30, 10_000)):
        predicted = np.where(random.random(10_000) < 0.6, truth, (truth + random.integers(1, 1000, 10_000)) % 1000)
        found = ff.evaluate(truth, predicted, metrics="f1")["f1"]
        held += found.low <= 0.6 <= found.high
    assert held >= 27


def test_calibration_when_clusters_lift_all_their_rows():
    random, cluster, held = np.random.default_rng(0), np.arange(300) % 15, 0
    for _ in range(60):
        risk = expit(1.5 * random.normal(size=300) - 1)
        truth = ndtr(0.6 * random.normal(size=15)[cluster] + 0.8 * random.normal(size=300)) < risk
        offset = ff.evaluate(truth, y_score=risk, cluster=cluster).calibration.offset
        held += offset.low <= 0 <= offset.high
    assert held >= 54


def test_weighted_kappa_allows_for_a_far_miss_that_was_not_seen():
    truth = np.repeat(np.arange(5), [140, 20, 20, 10, 10])
    predicted = np.where(np.arange(200) % 10 == 0, abs(truth - 1), truth)
    one_more = ff.kappa_quadratic(np.append(truth, 0), np.append(predicted, 4))
    assert ff.evaluate(truth, predicted, metrics="kappa_quadratic")["kappa_quadratic"].low < one_more


def test_average_precision_restated_at_a_far_lower_prevalence_is_covered():
    random, shares = np.random.default_rng(2), (np.arange(10_000) + 0.5) / 10_000
    truth = np.mean(0.001 * shares / (0.001 * shares + 0.999 * norm.sf(1 + norm.isf(shares))))
    covered = 0
    for flags in random.random((40, 300)) < 0.3:
        report = ff.evaluate(flags, y_score=flags + random.normal(size=300), prevalence=0.001, metrics="ap")
        covered += report.expected["ap"].low <= truth <= report.expected["ap"].high
    assert covered >= 37

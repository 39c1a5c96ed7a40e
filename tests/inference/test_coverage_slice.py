"""A seeded slice of benchmarks/coverage.py: cells where the textbook fails, and one for each other path."""

from importlib import import_module

import numpy as np
import pytest
from coverage_study import counts, designs, judging
from coverage_study.populations import BOTH, INDEPENDENT, Population
from coverage_study.running import run
from coverage_study.tables import BIAS_LEFT, WIDEST, markdown
from scipy.special import expit, ndtr

import fourfold as ff


def results(part, *texts, **changes):
    cases = import_module(f"coverage_study.{part}").cases()
    case = next(each for each in cases if all(text in f"{each.label} {each.family}." for text in texts))
    return run(case._replace(**{"most": 400, **changes}), seed=7)


def assert_holds(found):
    """Allowing two standard errors, as a slice has few samples."""
    assert found
    for each in found:
        allowance = 2 * np.sqrt(each.target * (1 - each.target) / each.samples) if each.samples else 0
        assert each.held >= each.target - allowance, each


def test_proportions_exactly():
    assert_holds([run(case, 0)[0] for case in counts.cases() if case.exact])


@pytest.mark.parametrize(
    "cell",
    [
        ("counts", "10 positives, prevalence 0.01, recall 0.95, FPR 0.01"),
        ("counts", "25 positives, prevalence 0.1, recall 0.95, FPR 0.01 against 0.807", "agreement 0.8"),
        ("rankings", "very wide, AUC 0.99, 10 positives, prevalence 0.1"),
        ("rankings", "2 ties, AUC 0.9, 10 positives, prevalence 0.5"),
        ("designs", "weights by score, wide, AUC 0.98 against 0.98, 100 positives"),
        ("designs", "30 clusters, equal, AUC 0.98 against 0.9, 30 positives"),
        ("designs", "100 weighted clusters, wide, AUC 0.98 against 0.98, 100 positives"),
        ("classes", "3 classes of 10 to 10, skill 2 against 2"),
        ("others", "AUC 0.99, logits times 3, 10 positives"),
        ("sizes", "1000 rows, prevalence 0.3, recall 0.9 independent"),
        ("sizes", "1000 rows, prevalence 0.3, recall 0.9 clusters"),
    ],
    ids=" ".join,
)
def test_defaults_hold_where_the_textbook_does_not(cell):
    found = results(*cell)
    assert_holds(found)
    assert min(each.usual_held for each in found) < 0.92


def test_large_samples_are_no_wider_than_needed():
    found = results("designs", "independent rows, wide, AUC 0.75 against 0.7, 1000 positives", batch=250, most=250)
    assert_holds(found)
    assert max(each.width for each in found) < WIDEST
    assert [each.variance for each in found] == pytest.approx([1] * len(found), abs=0.25)


def test_expected_takes_the_flattery_out():
    found = results("thresholds", "most f1, independent rows, equal, AUC 0.9, 20 positives", batch=400)
    assert_holds(found)
    assert all(abs(each.bias) < BIAS_LEFT * each.usual_bias for each in found)
    assert "| independent | expected f1 | 0 of 1 |" in markdown(found)


def test_cautious_constraints_hold_on_new_rows():
    (found,) = results("thresholds", "subject_to recall>=0.8, independent rows, wide")
    assert found.held >= 0.95 > 0.7 > found.usual_held


def test_the_precision_band_allows_for_an_unsure_prevalence():
    cases = [each for each in import_module("coverage_study.others").cases() if "ROC band at 0.1" in each.targets]
    assert_holds(run(next(each for each in cases if each.label.startswith("wide, AUC 0.5, 200")), seed=7))


@pytest.mark.parametrize("design", [INDEPENDENT, BOTH], ids=lambda design: design.family)
def test_the_study_measures_the_intervals_that_users_get(design):
    arguments = design, [Population("wide", 0.8), Population("wide", 0.7)], 0.5, 400, 0.3
    wanted = list(judging.questions(("roc_auc", "average_precision", "f1", "mcc"), equal=False))
    outcomes = designs.draw(*arguments, np.random.default_rng(0), 1, wanted)
    ((old, new),) = [[each.rows for each in both] for both in designs.sample(*arguments, np.random.default_rng(0), 1)]
    options = {"sample_weight": old.weights and old.weights.weight, "cluster": old.cluster}
    by_scores = ff.compare(old.truth, y_score={"old": old.scores, "new": new.scores}, **options)
    by_labels = ff.compare(old.truth, y_pred={"old": old.predicted, "new": new.predicted}, **options)
    for question in wanted:
        metric, paired = judging.metric_of(question)
        result = by_labels if metric.needs == "labels" else by_scores
        own = result.difference(metric.name, "new") if paired else result.reports["old"][metric.name]
        assert own.high - own.low == pytest.approx(outcomes[question].width.item()), question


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

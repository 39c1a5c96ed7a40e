import json

import numpy as np
import pytest

import fourfold as ff

pytestmark = pytest.mark.filterwarnings("ignore::fourfold.UndefinedMetricWarning")


def values(report, *names):
    return [round(report[name].value, 4) for name in names]


def test_a_constant_answer_scores_the_baseline():
    report = ff.evaluate(["healthy"] * 950 + ["sick"] * 50, ["healthy"] * 1000, pos_label="sick")
    assert values(report, "accuracy", "baseline_accuracy", "precision", "recall") == [0.95, 0.95, 0, 0]
    assert {"below_baseline", "zero_division"} <= {note.code for note in report.notes}


def test_a_model_below_the_baseline_can_still_be_cheaper():
    report = ff.from_counts(tp=20, fp=50, fn=5, tn=1000)
    assert values(report, "accuracy", "baseline_accuracy", "precision", "recall") == [0.9488, 0.9767, 0.2857, 0.8]
    assert "more than 2.5 false alarms" in report.notes[0].message
    for price, cheaper in ((2.4, False), (2.6, True)):
        priced = ff.from_counts(tp=20, fp=50, fn=5, tn=1000, cost_fn=price)
        assert (priced["cost"].value < priced["baseline_cost"].value) == cheaper


def test_the_break_even_price_when_positives_are_the_majority():
    assert "less than 0.4 false alarms" in ff.from_counts(tp=1000, fp=5, fn=50, tn=20).notes[0].message


def test_the_mean_flatters_flagging_everybody():
    report = ff.evaluate([1] * 5 + [0] * 95, [1] * 100)
    assert values(report, "precision", "recall", "pr_mean", "pr_min", "f1") == [0.05, 1, 0.525, 0.05, 0.0952]


def test_equal_precision_and_recall_make_the_means_equal():
    assert values(ff.from_counts(tp=21, fp=19, fn=19, tn=100), "pr_mean", "pr_min", "f1") == [0.525] * 3


def test_the_minimum_is_blind_to_the_better_one():
    assert values(ff.from_counts(tp=30, fp=120, fn=0, tn=9), "pr_min", "f1") == [0.2, 0.3333]
    assert values(ff.from_counts(tp=30, fp=120, fn=70, tn=9), "pr_min", "f1") == [0.2, 0.24]


def test_cats_and_dogs():
    truth, said = ["cat"] * 40 + ["dog"] * 60, ["cat"] * 30 + ["dog"] * 10 + ["cat"] * 20 + ["dog"] * 40
    for labels, confusion in ((None, [[40, 20], [10, 30]]), (["cat", "dog"], [[30, 10], [20, 40]])):
        report = ff.evaluate(truth, said, pos_label="cat", labels=labels)
        assert values(report, "precision", "recall", "accuracy") == [0.6, 0.75, 0.7]
        assert report.confusion.tolist() == confusion
        assert report.counts == (30, 20, 10, 40)


def test_reading_an_auc():
    random = np.random.default_rng(0)
    truth, noise = random.integers(2, size=2000), random.normal(size=2000)
    readings = {0: "cannot be told from chance", 1: "short of the 0.9", 3: "commonly called good", -1: "worse than"}
    for shift, reading in readings.items():
        assert reading in ff.evaluate(truth, y_score=noise + shift * truth).verdict
    assert ff.roc_auc(truth, noise) == pytest.approx(0.5, abs=0.03)


def test_a_curve_nowhere_below_is_as_cheap_at_every_price():
    truth, old, new = [0, 1, 0, 1, 0, 1], [1, 2, 3, 4, 5, 6], [1, 3, 2, 5, 4, 6]
    assert ff.compare(truth, y_score={"old": old, "new": new}).dominance[0].relation == "dominates"
    for price in (0.1, 1, 10):
        costs = [ff.evaluate(truth, y_score=each, cost_fn=price)["cost"].value for each in (new, old)]
        assert costs[0] <= costs[1]


def test_the_json_of_the_interface(cli):
    status, out, _ = cli(
        "counts",
        "--tp",
        20,
        "--fp",
        50,
        "--fn",
        5,
        "--tn",
        1000,
        "--labels",
        "healthy,sick",
        "--positive",
        "sick",
        "--json",
    )
    report = json.loads(out)
    assert (status, report["format"], report["rows"], report["positive"]) == (0, 1, 1075, "sick")
    assert (report["labels"], report["confusion"]) == (["healthy", "sick"], [[1000, 50], [5, 20]])
    near = {"low": pytest.approx(0.6087, abs=5e-5), "high": pytest.approx(0.9114, abs=5e-5)}
    assert report["metrics"]["recall"] == {"value": 0.8, "method": "wilson", **near}

"""Thresholds on scores in which lower is positive, and a threshold for each label."""

import json

import numpy as np
import pytest
from sklearn import metrics as sk

import fourfold as ff

RANDOM = np.random.default_rng(1)
TRUTH = RANDOM.random(200) < 0.4
DISTANCE = np.round(RANDOM.normal(6 - 2 * TRUTH), 2)
LABELS = ["cat", "dog", "eel"]
PROBA = np.round(RANDOM.random((80, 3)), 2)
TAGGED = RANDOM.random((80, 3)) < PROBA


def test_a_given_threshold_flags_scores_up_to_it(tmp_path):
    report = ff.evaluate(TRUTH, y_score=DISTANCE, threshold=DISTANCE[3], lower_is_positive=True)
    assert report.confusion.tolist() == sk.confusion_matrix(TRUTH, DISTANCE[3] >= DISTANCE).tolist()
    assert report["roc_auc"].value == pytest.approx(sk.roc_auc_score(TRUTH, -DISTANCE))
    assert report["roc_auc"].value == ff.roc_auc(TRUTH, DISTANCE, lower_is_positive=True)
    assert f"score <= {DISTANCE[3]}" in str(report)
    assert f"score ≤ {DISTANCE[3]}" in report.to_html()
    report.save(tmp_path / "a.json", curves=True)
    assert ff.load(tmp_path / "a.json").to_html() == report.to_html()


def test_chosen_thresholds_ranges_and_curves_are_in_the_users_units():
    report = ff.evaluate(TRUTH, y_score=DISTANCE, maximize="f1", lower_is_positive=True)
    best = max(set(DISTANCE), key=lambda cut: ff.f1(TRUTH, cut >= DISTANCE))
    assert report.threshold == best == ff.choose_threshold(TRUTH, DISTANCE, maximize="f1", lower_is_positive=True)
    assert 3 < report.decision.threshold_low < report.decision.threshold_high < 7
    curve = ff.roc_curve(TRUTH, DISTANCE, lower_is_positive=True)
    assert curve.thresholds.tolist() == report.curves.sweep.thresholds.tolist() == [-np.inf, *sorted(set(DISTANCE))]
    assert curve.y.tolist() == [np.mean(DISTANCE[TRUTH] <= cut) for cut in curve.thresholds]
    with pytest.raises(ff.InputError, match=r"at the threshold \d"):
        ff.evaluate(~TRUTH, y_score=DISTANCE, subject_to=["recall>=0.9", "precision>=0.99"], lower_is_positive=True)


@pytest.mark.parametrize(
    ("dtype", "base"), [(np.uint8, 0), (np.int32, -(2**31)), (np.uint64, 2**60), (np.int64, -(2**62))]
)
def test_integer_scores_stay_exact(dtype, base):
    scores = np.array([base + each for each in range(4)], dtype)
    report = ff.evaluate([1, 1, 0, 0], y_score=scores, maximize="f1", lower_is_positive=True)
    assert (report.threshold, report["accuracy"].value) == (base + 1, 1)
    assert ff.evaluate([1, 1, 0, 0], y_score=scores, threshold=base + 2, lower_is_positive=True).counts.fp == 1


def test_p_values_get_the_default_threshold_but_are_no_probabilities(cli, tmp_path):
    (path := tmp_path / "a.csv").write_text("y_true,y_score\n1,0.01\n1,0.5\n0,0.6\n0,0.9\n")
    report = json.loads(cli("report", str(path), "--lower-is-positive", "--json")[1])
    assert (report["threshold"], report["metrics"]["accuracy"]["value"], report["calibration"]) == (0.5, 1, None)
    assert "brier" not in report["metrics"]
    for outputs in {"y_proba": [0.1, 0.9]}, {"y_pred": [0, 1]}:
        with pytest.raises(ff.InputError, match="is for scores"):
            ff.evaluate([1, 0], **outputs, lower_is_positive=True)


def test_batches_and_comparisons_take_the_direction():
    total = ff.Accumulator(lower_is_positive=True, threshold=5)
    total.update(TRUTH, y_score=DISTANCE)
    both = ff.compare(TRUTH, y_score={"a": DISTANCE, "b": 10 * DISTANCE}, threshold=[5, 50], lower_is_positive=True)
    assert total.report().counts == both.reports["b"].counts == ff.evaluate(TRUTH, DISTANCE <= 5).counts


@pytest.mark.parametrize("given", [[0.3, 0.5, 0.8], np.array([0.3, 0.5, 0.8]), {"eel": 0.8, "cat": 0.3}])
def test_each_label_may_have_its_threshold(given):
    report = ff.evaluate(TAGGED, y_proba=PROBA, labels=LABELS, threshold=given)
    assert report["f1"].value == pytest.approx(sk.f1_score(TAGGED, np.array([0.3, 0.5, 0.8]) <= PROBA, average="macro"))
    assert (report.threshold, report.thresholds) == (None, {"cat": 0.3, "dog": 0.5, "eel": 0.8})
    assert "0.8 for eel" in str(report)


def test_thresholds_chosen_for_each_label_are_called_optimistic():
    report = ff.evaluate(TAGGED, y_proba=PROBA, labels=LABELS, maximize="f1")
    for truth, scores, label in zip(TAGGED.T, PROBA.T, LABELS, strict=True):
        best = max(sk.f1_score(truth, scores >= cut) for cut in set(scores[truth]))
        assert report.classes[label]["f1"].value == pytest.approx(best)
    assert "optimistic" in str(report)
    again = ff.evaluate(TAGGED, y_proba=PROBA, labels=LABELS, threshold=report.thresholds)
    assert again["f1"] == report["f1"]
    with pytest.raises(ff.InputError, match="a gate cannot rest"):
        ff.check(TAGGED, y_proba=PROBA, maximize="f1", min={"f1": 0.5})


def test_thresholds_that_fit_neither_models_nor_labels_are_refused(cli, tmp_path):
    for given in [0.3, 0.5], {"fox": 0.3}:
        with pytest.raises(ff.InputError, match="each of the labels"):
            ff.evaluate(TAGGED, y_proba=PROBA, labels=LABELS, threshold=given)
    (path := tmp_path / "a.csv").write_text("y,p_a,p_b\na|b,0.35,0.9\nb,0.2,0.6\n")
    flags = "--truth y --proba p_* --label-separator | --threshold a=0.3 --threshold b=0.7 --json"
    report = json.loads(cli("report", str(path), *flags.split())[1])
    assert (report["thresholds"], report["metrics"]["hamming_loss"]["value"]) == ({"a": 0.3, "b": 0.7}, 0.25)


def test_an_accumulator_that_keeps_labels_decides_alike():
    nearest = ff.Accumulator(keep="labels", lower_is_positive=True)
    nearest.update([0, 1, 2], y_score=np.array([[1.0, 5, 9], [4, 2, 3], [2, 7, 3]]))
    assert nearest.report()["accuracy"].value == 2 / 3
    tagged = ff.Accumulator(keep="labels", task="multilabel", threshold=[0.3, 0.5, 0.8])
    tagged.update(TAGGED, y_proba=PROBA)
    assert tagged.report()["f1"] == ff.evaluate(TAGGED, y_proba=PROBA, threshold=[0.3, 0.5, 0.8])["f1"]

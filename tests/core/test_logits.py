"""Logits give the probabilities' results, and lose nothing where those would round to 0 or 1."""

import json
from decimal import Decimal, localcontext

import numpy as np
import pytest
from scipy.special import expit, log_softmax, softmax
from sklearn.metrics import roc_auc_score

import fourfold as ff

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.integers(3, size=90)
LOGITS = RANDOM.normal(size=(90, 3)) + np.eye(3)[TRUTH]
TAGS, YES = RANDOM.random((90, 3)) < expit(LOGITS), TRUTH == 1


def values(report):
    return {name: report[name].value for name in report.metrics}


@pytest.mark.parametrize(
    ("truth", "logits", "proba"),
    [
        (TRUTH, LOGITS, softmax(LOGITS, 1)),
        (np.eye(3)[TRUTH], log_softmax(LOGITS, 1), softmax(LOGITS, 1)),
        (YES, LOGITS[:, 1], expit(LOGITS[:, 1])),
        (YES, LOGITS[:, :2], softmax(LOGITS[:, :2], 1)),
        (TAGS, LOGITS, expit(LOGITS)),
    ],
)
def test_logits_give_what_their_probabilities_give(truth, logits, proba):
    expected = ff.evaluate(truth, y_proba=proba, interval="none")
    total = ff.Accumulator(interval="none")
    for rows in np.split(np.arange(90), 3):
        total.update(truth[rows], y_logits=logits[rows])
    for report in (ff.evaluate(truth, y_logits=logits, interval="none"), total.report()):
        assert values(report) == pytest.approx(values(expected))
    assert ff.log_loss(truth, y_logits=logits) == pytest.approx(expected["log_loss"].value)
    assert (
        ff.accuracy(truth, y_logits=logits) == ff.evaluate(truth, y_proba=proba, metrics="accuracy")["accuracy"].value
    )


@pytest.mark.parametrize("shift", [40, 1000, -1000])
@pytest.mark.parametrize("interval", ["auto", "bootstrap"])
def test_saturated_logits_rank_like_any_scores(shift, interval):
    options = {"metrics": ["roc_auc", "ks"], "interval": interval, "by": np.arange(90) % 2}
    options |= {"resamples": 50} if interval == "bootstrap" else {}
    found, expected = (ff.evaluate(YES, **{kind: LOGITS[:, 1] + shift}, **options) for kind in ("y_logits", "y_score"))
    assert found.to_dict()["metrics"] == expected.to_dict()["metrics"]
    assert [group["roc_auc"] for group in found.groups] == [group["roc_auc"] for group in expected.groups]


def test_saturated_logits_within_groups():
    scores, user = LOGITS[:, 1] + 50, np.arange(90) % 3
    expected = np.mean([roc_auc_score(YES[user == each], scores[user == each]) for each in range(3)])
    assert ff.roc_auc(YES, y_logits=scores, within=user) == pytest.approx(expected)


def test_saturated_models_are_told_apart():
    models = {"old": LOGITS[:, 0] + 50, "new": LOGITS[:, 1] + 50}
    found, expected = (ff.compare(YES, **{kind: models}, metrics="roc_auc") for kind in ("y_logits", "y_score"))
    assert found.verdict == expected.verdict


def test_many_saturated_classes_against_exact_arithmetic():
    logits = LOGITS * 300
    with localcontext(prec=30):  # the odds against the rest need few digits, however large they are
        powers = [[Decimal(each).exp() for each in row] for row in logits]
        odds = np.array([[row[k] / (row[k - 1] + row[k - 2]) for k in range(3)] for row in powers])
    expected = [roc_auc_score(k == TRUTH, odds[:, k].argsort().argsort()) for k in range(3)]
    assert ff.roc_auc(TRUTH, y_logits=logits, average=None) == pytest.approx(expected, abs=1e-12)


def test_log_loss_is_exact_and_only_a_probability_of_zero_is_clipped():
    assert ff.log_loss([0, 1], y_logits=[1000.0, -40.0]) == 520
    assert ff.log_loss([0, 1, 2], y_logits=[[0, 900, -np.inf], [0, 50, 0], [0, 0, 50]]) == 300
    with pytest.warns(ff.UndefinedMetricWarning):
        assert ff.log_loss([0, 1], y_logits=[[-np.inf, 0], [-np.inf, 0]]) == pytest.approx(26 * np.log(2))
    with pytest.raises(ff.InputError, match="no softmax at row 1"):
        ff.log_loss([0, 1], y_logits=[[0, 1], [-np.inf, -np.inf]])


def test_one_hot_truth_beside_logits_needs_the_task():
    with pytest.raises(ff.InputError, match="softmax or a sigmoid"):
        ff.evaluate(np.eye(3)[TRUTH], y_logits=LOGITS)
    assert ff.log_loss(np.eye(3)[TRUTH], y_logits=LOGITS, task="multiclass") == ff.log_loss(TRUTH, y_logits=LOGITS)
    assert ff.evaluate(np.eye(3)[TRUTH], y_logits=LOGITS, task="multilabel").task == "multilabel"


def test_scores_that_look_like_logits_get_a_note():
    assert "y_logits" in str(ff.evaluate(TRUTH, y_score=LOGITS))
    assert "y_logits" not in str(ff.evaluate(TRUTH, y_score=softmax(LOGITS, 1)))


def test_the_flag_binds_columns_by_name(cli, tmp_path):
    rows = "".join(f"{'abc'[label]},{z[2]},{z[0]},{z[1]}\n" for label, z in zip(TRUTH, LOGITS, strict=True))
    (path := tmp_path / "z.csv").write_text("y_true,z_c,z_a,z_b\n" + rows)
    found = json.loads(cli("report", str(path), "--logits", "z_*", "--json")[1])["metrics"]
    assert found["log_loss"]["value"] == pytest.approx(-log_softmax(LOGITS, 1)[np.arange(90), TRUTH].mean())


def test_logits_in_dask_partitions():
    array = pytest.importorskip("dask.array")
    truth, logits = (array.from_array(each, 40) for each in (YES, LOGITS[:, 1] + 60))
    report = ff.evaluate(truth, y_logits=logits, metrics=["roc_auc", "log_loss"], by=array.arange(90, chunks=40) % 2)
    assert report["roc_auc"].value == pytest.approx(roc_auc_score(YES, LOGITS[:, 1]))
    assert min(group["roc_auc"].value for group in report.groups) > 0.6


def test_the_confusion_matrix_and_calibration_take_them_too():
    truth, logits = np.where(TRUTH == 2, -100, TRUTH).reshape(9, 10), LOGITS[:, :2].reshape(9, 10, 2)
    flat, proba = TRUTH[TRUTH < 2], softmax(LOGITS[TRUTH < 2, :2], 1)
    table = ff.confusion_matrix(truth, y_logits=logits, ignore=-100)
    assert table.tolist() == ff.confusion_matrix(flat, proba.argmax(1)).tolist()
    assert ff.calibration(truth, y_logits=logits, ignore=-100).slope == pytest.approx(ff.calibration(flat, proba).slope)

"""The curve functions read logits, ignored rows and renamed labels as every other call does."""

from functools import partial

import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics

import fourfold as ff

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.integers(0, 2, 60)
LOGITS = RANDOM.normal(2 * TRUTH - 1)
CURVES = [ff.roc_curve, ff.pr_curve, ff.det_curve, ff.gain_curve, ff.lift_curve, ff.roc_hull, ff.cost_curve]
CURVES += [ff.decision_curve, partial(ff.metric_curve, metric="f1")]


@pytest.mark.parametrize("curve", CURVES)
def test_a_curve_of_raw_outputs_is_that_of_the_clean_ones(curve):
    clean = curve(TRUTH, expit(LOGITS))
    padded = np.append(2 * TRUTH - 1, [-100] * 4), np.append(LOGITS, [9, -9, 0, 1])
    two_columns = np.column_stack([-LOGITS / 2, LOGITS / 2]).reshape(6, 10, 2)
    for raw in (
        curve(padded[0], y_logits=padded[1], ignore=-100, recode={-1: 0}),
        curve(TRUTH.reshape(6, 10), y_logits=two_columns),
        curve(TRUTH.reshape(6, 10), expit(LOGITS).reshape(6, 10), task="binary"),
    ):
        np.testing.assert_allclose(np.array(raw), np.array(clean))


def test_saturated_logits_keep_their_points():
    truth, logits = [0, 1, 0, 1], [-2.0, 50.0, 40.0, 60.0]
    fpr, recall, _ = metrics.roc_curve(truth, logits, drop_intermediate=False)
    curve = ff.roc_curve(truth, y_logits=logits)
    assert (curve.x.tolist(), curve.y.tolist()) == (fpr.tolist(), recall.tolist())


def test_a_confusion_matrix_takes_recode():
    assert ff.confusion_matrix([0, 1, 1], [-1, 1, -1], recode={-1: 0}).tolist() == [[1, 0], [1, 1]]


def test_a_keyword_that_a_call_lacks_points_to_evaluate():
    with pytest.raises(ff.InputError, match=r"fold is not a keyword of this call.* use evaluate"):
        ff.roc_curve(TRUTH, LOGITS, fold=TRUTH)


def test_dice_and_iou_are_functions():
    assert (ff.dice([1, 1, 0], [1, 0, 0]), ff.iou([1, 1, 0], [1, 0, 0])) == (pytest.approx(2 / 3), 0.5)

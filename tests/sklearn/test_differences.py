"""Where fourfold.sklearn departs from scikit-learn on purpose, as docs/sklearn.md lists."""

import numpy as np
import pytest

from fourfold import InputError
from fourfold import sklearn as ours


def test_narrow_floats_are_summed_as_float64():
    proba = np.random.default_rng(0).uniform(0.1, 0.9, 1000).astype(np.float16)
    truth = np.arange(1000) % 2
    assert ours.log_loss(truth, proba) == ours.log_loss(truth, proba.astype(float))


def test_boolean_weights_count_rows():
    assert ours.accuracy_score([0, 1, 1], [0, 1, 1], normalize=False, sample_weight=[True, True, False]) == 2


def test_labels_too_few_for_hinge_loss():
    with pytest.raises(InputError, match="more than labels names"):
        ours.hinge_loss([0, 1, 2], [0.1, 0.2, 0.3], labels=[0, 1])


def test_scores_for_only_some_labels():
    with pytest.raises(InputError, match="a column for each class"):
        ours.roc_auc_score([[0, 1, 1], [1, 0, 0]], [[0.1, 0.2], [0.3, 0.4]])


def test_the_callers_arrays_are_left_alone():
    truth, proba, weights = np.array([0, 1, 2, 1]), np.full((4, 3), 1 / 3, order="F"), np.array([1.0, 0, 2, 3])
    for array in (truth, proba, weights):
        array.flags.writeable = False
    assert ours.hinge_loss(truth, proba, sample_weight=weights) == 1
    assert ours.log_loss(truth, proba, sample_weight=weights) == pytest.approx(np.log(3))
    assert ours.roc_curve(truth == 1, proba[:, 0], sample_weight=weights)[1].tolist() == [0, 1]

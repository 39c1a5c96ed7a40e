"""Metrics that only ask which answers are wrong."""

import numpy as np

from fourfold.sklearn.arrays import SignedWeights, is_sparse, read_weights, sum_over_rows, total_weight
from fourfold.sklearn.options import check_flag
from fourfold.sklearn.pairs import read_pair
from fourfold.threads import map_blocks
from fourfold.types import Array, ArrayLike


def accuracy_score(
    y_true: ArrayLike, y_pred: ArrayLike, *, normalize: bool = True, sample_weight: ArrayLike = None
) -> float:
    """The share of rows answered rightly, or their number. A multilabel row must be right in every label.

    >>> accuracy_score([0, 1, 2, 2], [0, 2, 2, 2])
    0.75
    """
    check_flag("normalize", normalize)
    wrong, _, weights = _mistakes(y_true, y_pred, sample_weight)
    right = sum_over_rows(lambda part: np.logical_not(wrong[part]), len(wrong), weights)
    return right / total_weight(weights, len(wrong)) if normalize else right


def zero_one_loss(
    y_true: ArrayLike, y_pred: ArrayLike, *, normalize: bool = True, sample_weight: ArrayLike = None
) -> float:
    """The share of rows with a mistake, or their number.

    >>> zero_one_loss([0, 1, 2, 2], [0, 2, 2, 2], normalize=False)
    1.0
    """
    check_flag("normalize", normalize)
    wrong, _, weights = _mistakes(y_true, y_pred, sample_weight)
    lost = sum_over_rows(lambda part: wrong[part].astype(bool, copy=False), len(wrong), weights)
    return lost / total_weight(weights, len(wrong)) if normalize else lost


def hamming_loss(y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike = None) -> float:
    """The share of labels that are wrong.

    >>> hamming_loss([[0, 1], [1, 1]], [[0, 0], [1, 1]])
    0.25
    """
    wrong, width, weights = _mistakes(y_true, y_pred, sample_weight)
    return sum_over_rows(wrong.__getitem__, len(wrong), weights) / (width * total_weight(weights, len(wrong)))


def _mistakes(
    y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike
) -> tuple[Array, int, SignedWeights | None]:
    """Count the wrong labels in each row. Also return how many labels a row has, and the weights."""
    if _plainly_comparable(y_true, y_pred):
        return _differences(y_true, y_pred), 1, read_weights(sample_weight, len(y_true))
    truth, predicted, classes, weights = read_pair(y_true, y_pred, sample_weight, sparse=True)
    if not truth.multilabel:
        return truth.among(classes) != predicted.among(classes), 1, weights
    differs = predicted.codes != truth.codes if is_sparse(predicted.codes) else truth.codes != predicted.codes
    wrong = np.diff(differs.indptr) if is_sparse(differs) else np.einsum("ij->i", differs, dtype=np.int32)
    return wrong, len(classes), weights


def _plainly_comparable(truth: ArrayLike, predicted: ArrayLike) -> bool:
    """Tell whether both are vectors of integers or of NumPy text, which need neither checks nor encoding."""
    if not (
        type(truth) is type(predicted) is np.ndarray and truth.ndim == 1 and truth.shape == predicted.shape != (0,)
    ):
        return False
    kinds = truth.dtype.kind + predicted.dtype.kind
    return kinds == "UU" or not kinds.strip("biu")


def _differences(truth: Array, predicted: Array) -> Array:
    differs = np.empty(len(truth), bool)
    map_blocks(lambda part: np.not_equal(truth[part], predicted[part], differs[part]), len(truth))
    return differs

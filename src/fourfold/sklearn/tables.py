"""Confusion matrices."""

from typing import Any

import numpy as np

from fourfold.sklearn.options import check_choice, check_flag
from fourfold.sklearn.pairs import LabelPair, read_pair
from fourfold.sklearn.targets import read_labels
from fourfold.types import Array, ArrayLike

_AXIS_SUMMED = {"true": 1, "pred": 0, "all": None}


def confusion_matrix(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike = None,
    sample_weight: ArrayLike = None,
    normalize: str | None = None,
) -> Array:
    """Rows by true class (down) and predicted class (across); as shares of "true", "pred" or "all" on request.

    >>> confusion_matrix(["cat", "dog", "dog"], ["cat", "cat", "dog"])
    array([[1, 0],
           [1, 1]])
    """
    check_choice("normalize", normalize, (*_AXIS_SUMMED, None))
    pair = read_pair(y_true, y_pred, sample_weight)
    table = _dense(pair, labels)
    if normalize is None:
        return table
    with np.errstate(all="ignore"):
        return np.asarray(np.nan_to_num(table / table.sum(_AXIS_SUMMED[normalize], keepdims=True), copy=False))


def multilabel_confusion_matrix(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    labels: ArrayLike = None,
    samplewise: bool = False,
) -> Array:
    """A table ``[[tn, fp], [fn, tp]]`` for each class, or with `samplewise` for each multilabel row.

    >>> multilabel_confusion_matrix(["cat", "dog", "dog"], ["cat", "cat", "dog"], labels=["dog"])
    array([[[1, 0],
            [1, 1]]])
    """
    check_flag("samplewise", samplewise)
    pair = read_pair(y_true, y_pred, sample_weight, sparse=True)
    named = None if labels is None else read_labels(labels)
    (tp, fp, fn, tn), whole = pair.by_row(named) if samplewise else pair.by_class(named)
    return np.array([tn, fp, fn, tp]).T.astype(np.int64 if whole else float, order="C").reshape(-1, 2, 2)


def _dense(pair: LabelPair, labels: ArrayLike) -> Array:
    """Integer weights give an exact table of int64."""
    weights = pair.weights
    if weights is None or weights.integers is None:
        return pair.table(labels).dense()
    if max(weights.most, -weights.least) * pair.truth.rows < 2**53:
        return pair.table(labels).dense().astype(np.int64)
    # Sums this large would round as floats, so add up 16 bits at a time.
    table: Any = 0
    for shift in range(0, 64, 16):
        digits = (weights.integers.astype(np.int64) >> shift) & 0xFFFF
        part = pair._replace(weights=weights._replace(amounts=digits.astype(float)))
        table += part.table(labels).dense().astype(np.int64) << shift
    return np.asarray(table)

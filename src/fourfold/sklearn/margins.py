"""Metrics of how the true class's score stands against the other classes'."""

from functools import partial
from math import inf

import numpy as np

from fourfold.errors import InputError, listed
from fourfold.sklearn.arrays import read_numbers, read_weights, sum_over_rows, total_weight
from fourfold.sklearn.options import check_flag, check_whole
from fourfold.sklearn.targets import check_columns, column_classes, read_classes, read_labels
from fourfold.sklearn.warning import warn_undefined
from fourfold.types import Array, ArrayLike


def hinge_loss(
    y_true: ArrayLike, pred_decision: ArrayLike, *, labels: ArrayLike = None, sample_weight: ArrayLike = None
) -> float:
    """How far, on average, the true class falls short of winning by 1 (Crammer and Singer's for many classes).

    >>> hinge_loss([-1, 1, 1, 1], [-2.0, 0.5, 3.0, -0.5])
    0.5
    """
    truth = read_classes(y_true)
    decisions = read_numbers(pred_decision, "pred_decision", truth.rows)
    weights = read_weights(sample_weight, truth.rows, all_zero=True)
    classes = sorted(truth.values if labels is None else set(read_labels(labels)))
    if len(classes) > 2:
        check_columns(classes, decisions.array, "pred_decision")
        margins = partial(_lead_over_rivals, truth.among(classes), decisions.array)
    elif len(truth.values) > 2:
        raise InputError(f"y_true holds {listed(truth.values)}, which is more than labels names. Name them all.")
    else:
        # A class that is alone counts as the negative one.
        positive = truth.flags(max(truth.values) if len(truth.values) == 2 else None)
        margins = partial(_signed, positive, decisions.vector("pred_decision"))
    total = sum_over_rows(lambda part: np.maximum(1 - margins(part), 0.0), truth.rows, weights, len(classes) or 1)
    return total / total_weight(weights, truth.rows)


def top_k_accuracy_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    k: int = 2,
    normalize: bool = True,
    sample_weight: ArrayLike = None,
    labels: ArrayLike = None,
) -> float:
    """The share of rows, or their number, whose class is among the `k` highest. A tie goes to the later column.

    >>> top_k_accuracy_score([0, 1, 2, 2], [[5, 3, 2], [3, 4, 2], [2, 4, 3], [7, 2, 1]])
    0.75
    """
    check_whole("k", k, 1)
    check_flag("normalize", normalize)
    truth = read_classes(y_true)
    scores, low, high = read_numbers(y_score, "y_score", truth.rows)
    weights = read_weights(sample_weight, truth.rows, all_zero=True)
    classes = column_classes(truth, labels, scores, "y_score")
    if scores.ndim == 2 == len(classes):
        raise InputError("y_score has two columns. For two classes, give the score of the greater label alone.")
    codes = truth.among(classes)
    if k >= len(classes):
        warn_undefined(f"With k={k} and {len(classes)} classes every row is a hit, so the score says nothing.")

    def hits(part: slice) -> Array:
        if scores.ndim == 2:
            return _classes_ahead(codes[part], scores[part]) < k
        return np.asarray(((scores[part] > (0.5 if low >= 0 and high <= 1 else 0)) == codes[part]) | (k > 1))

    found = sum_over_rows(hits, truth.rows, weights, len(classes))
    return found / total_weight(weights, truth.rows) if normalize else found


def _signed(positive: Array, decisions: Array, part: slice) -> Array:
    return np.asarray(decisions[part] * (2.0 * positive[part] - 1))


def _by_class(codes: Array, scores: Array, dtype: type | None = None) -> tuple[Array, Array]:
    """Copy the scores with a row for each class, which NumPy reduces much faster, and locate the true classes."""
    own = np.multiply(codes, len(codes), dtype=np.intp)
    own += np.arange(len(codes))
    return np.array(scores.T, dtype, order="C"), own


def _lead_over_rivals(codes: Array, decisions: Array, part: slice) -> Array:
    by_class, own = _by_class(codes[part], decisions[part], float)
    leads = by_class.take(own)
    by_class.ravel()[own] = -inf
    return np.asarray(leads - np.maximum.reduce(by_class))


def _classes_ahead(codes: Array, scores: Array) -> Array:
    by_class, own = _by_class(codes, scores)
    own_score = by_class.take(own)
    ahead, tied = by_class > own_score, by_class == own_score
    if np.count_nonzero(tied) > len(codes):
        ahead |= tied & (np.arange(len(by_class))[:, None] > codes)
    return np.asarray(np.add.reduce(ahead.view(np.uint8), dtype=np.min_scalar_type(len(by_class))))

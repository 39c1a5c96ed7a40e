"""Log loss and the Brier score, and the share of each that a model explains."""

from math import inf, isclose, nan, sqrt
from typing import NamedTuple

import numpy as np

from fourfold.errors import InputError, listed, warn
from fourfold.inputs.classes import ZERO_AND_ONE, Classes, has_standard_labels
from fourfold.inputs.rows import Rows
from fourfold.inputs.validation import first_off_one
from fourfold.metrics import losses
from fourfold.sklearn.arrays import (
    SignedWeights,
    check_rows,
    is_sparse,
    read_numbers,
    read_weights,
    sum_over_rows,
    total_weight,
)
from fourfold.sklearn.options import check_flag, check_pos_label, check_sequence
from fourfold.sklearn.targets import (
    Target,
    check_columns,
    read_labels,
    read_target,
    unnamed_positive,
)
from fourfold.sklearn.warning import warn_undefined
from fourfold.summaries.aggregate import add_up
from fourfold.summaries.confusion import count_indicators
from fourfold.summaries.score_counts import dot
from fourfold.types import Array, ArrayLike, Label

_EPSILON = {size: float(np.finfo(f"f{size}").eps) for size in (2, 4, 8)}


class Probabilities(NamedTuple):
    """Probabilities beside the truth: flags for a single column, else class indexes or a multilabel matrix."""

    truth: Array
    proba: Array
    weights: SignedWeights | None

    @property
    def width(self) -> int:
        return 2 if self.proba.ndim == 1 else int(self.proba.shape[1])

    @property
    def total(self) -> float:
        return total_weight(self.weights, len(self.truth))

    def rows(self, part: slice) -> Rows:
        classes = ZERO_AND_ONE if self.proba.ndim == 1 else Classes(tuple(range(self.width)))
        return Rows(classes, self.truth[part], None, self.proba[part])

    def shares(self) -> Array:
        """Return each class's share of the rows, which the baseline model predicts."""
        amounts = None if self.weights is None else self.weights.amounts
        if self.truth.ndim == 2:
            return np.asarray(count_indicators(self.truth, self.truth, amounts).tp / self.total)
        sizes = add_up(self.truth, self.width, amounts)
        return np.asarray(sizes / sizes.sum())

    def summed_log_loss(self) -> float:
        epsilon = _EPSILON[self.proba.itemsize]

        def of(part: slice) -> Array:
            if self.truth.ndim == 2:
                return np.asarray(dot(self.truth[part], _clipped_log(self.proba[part].astype(float), epsilon)))
            return _clipped_log(losses.probability_of_truth(self.rows(part)), epsilon)

        return -sum_over_rows(of, len(self.truth), self.weights)

    def brier(self) -> float:
        """Return the Brier score summed over the classes, even if there are only two."""
        summed = sum_over_rows(
            lambda part: losses.brier.formula(self.rows(part)), len(self.truth), self.weights, self.width
        )
        # The formula gives the mean over the columns, unless each row has one class among several columns.
        return summed / self.total * (self.width if self.truth.ndim == self.proba.ndim else 1)


def log_loss(
    y_true: ArrayLike,
    y_proba: ArrayLike = None,
    *,
    normalize: bool = True,
    sample_weight: ArrayLike = None,
    labels: ArrayLike = None,
    y_pred: ArrayLike = "deprecated",
) -> float:
    """The mean, or the sum, of −ln(probability of the truth). Columns follow the sorted labels.

    >>> round(log_loss(["ham", "spam"], [[0.9, 0.1], [0.2, 0.8]]), 4)
    0.1643
    """
    check_flag("normalize", normalize)
    forecast = _by_class(y_true, _renamed(y_proba, y_pred), sample_weight, labels)
    return forecast.summed_log_loss() / (forecast.total if normalize else 1)


def d2_log_loss_score(
    y_true: ArrayLike,
    y_proba: ArrayLike = None,
    *,
    sample_weight: ArrayLike = None,
    labels: ArrayLike = None,
    y_pred: ArrayLike = "deprecated",
) -> float:
    """The share of log loss saved against always predicting the classes' sizes.

    >>> round(d2_log_loss_score([0, 1], [0.1, 0.8]), 4)
    0.763
    """
    y_proba = _renamed(y_proba, y_pred)
    if _too_few(y_true, y_proba):
        return nan
    forecast = _by_class(y_true, y_proba, sample_weight, labels)
    shares = forecast.shares()
    baseline = -dot(shares, _clipped_log(shares.copy(), _EPSILON[8]))
    return _explained(forecast.summed_log_loss() / forecast.total, baseline)


def brier_score_loss(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    pos_label: Label | None = None,
    labels: ArrayLike = None,
    scale_by_half: bool | str = "auto",
) -> float:
    """The mean squared error of the probabilities, summed over classes; by default halved if there are two.

    >>> brier_score_loss([0, 1], [0.25, 0.5])
    0.15625
    """
    automatic = isinstance(scale_by_half, str) and scale_by_half == "auto"
    if not automatic:
        check_flag("scale_by_half", scale_by_half)
    forecast = _by_class_or_positive(y_true, y_proba, sample_weight, labels, pos_label)
    return forecast.brier() / (2 if (forecast.width == 2 if automatic else scale_by_half) else 1)


def d2_brier_score(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    pos_label: Label | None = None,
    labels: ArrayLike = None,
) -> float:
    """The share of the Brier score saved against always predicting the classes' sizes.

    >>> d2_brier_score([0, 1], [0.25, 0.5])
    0.375
    """
    if _too_few(y_true, y_proba):
        return nan
    forecast = _by_class_or_positive(y_true, y_proba, sample_weight, labels, pos_label)
    shares = forecast.shares()
    return _explained(forecast.brier(), dot(shares, 1 - shares))


def _clipped_log(proba: Array, epsilon: float) -> Array:
    """Take the logarithm, in place, of probabilities kept `epsilon` away from 0 and 1."""
    return np.asarray(np.log(np.minimum(np.maximum(proba, epsilon, out=proba), 1 - epsilon, out=proba), proba))


def _explained(loss: float, baseline: float) -> float:
    if not baseline:
        return -inf if loss else nan
    # The two are summed in different orders, and the baseline itself must score exactly 0.
    return 0.0 if isclose(loss, baseline, rel_tol=1e-14) else float(1 - loss / baseline)


def _renamed(y_proba: ArrayLike, y_pred: ArrayLike) -> ArrayLike:
    if isinstance(y_pred, str) and y_pred == "deprecated":
        return y_proba
    if y_proba is not None:
        raise InputError("y_pred is the old name of y_proba. Pass y_proba alone.")
    warn("y_pred is the old name of y_proba, and scikit-learn 1.11 drops it. Pass y_proba.", FutureWarning)
    return y_pred


def _too_few(y_true: ArrayLike, y_proba: ArrayLike) -> bool:
    if not hasattr(y_proba, "__len__") or is_sparse(y_proba) or len(y_proba) > 1:
        return False
    check_rows("y_true", np.atleast_1d(y_true), len(y_proba))
    warn_undefined("D² is set to NaN: it needs at least two rows.")
    return True


def _read(
    y_true: ArrayLike, y_proba: ArrayLike, sample_weight: ArrayLike
) -> tuple[Target, Array, SignedWeights | None]:
    truth = read_target(y_true)
    proba, low, high = read_numbers(y_proba, "y_proba", truth.rows)
    if low < 0 or high > 1:
        raise InputError(
            f"y_proba holds {low if low < 0 else high}, which is not a probability. "
            "Give values from 0 to 1; apply a sigmoid or softmax to logits."
        )
    if proba.dtype.kind != "f" or proba.itemsize > 8:
        proba = proba.astype(float)
    return truth, proba, read_weights(sample_weight, truth.rows)


def _by_class(y_true: ArrayLike, y_proba: ArrayLike, sample_weight: ArrayLike, labels: ArrayLike) -> Probabilities:
    return _bind(*_read(y_true, y_proba, sample_weight), labels)


def _by_class_or_positive(
    y_true: ArrayLike, y_proba: ArrayLike, sample_weight: ArrayLike, labels: ArrayLike, pos_label: Label | None
) -> Probabilities:
    """A single column is the probability of `pos_label`, whatever `labels` says."""
    check_pos_label(pos_label)
    check_sequence("labels", labels)
    truth, proba, weights = _read(y_true, y_proba, sample_weight)
    if proba.ndim == 2:
        return _bind(truth, proba, weights, labels)
    if truth.multilabel or len(truth.values) > 2:
        raise InputError(f"y_proba has one column, but y_true has {len(truth.values)} classes. Give a column a class.")
    if pos_label is None:
        if isinstance(truth.values[0], str):
            raise unnamed_positive(truth.values)
        pos_label = 1 if has_standard_labels(truth.values) else max(truth.values)
    return Probabilities(truth.flags(pos_label), proba, weights)


def _bind(truth: Target, proba: Array, weights: SignedWeights | None, labels: ArrayLike) -> Probabilities:
    named = sorted(truth.values) if labels is None else read_labels(labels)
    classes = sorted(set(named))
    if labels is not None and (truth.multilabel or len(classes) < len(named)):
        raise InputError(f"labels is {listed(named)}. Give each class once, and none for a y_true of several columns.")
    check_columns(classes, proba, "y_proba")
    if classes != named:
        warn(f"labels is not sorted, but the columns of y_proba are taken in sorted order: {listed(classes)}.")
    if proba.ndim == 2 and first_off_one(proba, sqrt(_EPSILON[proba.itemsize]) + 1e-8) is not None:
        warn("Some rows of y_proba do not add up to 1. Give the probability of every class.")
    if truth.multilabel:
        return Probabilities(truth.indicators(), proba if proba.ndim == 2 else np.stack([1 - proba, proba], 1), weights)
    codes = truth.among(classes)
    return Probabilities(codes if proba.ndim == 2 else codes.astype(bool), proba, weights)

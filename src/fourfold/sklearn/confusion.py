"""Confusion matrices, and the metrics that read a whole one."""

from math import inf, isfinite, nan
from typing import Any

import numpy as np

from fourfold.errors import InputError, listed, warn
from fourfold.metrics import counting, ordinal
from fourfold.sklearn.options import check_choice, check_flag, is_between, is_nan, refusal
from fourfold.sklearn.pairs import LabelPair, read_pair
from fourfold.sklearn.targets import read_labels
from fourfold.sklearn.warning import warn_undefined
from fourfold.types import Array, ArrayLike

_AXIS_SUMMED = {"true": 1, "pred": 0, "all": None}
_ORDINAL_KAPPA = {"linear": ordinal.kappa_linear, "quadratic": ordinal.kappa_quadratic}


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
    """Return the confusion matrix as an array, which integer weights leave exact and of int64."""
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


def balanced_accuracy_score(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike = None, adjusted: bool = False
) -> float:
    """The mean recall of the classes; `adjusted` moves chance to 0.

    >>> balanced_accuracy_score([0, 0, 0, 0, 1], [0, 0, 1, 1, 1])
    0.75
    """
    check_flag("adjusted", adjusted)
    counts = read_pair(y_true, y_pred, sample_weight).table().counts
    with np.errstate(all="ignore"):
        recalls = counting.recall.raw(*counts)
        defined = recalls[recalls == recalls]
        score = np.add.reduce(defined) / len(defined)
        if adjusted:
            score = (score * len(defined) - 1) / (len(defined) - 1)
    if len(defined) < len(recalls):
        warn("Some classes have no true rows, so balanced accuracy leaves them out.")
    return float(score)


def matthews_corrcoef(y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike = None) -> float:
    """The correlation of prediction and truth; 0 if either is constant.

    >>> matthews_corrcoef([1, 1, 0, 0], [0, 0, 1, 1])
    -1.0
    """
    pair = read_pair(y_true, y_pred, sample_weight)
    counts, pooled = pair.counts(pair.table()), counting.mcc.table
    assert pooled is not None
    both, truth, predicted = (np.add.reduce(term) for term in pooled.terms(*counts))
    if not (truth and predicted):
        return 0.0
    # Negative weights can make both variances negative, and scikit-learn takes the root of their product.
    sign = -1 if truth < 0 else 1
    with np.errstate(all="ignore"):
        return float(sign * pooled.finish(both, truth, predicted))


def cohen_kappa_score(
    y1: ArrayLike,
    y2: ArrayLike,
    *,
    labels: ArrayLike = None,
    weights: str | None = None,
    sample_weight: ArrayLike = None,
    replace_undefined_by: float = nan,
) -> float:
    """Agreement of two raters beyond chance. `weights`, "linear" or "quadratic", counts an error by its distance.

    >>> cohen_kappa_score([0, 0, 1, 1], [0, 1, 1, 1])
    0.5
    """
    check_choice("weights", weights, (*_ORDINAL_KAPPA, None))
    if not (is_nan(replace_undefined_by) or is_between(replace_undefined_by, -1, 1)):
        raise refusal("replace_undefined_by", replace_undefined_by, "NaN or a number from -1 to 1")
    pair = read_pair(y1, y2, sample_weight, names=("y1", "y2"))
    table, pooled = pair.table(labels), counting.kappa.table
    assert pooled is not None
    with np.errstate(all="ignore"):
        kappa = pooled(pair.counts(table)) if weights is None else _ORDINAL_KAPPA[weights].formula(table)
    if isfinite(kappa) and not (pair.signed and table.mass.sum() == 0):
        return float(kappa)
    warn_undefined(
        f"Kappa is set to {replace_undefined_by}: among these labels the raters could not disagree by chance. "
        "Choose another value with replace_undefined_by."
    )
    return replace_undefined_by


def class_likelihood_ratios(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike = None,
    sample_weight: ArrayLike = None,
    replace_undefined_by: float | dict[str, float] = nan,
) -> tuple[float, float]:
    """The positive and the negative likelihood ratio. The second of the two labels is the positive class.

    >>> class_likelihood_ratios([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 1])
    (4.0, 0.0)
    """
    positive, negative = _replacements(replace_undefined_by)
    pair = read_pair(y_true, y_pred, sample_weight)
    if len(pair.classes) > 2 or (table := pair.table(labels)).size != 2:
        raise InputError(
            f"Likelihood ratios need exactly two classes, and the rows hold {listed(pair.classes)}. "
            "If one never occurs, name both in labels."
        )
    tn, fp, fn, tp = table.dense().ravel().astype(float)
    with np.errstate(all="ignore"):
        if fp:
            positive = counting.positive_likelihood_ratio.raw(tp, fp, fn, tn)
        if tn:
            negative = counting.negative_likelihood_ratio.raw(tp, fp, fn, tn)
    if tp + fn == 0:
        warn_undefined("The likelihood ratios are undefined: y_true holds no positives.")
    for cell, lacking, name, value in (
        (fp, "false positives", "LR+", positive),
        (tn, "true negatives", "LR-", negative),
    ):
        if not cell:
            warn_undefined(f"{name} is set to {value}: there are no {lacking}. See replace_undefined_by.")
    return float(positive), float(negative)


def _replacements(given: Any) -> tuple[float, float]:
    if is_nan(given) or is_between(given, 1, 1):
        return given, given
    if isinstance(given, dict):
        positive, negative = given.get("LR+", ""), given.get("LR-", "")
        if (is_nan(positive) or is_between(positive, 1, inf)) and (is_nan(negative) or is_between(negative, 0, 1)):
            return positive, negative
    raise refusal("replace_undefined_by", given, "NaN, 1.0, or a dict with 'LR+' from 1 up and 'LR-' from 0 to 1")

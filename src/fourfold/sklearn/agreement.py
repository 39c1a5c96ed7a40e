"""Metrics of a whole confusion table."""

from math import inf, isfinite, nan
from typing import Any

import numpy as np

from fourfold.errors import InputError, listed, warn
from fourfold.metrics import counting, ordinal
from fourfold.sklearn.options import check_choice, check_flag, is_between, is_nan, refusal
from fourfold.sklearn.pairs import read_pair
from fourfold.sklearn.warning import warn_undefined
from fourfold.types import ArrayLike

_ORDINAL_KAPPA = {"linear": ordinal.kappa_linear, "quadratic": ordinal.kappa_quadratic}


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

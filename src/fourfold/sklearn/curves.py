"""Curves over every threshold, with scikit-learn's end points and order."""

from collections.abc import Callable
from functools import wraps
from math import inf, nan
from typing import Any, TypeVar, cast

import numpy as np

from fourfold.errors import InputError, listed, warn
from fourfold.inputs.classes import has_standard_labels
from fourfold.metrics import counting
from fourfold.metrics.curves import Sweep, sweep
from fourfold.sklearn.arrays import SignedWeights, mass_of, read_numbers, read_weights
from fourfold.sklearn.options import check_flag, check_pos_label
from fourfold.sklearn.targets import Target, read_classes, unnamed_positive
from fourfold.sklearn.thinning import corners, without_plateaus
from fourfold.sklearn.warning import warn_undefined
from fourfold.summaries.ranking import Ranking, rank
from fourfold.types import Array, ArrayLike, Label

Function = TypeVar("Function", bound=Callable[..., Any])


def rank_rows(flags: Array, scores: Array, weights: SignedWeights | None) -> Ranking:
    """Rows of weight 0 are absent: they give no threshold."""
    if weights is not None and weights.least <= 0:
        kept = weights.amounts.nonzero()[0]
        flags, scores, weights = flags[kept], scores[kept], weights._replace(amounts=weights.amounts[kept])
    return rank(sortable(scores), flags, mass_of(weights))


def sortable(scores: Array) -> Array:
    """Scores in a type of 32 or 64 bits."""
    if scores.itemsize in (4, 8):
        return scores
    return scores.astype(np.float32 if scores.itemsize < 4 else float)


def _options_by_position(function: Function) -> Function:
    """Allow what scikit-learn still allows, though its signature says otherwise."""

    @wraps(function)
    def lenient(*arguments: Any, **keywords: Any) -> Any:
        if not 2 < len(arguments) <= 4:
            return function(*arguments, **keywords)
        warn("Pass pos_label and sample_weight by name: scikit-learn 1.11 insists on it.", FutureWarning)
        options = dict(zip(("pos_label", "sample_weight"), arguments[2:], strict=False))
        return function(*arguments[:2], **options, **keywords)

    return cast(Function, lenient)


@_options_by_position
def confusion_matrix_at_thresholds(
    y_true: ArrayLike, y_score: ArrayLike, *, pos_label: Label | None = None, sample_weight: ArrayLike = None
) -> tuple[Array, Array, Array, Array, Array]:
    """The arrays tn, fp, fn and tp at each distinct score, and those scores, highest first.

    >>> tn, fp, fn, tp, thresholds = confusion_matrix_at_thresholds([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    >>> fp, tp
    (array([0., 1., 1., 2.]), array([1., 1., 2., 2.]))
    """
    ranking, dtype = _ranked(read_classes(y_true), y_score, pos_label, sample_weight)
    points = sweep(ranking)
    tp, fp, fn, tn = points.counts
    return tn[1:], fp[1:], fn[1:], tp[1:], points.thresholds[1:].astype(dtype, copy=False)


def roc_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Label | None = None,
    sample_weight: ArrayLike = None,
    drop_intermediate: bool = True,
) -> tuple[Array, Array, Array]:
    """False positive rates, true positive rates and their thresholds, from infinity down.

    >>> roc_curve([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])[:2]
    (array([0. , 0. , 0.5, 0.5, 1. ]), array([0. , 0.5, 0.5, 1. , 1. ]))
    """
    check_flag("drop_intermediate", drop_intermediate)
    ranking, _ = _ranked(read_classes(y_true), y_score, pos_label, sample_weight)
    return roc_of(corners(ranking) if drop_intermediate else sweep(ranking))


def precision_recall_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Label | None = None,
    sample_weight: ArrayLike = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """Precision and recall at rising thresholds. The last point, precision 1 at recall 0, has no threshold.

    >>> precision_recall_curve([0, 1, 1], [0.4, 0.35, 0.8])[1:]
    (array([1. , 0.5, 0.5, 0. ]), array([0.35, 0.4 , 0.8 ]))
    """
    check_flag("drop_intermediate", drop_intermediate)
    ranking, dtype = _ranked(read_classes(y_true), y_score, pos_label, sample_weight)
    points = without_plateaus(sweep(ranking), keep_first=2) if drop_intermediate else sweep(ranking)
    precision, recall = precision_and_recall(points)
    return precision[::-1], recall[::-1], points.thresholds[:0:-1].astype(dtype, copy=False)


def det_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    pos_label: Label | None = None,
    sample_weight: ArrayLike = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """False positive rates, false negative rates and their rising thresholds, where one trades for the other.

    >>> det_curve([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    (array([0.5, 0.5, 0. ]), array([0. , 0.5, 0.5]), array([0.35, 0.4 , 0.8 ]))
    """
    check_flag("drop_intermediate", drop_intermediate)
    truth = read_classes(y_true)
    if len(truth.values) != 2:
        raise InputError(f"A DET curve needs exactly two classes, and y_true holds {listed(truth.values)}.")
    points = sweep(_ranked(truth, y_score, pos_label, sample_weight)[0])
    thresholds, tp, fp = without_plateaus(points, keep_first=1) if drop_intermediate else points
    # From the last point without a false alarm to the first without a miss.
    trade = slice(max(fp.searchsorted(0.0, "right") - 1, 0), tp.searchsorted(tp[-1]) + 1)
    with np.errstate(all="ignore"):
        fpr, fnr = fp[trade] / fp[-1], (tp[-1] - tp[trade]) / tp[-1]
    return fpr[::-1], fnr[::-1], thresholds[trade][::-1].astype(float, copy=False)


def roc_of(points: Sweep) -> tuple[Array, Array, Array]:
    """Overwrites the counts."""
    fpr, tpr = _rate(points.fp, "false", "negatives"), _rate(points.tp, "true", "positives")
    return fpr, tpr, points.thresholds.astype(float, copy=False)


def precision_and_recall(points: Sweep) -> tuple[Array, Array]:
    """Overwrites the counts."""
    _, tp, fp = points
    fp[0] = 1  # the first point flags nobody, and gets its precision below
    if tp.item(tp.argmin()) < 0 or fp.item(fp.argmin()) < 0:
        fp[tp + fp == 0] = inf  # negative weights that cancel out give precision 0
    precision = counting.precision.formula(tp, fp, None, None)
    if positives := tp.item(-1):
        recall = np.divide(tp, positives, tp)
    else:
        warn("y_true holds no positives, so recall is set to 1 at every threshold.")
        recall = np.ones(len(tp))
    precision[0], recall[0] = 1, 0
    return precision, recall


def _ranked(truth: Target, y_score: ArrayLike, pos_label: Any, sample_weight: ArrayLike) -> tuple[Ranking, Any]:
    """The ranking, and the type that the scores came in."""
    if pos_label is not None:
        check_pos_label(pos_label)
    elif has_standard_labels(truth.values):
        pos_label = 1
    else:
        raise unnamed_positive(truth.values)
    scores = read_numbers(y_score, "y_score", truth.rows).vector("y_score")
    weights = read_weights(sample_weight, len(scores), column=True)
    return rank_rows(truth.flags(pos_label), scores, weights), scores.dtype


def _rate(flagged: Array, name: str, rows: str) -> Array:
    if (total := flagged.item(-1)) > 0:
        flagged /= total
    else:
        warn_undefined(f"The {name} positive rate is set to NaN: y_true holds no {rows}.")
        flagged.fill(nan)
    return flagged

"""Curves over every threshold, with scikit-learn's end points, order and `drop_intermediate`."""

from collections.abc import Callable
from functools import wraps
from itertools import pairwise
from math import inf, nan
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from fourfold.errors import InputError, listed, warn
from fourfold.inputs.classes import has_standard_labels
from fourfold.metrics import counting
from fourfold.metrics.curves import Sweep, sweep
from fourfold.sklearn.arrays import SignedWeights, as_frequencies, read_numbers, read_weights
from fourfold.sklearn.options import check_flag, check_pos_label
from fourfold.sklearn.targets import Target, read_classes, unnamed_positive
from fourfold.sklearn.warning import warn_undefined
from fourfold.summaries.ranking import Ranking, Slab, rank
from fourfold.types import Array, ArrayLike, Label

Function = TypeVar("Function", bound=Callable[..., Any])
_START = np.array([inf]), np.zeros(1), np.zeros(1)


def rank_rows(flags: Array, scores: Array, weights: SignedWeights | None) -> Ranking:
    """Rank rows by score. Those of weight 0 are left out, so they give no threshold."""
    if weights is not None and weights.least <= 0:
        kept = weights.amounts.nonzero()[0]
        flags, scores, weights = flags[kept], scores[kept], weights._replace(amounts=weights.amounts[kept])
    return rank(sortable(scores), flags, as_frequencies(weights))


def sortable(scores: Array) -> Array:
    """Return the scores in a type of 32 or 64 bits."""
    if scores.itemsize in (4, 8):
        return scores
    return scores.astype(np.float32 if scores.itemsize < 4 else float)


def _options_by_position(function: Function) -> Function:
    """Accept `pos_label` and `sample_weight` by position, with a warning, as scikit-learn still does."""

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
    return roc_of(_corners(ranking) if drop_intermediate else sweep(ranking))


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
    points = _without_plateaus(sweep(ranking), keep_first=2) if drop_intermediate else sweep(ranking)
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
    thresholds, tp, fp = _without_plateaus(points, keep_first=1) if drop_intermediate else points
    # From the last point without a false alarm to the first without a miss.
    trade = slice(max(fp.searchsorted(0.0, "right") - 1, 0), tp.searchsorted(tp[-1]) + 1)
    with np.errstate(all="ignore"):
        fpr, fnr = fp[trade] / fp[-1], (tp[-1] - tp[trade]) / tp[-1]
    return fpr[::-1], fnr[::-1], thresholds[trade][::-1].astype(float, copy=False)


def roc_of(points: Sweep) -> tuple[Array, Array, Array]:
    """Turn counts into the rates and thresholds of a ROC curve, in place."""
    fpr, tpr = _rate(points.fp, "false", "negatives"), _rate(points.tp, "true", "positives")
    return fpr, tpr, points.thresholds.astype(float, copy=False)


def precision_and_recall(points: Sweep) -> tuple[Array, Array]:
    """Turn counts into precision and recall, in place."""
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


def _ranked(
    truth: Target, y_score: ArrayLike, pos_label: Label | None, sample_weight: ArrayLike
) -> tuple[Ranking, np.dtype]:
    """Check and rank the rows. Also return the type that the scores came in."""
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


class _ThinnedSlab(NamedTuple):
    """A slab's corners and its last point, and the rise in tp and fp at its first and its last level."""

    points: tuple[Array, Array, Array]
    first_step: tuple[float, float]
    last_step: tuple[float, float]


def _corners(ranking: Ranking) -> Sweep:
    """Keep a ROC curve's ends, its first score, and the points where the step after differs from the step before.

    Each slab is thinned while it is in the cache, so the whole curve is never in memory.
    """

    def thin(slab: Slab) -> _ThinnedSlab:
        levels = slab.levels()
        up, right = levels.positives, levels.negatives
        if up.dtype.kind == "f":  # scikit-learn compares the steps of the rounded running sums
            up, right = _steps(levels.tp, levels.above.positives), _steps(levels.fp, levels.above.negatives)
        wanted = np.empty(len(up), bool)
        np.bitwise_or(up[1:] != up[:-1], right[1:] != right[:-1], wanted[:-1])
        wanted[-1] = True
        if slab is ranking.slabs[0]:
            wanted[0] = True
        kept = wanted.nonzero()[0]
        points = levels.score(kept), levels.tp.take(kept), levels.fp.take(kept)
        return _ThinnedSlab(points, (up.item(0), right.item(0)), (up.item(-1), right.item(-1)))

    slabs = ranking.map(thin)
    parts = [_START]
    for thinned, following in pairwise(slabs):
        is_first_score = len(parts) == len(thinned.points[0]) == 1
        end = -1 if thinned.last_step == following.first_step and not is_first_score else None
        thresholds, tp, fp = thinned.points
        parts.append((thresholds[:end], tp[:end], fp[:end]))
    return Sweep(*map(np.concatenate, zip(*parts, slabs[-1].points, strict=True)))


def _without_plateaus(points: Sweep, keep_first: int) -> Sweep:
    """Leave out the points whose neighbours both have the same tp."""
    rises = points.tp[1:] != points.tp[:-1]
    wanted = np.ones(len(points.tp), bool)
    wanted[keep_first:-1] = (rises[1:] | rises[:-1])[keep_first - 1 :]
    kept = wanted.nonzero()[0]
    return Sweep(*(column.take(kept) for column in points))


def _steps(running: Array, before: float) -> Array:
    steps = np.empty_like(running)
    steps[0] = running[0] - before
    np.subtract(running[1:], running[:-1], steps[1:])
    return steps

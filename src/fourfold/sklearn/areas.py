"""Areas under curves, and scikit-learn's ways of averaging them over classes."""

from collections.abc import Callable, Sequence
from functools import partial
from math import nan
from typing import Any, NamedTuple

import numpy as np

from fourfold.errors import InputError, listed, quoted, warn
from fourfold.inputs.classes import Classes, has_standard_labels
from fourfold.inputs.rows import Rows
from fourfold.inputs.validation import first_off_one
from fourfold.metrics import ranked
from fourfold.metrics.curves import sweep
from fourfold.sklearn.arrays import SignedWeights, as_numbers, check_rows, read_numbers, read_weights
from fourfold.sklearn.curves import precision_and_recall, rank_rows, roc_of, sortable
from fourfold.sklearn.options import check_choice, check_pos_label, check_sequence, is_between, refusal
from fourfold.sklearn.targets import Target, column_classes, read_target
from fourfold.sklearn.warning import warn_undefined
from fourfold.summaries.aggregate import add_up
from fourfold.summaries.in_memory import balanced_weights
from fourfold.summaries.ranking import Ranking, rank, rank_each_row
from fourfold.summaries.score_counts import dot
from fourfold.threads import BLOCK, map_blocks, parallel_map
from fourfold.types import Array, ArrayLike, Label

_AVERAGES = ("micro", "macro", "weighted", "samples", None)


class AreaMetric(NamedTuple):
    """An area as a `formula` of a ranking, NaN where undefined, and how to warn of those places and fill them.

    The formulas count on weights that are not negative, so other rankings are measured `along_curve`.
    """

    formula: Callable[[Ranking], Any]
    along_curve: Callable[[Ranking], float]
    fill_undefined: Callable[[Any], Any]
    needs_both_classes: bool = True

    def of(self, flags: Array, scores: Array, weights: SignedWeights | None) -> Any:
        ranking = rank_rows(flags, scores, weights)
        if weights is None or weights.least >= 0:
            return self.formula(ranking)
        return nan if self.needs_both_classes and flags.all() == flags.any() else self.along_curve(ranking)


def auc(x: ArrayLike, y: ArrayLike) -> float:
    """The area under any curve, by trapezoids. `x` must only rise or only fall.

    >>> auc([0, 0.5, 1], [0, 1, 1])
    0.75
    """
    x, y = as_numbers(x, "x"), as_numbers(y, "y")
    check_rows("y", y, len(x))
    if x.ndim > 1 or y.ndim > 1 or len(x) < 2:
        raise InputError(f"x has shape {x.shape} and y has {y.shape}. Give two vectors of at least two points.")

    y = y.astype(float, copy=False)

    def piece(part: slice) -> tuple[Array, bool, bool]:
        after = slice(part.start + 1, part.stop + 1)
        widths = np.subtract(x[after], x[part], dtype=float)
        doubled = dot(widths, y[after]) + dot(widths, y[part])
        return doubled, widths[widths.argmin()] < 0, widths[widths.argmax()] > 0

    doubled, falling, rising = zip(*map_blocks(piece, len(x) - 1), strict=True)
    falls = any(falling)
    if falls and any(rising):
        raise InputError("x both rises and falls, so the curve has no area. Sort the points by x.")
    return float(sum(doubled)) / (-2 if falls else 2)


def roc_auc_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: str | None = "macro",
    sample_weight: ArrayLike = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: ArrayLike = None,
) -> Any:
    """The area under the ROC curve; of two classes, the greater label is positive. A float, or an array by class.

    >>> roc_auc_score([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    check_choice("average", average, _AVERAGES)
    check_choice("multi_class", multi_class, ("raise", "ovr", "ovo"))
    check_sequence("labels", labels)
    if max_fpr is not None and not (is_between(max_fpr, 0, 1) and max_fpr > 0):
        raise refusal("max_fpr", max_fpr, "a share above 0, up to 1")
    area = _ROC if max_fpr is None or max_fpr == 1 else _partial_roc(float(max_fpr))
    truth = read_target(y_true)
    numbers = read_numbers(y_score, "y_score", truth.rows)
    scores = numbers.array
    if truth.multilabel:
        if truth.codes.dtype.kind != "b" and not has_standard_labels(np.unique(truth.codes).tolist()):
            raise InputError("y_true has several columns, so it must be multilabel. Give a matrix of 0 and 1.")
        return _averaged(area, truth.codes == 1, scores, average, sample_weight)
    if len(truth.values) > 2 or (scores.ndim == 2 and scores.shape[1] > 2):
        if area is not _ROC:
            raise InputError("A partial AUC needs two classes or multilabel rows. Leave out max_fpr.")
        return _multiclass_auc(truth, scores, labels, multi_class, average, sample_weight)
    if len(truth.values) == 1:
        return area.fill_undefined(nan)
    weights = read_weights(sample_weight, truth.rows, column=True)
    return float(area.fill_undefined(area.of(truth.flags(max(truth.values)), numbers.vector("y_score"), weights)))


def average_precision_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: str | None = "macro",
    pos_label: Label = 1,
    sample_weight: ArrayLike = None,
) -> Any:
    """The mean precision at which the positives are found. A float, or an array by class.

    >>> average_precision_score([0, 0, 0, 1, 1], [0.1, 0.4, 0.5, 0.35, 0.8])
    0.75
    """
    check_choice("average", average, _AVERAGES)
    check_pos_label(pos_label, optional=False)
    truth = read_target(y_true)
    numbers = read_numbers(y_score, "y_score", truth.rows)
    if truth.multilabel or len(truth.values) > 2:
        if pos_label != 1:
            raise InputError("With many classes or labels each is positive in turn. Leave out pos_label.")
        outcomes = truth.codes == 1 if truth.multilabel else _one_hot(truth, sorted(truth.values))
        return _averaged(_PRECISION, outcomes, numbers.array, average, sample_weight)
    if len(truth.values) == 2 and pos_label not in truth.values:
        raise InputError(f"pos_label is {quoted(pos_label)}, which no row has. Give one of {listed(truth.values)}.")
    weights = read_weights(sample_weight, truth.rows, column=True)
    return float(_PRECISION.fill_undefined(_PRECISION.of(truth.flags(pos_label), numbers.vector("y_score"), weights)))


def _multiclass_auc(
    truth: Target, scores: Array, labels: ArrayLike, multi_class: str, average: str | None, sample_weight: ArrayLike
) -> Any:
    if multi_class == "raise":
        raise InputError("With many classes, choose multi_class='ovr' (each against the rest) or 'ovo' (by pairs).")
    if scores.ndim == 1 or first_off_one(scores, 1e-5 + 1e-8) is not None:
        raise InputError("With many classes, y_score must hold a probability for each, adding up to 1 in every row.")
    if average == "samples" or (average == "micro" and multi_class == "ovo"):
        raise InputError(f"multi_class={multi_class!r} has no {average} average. Use 'macro' or 'weighted'.")
    if average is None and multi_class == "ovo":
        raise NotImplementedError("multi_class='ovo' gives no value for each class. Use 'ovr', or name an average.")
    classes = column_classes(truth, labels, scores, "y_score")
    if multi_class == "ovr":
        return _averaged(_ROC, _one_hot(truth, classes), scores, average, sample_weight)
    if sample_weight is not None:
        raise InputError("multi_class='ovo' takes no sample_weight. Use 'ovr', or fourfold.roc_auc_ovo.")
    return _one_vs_one(truth.among(classes), sortable(scores), by_size=average == "weighted")


def _one_vs_one(codes: Array, scores: Array, *, by_size: bool) -> float:
    """Average the AUC over pairs of classes, as `roc_auc_ovo` does: in one ranking a class, with balanced weights.

    With `by_size`, a pair counts by its rows, so each other class gets that weight in place of 1.
    """
    sizes = add_up(codes, scores.shape[1])
    present = sizes.nonzero()[0].tolist()
    if len(present) < 2:
        return float(_ROC.fill_undefined(nan))
    rows = Rows(Classes(tuple(range(len(sizes)))), codes)
    balanced = None if by_size else balanced_weights(rows, sizes)

    def against_rest(index: int) -> tuple[float, float]:
        weights = balanced or balanced_weights(rows, sizes / (sizes + sizes[index]))
        ranking = rank(scores[:, index], codes == index, weights)
        return ranked.roc_auc.formula(ranking), ranking.negatives

    areas, weights = np.array(parallel_map(against_rest, present, len(codes))).T
    return float(dot(areas, weights) / weights.sum())


def _averaged(area: AreaMetric, outcomes: Array, scores: Array, average: str | None, sample_weight: ArrayLike) -> Any:
    if outcomes.shape != scores.shape:
        raise InputError(f"y_score has shape {scores.shape}. Give a column for each class: {outcomes.shape}.")
    rows, width = scores.shape
    weights = read_weights(sample_weight, rows, column=True, all_zero=average in ("weighted", "samples"))
    shares = None
    if average == "micro":
        weights = weights and weights._replace(amounts=weights.amounts.repeat(width))
        return float(area.fill_undefined(area.of(outcomes.ravel(), scores.ravel(), weights)))
    if average == "samples":
        shares = None if weights is None else weights.amounts
        with np.errstate(all="ignore"):
            parts = map_blocks(
                lambda part: area.formula(rank_each_row(scores[part], outcomes[part])), rows, max(BLOCK // width, 1)
            )
        each = np.concatenate(parts)
    else:
        if average == "weighted":
            shares = outcomes.sum(0) if weights is None else dot(weights.amounts, outcomes.T)
            if abs(shares.sum()) <= 1e-8:
                return 0.0
        each = np.array(parallel_map(lambda k: area.of(outcomes[:, k], scores[:, k], weights), range(width), rows))
    each = area.fill_undefined(each)
    if shares is None:
        return each if average is None else float(each.mean())
    return float(dot(np.where(shares == 0, 0, each), shares)) / float(shares.sum())


def _one_hot(truth: Target, classes: Sequence[Label]) -> Array:
    """Return the truth as a boolean matrix, with each class's column contiguous."""
    codes = truth.among(classes)
    return np.asarray(np.arange(len(classes), dtype=np.min_scalar_type(len(classes)))[:, None] == codes).T


def _has_nan(values: Array | float) -> bool:
    return bool(np.isnan(values).any() if isinstance(values, np.ndarray) else values != values)


def _fill_roc(values: Array | float) -> Array | float:
    if _has_nan(values):
        warn_undefined("ROC AUC is set to NaN where y_true holds only one class.")
    return values


def _fill_precision(values: Array | float) -> Array | float:
    if not _has_nan(values):
        return values
    warn("Average precision is set to 0 where y_true holds no positives.")
    return np.nan_to_num(values)


def _roc_along_curve(ranking: Ranking) -> float:
    fpr, tpr, _ = roc_of(sweep(ranking))
    if (fpr[1:] < fpr[:-1]).any():
        raise InputError("Negative weights make the ROC curve turn back, so it has no area. Check sample_weight.")
    return auc(fpr, tpr)


def _precision_along_curve(ranking: Ranking) -> float:
    precision, recall = precision_and_recall(sweep(ranking))
    return max(float(dot(np.diff(recall), precision[1:])), 0.0)


def _partial_roc(max_fpr: float) -> AreaMetric:
    formula = np.errstate(all="ignore")(partial(ranked.partial_auc_mcclish.formula, max_fpr=max_fpr))

    def along_curve(ranking: Ranking) -> float:
        _roc_along_curve(ranking)  # refuses a curve that turns back
        return float(formula(ranking))

    return AreaMetric(formula, along_curve, _fill_roc)


_ROC = AreaMetric(ranked.roc_auc.formula, _roc_along_curve, _fill_roc)
_PRECISION = AreaMetric(
    ranked.average_precision.formula, _precision_along_curve, _fill_precision, needs_both_classes=False
)

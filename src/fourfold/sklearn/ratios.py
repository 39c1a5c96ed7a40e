"""Precision, recall, F-scores and Jaccard: a ratio for each class, and then an average."""

from collections.abc import Callable, Collection
from functools import partial
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np

from fourfold.errors import InputError, listed, quoted, warn
from fourfold.metrics import counting
from fourfold.sklearn.options import check_choice, check_pos_label, is_between, is_nan, refusal
from fourfold.sklearn.pairs import ClassCounts, LabelPair, read_pair
from fourfold.sklearn.targets import read_labels
from fourfold.sklearn.warning import warn_undefined
from fourfold.summaries.confusion import Counts
from fourfold.types import Array, ArrayLike, Label

ALL_WARNINGS = ("precision", "recall", "f-score")


class Ratio(NamedTuple):
    """A count formula under the name that `warn_for` knows, and what leaves its denominator empty."""

    name: str
    formula: Callable[..., Any]
    empty_when: str


PRECISION = Ratio("precision", counting.precision.formula, "nothing is predicted")
RECALL = Ratio("recall", counting.recall.formula, "nothing is true")
F1 = Ratio("f-score", counting.f1.formula, "nothing is true or predicted")
JACCARD = Ratio("jaccard", counting.jaccard.formula, F1.empty_when)


class ClassAverager(NamedTuple):
    """Counts, and how a ratio of them is averaged and filled where its denominator is 0."""

    tally: ClassCounts
    average: str | None
    row_weights: Array | None
    zero_division: str | float

    @property
    def support(self) -> Array:
        counts, whole = self.tally
        return np.asarray(counts.tp + counts.fn, np.int64 if whole else float)

    def of(self, ratio: Ratio, warn_for: Collection[str] | None = None) -> Any:
        counts = self.tally.counts
        if self.average == "micro":
            counts = Counts(*np.sum(counts, axis=1, keepdims=True))
        with np.errstate(all="ignore"):
            values = ratio.formula(*counts)
        defined = np.isfinite(values)
        if np.count_nonzero(defined) < len(values):
            values[~defined] = 0 if self.zero_division == "warn" else self.zero_division
            if self.zero_division == "warn" and (warn_for is None or ratio.name in warn_for):
                where = "rows" if self.average == "samples" else "classes"
                warn_undefined(
                    f"{ratio.name.capitalize()} is set to 0 for {where} where {ratio.empty_when}. "
                    "Choose the value with zero_division."
                )
        if self.average is None:
            return values
        weights = {"weighted": counts.tp + counts.fn, "samples": self.row_weights}.get(self.average)
        if is_nan(self.zero_division):
            values, weights = values[defined], None if weights is None else weights[defined]
        if weights is not None and (total := weights.sum()):
            return float((values * weights).sum() / total)
        return float(values.sum() / len(values)) if len(values) else nan


def check_zero_division(value: object, *, nan_allowed: bool = True) -> None:
    if isinstance(value, str) and value == "warn":
        return
    if not (is_between(value, 0, 0) or is_between(value, 1, 1) or (nan_allowed and is_nan(value))):
        raise refusal("zero_division", value, "'warn', 0, 1 or NaN" if nan_allowed else "'warn', 0 or 1")


def precision_recall_fscore_support(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    beta: float = 1.0,
    labels: ArrayLike = None,
    pos_label: Label | None = 1,
    average: str | None = None,
    warn_for: Collection[str] = ALL_WARNINGS,
    sample_weight: ArrayLike = None,
    zero_division: str | float = "warn",
) -> tuple[Any, Any, Any, Array | None]:
    """Precision, recall, F-beta and the true rows of each class; or the first three averaged, and None.

    >>> precision_recall_fscore_support([0, 1, 1, 1], [1, 1, 0, 0], average="binary")
    (0.5, 0.3333333333333333, 0.4, None)
    """
    if not isinstance(warn_for, (tuple, list, set)):
        raise refusal("warn_for", warn_for, f"a tuple, list or set of {listed(ALL_WARNINGS)}")
    ratios = PRECISION, RECALL, _f_score(beta)
    averaging = _averaging(y_true, y_pred, labels, pos_label, average, sample_weight, zero_division)
    precision, recall, f_score = (averaging.of(ratio, warn_for) for ratio in ratios)
    return precision, recall, f_score, averaging.support if average is None else None


def precision_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike = None,
    pos_label: Label | None = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike = None,
    zero_division: str | float = "warn",
) -> Any:
    """The share of predicted positives that are right. A float, or with ``average=None`` an array by class.

    >>> precision_score([0, 1, 1, 1, 1], [1, 1, 0, 0, 0])
    0.5
    """
    return _averaging(y_true, y_pred, labels, pos_label, average, sample_weight, zero_division).of(PRECISION)


def recall_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike = None,
    pos_label: Label | None = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike = None,
    zero_division: str | float = "warn",
) -> Any:
    """The share of positives found. A float, or with ``average=None`` an array by class.

    >>> recall_score([0, 1, 1, 1, 1], [1, 1, 0, 0, 0])
    0.25
    """
    return _averaging(y_true, y_pred, labels, pos_label, average, sample_weight, zero_division).of(RECALL)


def f1_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike = None,
    pos_label: Label | None = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike = None,
    zero_division: str | float = "warn",
) -> Any:
    """The harmonic mean of precision and recall. A float, or with ``average=None`` an array by class.

    >>> f1_score(["a", "b", "b", "b"], ["b", "b", "a", "a"], average=None)
    array([0. , 0.4])
    """
    return _averaging(y_true, y_pred, labels, pos_label, average, sample_weight, zero_division).of(F1)


def fbeta_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    beta: float,
    labels: ArrayLike = None,
    pos_label: Label | None = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike = None,
    zero_division: str | float = "warn",
) -> Any:
    """F with recall counting `beta` times as much. A float, or with ``average=None`` an array by class.

    >>> fbeta_score([0, 1, 1], [1, 1, 1], beta=2)
    0.9090909090909091
    """
    ratio = _f_score(beta)
    return _averaging(y_true, y_pred, labels, pos_label, average, sample_weight, zero_division).of(ratio, ("f-score",))


def jaccard_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike = None,
    pos_label: Label | None = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike = None,
    zero_division: str | float = "warn",
) -> Any:
    """The overlap of the predicted and the true positives. A float, or with ``average=None`` an array by class.

    >>> jaccard_score([0, 1, 1, 1, 1], [1, 1, 0, 0, 0])
    0.2
    """
    check_zero_division(zero_division, nan_allowed=False)
    return _averaging(y_true, y_pred, labels, pos_label, average, sample_weight, zero_division).of(JACCARD)


def _f_score(beta: float) -> Ratio:
    if not is_between(beta, 0, inf):
        raise refusal("beta", beta, "a number from 0 to infinity")
    if beta in (0, inf):
        return RECALL if beta else PRECISION
    return F1._replace(formula=partial(counting.fbeta.formula, beta=float(beta)))


def _averaging(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    labels: ArrayLike,
    pos_label: Label | None,
    average: str | None,
    sample_weight: ArrayLike,
    zero_division: str | float,
) -> ClassAverager:
    check_choice("average", average, ("binary", "micro", "macro", "weighted", "samples", None))
    check_pos_label(pos_label)
    check_zero_division(zero_division)
    named = None if labels is None else read_labels(labels)
    pair = read_pair(y_true, y_pred, sample_weight, sparse=True)
    if average == "binary":
        _check_binary(pair, pos_label)
        named = [pos_label]
    elif pos_label not in (None, 1):
        warn(f"pos_label has no effect with average={average!r}. For one class, pass labels=[{quoted(pos_label)}].")
    tally = pair.by_row(named) if average == "samples" else pair.by_class(named)
    return ClassAverager(tally, average, None if pair.weights is None else pair.weights.amounts, zero_division)


def _check_binary(pair: LabelPair, pos_label: Label | None) -> None:
    if pair.truth.multilabel or len(pair.classes) > 2:
        found = "are multilabel" if pair.truth.multilabel else f"hold {listed(pair.classes)}"
        raise InputError(
            f"average='binary' needs two classes, and these rows {found}. "
            "Choose another average, such as 'macro', or None for each class."
        )
    if len(pair.classes) == 2 and pos_label not in pair.classes:
        raise InputError(f"pos_label is {quoted(pos_label)}, which no row has. Give one of {listed(pair.classes)}.")

"""The inputs of a plain function, such as ``roc_auc(y_true, y_score)``, to rows."""

from typing import Any

import numpy as np

from fourfold.inputs.arrays import check_same_index, library_of, to_plain
from fourfold.inputs.batch import COUNT, TRUTH, WEIGHT, Part, Slot, check_batch
from fourfold.inputs.binding import ClassSpec, bind_rows, find_classes
from fourfold.inputs.classes import MAX_CLASSES, ZERO_AND_ONE, Classes
from fourfold.inputs.encoding import as_flags
from fourfold.inputs.rows import Rows
from fourfold.inputs.table import Column, Matrix
from fourfold.inputs.validation import all_within, has_nan
from fourfold.threads import BLOCK
from fourfold.types import Array, ArrayLike

_OUTPUT_NAMES = {"pred": "y_pred", "score": "y_score", "proba": "y_score"}
_SCORE_TYPES = frozenset(map(np.dtype, (np.float64, np.float32, np.int64, np.int32)))


def plain_rows(
    y_true: ArrayLike,
    outputs: ArrayLike,
    part: Part,
    class_spec: ClassSpec,
    weight: ArrayLike = None,
    count: ArrayLike = None,
) -> Rows:
    """`class_spec.symmetric` holds for scores only if they have a column a class."""
    if class_spec.pos_label is class_spec.labels is weight is count is None:
        y_true, outputs = as_vectors(y_true, outputs, part)
        if class_spec.binary is not False and (rows := _ready_rows(y_true, outputs, part)) is not None:
            return rows
        if part == "pred" and not class_spec.binary and (rows := _ready_classes(y_true, outputs)) is not None:
            return rows
    given = {TRUTH: Column("y_true", y_true), Slot(part): Column(_OUTPUT_NAMES[part], outputs)}
    if weight is not None:
        given[WEIGHT] = Column("sample_weight", weight)
    if count is not None:
        given[COUNT] = Column("count", count)
    batch = check_batch(given)
    if part != "pred" and batch.columns and not isinstance(batch.columns[Slot(part)].values, Matrix):
        class_spec = class_spec._replace(symmetric=False)
    return bind_rows(batch, find_classes(batch, class_spec), ordered=class_spec.labels is not None)


def _ready_rows(y_true: Any, outputs: Any, part: Part) -> Rows | None:
    if (truth := ready_flags(y_true, outputs)) is None:
        return None
    if part == "pred":
        predicted = ready_flags(outputs, y_true)
        return None if predicted is None else Rows(ZERO_AND_ONE, truth, predicted)
    ready = ready_scores(outputs) if part == "score" else outputs.dtype in _SCORE_TYPES and all_within(outputs, 0, 1)
    return Rows(ZERO_AND_ONE, truth, None, outputs) if ready else None


def _ready_classes(truth: Any, predicted: Any) -> Rows | None:
    """If they are a block or less of int64, and the truth soon shows every class from 0 to the highest."""
    if not _are_vectors(truth, predicted) or not truth.dtype == predicted.dtype == np.int64 or len(truth) > BLOCK:
        return None
    unsigned = truth.view(np.uint64), predicted.view(np.uint64)
    classes = 1 + max(each.item(each.argmax()) for each in unsigned)
    if classes > min(len(truth), MAX_CLASSES) or np.count_nonzero(np.bincount(truth[: 32 * classes])) < classes:
        return None
    return Rows(Classes(tuple(range(classes))), truth, predicted)


def _are_vectors(first: Any, second: Any) -> bool:
    return type(first) is type(second) is np.ndarray and first.ndim == 1 and first.shape == second.shape != (0,)


def as_vectors(y_true: ArrayLike, outputs: ArrayLike, part: Part) -> tuple[ArrayLike, ArrayLike]:
    """Lists, tensors and series without gaps, free of their library. Anything else comes back as it was."""
    if type(y_true) is type(outputs) is np.ndarray:
        return y_true, outputs
    if {type(y_true).__name__, type(outputs).__name__} <= {"list", "ndarray", "Series", "Tensor"}:
        columns = Column("y_true", y_true), Column(_OUTPUT_NAMES[part], outputs)
        if all(each.values.dtype.kind in "biuf" for each in columns if library_of(each.values) == "pandas"):
            check_same_index(columns)
            (truth, null_mask), (values, more_nulls) = (to_plain(each.values, each.name) for each in columns)
            if null_mask is more_nulls is None:
                return truth, values
    return y_true, outputs


def ready_flags(labels: Any, beside: Any) -> Array | None:
    """Labels as booleans, if they are a NumPy vector of 0 and 1 as long as the vector `beside` them.

    Small calls are nearly all overhead, so input that is plainly fine skips `check_batch`.
    Anything else, including all that must be refused, takes the long way.
    """
    return as_flags(labels) if _are_vectors(labels, beside) and labels.dtype.isnative else None


def ready_weights(weights: Any, beside: Array) -> bool:
    """Whether they are a float64 vector with no zeros, and of a size that needs no scaling."""
    if type(weights) is not np.ndarray or weights.dtype != np.float64 or weights.shape != beside.shape:
        return False
    return all_within(weights, 1e-30, 1e30)


def ready_scores(scores: Array) -> bool:
    return scores.dtype in _SCORE_TYPES and not has_nan(scores)

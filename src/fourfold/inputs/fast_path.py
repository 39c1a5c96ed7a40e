"""The inputs of a plain function, such as ``roc_auc(y_true, y_score)``, to rows.

Small calls are nearly all overhead, so vectors that are plainly fine skip `check_batch`. The fast path never refuses:
anything else, including all that must be refused, gets the full checks.
"""

from dataclasses import replace

import numpy as np

from fourfold.columns import BY_NAME
from fourfold.errors import InputError
from fourfold.inputs.arrays import check_same_index, library_of, to_plain
from fourfold.inputs.batch import COUNT, TRUTH, WEIGHT, Slot
from fourfold.inputs.binding import bind_model
from fourfold.inputs.checking import check_batch
from fourfold.inputs.class_spec import ClassSpec, find_classes
from fourfold.inputs.classes import MAX_CLASSES, ZERO_AND_ONE, Classes
from fourfold.inputs.encoding import as_flags, look_up
from fourfold.inputs.grouping import GROUP, WITHIN, with_groups
from fourfold.inputs.logits import sigmoid
from fourfold.inputs.options import AS_GIVEN, InputOptions
from fourfold.inputs.rows import Grouping, Rows
from fourfold.inputs.table import Column, Matrix
from fourfold.inputs.validation import all_within, has_nan
from fourfold.threads import BLOCK, map_blocks
from fourfold.types import Array, ArrayLike

_SCORE_TYPES = frozenset(map(np.dtype, (np.float64, np.float32, np.int64, np.int32)))


def plain_rows(
    y_true: ArrayLike,
    outputs: ArrayLike,
    role: str,
    class_spec: ClassSpec,
    weight: ArrayLike = None,
    count: ArrayLike = None,
    options: InputOptions = AS_GIVEN,
    within: ArrayLike = None,
    *,
    only_labels: bool = False,
) -> Rows:
    """Check a plain function's inputs, whose `outputs` have the named role.

    `class_spec.symmetric` holds for scores only if they have a column a class. `only_labels` says that the
    outputs will only be turned into predictions, for which logits of many classes need no softmax.
    """
    are_labels = BY_NAME[role].content == "labels"
    as_given = options is AS_GIVEN and not class_spec.lower_is_positive
    if as_given and class_spec.pos_label is class_spec.labels is weight is count is None:
        y_true, outputs = as_vectors(y_true, outputs, role)
        rows = None if class_spec.binary is False else _ready_binary(y_true, outputs, role)
        if rows is None and are_labels and not class_spec.binary:
            rows = _ready_classes(y_true, outputs)
        if rows is not None and (within is None or (rows := _ready_groups(rows, within)) is not None):
            return rows
    slot = Slot(role)
    given = {TRUTH: Column(TRUTH.keyword, y_true), slot: Column(_argument_name(role), outputs)}
    if weight is not None:
        given[WEIGHT] = Column(WEIGHT.keyword, weight)
    if count is not None:
        given[COUNT] = Column(COUNT.keyword, count)
    if within is not None:
        given[WITHIN] = Column(WITHIN.keyword, within)
    batch = check_batch(given, options)
    if not are_labels and slot in batch.columns and not isinstance(batch.columns[slot].values, Matrix):
        class_spec = class_spec._replace(symmetric=False)
    classes = find_classes(batch, class_spec)
    if (
        only_labels
        and role == "logits"
        and classes.positive is None
        and not isinstance(batch.columns[TRUTH].values, Matrix)
    ):
        batch.columns[Slot("score")] = batch.columns.pop(slot)
    rows = bind_model(batch, classes, class_spec)
    if not are_labels and rows.scores is None:
        raise InputError("Of many classes, these results score only the predicted one. Ask for all with top_k=None.")
    return rows if within is None else with_groups({"": replace(rows, cluster=None)}, batch)[""]


def ready_truth(y_true: ArrayLike, y_score: ArrayLike, weight: ArrayLike = None) -> Array | None:
    """The truth as booleans, if it can be ranked by these scores and weights just as they are; otherwise None."""
    truth = _ready_flags(y_true, y_score)
    ready = truth is not None and _ready_scores(y_score) and (weight is None or _ready_weights(weight, truth))
    return truth if ready else None


def _argument_name(role: str) -> str:
    """The name of a plain function's second argument, which is y_score for probabilities too."""
    return BY_NAME["score" if BY_NAME[role].content == "probabilities" else role].keyword


def _ready_binary(y_true: ArrayLike, outputs: ArrayLike, role: str) -> Rows | None:
    """Two-class rows, if the truth is a vector of 0 and 1 and the outputs need no conversion."""
    if (truth := _ready_flags(y_true, outputs)) is None:
        return None
    content = BY_NAME[role].content
    if content == "labels":
        predicted = _ready_flags(outputs, y_true)
        return None if predicted is None else Rows(ZERO_AND_ONE, truth, predicted)
    if outputs.dtype not in _SCORE_TYPES or (
        not all_within(outputs, 0, 1) if content == "probabilities" else has_nan(outputs)
    ):
        return None
    scores, log_odds = sigmoid(outputs) if content == "logits" else (outputs, None)
    return Rows(ZERO_AND_ONE, truth, None, scores, log_odds=log_odds)


def _ready_classes(truth: ArrayLike, predicted: ArrayLike) -> Rows | None:
    """Multiclass rows, if both are at most a block of int64 and the truth soon shows every class from 0 up."""
    if not _are_vectors(truth, predicted) or not truth.dtype == predicted.dtype == np.int64 or len(truth) > BLOCK:
        return None
    unsigned = truth.view(np.uint64), predicted.view(np.uint64)
    classes = 1 + max(each.item(each.argmax()) for each in unsigned)
    if classes > min(len(truth), MAX_CLASSES) or np.count_nonzero(np.bincount(truth[: 32 * classes])) < classes:
        return None
    return Rows(Classes(tuple(range(classes))), truth, predicted)


def _ready_groups(rows: Rows, within: ArrayLike) -> Rows | None:
    """The rows in their groups, if those are a NumPy vector of small whole numbers, which need no list of values."""
    if not _are_vectors(rows.truth, within) or within.dtype.kind != "i" or not within.dtype.isnative:
        return None
    unsigned = within.view(f"u{within.itemsize}")  # negative numbers become too large
    highest = int(max(map_blocks(lambda part: unsigned[part].max(), len(within))))
    if highest > min(4 * len(within), np.iinfo(within.dtype).max):
        return None
    seen = np.zeros(highest + 1, bool)
    map_blocks(lambda part: seen.__setitem__(within[part], True), len(within))
    groups = int(np.count_nonzero(seen))
    group = within if groups == len(seen) else look_up(seen.cumsum(dtype=np.min_scalar_type(-groups - 1)) - 1, within)
    return replace(rows, side={GROUP: group}, grouping=Grouping("groups", groups, len(rows), weighted=False))


def _are_vectors(first: ArrayLike, second: ArrayLike) -> bool:
    return type(first) is type(second) is np.ndarray and first.ndim == 1 and first.shape == second.shape != (0,)


def as_vectors(y_true: ArrayLike, outputs: ArrayLike, role: str) -> tuple[ArrayLike, ArrayLike]:
    """Convert lists, tensors and series that have no nulls. Anything else comes back as it was."""
    if type(y_true) is type(outputs) is np.ndarray:
        return y_true, outputs
    if type(outputs) is list and outputs and type(outputs[0]) in (set, dict, list):  # for the full checks to unpack
        return y_true, outputs
    if {type(y_true).__name__, type(outputs).__name__} <= {"list", "ndarray", "Series", "Tensor"}:
        columns = Column(TRUTH.keyword, y_true), Column(_argument_name(role), outputs)
        if all(each.values.dtype.kind in "biuf" for each in columns if library_of(each.values) == "pandas"):
            check_same_index(columns)
            try:
                (truth, null_mask), (values, more_nulls) = (to_plain(each.values, each.name) for each in columns)
            except InputError:  # nested lists, which the full checks may unpack
                return y_true, outputs
            if null_mask is more_nulls is None:
                return truth, values
    return y_true, outputs


def _ready_flags(labels: ArrayLike, beside: ArrayLike) -> Array | None:
    """Labels as booleans, if they are a NumPy vector of 0 and 1 as long as the vector `beside` them."""
    return as_flags(labels) if _are_vectors(labels, beside) and labels.dtype.isnative else None


def _ready_weights(weights: ArrayLike, beside: Array) -> bool:
    """Whether they are a float64 vector with no zeros, and of a size that needs no scaling."""
    if type(weights) is not np.ndarray or weights.dtype != np.float64 or weights.shape != beside.shape:
        return False
    return all_within(weights, 1e-30, 1e30)


def _ready_scores(scores: Array) -> bool:
    """Whether the scores can be ranked as they are."""
    return scores.dtype in _SCORE_TYPES and not has_nan(scores)

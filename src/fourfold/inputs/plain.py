"""The inputs of a plain function, such as ``roc_auc(y_true, y_score)``, to rows."""

from typing import Any

import numpy as np

from fourfold.inputs.arrays import check_same_index, library_of, to_plain
from fourfold.inputs.batch import COUNT, TRUTH, WEIGHT, Part, Role, check_batch
from fourfold.inputs.encoding import as_flags
from fourfold.inputs.rows import Naming, Rows, bind_rows, find_classes
from fourfold.inputs.table import Column
from fourfold.inputs.values import has_nan
from fourfold.threads import map_blocks
from fourfold.types import Array, ArrayLike

_OUTPUT_NAMES = {"pred": "y_pred", "score": "y_score", "proba": "y_score"}
_SCORE_TYPES = frozenset(map(np.dtype, (np.float64, np.float32, np.int64, np.int32)))


def plain_rows(
    y_true: ArrayLike, outputs: ArrayLike, part: Part, naming: Naming, weight: ArrayLike = None, count: ArrayLike = None
) -> Rows:
    given = {TRUTH: Column("y_true", y_true), Role(part): Column(_OUTPUT_NAMES[part], outputs)}
    if weight is not None:
        given[WEIGHT] = Column("sample_weight", weight)
    if count is not None:
        given[COUNT] = Column("count", count)
    batch = check_batch(given)
    return bind_rows(batch, find_classes(batch, naming), ordered=naming.labels is not None)


def as_vectors(y_true: ArrayLike, outputs: ArrayLike, part: Part) -> tuple[ArrayLike, ArrayLike]:
    """Lists, tensors and series without gaps, free of their library. Anything else comes back as it was."""
    if {type(y_true).__name__, type(outputs).__name__} <= {"list", "ndarray", "Series", "Tensor"}:
        columns = Column("y_true", y_true), Column(_OUTPUT_NAMES[part], outputs)
        if all(each.values.dtype.kind in "biuf" for each in columns if library_of(each.values) == "pandas"):
            check_same_index(columns)
            (truth, gaps), (values, more_gaps) = (to_plain(each.values, each.name) for each in columns)
            if gaps is more_gaps is None:
                return truth, values
    return y_true, outputs


def ready_flags(labels: Any, beside: Any) -> Array | None:
    """Labels as booleans, if they are a NumPy vector of 0 and 1 as long as the vector `beside` them.

    Small calls are nearly all overhead, so input that is plainly fine skips `plain_rows`.
    Anything else, including all that must be refused, takes the long way.
    """
    if type(labels) is type(beside) is np.ndarray and labels.ndim == 1 and labels.shape == beside.shape != (0,):
        return as_flags(labels) if labels.dtype.isnative else None
    return None


def ready_weights(weights: Any, beside: Array) -> bool:
    """Whether they are a float64 vector with no zeros, and of a size that needs no scaling."""
    if type(weights) is not np.ndarray or weights.dtype != np.float64 or weights.shape != beside.shape:
        return False
    return all(map_blocks(lambda rows: 1e-30 < weights[rows].min() <= weights[rows].max() < 1e30, len(weights)))


def ready_scores(scores: Array) -> bool:
    return scores.dtype in _SCORE_TYPES and not has_nan(scores)

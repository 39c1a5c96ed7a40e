"""The inputs of a plain function, such as ``roc_auc(y_true, y_score)``, to rows."""

from typing import Any

import numpy as np

from fourfold.inputs.batch import COUNT, TRUTH, WEIGHT, Part, Role, check_batch
from fourfold.inputs.encoding import as_flags
from fourfold.inputs.rows import Naming, Rows, bind_rows, find_classes
from fourfold.inputs.table import Column
from fourfold.inputs.values import has_nan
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


def ready_flags(labels: Any, beside: Any) -> Array | None:
    """Labels as booleans, if they are a NumPy vector of 0 and 1 as long as the vector `beside` them.

    Small calls are nearly all overhead, so input that is plainly fine skips `plain_rows`.
    Anything else, including all that must be refused, takes the long way.
    """
    if type(labels) is type(beside) is np.ndarray and labels.ndim == 1 and labels.shape == beside.shape != (0,):
        return as_flags(labels) if labels.dtype.isnative else None
    return None


def ready_scores(scores: Array) -> bool:
    return scores.dtype in _SCORE_TYPES and not has_nan(scores)

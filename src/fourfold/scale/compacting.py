"""Putting a batch in the form that is quickest to store and to read again in every pass."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from fourfold.inputs.batch import CLUSTER, Batch, Slot
from fourfold.inputs.grouping import WITHIN
from fourfold.inputs.table import Categorical, Matrix, Values
from fourfold.types import Array, Label

# A part may keep so many keys in a list. More would slow every pass, which reads them again.
FEW_KEYS = 4096
# So many columns are copied at a time, which the processor's cache can follow.
_COLUMNS_AT_ONCE = 8


def compacted(batch: Batch) -> Batch:
    """The batch with its matrices of scores row by row, and any long list of cluster or group ids as an array."""
    return Batch({slot: each.holding(_compacted(slot, each.values)) for slot, each in batch.columns.items()})


def _compacted(slot: Slot, values: Values) -> Values:
    if slot in (CLUSTER, WITHIN) and isinstance(values, Categorical) and len(values.values) > FEW_KEYS:
        keys = key_array(values.values)
        return Categorical(values.codes.astype(np.min_scalar_type(len(keys))), cast(Sequence[Label], keys))
    if slot.holds_scores and isinstance(values, Matrix) and not values.data.flags.c_contiguous:
        copy = np.empty(values.data.shape, values.data.dtype)
        for start in range(0, values.width, _COLUMNS_AT_ONCE):
            copy[:, start : start + _COLUMNS_AT_ONCE] = values.data[:, start : start + _COLUMNS_AT_ONCE]
        return values._replace(data=copy)
    return values


def key_array(keys: Sequence[Label] | Array) -> Array:
    """The keys as an array: of integers if they all are, since those sort and travel far faster than objects."""
    if isinstance(keys, np.ndarray):
        return keys
    if type(keys[0]) is type(keys[-1]) is int and (numbers := np.array(keys)).dtype.kind == "i":
        return numbers
    return np.array(keys, object)

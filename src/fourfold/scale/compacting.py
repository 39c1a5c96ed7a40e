"""Putting a batch in the form that is quickest to store and to read again in every pass."""

from collections.abc import Sequence

import numpy as np

from fourfold.inputs.batch import Batch, Slot
from fourfold.inputs.encoding import look_up
from fourfold.inputs.grouping import UNIT_SLOTS
from fourfold.inputs.table import Categorical, Matrix, Values
from fourfold.types import Array, Label

# A part may keep so many keys in a list. More would slow every pass, which reads them again.
FEW_KEYS = 4096
# So many columns are copied at a time, which the processor's cache can follow.
_COLUMNS_AT_ONCE = 8


def compacted(batch: Batch) -> Batch:
    """The batch with its matrices of scores row by row, and many whole-number ids of clusters or groups decoded."""
    return Batch({slot: each.holding(_compacted(slot, each.values)) for slot, each in batch.columns.items()})


def _compacted(slot: Slot, values: Values) -> Values:
    if slot in UNIT_SLOTS and isinstance(values, Categorical) and len(values.values) > FEW_KEYS:
        keys = key_array(values.values)
        return look_up(keys, values.codes) if keys.dtype.kind == "i" else values
    if slot.holds_scores and isinstance(values, Matrix) and not values.data.flags.c_contiguous:
        copy = np.empty(values.data.shape, values.data.dtype)
        for start in range(0, values.width, _COLUMNS_AT_ONCE):
            copy[:, start : start + _COLUMNS_AT_ONCE] = values.data[:, start : start + _COLUMNS_AT_ONCE]
        return values._replace(data=copy)
    return values


def key_array(keys: Sequence[Label]) -> Array:
    """The keys as an array: of integers if they all are, since those sort and travel far faster than objects."""
    if type(keys[0]) is type(keys[-1]) is int and (numbers := np.array(keys)).dtype.kind == "i":
        return numbers
    return np.array(keys, object)

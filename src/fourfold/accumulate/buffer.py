"""A buffer for small batches, which are screened in microseconds and later checked many at a time.

A screen never refuses. It passes only what the full checks are sure to accept after the earlier batches;
anything else, such as a new label, is left to them.
"""

from collections.abc import Callable, Mapping, Set
from math import inf, prod
from sys import float_info

import numpy as np
from numpy import ndarray

from fourfold.errors import InputError
from fourfold.inputs.arrays import to_plain
from fourfold.inputs.batch import TRUTH, Batch, Slot
from fourfold.inputs.checking import check_batch
from fourfold.inputs.class_spec import ClassSpec
from fourfold.inputs.encoding import as_flags
from fourfold.inputs.options import InputOptions
from fourfold.inputs.schema import Schema
from fourfold.inputs.table import Column, Matrix, Tags
from fourfold.inputs.validation import BOUNDS, all_within
from fourfold.types import Array, ArrayLike, Label

MOST_BUFFERED_ROWS, _MOST_BATCHES, _MOST_CELLS = 4096, 512, 1 << 16
# NumPy's type codes.
_FLOATS, _INTEGERS = "efd", "?bBhHiIlLqQ"
# Less than the full check allows any number of classes, even after rounding in float32.
_SUM_SLACK = 0.009

Screen = Callable[[Array], object]


class BatchBuffer:
    """Copies of screened batches. `full` says that it is time to `drain` them."""

    def __init__(self, schema: Schema, class_spec: ClassSpec, options: InputOptions) -> None:
        self._options = options
        self._arrays: dict[Slot, list[Array]] = {slot: [] for slot in schema.shapes}
        # Bare tuples, which unpack faster than named ones: `offer` is timed in tenths of a microsecond.
        self._slots = [
            (slot.keyword, shape, *_screen(slot, schema, class_spec, options), self._arrays[slot])
            for slot, shape in schema.shapes.items()
        ]
        self._row_limit = _MOST_CELLS // sum(map(prod, schema.shapes.values()))
        # A larger batch would only be copied twice more.
        self._most_rows = min(MOST_BUFFERED_ROWS, self._row_limit // 2)
        self._batches = self._rows = 0
        self.full = False

    def offer(self, given: Mapping[str, ArrayLike]) -> bool:
        """Keep the batch, given by keyword, if it passes."""
        slots, batches, rows = self._slots, self._batches, 0
        if len(given) != len(slots) and sum(each is not None for each in given.values()) != len(slots):
            return False
        try:
            for keyword, shape, types, passes, arrays in slots:
                array: ArrayLike = given.get(keyword)
                if type(array) is not ndarray and (array := _as_array(array, keyword)) is None:
                    return False
                if array.ndim != 1 or shape:
                    if not shape and array.shape[1:] == (1,):
                        array = array[:, 0]
                    elif not shape or array.shape[1:] != shape:
                        return False
                if len(array) != rows:
                    if rows or len(array) > self._most_rows:
                        return False
                    rows = len(array)
                # One type at a time, so that joining the arrays rounds nothing.
                if not rows or array.dtype.char not in (arrays[0].dtype.char if batches else types):
                    return False
                arrays.append(array := array.copy())
                if not passes(array):
                    return False
            self._batches, self._rows = batches + 1, self._rows + rows
        finally:
            if self._batches == batches:
                for arrays in self._arrays.values():
                    del arrays[batches:]
        self.full = batches >= _MOST_BATCHES or self._rows >= self._row_limit
        return True

    def drain(self) -> Batch:
        """Empty the buffer into one fully checked batch."""
        if not self._batches:
            return Batch({})
        columns = {slot: Column(slot.keyword, np.concatenate(arrays)) for slot, arrays in self._arrays.items()}
        batch = check_batch(columns, self._options)
        for arrays in self._arrays.values():
            arrays.clear()
        self._batches, self._rows, self.full = 0, 0, False
        return batch


def _as_array(values: ArrayLike, name: str) -> ArrayLike:
    """A tensor or a short list as an array; None for all else."""
    if hasattr(values, "detach"):
        try:
            return values.numpy(force=True)
        except (TypeError, AttributeError):  # bfloat16, or not PyTorch's tensor
            pass
    elif type(values) is not list or len(values) > MOST_BUFFERED_ROWS:
        return None
    try:
        plain = to_plain(values, name).values
    except InputError:  # the full checks may make sense of it
        return None
    return plain.data if isinstance(plain, Matrix) else plain


def _screen(slot: Slot, schema: Schema, class_spec: ClassSpec, options: InputOptions) -> tuple[str, Screen]:
    """The type codes of the arrays that may be buffered in this slot, and the test that each must pass."""
    shape, content = schema.shapes[slot], slot.content
    named = schema.names.get(slot) not in (None, tuple(range(*shape or [0]))) or slot.name not in ("", slot.keyword)
    if named or options.relabels or (slot in schema.extremes and schema.extremes[slot].dtype.kind != "f"):
        return "", bool
    if shape and (options.class_axis is not None or (slot == TRUTH and options.task not in (None, "multilabel"))):
        return "", bool  # how such a matrix is read depends on more than its width
    if content == "keys" and slot.scope == "job":  # unlike segments, there may be any number of them
        return _INTEGERS + "U", len
    if slot in schema.codes:
        if isinstance(next(iter(schema.codes[slot])), Tags):
            return "", bool
        known = schema.foreseen(slot, class_spec)
        types = "UO" if isinstance(next(iter(known)), str) else _INTEGERS + _FLOATS
        return types, _all_known(known | set(options.ignore) if slot == TRUTH and options.ignore else known)
    if content == "labels":
        return _INTEGERS + _FLOATS, lambda matrix: matrix.dtype.isnative and as_flags(matrix.ravel()) is not None
    if content == "logits" and shape:
        return _FLOATS, lambda matrix: all_within(matrix, -float_info.max, float_info.max)
    if content in ("scores", "logits"):
        return _FLOATS, _has_no_nan
    if content == "probabilities" and shape and not schema.shapes[TRUTH]:
        return _FLOATS, _add_to_one(*shape)
    if content not in BOUNDS:
        return "", bool
    low, high = BOUNDS[content]
    return _FLOATS if slot.holds_scores else _INTEGERS + _FLOATS, lambda array: all_within(array, low, high)


def _all_known(known: Set[Label]) -> Screen:
    from_zero = len(known) <= MOST_BUFFERED_ROWS and known == set(range(len(known)))

    def passes(labels: Array) -> bool:
        if from_zero and len(labels) > 64 and labels.dtype.kind != "f":
            return all_within(labels, 0, len(known) - 1)
        try:
            return known >= set(labels.tolist())
        except TypeError:  # unhashable objects
            return False

    return passes


def _has_no_nan(array: Array) -> object:
    return array.item(array.argmin()) <= inf  # argmin stops at the first NaN


def _add_to_one(width: int) -> Screen:
    ones = np.ones(width, np.float32)
    return lambda matrix: all_within(matrix, 0, 1) and all_within(matrix.dot(ones), 1 - _SUM_SLACK, 1 + _SUM_SLACK)

"""Validating one column by what it holds: labels, keys, scores, probabilities, amounts or counts."""

import sys
from collections.abc import Callable, Mapping
from numbers import Number
from typing import SupportsInt

import numpy as np

from fourfold.columns import Content
from fourfold.errors import InputError, quoted
from fourfold.inputs.encoding import as_flags, encode, plain_label
from fourfold.inputs.table import Categorical, Column, Matrix, MatrixColumn, Values, array_of
from fourfold.keywords import option
from fourfold.threads import BLOCK, map_blocks
from fourfold.types import Array, Label

# The lowest and the highest value allowed, where what a column holds limits them.
BOUNDS: dict[Content, tuple[float, float]] = {"probabilities": (0, 1), "amounts": (0, sys.float_info.max)}
# Probabilities printed to two decimals are each off by up to this much.
_ROUNDING = 0.005


def missing_value(column: Column, row: SupportsInt) -> InputError:
    """The error for a missing value."""
    remedy = f"Fill it in, or have a report leave such rows out: {option('missing', 'drop')}."
    return column.refuse(row, "is missing (NaN or null)", remedy)


def has_nan(array: Array) -> bool:
    """Whether any value is NaN."""
    if array.dtype.kind != "f":
        return False
    if array.size > BLOCK or array.ndim > 1:
        return bool(np.isnan(map_blocks(lambda rows: array[rows].max(), len(array))).any())
    highest = array[array.argmax()]  # argmax stops at the first NaN, and has the least overhead
    return bool(highest != highest)


def all_within(array: Array, low: float, high: float) -> bool:
    """Whether every value lies from `low` to `high`. NaN does not."""
    if array.size > BLOCK or not array.flags.c_contiguous:
        return all(
            map_blocks(lambda rows: low <= float(array[rows].min()) <= float(array[rows].max()) <= high, len(array))
        )
    # These have a fraction of the overhead of min and max, and stop at the first NaN.
    return bool(low <= array.item(array.argmin()) and array.item(array.argmax()) <= high)


def find_missing(values: Values) -> Array | None:
    """A mask of the rows that hold NaN, None or the like; None if the type cannot hold any."""
    if isinstance(values, Categorical):
        return np.array([plain_label(value) is None for value in values.values])[values.codes]
    array = values.data if isinstance(values, Matrix) else values
    if not isinstance(array, np.ndarray) or array.dtype.kind in "biuUS":
        return None
    cells = np.isnan(array) if array.dtype.kind == "f" else np.array([plain_label(cell) is None for cell in array.flat])
    return np.asarray(cells.reshape(len(array), -1).any(axis=1))


def first_row(coded: Categorical, wrong: Callable[[Label], bool]) -> tuple[int, Label] | None:
    """The first row whose label is `wrong`, and that label."""
    if not any(map(wrong, coded.values)):
        return None
    row = int(np.array(list(map(wrong, coded.values)))[coded.codes].argmax())
    return row, coded.values[coded.codes[row]]


def check_keys(column: Column[Values], no_value: str | None = None) -> Categorical:
    """Encode values that can be told apart, such as segments or ids. A missing one is refused, or named `no_value`."""
    if isinstance(column.values, Matrix):
        raise InputError(f"{column.name} has {column.values.width} columns. Give one value for each row.")
    try:
        coded = encode(column.values)
    except TypeError:
        raise InputError(f"{column.name} holds lists or other containers. Give one label for each row.") from None
    if no_value is not None and None in coded.values:
        return encode(Categorical(coded.codes, [no_value if each is None else each for each in coded.values]))
    if None in coded.values and (found := first_row(coded, lambda value: value is None)):
        raise missing_value(column, found[0])
    return coded


def check_labels(column: Column[Values]) -> Categorical | Matrix:
    """Encode class labels, which are whole numbers, booleans or text; or check a matrix of 0 and 1."""
    values = column.values
    if isinstance(values, Matrix):
        return _check_indicators(column.holding(values))
    if isinstance(values, np.ndarray) and values.dtype.kind in "biu":
        return encode(values)
    if isinstance(values, np.ndarray) and values.dtype.kind == "f" and len(values) > 1024:
        check_labels(column.holding(values[:1024]))  # refuse scores before sorting them all
    coded = check_keys(column)
    if len(types := set(map(type, coded.values))) == 1 and float not in types:
        return coded
    if found := first_row(coded, lambda value: isinstance(value, float)):
        raise column.refuse(
            found[0],
            f"holds {quoted(found[1])}, which looks like a score and not a label,",
            f"Pass scores as {option('y_score')}, or turn them into labels with a threshold.",
        )
    text = isinstance(coded.values[coded.codes[0]], str)
    if found := first_row(coded, lambda value: isinstance(value, str) != text):
        raise column.refuse(
            found[0], f"mixes numbers and text: it holds {quoted(found[1])}", "Convert the labels to one type."
        )
    return coded


def check_scores(column: Column[Values]) -> Array | Matrix:
    """Check a score for each row, or a column of them for each class."""
    numbers = _check_numbers(column)
    return Matrix(numbers, column.values.names) if isinstance(column.values, Matrix) else numbers


def check_probabilities(column: Column[Values]) -> Array | Matrix:
    """Check scores that must lie from 0 to 1."""
    scores = check_scores(column)
    if not all_within(array := array_of(scores), *BOUNDS["probabilities"]):
        outside = (array < 0) | (array > 1)
        raise column.refuse(
            _first(outside),
            f"holds {quoted(array[outside][0].item())}, which is not a probability,",
            f"Give values from 0 to 1; apply a sigmoid or softmax to logits, or pass them as {option('y_logits')}.",
        )
    return scores


def _check_numbers(column: Column[Values]) -> Array:
    """Convert to real numbers in a 32- or 64-bit type, each exactly as given."""
    array = array_of(column.values)
    if not isinstance(array, np.ndarray):
        array = array.toarray()
    if array.dtype.kind not in "biuf" or array.itemsize > 8:
        array = _exact_numbers(column, array)
    elif array.itemsize < 4:
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int32)
    if has_nan(array):
        raise missing_value(column, _first(np.isnan(array)))
    return array


def _exact_numbers(column: Column, array: Array) -> Array:
    """Convert Python objects, such as decimals and large integers, without merging any two."""
    cells, width = array.ravel().tolist(), array.size // len(array)
    for index, cell in enumerate(cells):
        if plain_label(cell) is None:
            raise missing_value(column, index // width)
        if array.dtype.kind in "mM" or not isinstance(cell, Number | np.bool_) or isinstance(cell, complex):
            remedy = "Give a column for each class." if isinstance(cell, Mapping | list) else "Give numbers."
            raise column.refuse(index // width, f"holds {quoted(cell)}, which is not a number,", remedy)
    if all(isinstance(cell, int) and -(2**63) <= cell < 2**63 for cell in cells):
        return array.astype(np.int64)
    if all(isinstance(cell, int) and 0 <= cell < 2**64 for cell in cells):
        return array.astype(np.uint64)
    floats = array.astype(np.float64)
    if len(set(cells)) > len(set(floats.ravel().tolist())):
        raise InputError(f"{column.name} holds numbers that 64 bits cannot tell apart. Pass their ranks instead.")
    return floats


def first_off_one(matrix: Array, slack: float | None = None) -> int | None:
    """The first row that does not add up to 1, give or take `slack`: by default, what rounding can explain."""
    allowed = min(_ROUNDING * matrix.shape[1], 0.05) + 1e-6 if slack is None else slack

    def first(rows: slice) -> int | None:
        errors = abs(np.einsum("ij->i", matrix[rows], dtype=np.float64) - 1)
        return None if errors[errors.argmax()] <= allowed else int(rows.start + (errors <= allowed).argmin())

    return next((row for row in map_blocks(first, len(matrix)) if row is not None), None)


def check_sums_to_one(column: MatrixColumn) -> None:
    """Refuse class probabilities that do not add up to 1."""
    matrix = column.values.data
    if (row := first_off_one(matrix)) is not None:
        raise column.refuse(row, f"adds up to {matrix[row].sum():.6g}, not 1,", "Give one column for every class.")


def check_amounts(column: Column[Values]) -> Array:
    """Check weights or costs, which must be finite and not negative."""
    array = _check_numbers(column)
    if array.ndim > 1:
        raise InputError(f"{column.name} has {array.shape[1]} columns. Give one number for each row.")
    if not all_within(array, *BOUNDS["amounts"]):
        row = _first((array < 0) | np.isinf(array))
        raise column.refuse(row, f"holds {quoted(array[row].item())}", "It must be finite and not negative.")
    return array.astype(np.float64, copy=False)


def check_counts(column: Column[Values]) -> Array:
    """Check how many identical rows each row stands for."""
    amounts = check_amounts(column)
    if (fractional := amounts != np.floor(amounts)).any():
        row = _first(fractional)
        raise column.refuse(
            row, f"holds {amounts[row]}", f"Counts are whole numbers; pass weights as {option('sample_weight')}."
        )
    if amounts.sum() >= 2**53:
        raise InputError(f"{column.name} adds up to {amounts.sum():.3g}; the limit is 9e15. Pass it as a weight.")
    return amounts.astype(np.int64)


def _check_indicators(column: MatrixColumn) -> Matrix:
    """Convert a multilabel matrix of 0 and 1, dense or sparse, to booleans."""
    data, names = column.values
    dense = isinstance(data, np.ndarray)
    if not dense:
        data = data.copy()
        data.sum_duplicates()
    elif data.dtype.kind in "OUS" and isinstance(data.flat[0], str):
        raise column.refuse(0, f"holds several labels, {quoted(data[0].tolist())},", _remedy_for_indicators())
    elif data.dtype.kind != "b":
        data = _check_numbers(column)
    cells = data.ravel("K") if dense else data.data
    if len(cells) and (flags := as_flags(cells)) is None:
        wrong = (cells != 0) & (cells != 1)
        row = _first((data != 0) & (data != 1)) if dense else data.indptr.searchsorted(wrong.argmax(), "right") - 1
        raise column.refuse(row, "holds a value other than 0 and 1", _remedy_for_indicators())
    if len(cells) and not dense:
        data.data = flags
    return Matrix(data.astype(bool, copy=False), names)


def _remedy_for_indicators() -> str:
    return (
        f"Several columns of labels mean a multilabel job, with 0 or 1 for each label. Pass class probabilities as "
        f"{option('y_proba')}; flatten batches or sequences of labels, or pass {option('task', 'multiclass')}. "
        f"For lists of tags, pass {option('task', 'multilabel')}."
    )


def _first(wrong: Array) -> int:
    return int(wrong.reshape(len(wrong), -1).any(axis=1).argmax())


CHECKS: dict[Content, Callable[[Column[Values]], Values]] = {
    "labels": check_labels,
    "keys": check_keys,
    "scores": check_scores,
    "probabilities": check_probabilities,
    "logits": check_scores,
    "amounts": check_amounts,
    "counts": check_counts,
    "values": lambda column: column.values,
}

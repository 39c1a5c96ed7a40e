"""Scores and weights, accepted and refused as scikit-learn does."""

from collections.abc import Callable, Mapping
from math import inf
from typing import Any, NamedTuple

import numpy as np

from fourfold.errors import InputError
from fourfold.inputs.arrays import library_of, to_plain
from fourfold.inputs.rows import Weights
from fourfold.inputs.table import Categorical, Matrix
from fourfold.sklearn.options import ArgumentError
from fourfold.summaries.score_counts import dot
from fourfold.threads import BLOCK, map_blocks
from fourfold.types import Array, ArrayLike


def is_sparse(values: object) -> bool:
    return library_of(values) == "scipy"


def unwrapped(values: ArrayLike, name: str) -> Array | Categorical:
    """Convert to a dense vector or matrix with at least one row and no nulls. A single column becomes a vector."""
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.isnative and len(values):
        return values
    if is_sparse(values):
        raise ArgumentError(f"{name} is a sparse matrix, which does not serve here. Pass {name}.toarray().")
    sized = hasattr(values, "__len__") or hasattr(values, "__array__")
    if not sized or isinstance(values, (str, Mapping, np.generic)):
        raise ArgumentError(f"{name} is a {type(values).__name__}. Give a list or an array.")
    if library_of(values) == "pandas" and values.ndim == 2 and (cells := values.to_numpy()).dtype.kind != "O":
        values = cells  # columns count by position here, so their names may repeat
    plain, nulls = to_plain(values, name)
    if nulls is not None and nulls.any():
        raise InputError(f"{name} is missing at row {nulls.argmax()} (counting from 0). Fill it in or drop the row.")
    found: Array | Categorical = plain.data if isinstance(plain, Matrix) else plain
    if not len(found.codes if isinstance(found, Categorical) else found):
        raise InputError(f"{name} is empty. Give at least one row.")
    return found


def check_rows(name: str, values: Array, rows: int) -> None:
    if values.shape[0] != rows:
        raise InputError(f"{name} has {values.shape[0]:,} rows where {rows:,} are expected. Give one for each row.")


def as_numbers(values: ArrayLike, name: str) -> Array:
    found = unwrapped(values, name)
    array = found.decoded() if isinstance(found, Categorical) else found
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind == "O":
        try:
            return array.astype(float)
        except (TypeError, ValueError):
            pass
    raise InputError(f"{name} holds values that are not real numbers. Convert them first.")


class Numbers(NamedTuple):
    """Finite numbers in the type they came in, with the least and the greatest."""

    array: Array
    low: float
    high: float

    def vector(self, name: str) -> Array:
        if self.array.ndim > 1:
            raise InputError(f"{name} has {self.array.shape[1]} columns. Give one number for each row.")
        return self.array


def read_numbers(values: ArrayLike, name: str, rows: int) -> Numbers:
    array = as_numbers(values, name)
    check_rows(name, array, rows)
    cells = array.ravel("K")
    if len(cells) <= BLOCK:
        low, high = cells.item(cells.argmin()), cells.item(cells.argmax())  # both stop at a NaN
    else:
        ends = np.array(map_blocks(lambda part: (cells[part].min(), cells[part].max()), len(cells)))
        low, high = ends.min().item(), ends.max().item()
    if not -inf < low <= high < inf:
        row = np.argwhere(~np.isfinite(array))[0, 0]
        raise InputError(f"{name} holds NaN or infinity at row {row} (counting from 0). Give finite numbers.")
    return Numbers(array, low, high)


class SignedWeights(NamedTuple):
    """Float64 `amounts`, which unlike fourfold's own may be negative. `integers` holds them if they came as such."""

    amounts: Array
    least: float
    most: float
    integers: Array | None


def read_weights(values: ArrayLike, rows: int, *, column: bool = False, all_zero: bool = False) -> SignedWeights | None:
    """Check `sample_weight`. `column` allows the shape (rows, 1), and `all_zero` allows every weight to be 0."""
    if values is None:
        return None
    numbers = read_numbers(values, "sample_weight", rows)
    array = numbers.vector("sample_weight")
    if not column and array is not values and np.ndim(values[:1] if isinstance(values, (list, tuple)) else values) > 1:
        raise InputError("sample_weight is a column of a matrix. Flatten it with ravel().")
    if numbers.low == numbers.high == 0 and not all_zero:
        raise InputError("sample_weight is 0 in every row. Give at least one row a weight.")
    return SignedWeights(
        array.astype(float, copy=False), numbers.low, numbers.high, None if array.dtype.kind == "f" else array
    )


def as_frequencies(weights: SignedWeights | None) -> Weights | None:
    """Pass scikit-learn's weights on as counts of rows, which also spares summing their squares."""
    return None if weights is None else Weights(count=weights.amounts)


def total_weight(weights: SignedWeights | None, rows: int) -> float:
    return float(rows if weights is None else weights.amounts.sum())


def sum_over_rows(
    values_of: Callable[[slice], Array], rows: int, weights: SignedWeights | None, width: int = 1
) -> float:
    """Sum a value of each row times its weight, in blocks that fit the cache at `width` cells a row."""

    def block(part: slice) -> Any:
        values = values_of(part)
        if weights is not None:
            return dot(weights.amounts[part], values)
        return np.count_nonzero(values) if values.dtype.kind == "b" else np.add.reduce(values)

    return float(sum(map_blocks(block, rows, max(BLOCK // width, 256))))

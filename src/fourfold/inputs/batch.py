"""A batch: the columns of some rows, each checked. Batches join into larger ones.

Which labels are classes, and which is positive, is left open here: only the whole job can tell.
"""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import Any, Literal, NamedTuple

import numpy as np

from fourfold.errors import InputError
from fourfold.inputs import validation as check
from fourfold.inputs.arrays import check_same_index, to_plain
from fourfold.inputs.encoding import code_type, recode, union
from fourfold.inputs.table import Categorical, Column, Matrix
from fourfold.types import Array

Part = Literal["truth", "pred", "score", "proba", "weight", "count", "squares", "cluster", "by", "cost_fp", "cost_fn"]


class Slot(NamedTuple):
    """A column's place in a job: the name of its role, and of its model or segment column if it has one."""

    role: str
    name: str = ""


TRUTH, WEIGHT, COUNT, CLUSTER = Slot("truth"), Slot("weight"), Slot("count"), Slot("cluster")
COST_FP, COST_FN = Slot("cost_fp"), Slot("cost_fn")
# Only in pooled rows: the root mean square of the weights behind each. Unlike their squares, it cannot overflow.
RMS_WEIGHT = Slot("squares", "root mean")


class Batch(NamedTuple):
    """Checked columns of equal length. `dropped` counts the rows left out for gaps."""

    columns: dict[Slot, Column]
    dropped: int = 0

    @property
    def rows(self) -> int:
        return length(self.columns[TRUTH].values) if self.columns else 0

    def take(self, rows: Array | slice) -> "Batch":
        """The rows at these positions."""
        return Batch({slot: _take(column, rows) for slot, column in self.columns.items()}, self.dropped)


def check_batch(given: Mapping[Slot, Column], *, drop_missing: bool = False) -> Batch:
    """Check each column. Rows of weight 0 are absent, so nothing else about them is looked at."""
    check_same_index(given.values())
    plain = {slot: to_plain(column.values, column.name) for slot, column in given.items()}
    columns = {slot: column._replace(values=plain[slot].values) for slot, column in given.items()}
    rows = _common_length(columns)
    if not rows:
        return Batch({})
    nulls = {
        slot: part.null_mask for slot, part in plain.items() if part.null_mask is not None and part.null_mask.any()
    }
    absent = np.zeros(rows if nulls or drop_missing or WEIGHT in given or COUNT in given else 0, bool)
    if drop_missing:
        for null_mask in (*nulls.values(), *(check.find_missing(column.values) for column in columns.values())):
            absent |= False if null_mask is None else null_mask
    dropped = np.count_nonzero(absent)
    for slot in (WEIGHT, COUNT):
        if slot in columns and isinstance(amounts := columns[slot].values, np.ndarray):
            absent |= (amounts == 0) & ~nulls.get(slot, np.False_)
    for slot, null_mask in nulls.items():
        if (null_mask := null_mask & ~absent).any():
            raise columns[slot].refuse(null_mask.argmax(), "is missing (NaN or null)", check.MISSING_REMEDY)
    if absent.any():
        if absent.all():
            return Batch({}, int(dropped))
        columns = Batch(columns).take((~absent).nonzero()[0]).columns
    multilabel = isinstance(columns[TRUTH].values, Matrix)
    checked = {slot: c._replace(values=_check(slot, c, multilabel)) for slot, c in columns.items()}
    return Batch(checked, int(dropped))


def join_batches(batches: Sequence[Batch]) -> Batch:
    """One batch of all the rows. Labels are united by value."""
    dropped = sum(batch.dropped for batch in batches)
    full = [batch for batch in batches if batch.columns]
    if len(full) < 2:
        return Batch(full[0].columns if full else {}, dropped)
    return Batch({slot: _join([batch.columns[slot] for batch in full]) for slot in full[0].columns}, dropped)


def length(values: Array | Categorical | Matrix) -> int:
    if isinstance(values, Categorical):
        return len(values.codes)
    return int(values.data.shape[0]) if isinstance(values, Matrix) else len(values)


def _common_length(columns: Mapping[Slot, Column]) -> int:
    truth = columns[TRUTH]
    rows = length(truth.values)
    for column in columns.values():
        if (own := length(column.values)) != rows:
            raise InputError(f"{truth.name} has {rows} rows but {column.name} has {own}. Give one value for each row.")
    return rows


def _check(slot: Slot, column: Column, multilabel: bool) -> Array | Categorical | Matrix:
    several = isinstance(column.values, Matrix)
    match slot.role:
        case "truth" | "pred":
            return check.check_indicators(column) if several else check.check_labels(column)
        case "score" | "proba":
            numbers = check.check_numbers(column)
            column = column._replace(values=Matrix(numbers, column.values.names) if several else numbers)
            if slot.role == "proba":
                check.check_unit_range(column)
                if several and not multilabel:
                    check.check_sums_to_one(column)
            return column.values  # type: ignore[no-any-return]
        case "count":
            return check.check_counts(column)
        case "cluster" | "by":
            return check.check_keys(column)
        case _:
            return check.check_amounts(column)


def _take(column: Column, rows: Array | slice) -> Column:
    values, place = column.values, column.place
    if isinstance(values, Categorical):
        values = Categorical(values.codes[rows], values.values)
    else:
        values = Matrix(values.data[rows], values.names) if isinstance(values, Matrix) else values[rows]
    return Column(
        column.name, values, lambda row: place(rows.start + row if isinstance(rows, slice) else int(rows[row]))
    )


def _join(columns: Sequence[Column]) -> Column:
    parts = [column.values for column in columns]
    joined: Any
    if isinstance(parts[0], Categorical):
        labels = union(part.values for part in parts)
        codes = [recode(part, labels) for part in parts]
        joined = Categorical(np.concatenate(codes, dtype=code_type(len(labels)), casting="unsafe"), labels)
    elif not isinstance(parts[0], Matrix):
        joined = _join_numbers(parts, columns[0].name)
    elif all(isinstance(part.data, np.ndarray) for part in parts):
        joined = Matrix(_join_numbers([part.data for part in parts], columns[0].name), parts[0].names)
    else:
        from scipy.sparse import csr_array, vstack

        joined = Matrix(vstack([csr_array(part.data) for part in parts], "csr"), parts[0].names)
    starts = [0, *accumulate(map(length, parts))]
    return Column(columns[0].name, joined, _joined_place([column.place for column in columns], starts))


def _join_numbers(parts: Sequence[Array], name: str) -> Array:
    joined = np.concatenate(parts)
    if joined.dtype.kind == "f" and any(p.dtype.kind in "iu" and max(-int(p.min()), p.max()) > 2**53 for p in parts):
        raise InputError(f"{name} mixes floats with integers too large for a float to hold. Use one type.")
    return joined


def _joined_place(places: Sequence[Callable[[int], str]], starts: Sequence[int]) -> Callable[[int], str]:
    def place(row: int) -> str:
        part = bisect_right(starts, row) - 1
        return places[part](row - starts[part])

    return place

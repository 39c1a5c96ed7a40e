"""A batch: the columns of some rows, each checked. Batches join into larger ones.

Which labels are classes, and which is positive, is left open here: only the whole job can tell.
"""

from bisect import bisect_right
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import accumulate
from typing import Any, Literal, NamedTuple

import numpy as np

from fourfold.columns import BY_NAME
from fourfold.errors import InputError
from fourfold.inputs import validation as check
from fourfold.inputs.arrays import check_same_index, to_plain
from fourfold.inputs.encoding import code_type, recode, union
from fourfold.inputs.table import Categorical, Column, Matrix
from fourfold.types import Array, Label

Part = Literal["truth", "pred", "score", "proba", "weight", "count", "squares", "cluster", "by", "cost_fp", "cost_fn"]


class Slot(NamedTuple):
    """A column's place in a job: the name of its role, and of its model or segment column if it has one."""

    role: str
    name: str = ""


TRUTH, WEIGHT, COUNT, CLUSTER = Slot("truth"), Slot("weight"), Slot("count"), Slot("cluster")
COST_FP, COST_FN = Slot("cost_fp"), Slot("cost_fn")
# Only in pooled rows: the root mean square of the weights behind each. Unlike their squares, it cannot overflow.
RMS_WEIGHT = Slot("squares", "root mean")


# A segment's value in each `by` column.
SegmentKey = tuple[Label, ...]


class Batch(NamedTuple):
    """Checked columns of equal length.

    `dropped` counts the rows left out for missing values, and `dropped_segments` holds the segments they were in.
    """

    columns: dict[Slot, Column]
    dropped: int = 0
    dropped_segments: frozenset[SegmentKey] = frozenset()

    @property
    def rows(self) -> int:
        return length(self.columns[TRUTH].values) if self.columns else 0

    def take(self, rows: Array | slice) -> "Batch":
        """The rows at these positions."""
        return self._replace(columns={slot: _take(column, rows) for slot, column in self.columns.items()})


def check_batch(given: Mapping[Slot, Column], *, drop_missing: bool | Collection[str] = False) -> Batch:
    """Check each column. Rows of weight 0 are absent, so nothing else about them is looked at.

    `drop_missing` leaves out the rows with a missing value: in any column, or only in the roles that it names.
    """
    check_same_index(given.values())
    plain = {slot: to_plain(column.values, column.name) for slot, column in given.items()}
    columns = {slot: column._replace(values=plain[slot].values) for slot, column in given.items()}
    rows = _common_length(columns)
    if not rows:
        return Batch({})
    nulls = {
        slot: part.null_mask for slot, part in plain.items() if part.null_mask is not None and part.null_mask.any()
    }
    batch = Batch(columns)
    if nulls or drop_missing or WEIGHT in given or COUNT in given:
        batch = _without_absent_rows(batch, nulls, drop_missing)
        if not batch.columns:
            return batch
    multilabel = isinstance(columns[TRUTH].values, Matrix)
    checked = {slot: c._replace(values=_check(slot, c, multilabel)) for slot, c in batch.columns.items()}
    return Batch(checked, *batch[1:])


def _without_absent_rows(batch: Batch, nulls: dict[Slot, Array], drop_missing: bool | Collection[str]) -> Batch:
    """Leave out the rows of weight 0 and those to be dropped, and refuse any other that has a missing value."""
    columns, absent = batch.columns, np.zeros(batch.rows, bool)
    for slot in (WEIGHT, COUNT):
        if slot in columns and isinstance(amounts := columns[slot].values, np.ndarray):
            absent |= (amounts == 0) & ~nulls.get(slot, np.False_)
    if drop_missing:
        dropped, roles = np.zeros(batch.rows, bool), BY_NAME if drop_missing is True else drop_missing
        for slot, column in columns.items():
            if (missing := check.find_missing(column.values)) is not None:
                nulls[slot] = missing | nulls[slot] if slot in nulls else missing
            if slot in nulls and slot.role in roles:
                dropped |= nulls[slot]
        batch = Batch(columns, int(np.count_nonzero(dropped)), _segments_of(columns, nulls, dropped & ~absent))
        absent |= dropped
    for slot, missing in nulls.items():
        if (missing := missing & ~absent).any():
            if not drop_missing:
                raise check.missing_value(columns[slot], missing.argmax())
            remedy = "Fill it in: to leave such rows out would let the model choose the rows that it is judged on."
            raise check.missing_value(columns[slot], missing.argmax(), remedy)
    if not absent.any():
        return batch
    return batch._replace(columns={}) if absent.all() else batch.take((~absent).nonzero()[0])


def _segments_of(columns: Mapping[Slot, Column], nulls: Mapping[Slot, Array], chosen: Array) -> frozenset[SegmentKey]:
    """The segments of the chosen rows. A row with a missing `by` value is in none."""
    slots = [slot for slot in columns if slot.role == "by"]
    for slot in nulls.keys() & slots:
        chosen = chosen & ~nulls[slot]
    if not slots or not chosen.any():
        return frozenset()
    keys = [check.check_keys(_take(columns[slot], chosen.nonzero()[0])) for slot in slots]
    return frozenset(zip(*(map(each.values.__getitem__, each.codes.tolist()) for each in keys), strict=True))


def join_batches(batches: Sequence[Batch]) -> Batch:
    """One batch of all the rows. Labels are united by value."""
    full = [batch.columns for batch in batches if batch.columns]
    columns = full[0] if full else {}
    if len(full) > 1:
        columns = {slot: _join([each[slot] for each in full]) for slot in columns}
    segments = frozenset(key for batch in batches for key in batch.dropped_segments)
    return Batch(columns, sum(batch.dropped for batch in batches), segments)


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

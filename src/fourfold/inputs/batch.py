"""A batch: the columns of some rows, each checked. Batches join into larger ones.

Which labels are classes, and which is positive, is left open here: only the whole job can tell.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from operator import itemgetter
from typing import NamedTuple, cast

import numpy as np

from fourfold.columns import BY_NAME, ColumnRole, Content
from fourfold.errors import InputError
from fourfold.inputs.encoding import code_type, recode, union
from fourfold.inputs.options import FLAT, Layout
from fourfold.inputs.rows import ANSWERED, take
from fourfold.inputs.table import Categorical, Column, Matrix, Values, array_of
from fourfold.types import Array, Label

# Only pooled rows have this role, so no user gives it: the root mean square of the weights behind each row.
# Unlike the sum of their squares, it cannot overflow.
SLOT_ROLES = BY_NAME | {"squares": replace(BY_NAME["weight"], name="squares", keyword="rms_weight")}
# Nor this one, which `abstain` adds beside each model's predictions: 1 where it gave an answer.
SLOT_ROLES[ANSWERED] = replace(BY_NAME["count"], name=ANSWERED, keyword=ANSWERED, scope="model")


class Slot(NamedTuple):
    """A column's place in a job: the name of its role, and of its model or segment column if it has one."""

    role: str
    name: str = ""

    @property
    def kind(self) -> ColumnRole:
        return SLOT_ROLES[self.role]

    @property
    def content(self) -> Content:
        return SLOT_ROLES[self.role].content

    @property
    def keyword(self) -> str:
        return SLOT_ROLES[self.role].keyword

    @property
    def scope(self) -> str:
        return SLOT_ROLES[self.role].scope

    @property
    def holds_scores(self) -> bool:
        """Whether it holds a model's scores or probabilities."""
        return self.role in _SCORE_ROLES


TRUTH, WEIGHT, COUNT, CLUSTER = Slot("truth"), Slot("weight"), Slot("count"), Slot("cluster")
ROW_ID = Slot("row_id")
RMS_WEIGHT = Slot("squares", "root mean")
_LABEL_ROLES = frozenset(name for name, role in SLOT_ROLES.items() if role.content == "labels")
_SCORE_ROLES = frozenset(name for name, role in SLOT_ROLES.items() if role.holds_scores)

# A segment's value in each `by` column.
SegmentKey = tuple[Label, ...]


@dataclass(frozen=True)
class Excluded:
    """The rows left out: `dropped` for a missing value, or `ignored` for their truth.

    `unanswered` counts those among the `dropped` whose only missing values are a model's outputs: rows that the
    model chose. `segments` holds every segment that lost a dropped row.
    """

    dropped: int = 0
    unanswered: int = 0
    segments: frozenset[SegmentKey] = frozenset()
    ignored: int = 0

    def __add__(self, other: "Excluded") -> "Excluded":
        return Excluded(
            self.dropped + other.dropped,
            self.unanswered + other.unanswered,
            self.segments | other.segments,
            self.ignored + other.ignored,
        )


class Batch(NamedTuple):
    """Checked columns of equal length, a record of the rows that were left out, and the form that they came in."""

    columns: dict[Slot, Column]
    excluded: Excluded = Excluded()
    layout: Layout = FLAT

    @property
    def rows(self) -> int:
        return length(self.columns[TRUTH].values) if self.columns else 0

    @property
    def label_columns(self) -> dict[Slot, Column]:
        """The truth, and each model's predicted labels."""
        return {slot: column for slot, column in self.columns.items() if slot.role in _LABEL_ROLES}

    @property
    def score_columns(self) -> dict[Slot, Column]:
        """Each model's scores or probabilities."""
        return {slot: column for slot, column in self.columns.items() if slot.role in _SCORE_ROLES}

    @property
    def segment_columns(self) -> dict[Slot, Column]:
        return {slot: column for slot, column in self.columns.items() if slot.role == "by"}

    @property
    def carried(self) -> dict[Slot, Column]:
        """The columns that no metric reads: row ids and features."""
        return {slot: column for slot, column in self.columns.items() if slot.content == "values"}

    def without_carried(self) -> "Batch":
        """These rows as they are stored or sent elsewhere. An id would keep identical rows from being pooled."""
        return self._replace(columns={slot: each for slot, each in self.columns.items() if slot.content != "values"})

    def predictions_of(self, model: str) -> Column | None:
        return self.columns.get(Slot("pred", model)) or self.columns.get(Slot("correct", model))

    @property
    def is_graded(self) -> bool:
        """Whether the rows say only if each answer was right."""
        return "correct" in map(itemgetter(0), self.columns)

    def scores_of(self, model: str) -> Column | None:
        for slot, column in self.columns.items():
            if slot.role in _SCORE_ROLES and slot.name == model:
                return column
        return None

    def values_of(self, slot: Slot) -> Array | None:
        """The values of a column of numbers, or None if there is no such column."""
        column = self.columns.get(slot)
        return None if column is None else column.values

    def take(self, rows: Array | slice) -> "Batch":
        """The rows at these positions."""
        return self._replace(columns={slot: take_rows(column, rows) for slot, column in self.columns.items()})


def join_batches(batches: Sequence[Batch]) -> Batch:
    """One batch of all the rows. Labels are united by value."""
    full = [batch.columns for batch in batches if batch.columns]
    columns = full[0] if full else {}
    if len(full) > 1:
        columns = {slot: _join([each[slot] for each in full]) for slot in columns}
    return Batch(columns, sum((batch.excluded for batch in batches), Excluded()))


def length(values: Values) -> int:
    """The number of rows."""
    return int(array_of(values).shape[0])


def take_rows(column: Column, rows: Array | slice) -> Column:
    """The rows at these positions, which messages still name by their original places."""
    values, place = column.values, column.place
    if isinstance(values, Categorical):
        values = Categorical(take(values.codes, rows), values.values)
    elif isinstance(values, Matrix):
        values = Matrix(take(values.data, rows), values.names)
    else:
        values = take(values, rows)
    return Column(
        column.name, values, lambda row: place(rows.start + row if isinstance(rows, slice) else int(rows[row]))
    )


def _join(columns: Sequence[Column]) -> Column:
    parts = [column.values for column in columns]
    joined: Values
    if isinstance(parts[0], Categorical):
        labels = union(part.values for part in parts)
        codes = [recode(part, labels) for part in parts]
        joined = Categorical(np.concatenate(codes, dtype=code_type(len(labels)), casting="unsafe"), labels)
    elif not isinstance(parts[0], Matrix):
        joined = join_numbers(parts, columns[0].name)
    else:
        joined = Matrix(join_numbers([part.data for part in parts], columns[0].name), parts[0].names)
    starts = [0, *accumulate(map(length, parts))]
    return Column(columns[0].name, joined, _joined_place([column.place for column in columns], starts))


def join_numbers(parts: Sequence[Array], name: str) -> Array:
    """Concatenate numbers, or refuse them if their common type would round any. One sparse part makes all sparse."""
    if not all(isinstance(part, np.ndarray) for part in parts):
        from scipy.sparse import csr_array, vstack

        return cast(Array, vstack([csr_array(part) for part in parts], "csr"))
    joined = np.concatenate(parts)
    if joined.dtype.kind == "f" and any(p.dtype.kind in "iu" and max(-int(p.min()), p.max()) > 2**53 for p in parts):
        raise InputError(f"{name} mixes floats with integers too large for a float to hold. Use one type.")
    return joined


def _joined_place(places: Sequence[Callable[[int], str]], starts: Sequence[int]) -> Callable[[int], str]:
    def place(row: int) -> str:
        part = bisect_right(starts, row) - 1
        return places[part](row - starts[part])

    return place

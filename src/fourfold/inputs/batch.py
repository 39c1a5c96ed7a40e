"""A batch: the columns of some rows, each checked. Batches join into larger ones.

Which labels are classes, and which is positive, is left open here: only the whole job can tell.
"""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import accumulate
from operator import and_, itemgetter, or_
from typing import NamedTuple, cast

import numpy as np

from fourfold.columns import BY_NAME, ColumnRole, Content
from fourfold.errors import InputError
from fourfold.inputs import nested
from fourfold.inputs import validation as check
from fourfold.inputs.arrays import check_same_index, to_plain
from fourfold.inputs.bins import NO_VALUE, Bins, cut, rule_for
from fourfold.inputs.encoding import code_type, recode, union
from fourfold.inputs.ignoring import find_ignored
from fourfold.inputs.logits import check_has_softmax
from fourfold.inputs.options import AS_GIVEN, FLAT, InputOptions, Layout
from fourfold.inputs.rows import ANSWERED
from fourfold.inputs.table import Categorical, Column, Matrix, Values, array_of
from fourfold.inputs.tags import holds_tags
from fourfold.inputs.unpacking import relabel, unpack, with_truth
from fourfold.inputs.values import plain_values
from fourfold.keywords import option
from fourfold.types import Array, Label

# Only pooled rows have this role, so no user gives it: the root mean square of the weights behind each row.
# Unlike the sum of their squares, it cannot overflow.
_ROLES = BY_NAME | {"squares": replace(BY_NAME["weight"], name="squares", keyword="rms_weight")}
# Nor this one, which `abstain` adds beside each model's predictions: 1 where it gave an answer.
_ROLES[ANSWERED] = replace(BY_NAME["count"], name=ANSWERED, keyword=ANSWERED, scope="model")


class Slot(NamedTuple):
    """A column's place in a job: the name of its role, and of its model or segment column if it has one."""

    role: str
    name: str = ""

    @property
    def kind(self) -> ColumnRole:
        return _ROLES[self.role]

    @property
    def content(self) -> Content:
        return _ROLES[self.role].content

    @property
    def keyword(self) -> str:
        return _ROLES[self.role].keyword

    @property
    def scope(self) -> str:
        return _ROLES[self.role].scope

    @property
    def holds_scores(self) -> bool:
        """Whether it holds a model's scores or probabilities."""
        return self.role in _SCORE_ROLES


TRUTH, WEIGHT, COUNT, CLUSTER = Slot("truth"), Slot("weight"), Slot("count"), Slot("cluster")
ROW_ID = Slot("row_id")
RMS_WEIGHT = Slot("squares", "root mean")
_LABEL_ROLES = frozenset(name for name, role in _ROLES.items() if role.content == "labels")
_SCORE_ROLES = frozenset(name for name, role in _ROLES.items() if role.holds_scores)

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
        return self._replace(columns={slot: _take(column, rows) for slot, column in self.columns.items()})


def check_batch(given: Mapping[Slot, Column], options: InputOptions = AS_GIVEN) -> Batch:
    """Turn the user's columns into a batch: convert them, leave out absent rows, and validate the rest.

    Rows of weight 0 and ignored rows are absent, so nothing else about them is looked at. Rows with a missing
    value are refused, unless the `options` drop them.
    """
    if is_graded := TRUTH not in given:
        given = with_truth(given, TRUTH, options)
    is_plain = options is AS_GIVEN and _are_flat(given)  # small calls are nearly all overhead
    given, layout = (given, FLAT) if is_plain else _flatten(unpack(given, options), options)
    batch, nulls = _convert(given)
    if not _common_length(batch.columns):
        return Batch({})
    if is_graded or (options is not AS_GIVEN and options.relabels):
        relabel(batch.columns, nulls, options)
    if nulls or options is not AS_GIVEN or WEIGHT in given or COUNT in given:
        batch = _without_absent_rows(_numbered(batch), nulls, options)
    if options.bins and batch.columns:
        batch = _binned(batch, options.bins, batch)
    return Batch(_validate(batch.columns), batch.excluded, layout) if batch.columns else batch


def _are_flat(given: Mapping[Slot, Column]) -> bool:
    """Whether the truth is plainly one label a row, and no cell of any column a container."""
    for slot, (_, values, _) in given.items():
        if type(values) is np.ndarray:
            if values.dtype.hasobject or (values.ndim != 1 and slot == TRUTH):
                return False
        elif type(values) is not list or not values or type(values[0]) not in (int, float, bool):
            return False
    return True


def _flatten(given: Mapping[Slot, Column], options: InputOptions) -> tuple[Mapping[Slot, Column], Layout]:
    """The columns with a row for each position of nested labels. The first axis is the cluster unless one is given."""
    truth = given[TRUTH]
    nesting = nested.find_nesting(truth, [column for slot, column in given.items() if slot.scope == "model"], options)
    if nesting is None:
        if (axis := options.class_axis) is not None:
            given = {slot: nested.with_classes_last(column, axis) for slot, column in given.items()}
        return given, FLAT
    check_same_index(given.values())
    columns, axis = {}, None
    for slot, column in given.items():
        role = _ROLES[slot.role]
        if slot != TRUTH and slot.scope != "model" and nesting.is_by_item(column):
            columns[slot] = nested.repeated(column, nesting.sizes, as_keys=role.is_categorical)
            continue
        has_classes = slot.holds_scores or (role.may_be_matrix and nesting.indicators)
        columns[slot], own = nesting.flattened(column, has_classes=has_classes)
        axis = axis if own is None else own
    if CLUSTER not in given:
        columns[CLUSTER] = nested.numbered_items(nesting.sizes)
    return columns, Layout(True, nesting.indicators, CLUSTER not in given, axis)


def _convert(given: Mapping[Slot, Column]) -> tuple[Batch, dict[Slot, Array]]:
    """The columns free of their libraries, and a mask of the nulls in each column that has any."""
    check_same_index(given.values())
    columns, nulls = {}, {}
    for slot, column in given.items():
        if _ROLES[slot.role].allows_missing:
            columns[slot] = column.holding(plain_values(column))
            continue
        values, null_mask = to_plain(column.values, column.name)
        if isinstance(values, Categorical) and not _ROLES[slot.role].is_categorical:
            values = values.decoded()
        columns[slot] = column if values is column.values else column.holding(values)
        if null_mask is not None and null_mask.any():
            nulls[slot] = null_mask
    return Batch(columns), nulls


def _numbered(batch: Batch) -> Batch:
    """Give rows that may be listed their positions as ids, before leaving some out moves the rest."""
    if ROW_ID in batch.columns or not batch.carried:
        return batch
    return batch._replace(columns=batch.columns | {ROW_ID: Column("", np.arange(batch.rows))})


def _binned(batch: Batch, bins: Bins, among: Batch) -> Batch:
    """The batch with its `by` columns cut into bins. Quantiles are those of the rows `among`."""
    counts = check.check_counts(among.columns[COUNT]) if COUNT in among.columns and among.rows else None
    binned = {
        slot: column.holding(cut(column, rule, among.columns[slot], counts))
        for slot, column in batch.segment_columns.items()
        if (rule := rule_for(bins, slot.name))
    }
    return batch._replace(columns=batch.columns | binned)


def _validate(given: Mapping[Slot, Column]) -> dict[Slot, Column]:
    """Check each column by what its role holds."""
    multilabel, columns = isinstance(given[TRUTH].values, Matrix) or holds_tags(given[TRUTH]), {}
    for slot, column in given.items():
        content = slot.content
        values = check.check_keys(column, NO_VALUE) if slot.role == "by" else check.CHECKS[content](column)
        columns[slot] = column = column.holding(values)
        if slot.role == "confidence" and (multilabel or isinstance(column.values, Matrix)):
            remedy = f"Pass a probability for each class or label as {option('y_proba')}."
            raise InputError(f"{column.name} must be one number for the one predicted label of each row. {remedy}")
        if content == "probabilities" and isinstance(column.values, Matrix) and not multilabel:
            check.check_sums_to_one(column)
        elif content == "logits" and isinstance(column.values, Matrix) and not multilabel:
            check_has_softmax(column)
    return columns


def _without_absent_rows(batch: Batch, nulls: dict[Slot, Array], options: InputOptions) -> Batch:
    """Leave out the rows of weight 0 and those to ignore or drop, and refuse any other that has a missing value."""
    columns, absent = batch.columns, np.zeros(batch.rows, bool)
    ignored: Array | np.bool_ = np.False_
    for slot in (WEIGHT, COUNT):
        if slot in columns and isinstance(amounts := columns[slot].values, np.ndarray):
            absent |= (amounts == 0) & ~nulls.get(slot, np.False_)
    if options.ignore:
        ignored = find_ignored(columns[TRUTH], options) & ~nulls.get(TRUTH, np.False_)
        batch = Batch(columns, Excluded(ignored=_rows_among(batch, ignored & ~absent)))
        absent |= ignored
    if options.drop_missing:
        for slot, column in columns.items():
            if _ROLES[slot.role].allows_missing:
                continue
            if (missing := check.find_missing(column.values)) is not None and missing.any():
                nulls[slot] = missing | nulls[slot] if slot in nulls else missing
        if nulls:
            dropped = reduce(or_, nulls.values()) & ~ignored
            batch = Batch(columns, batch.excluded + _excluded(batch, nulls, dropped, absent, options.bins))
            absent |= dropped
    for slot, missing in nulls.items():
        if (missing := missing & ~absent).any():
            raise check.missing_value(columns[slot], missing.argmax())
    if not absent.any():
        return batch
    return batch._replace(columns={}) if absent.all() else batch.take((~absent).nonzero()[0])


def _rows_among(batch: Batch, chosen: Array) -> int:
    """How many rows the chosen ones stand for."""
    if COUNT not in batch.columns or not chosen.any():
        return int(np.count_nonzero(chosen))
    return int(check.check_counts(_take(batch.columns[COUNT], chosen.nonzero()[0])).sum())


def _excluded(batch: Batch, nulls: Mapping[Slot, Array], dropped: Array, weightless: Array, bins: Bins) -> Excluded:
    """Describe the dropped rows. Those of weight 0 would not have counted, so no model or segment loses them."""
    lost = dropped & ~weightless
    unanswered = reduce(and_, (~missing for slot, missing in nulls.items() if slot.scope != "model"), lost)
    segments = _segments_of(batch, lost, ~(dropped | weightless), bins)
    return Excluded(int(np.count_nonzero(dropped)), int(np.count_nonzero(unanswered)), segments)


def _segments_of(batch: Batch, chosen: Array, kept: Array, bins: Bins) -> frozenset[SegmentKey]:
    """The segments of the chosen rows that have every `by` value, in the bins that the kept rows decide."""
    if not batch.segment_columns or not chosen.any():
        return frozenset()
    own = batch.take(chosen.nonzero()[0])
    if bins:
        own = _binned(own, bins, batch.take(kept.nonzero()[0]))
    keys = [check.check_keys(column, NO_VALUE) for column in own.segment_columns.values()]
    found = set(zip(*(map(each.values.__getitem__, each.codes.tolist()) for each in keys), strict=True))
    return frozenset(key for key in found if NO_VALUE not in key)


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


def _common_length(columns: Mapping[Slot, Column]) -> int:
    truth = columns[TRUTH]
    rows = length(truth.values)
    for column in columns.values():
        if column is not truth and (own := length(column.values)) != rows:
            raise InputError(f"{truth.name} has {rows} rows but {column.name} has {own}. Give one value for each row.")
    return rows


def _take(column: Column, rows: Array | slice) -> Column:
    values, place = column.values, column.place
    if isinstance(values, Categorical):
        values = Categorical(values.codes[rows], values.values)
    elif isinstance(values, Matrix):
        # `take` copies short rows several times as fast as indexing does.
        is_quicker = (
            isinstance(rows, np.ndarray) and isinstance(values.data, np.ndarray) and values.data.flags.c_contiguous
        )
        values = Matrix(values.data.take(rows, 0) if is_quicker else values.data[rows], values.names)
    else:
        values = values[rows]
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

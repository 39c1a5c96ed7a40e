"""A census of rows in parts: their labels, ranges and segments, counted in each part and merged to settle the job."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Literal, cast

import numpy as np

from fourfold.inputs.batch import COUNT, ROW_ID, TRUTH, Batch, Excluded, SegmentKey, Slot, join_batches
from fourfold.inputs.binding import model_names
from fourfold.inputs.classes import MAX_CLASSES, count_labels, find_labels
from fourfold.inputs.grouping import FOLD
from fourfold.inputs.indicators import first_not_one_hot
from fourfold.inputs.misreadings import BatchTallies, ScoreRanges
from fourfold.inputs.segments import check_segment_count, find_segments
from fourfold.inputs.table import Categorical, Column, LabelColumn, Matrix, Tags
from fourfold.inputs.tags import find_tags, holds_tags
from fourfold.inputs.validation import first_off_one
from fourfold.summaries.aggregate import add_up
from fourfold.types import Array, Label

_FEW_LABELS = 4
_MINIATURE_ROWS = 100_000


@dataclass
class _Labels:
    """One column's name, and each label's rows and first place. `counted` takes a row as often as its count says."""

    name: str
    rows: Counter[Label] = field(default_factory=Counter)
    counted: Counter[Label] = field(default_factory=Counter)
    places: dict[Label, str] = field(default_factory=dict)

    def miniature(self) -> LabelColumn:
        """A column with the same labels, as common as one another, whose errors point into the real one."""
        rows, places = np.array(list(self.rows.values())), list(self.places.values())
        codes = np.arange(len(rows)).repeat(np.minimum(rows, 2 + rows * (_MINIATURE_ROWS / rows.sum())).astype(int))
        return Column(self.name, Categorical(codes, list(self.rows)), lambda row: places[codes[row]])


@dataclass
class Census:
    """What a job's rows hold. It serves as their `Tallies`.

    `extremes` has the rows with the least and the greatest of each input of numbers, in the widest type met.
    `ranges` and `offsets` are kept for each model. `numbered` says that the clusters are the first axis of arrays.
    """

    part_rows: list[int] = field(default_factory=list)
    excluded: Excluded = field(default_factory=Excluded)
    labels: dict[Slot, _Labels] = field(default_factory=dict)
    extremes: dict[Slot, Column] = field(default_factory=dict)
    segments: Counter[SegmentKey] = field(default_factory=Counter)
    slots: tuple[Slot, ...] = ()
    numbered: bool = False
    ranges: dict[str, ScoreRanges] = field(default_factory=dict)
    offsets: dict[str, Counter[int]] = field(default_factory=dict)

    def miniature(self) -> Batch:
        """A small batch that stands in for the rows when the classes are settled. Its columns differ in length."""
        columns = self.extremes | {slot: labels.miniature() for slot, labels in self.labels.items()}
        return Batch({slot: columns[slot] for slot in self.slots if slot in columns}, self.excluded)

    def label_counts(self, slot: Slot) -> Counter[Label]:
        return self.labels[slot].counted

    def score_ranges(self, model: str) -> ScoreRanges:
        return self.ranges[model]

    def offset_counts(self, model: str) -> Counter[int]:
        return self.offsets[model]

    @property
    def by(self) -> list[str]:
        """The names of the segment columns."""
        return [slot.name for slot in self.slots if slot.role == "by"]


def take_in(batch: Batch) -> tuple[Batch, Census]:
    """Take the census of a checked batch. The batch comes back without its ties to the source, ready to be stored."""
    if ROW_ID not in batch.columns or FOLD not in batch.columns:  # ids show whether folds share rows
        batch = batch.without_carried()
    census = Census([batch.rows], batch.excluded, slots=tuple(batch.columns), numbered=batch.layout.numbered)
    for slot, column in batch.columns.items():
        if holds_tags(column):
            census.labels[slot] = _tags_of(column)
        elif slot.content == "labels" and isinstance(column.values, Categorical):
            if len(column.values.values) > MAX_CLASSES:
                find_labels([batch.columns[TRUTH], column])  # refuses them
            census.labels[slot] = _labels_of(column, batch.values_of(COUNT))
        elif slot.role != "by" and slot != ROW_ID:
            census.extremes[slot] = _extremes_of(slot, column)
    for model in model_names(batch) if TRUTH in census.labels and not holds_tags(batch.columns[TRUTH]) else ():
        census.ranges[model] = BatchTallies(batch).score_ranges(model)
        census.offsets[model] = BatchTallies(batch).offset_counts(model)
    if segments := find_segments(batch):
        sizes = add_up(segments.codes, len(segments.keys)).tolist()
        census.segments.update({tuple(key.values()): size for key, size in zip(segments.keys, sizes, strict=True)})
    return detached(batch), census


def detached(batch: Batch) -> Batch:
    """The rows without their ties to the source, which cannot be stored."""
    return Batch({slot: Column(each.name, each.values) for slot, each in batch.columns.items()})


def merge_censuses(parts: Sequence[Census]) -> Census:
    """The census of all the parts' rows together."""
    merged = Census()
    for part in parts:
        merged.part_rows += part.part_rows
        merged.excluded += part.excluded
        merged.slots = merged.slots or part.slots
        merged.numbered |= part.numbered
        merged.segments.update(part.segments)
        for slot, own in part.labels.items():
            labels = merged.labels.setdefault(slot, _Labels(own.name))
            labels.rows.update(own.rows)
            labels.counted.update(own.counted)
            labels.places |= {label: place for label, place in own.places.items() if label not in labels.places}
        for model, offsets in part.offsets.items():
            merged.offsets.setdefault(model, Counter()).update(offsets)
            ranges = merged.ranges.setdefault(model, {})
            for label, ends in part.ranges[model].items():
                both = *ends, *ranges.get(label, ())
                ranges[label] = min(both), max(both)
    check_segment_count(len(merged.segments), merged.by)
    for labels in merged.labels.values():
        if len(labels.rows) > MAX_CLASSES:  # either call refuses them
            column = labels.miniature()
            find_tags([column], [], None) if holds_tags(column) else find_labels([column])
    joined = join_batches([Batch(part.extremes) for part in parts])
    merged.extremes = {slot: _extremes_of(slot, column) for slot, column in joined.columns.items()}
    return merged


def _labels_of(column: LabelColumn, count: Array | None) -> _Labels:
    codes, values = column.values
    if len(values) <= _FEW_LABELS:
        found = (codes == code for code in range(len(values)))
        rows, firsts = np.array([(np.count_nonzero(each), each.argmax()) for each in found]).T
    else:
        rows, firsts = add_up(codes, len(values)), _first_rows(codes, len(values))
    order = firsts.argsort().tolist()
    rows_of = Counter({values[code]: int(rows[code]) for code in order})
    return _Labels(
        column.name,
        rows_of,
        rows_of if count is None else count_labels(column, count),
        {values[code]: column.place(int(firsts[code])) for code in order},
    )


def _tags_of(column: LabelColumn) -> _Labels:
    """List each tag once, as a set of its own. The sets that occur can be as many as the rows."""
    codes, sets = column.values
    firsts: dict[Tags, int] = {}
    for code, row in sorted(enumerate(_first_rows(codes, len(sets)).tolist()), key=itemgetter(1)):
        for tag in cast(Tags, sets[code]):
            firsts.setdefault(Tags([tag]), row)
    places = {cast(Label, tags): column.place(row) for tags, row in (firsts or {Tags(): 0}).items()}
    return _Labels(column.name, Counter(places.keys()), Counter(), places)


def _first_rows(codes: Array, size: int) -> Array:
    firsts = np.full(size, len(codes))
    np.minimum.at(firsts, codes, np.arange(len(codes)))
    return firsts


def _rows_of_extremes(matrix: Array) -> list[int]:
    """The rows with the least and the greatest number. They are sought in the order of memory, which needs no copy."""
    order: Literal["C", "F"] = "F" if matrix.flags.f_contiguous else "C"
    flat = matrix.ravel(order)
    return list(np.unravel_index([flat.argmin(), flat.argmax()], matrix.shape, order)[0])


def _extremes_of(slot: Slot, column: Column) -> Column:
    """A few rows that show the column's type and range."""
    values = column.values
    if slot.content == "keys" or isinstance(values, Categorical):  # of keys, it only matters that there are some
        return Column(column.name, Categorical(np.zeros(2, np.uint8), [0]))
    if not isinstance(values, Matrix):
        return Column(column.name, np.array([values.min(), values.max()]))
    numbers = values.data
    rows = [0, 0] if slot.content == "labels" else _rows_of_extremes(numbers)
    # Whether every row is one-hot, or adds up to 1, can decide the task. So the first row that is not is kept.
    if slot.content == "labels":
        off = first_not_one_hot(numbers)
    else:
        off = first_off_one(np.exp(numbers.clip(None, 1)) if slot.content == "logits" else numbers)
    if off is not None:
        places = [column.place(off)]  # as text: the census travels between machines
        return Column(column.name, Matrix(numbers[[off, *rows]], values.names), places.__getitem__)
    return Column(column.name, Matrix(numbers[rows], values.names))

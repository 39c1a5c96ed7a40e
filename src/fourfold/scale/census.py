"""The census of a job in parts: what settling its classes and segments needs, gathered part by part and merged."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from fourfold.errors import InputError
from fourfold.inputs.batch import COUNT, TRUTH, Batch, Excluded, SegmentKey, Slot, join_batches
from fourfold.inputs.binding import model_names
from fourfold.inputs.classes import MAX_CLASSES, count_labels, find_labels
from fourfold.inputs.misreadings import BatchTallies, ScoreRanges
from fourfold.inputs.segments import check_segment_count, find_segments
from fourfold.inputs.table import Categorical, Column, LabelColumn, Matrix
from fourfold.inputs.tags import holds_tags
from fourfold.inputs.validation import first_off_one
from fourfold.keywords import option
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
    `ranges` and `offsets` are kept for each model.
    """

    part_rows: list[int] = field(default_factory=list)
    excluded: Excluded = field(default_factory=Excluded)
    labels: dict[Slot, _Labels] = field(default_factory=dict)
    extremes: dict[Slot, Column] = field(default_factory=dict)
    segments: Counter[SegmentKey] = field(default_factory=Counter)
    slots: tuple[Slot, ...] = ()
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
    batch = batch.without_carried()
    census = Census([batch.rows], batch.excluded, slots=tuple(batch.columns))
    for slot, column in batch.columns.items():
        if slot.content == "labels":
            if holds_tags(column):
                raise InputError(
                    f"A multilabel job needs all the rows in one memory. Raise {option('memory_limit')}, or give the "
                    "rows without Dask."
                )
            if len(column.values.values) > MAX_CLASSES:
                find_labels([batch.columns[TRUTH], column])  # refuses them
            census.labels[slot] = _labels_of(column, batch.values_of(COUNT))
        elif slot.content != "keys":
            census.extremes[slot] = _extremes_of(column)
    for model in model_names(batch):
        census.ranges[model] = BatchTallies(batch).score_ranges(model)
        census.offsets[model] = BatchTallies(batch).offset_counts(model)
    if segments := find_segments(batch):
        sizes = add_up(segments.codes, len(segments.keys)).tolist()
        census.segments.update({tuple(key.values()): size for key, size in zip(segments.keys, sizes, strict=True)})
    return Batch({slot: Column(each.name, each.values) for slot, each in batch.columns.items()}), census


def merge_censuses(parts: Sequence[Census]) -> Census:
    """The census of all the parts' rows together."""
    merged = Census()
    for part in parts:
        merged.part_rows += part.part_rows
        merged.excluded += part.excluded
        merged.slots = merged.slots or part.slots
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
        if len(labels.rows) > MAX_CLASSES:
            find_labels([labels.miniature()])  # refuses them
    joined = join_batches([Batch(part.extremes) for part in parts])
    merged.extremes = {slot: _extremes_of(column) for slot, column in joined.columns.items()}
    return merged


def _labels_of(column: LabelColumn, count: Array | None) -> _Labels:
    codes, values = column.values
    if len(values) <= _FEW_LABELS:
        found = (codes == code for code in range(len(values)))
        rows, firsts = np.array([(np.count_nonzero(each), each.argmax()) for each in found]).T
    else:
        rows, firsts = add_up(codes, len(values)), np.full(len(values), len(codes))
        np.minimum.at(firsts, codes, np.arange(len(codes)))
    order = firsts.argsort().tolist()
    rows_of = Counter({values[code]: int(rows[code]) for code in order})
    return _Labels(
        column.name,
        rows_of,
        rows_of if count is None else count_labels(column, count),
        {values[code]: column.place(int(firsts[code])) for code in order},
    )


def _extremes_of(column: Column) -> Column:
    """A few rows that show the column's type and range."""
    values = column.values
    if not isinstance(values, Matrix):
        return Column(column.name, np.array([values.min(), values.max()]))
    numbers, width = values.data, values.width
    rows = [numbers.argmin() // width, numbers.argmax() // width]
    # Two columns must add up to 1 if the job turns out to have a positive class, so the first row that fails is kept.
    if width == 2 and (off := first_off_one(numbers)) is not None:
        places = [column.place(off)]  # as text: the census travels between machines
        return Column(column.name, Matrix(numbers[[off, *rows]], values.names), places.__getitem__)
    return Column(column.name, Matrix(numbers[rows], values.names))

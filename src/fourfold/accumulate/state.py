"""What an accumulator holds: its rows, its options, and where the rows came from."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from fourfold.accumulate.buffer import BatchBuffer
from fourfold.accumulate.overflow import Overflow
from fourfold.accumulate.reducing import check_keep, with_predictions
from fourfold.accumulate.state_file import Snapshot
from fourfold.accumulate.store import State
from fourfold.errors import InputError, quoted
from fourfold.evaluation.findings import Source
from fourfold.evaluation.job import Job, job_in_memory
from fourfold.evaluation.options import Options
from fourfold.evaluation.settings import Settings, normalized
from fourfold.inputs.batch import CLUSTER, TRUTH, Batch, Excluded, Slot
from fourfold.inputs.bins import parse_bins, refuse_quantiles
from fourfold.inputs.class_spec import ClassSpec
from fourfold.inputs.options import FLAT
from fourfold.inputs.table import Categorical, Column, Matrix
from fourfold.keywords import option
from fourfold.scale.census import Census
from fourfold.scale.spilling import Resources
from fourfold.types import ArrayLike, Label


class AccumulatorState:
    """A thread-safe running total of rows. Each method either completes, or raises and changes nothing."""

    def __init__(self, options: Options, resources: Resources = Resources()) -> None:  # noqa: B008
        self._lock, self.resources = threading.Lock(), resources
        self.set_options(options)
        self.clear()

    def set_options(self, options: Options) -> None:
        refuse_quantiles(parse_bins(options.bins), "a state is built a batch at a time")
        check_keep(options := normalized(options))
        self.options = options

    def clear(self) -> None:
        with self._lock:
            self._store, self._source, self._excluded = State(), Source(), Excluded()
            self.layout = FLAT
            self._buffer: BatchBuffer | None = None
            self._overflow: Overflow | None = None
            self._merged_from: frozenset[str] = frozenset()

    def offer(self, arrays: Mapping[str, ArrayLike]) -> bool:
        """Buffer a small batch of plain arrays, given by keyword. False if it needs the full checks of `add`."""
        with self._lock:
            if self._buffer is not None and self.resources.memory_limit is not None:
                self._make_room(Batch({}))
            if self._buffer is None or not self._buffer.offer(arrays):
                return False
            if self._buffer.full:
                self._flush()
            return True

    def add(self, batch: Batch, source: Source | None = None) -> None:
        if self.options.keep and batch.columns and batch.layout.classes is None:
            batch = with_predictions(batch, self.options)
        with self._lock:
            self._add(batch, source, self.options)

    def merge(self, other: Snapshot) -> None:
        """Add a snapshot with the same options. A state with neither rows nor options adopts the other's."""
        with self._lock:
            self._flush()
            blank = not self.options.to_dict() and not self._store.rows
            if not blank and (other.options.to_dict() or other.batch.columns):
                self.options.check_same(other.options)
            _check_same_columns(self._source, other.source)
            self._add(other.batch, other.source, other.options if blank else self.options)
            self._merged_from |= other.origins

    def snapshot(self) -> Snapshot:
        """The content in memory, which later changes leave alone."""
        snapshot, overflow = self.content()
        return snapshot if overflow is None else _read_back(snapshot, overflow)

    def content(self) -> tuple[Snapshot, Overflow | None]:
        """The same with the rows where they are: all in the snapshot, or all on disk."""
        with self._lock:
            self._flush()
            self._store.compact()
            overflow = self._overflow if self._overflow and self._overflow.rows else None
            batch = self._store.batch()
            if overflow is not None:
                overflow, batch = overflow.with_rows(batch), Batch({})
            batch = batch._replace(excluded=self._excluded, layout=self.layout)
            return Snapshot(batch, self.options, self._source, self._merged_from), overflow

    @property
    def rows(self) -> int:
        with self._lock:
            self._flush()
            return self._store.rows

    @property
    def nbytes(self) -> int:
        with self._lock:
            self._flush()
            return self._store.nbytes

    def _add(self, batch: Batch, source: Source | None, options: Options) -> None:
        self._flush()
        class_spec, is_first = _class_spec(options), not self._store.rows
        if batch.columns:
            if (now := batch.layout.classes) and (before := self.layout.classes) and now != before:
                raise InputError(f"These scores are for {now} classes, and earlier ones for {before}. Give as many.")
            self._make_room(batch.without_carried())
            self._store.add(self._numbered_on(batch.without_carried(), is_first), class_spec)
            self.layout = batch.layout if is_first else self.layout
        self.options = options
        self._excluded += batch.excluded
        if source is not None:
            self._source = _together(self._source, source)
        # The next batches are screened by what the store now holds.
        is_flat = self._store.rows and not self.layout.nested
        self._buffer = BatchBuffer(self._store.schema, class_spec, options.for_inputs()) if is_flat else None

    def _make_room(self, batch: Batch) -> None:
        """Under a memory limit, move the rows held to disk if this batch would make them more than one part."""
        if self.resources.memory_limit is None:
            return
        if self._overflow is None or not self._store.rows:
            self._overflow = Overflow.for_rows_like(batch, self.resources)
        most = self._overflow.disk.part_rows
        if self._store.held + batch.rows > most:
            self._store.compact()
            if self._store.held > most / 2:
                self._overflow = self._overflow.with_rows(self._store.batch())
                self._store.release()

    def _numbered_on(self, batch: Batch, is_first: bool) -> Batch:
        """Number a batch's images or sequences on from those so far, so that each stays a cluster of its own."""
        numbered, clusters = batch.layout.numbered, batch.columns.get(CLUSTER)
        if not (numbered or self.layout.numbered):
            return batch
        if not (is_first or self.layout.numbered) or (clusters is not None and not numbered):
            raise InputError(
                f"Only some batches have nested labels and no {option('cluster')}, which makes their first axis the "
                "cluster. Give every batch the same inputs, in the same form."
            )
        # Plain rows after nested ones are each an item.
        codes, items = Categorical(np.arange(batch.rows), range(batch.rows)) if clusters is None else clusters.values
        first = len(self._store.schema.codes.get(CLUSTER, ()))
        renumbered = Column(CLUSTER.keyword, Categorical(codes, range(first, first + len(items))))
        return batch._replace(columns=batch.columns | {CLUSTER: renumbered})

    def _flush(self) -> None:
        if self._buffer is not None:
            batch = self._buffer.drain()
            self._store.add(batch, _class_spec(self.options))
            self._excluded += batch.excluded


def job_of_snapshot(snapshot: Snapshot, settings: Settings, overflow: Overflow | None = None) -> Job:
    """The snapshot's rows as a job, or those of its overflow. They are evaluated in memory if they fit."""

    def named(batch: Batch) -> Batch:
        labels = snapshot.options.labels
        return batch._replace(
            columns=batch.columns | dict(() if labels is None else _named_by_class(batch.columns, labels))
        )

    class_spec, layout = settings.class_spec, snapshot.batch.layout
    # A class had a column, though no row may have it.
    if layout.classes and layout.classes > 2 and class_spec.labels is None:
        class_spec = class_spec._replace(labels=range(layout.classes))
    if overflow is None or overflow.fits_in_memory():
        batch = snapshot.batch if overflow is None else _read_back(snapshot, overflow).batch
        return job_in_memory(named(batch), class_spec, snapshot.source)
    census = Census(excluded=snapshot.batch.excluded, numbered=layout.numbered)
    return overflow.job(replace(settings, class_spec=class_spec), snapshot.source, census, named)


def _read_back(snapshot: Snapshot, overflow: Overflow) -> Snapshot:
    return snapshot._replace(batch=snapshot.batch._replace(columns=overflow.batch().columns))


def _class_spec(options: Options) -> ClassSpec:
    return ClassSpec(options.pos_label, options.labels, task=options.task)


def _named_by_class(columns: Mapping[Slot, Column], labels: Sequence[Label]) -> Iterator[tuple[Slot, Column]]:
    """Unnamed score columns stay with the classes that they were given for, in whatever order a report shows them."""
    for slot, column in columns.items():
        matrix = column.values
        unnamed = isinstance(matrix, Matrix) and matrix.names in (None, tuple(range(len(labels))))
        if unnamed and isinstance(columns[TRUTH].values, Categorical):
            yield slot, column._replace(values=Matrix(matrix.data, tuple(map(str, labels))))


def _check_same_columns(mine: Source, theirs: Source) -> None:
    for keyword in mine.columns.keys() & theirs.columns.keys():
        first, second = mine.columns[keyword], theirs.columns[keyword]
        # Several columns are matched by the names that their matrix keeps.
        if first.casefold() != second.casefold() and ", " not in first + second:
            raise InputError(
                f"The set-ups differ: {option(keyword)} is the column {quoted(first)} in one and {quoted(second)} in "
                "the other. Read the same column for both, or name the two alike."
            )


def _together(first: Source, second: Source) -> Source:
    return Source(
        columns=first.columns | second.columns,
        categories=second.categories | first.categories,
        guessed=tuple(dict.fromkeys(first.guessed + second.guessed)),
        cautions=first.cautions or second.cautions,
        unmatched=first.unmatched + second.unmatched,
        paths=tuple(dict.fromkeys(first.paths + second.paths)),
    )

"""A job: the summaries of one or more models on the same rows, however those rows were read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import TypeVar

import numpy as np

from fourfold.evaluation.findings import Source
from fourfold.inference.shared_clusters import ClusterTable, UnitValues
from fourfold.inputs.batch import Batch, Excluded, Slot
from fourfold.inputs.binding import bind_model, model_names
from fourfold.inputs.class_spec import ClassSpec, find_classes
from fourfold.inputs.grouping import with_groups
from fourfold.inputs.repetition import repetition_notes
from fourfold.inputs.segments import find_segments
from fourfold.inputs.table import Column
from fourfold.summaries.aggregate import split_rows
from fourfold.summaries.batched import stack_segments
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.summaries.summary import Summary
from fourfold.threads import lazy
from fourfold.types import Array, Label

Result = TypeVar("Result")


@dataclass(frozen=True)
class Job:
    """`models` starts with the baseline. `segments` holds each segment's value in each `by` column.

    `carried` holds the row ids and features of rows in memory.
    """

    models: dict[str, Summary]
    source: Source
    segments: list[dict[str, Label]]
    segment_of_row: Array | None = None
    excluded: Excluded = field(default=Excluded(), kw_only=True)
    carried: dict[Slot, Column] = field(default_factory=dict, kw_only=True)
    _splits: dict[Summary, list[Summary]] = field(default_factory=dict, init=False, repr=False)

    def map_segments(
        self, function: Callable[..., list[Result]], *summaries: Summary, stacked: bool = False
    ) -> list[Result]:
        """A result for each segment. `function` gets, for each summary, a list of its segments, and answers for each.

        Here that is all of them at once. Rows beyond memory hand it a few at a time, wherever they are.
        If `stacked`, small segments may come many to a `SegmentBatch`.
        """
        if not self.segments:
            return []
        if not stacked:
            return function(*map(self.split, summaries))
        parts, orders = zip(*(stack_segments(summary, *self._sorted_rows) for summary in summaries), strict=True)
        results = function(*parts)
        return [results[index] for index in orders[0].argsort().tolist()]

    def sum_over_clusters(
        self, summary: Summary, segments: Sequence[int], values: UnitValues, function: Callable[[ClusterTable], Array]
    ) -> Array:
        """Add up `function` over tables of whole clusters, with their `values` in each of these ascending segments."""
        return function(self.cluster_table(summary, segments, values))

    def cluster_table(self, summary: Summary, segments: Sequence[int], values: UnitValues) -> ClusterTable:
        """One such table, of rows in memory."""
        rows, parts = summary.in_memory().rows, self.split(summary)
        assert self.segment_of_row is not None
        assert rows.cluster is not None
        # Each segment lists its clusters in order, so its values line up with these pairs.
        pairs = np.unique(self.segment_of_row.astype(np.int64) * rows.clusters + rows.cluster)
        segment, cluster = np.divmod(pairs[np.isin(pairs // rows.clusters, segments)], rows.clusters)
        columns = zip(*(values(parts[index]) for index in segments), strict=True)
        return ClusterTable(segment, cluster, list(map(np.concatenate, columns)))

    def split(self, summary: Summary) -> list[Summary]:
        """A model's summary in each segment, with the predictions it has by now."""
        if summary not in self._splits:
            order, starts = self._sorted_rows
            whole = summary.in_memory()
            rows = whole.rows.take(order)
            self._splits[summary] = [whole.like(rows.take(slice(*ends))) for ends in pairwise(starts.tolist())]
        return self._splits[summary]

    @lazy
    def _sorted_rows(self) -> tuple[Array, Array]:
        assert self.segment_of_row is not None
        return split_rows(self.segment_of_row, len(self.segments))


def as_read(source: Source, excluded: Excluded, numbered: bool) -> Source:
    """The source with the numbers of rows that were left out, and with the first axis as the cluster if `numbered`."""
    columns = source.columns | {"cluster": "the first axis"} if numbered else source.columns
    return replace(source, columns=columns, dropped=source.dropped + excluded.dropped, ignored=excluded.ignored)


def job_in_memory(batch: Batch, class_spec: ClassSpec, source: Source) -> Job:
    """Make a job of a batch: settle its classes, summarise each model's rows, and find the segments."""
    classes = find_classes(batch, class_spec)
    rows = with_groups(
        {name: bind_model(batch, classes, class_spec, name).evened() for name in model_names(batch)}, batch
    )
    models: dict[str, Summary] = {name: InMemorySummary(own) for name, own in rows.items()}
    if not source.cautions and (cautions := repetition_notes(next(iter(rows.values())), batch)):
        source = replace(source, cautions=tuple(cautions))
    source = as_read(source, batch.excluded, batch.layout.numbered)
    return Job(models, source, *(find_segments(batch) or ([], None)), excluded=batch.excluded, carried=batch.carried)

"""A job whose rows are in parts, on disk or on a cluster, and how they are regrouped by segment."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress, pairwise
from typing import Any, NamedTuple

import numpy as np

from fourfold.evaluation.findings import Source
from fourfold.evaluation.job import Job, as_read
from fourfold.evaluation.settings import Settings
from fourfold.inference.shared_clusters import ClusterTable, UnitValues
from fourfold.inputs.batch import CLUSTER, WEIGHT, Batch, SegmentKey, Slot
from fourfold.inputs.binding import bind_model, model_names
from fourfold.inputs.class_spec import ClassSpec, find_classes
from fourfold.inputs.classes import Classes
from fourfold.inputs.encoding import code_type, encode, look_up
from fourfold.inputs.rows import Rows, Weights
from fourfold.inputs.segments import find_segments
from fourfold.inputs.table import Column
from fourfold.scale.census import Census
from fourfold.scale.executor import Executor, Parts, Result, chained
from fourfold.scale.grouping import Grouper, group_parts
from fourfold.scale.regrouping import regroup
from fourfold.scale.summary import PartitionedSummary, View
from fourfold.summaries.aggregate import add_up, join_rows, split_rows
from fourfold.summaries.design import design_of
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.summaries.summary import Summary
from fourfold.types import Array, Label

# What a segment's own summaries take in memory, as so many more rows.
_ROWS_A_SEGMENT = 100


class _Placement(NamedTuple):
    """Which parts hold which segments: neighbouring small segments in one part, or one large segment in several."""

    segments: range
    parts: range


class _Segments(NamedTuple):
    """Rows with each one's segment. Their clusters are numbered afresh, and `clusters` has their numbers in the job."""

    rows: Rows
    segment: Array
    clusters: Array | None = None


@dataclass(frozen=True)
class PartitionedJob(Job):
    """A job that shuffles its rows by segment. Each small segment lands in one part, where the in-memory code runs."""

    segment_rows: Sequence[int] = ()
    _regrouped: dict[Summary, Parts] = field(default_factory=dict, init=False, repr=False)

    def map_segments(
        self, function: Callable[..., list[Result]], *summaries: Any, stacked: bool = False
    ) -> list[Result]:
        if not self.segments:
            return []
        executor, examples = summaries[0].executor, [summary.example for summary in summaries]
        placements = self._placements(summaries[0])
        regrouped = [self._by_segment(summary) for summary in summaries]
        small, results = [each for each in placements if len(each.parts) == 1], {}
        if small:
            results = executor.reduce(
                partial(_of_small_segments, function, stacked, examples),
                lambda parts: {index: result for part in parts for index, result in part.items()},
                executor.scatter(each.segments for each in small),
                *([parts[each.parts[0]] for each in small] for parts in regrouped),
            )
        for each in (each for each in placements if len(each.parts) > 1):
            (results[each.segments[0]],) = function(*([self._large(summary, each)] for summary in summaries))
        return [results[index] for index in range(len(self.segments))]

    def sum_over_clusters(
        self, summary: Any, segments: Sequence[int], values: UnitValues, function: Callable[[ClusterTable], Array]
    ) -> Array:
        executor, wanted, regrouped = summary.executor, frozenset(segments), self._by_segment(summary)
        placements = [each for each in self._placements(summary) if not wanted.isdisjoint(each.segments)]
        small = [each for each in placements if len(each.parts) == 1]
        tables = list(
            executor.map(
                partial(_table_of_small_segments, values, summary.example),
                executor.scatter([index for index in each.segments if index in wanted] for each in small),
                [regrouped[each.parts[0]] for each in small],
            )
        )
        for each in (each for each in placements if len(each.parts) > 1):
            large = self._large(summary, each)
            tables += executor.map(partial(_table_of_part, each.segments[0]), large.parts, *values(large))
        starts = summary.unit_starts
        shuffled = executor.shuffle(partial(_by_cluster, starts), len(starts) - 1, tables)
        return np.asarray(executor.reduce(lambda pieces: function(_joined_tables(pieces)), sum, shuffled))

    def _placements(self, summary: PartitionedSummary) -> list[_Placement]:
        return list(_place_segments(self.segment_rows, summary.executor.part_rows))

    def _large(self, summary: PartitionedSummary, placement: _Placement) -> PartitionedSummary:
        """The summary of a segment that takes several parts."""
        parts, like = self._by_segment(summary)[placement.parts.start : placement.parts.stop], summary.example
        if not like.design.rows_are_units:  # a large cluster can leave a part empty
            sizes = summary.executor.reduce(lambda part: [len(part.rows)], chained, parts)
            parts = list(compress(parts, sizes))
        view = partial(_view, like.in_memory())
        large = PartitionedSummary(summary.executor, parts, view, like, self.segment_rows[placement.segments[0]])
        large.wants_influences = summary.wants_influences
        large.stacks_parts = like.design.rows_are_units  # `sum_over_clusters` sets the influences beside these parts
        return large

    def _by_segment(self, summary: PartitionedSummary) -> Parts:
        """Shuffle a model's rows into their segments' parts. All models are shuffled alike, so they stay aligned."""
        if summary not in self._regrouped:
            numbers = {tuple(key.values()): index for index, key in enumerate(self.segments)}
            placements = self._placements(summary)
            self._regrouped[summary] = summary.executor.shuffle(
                partial(_partition, summary.view, numbers),
                placements[-1].parts.stop,
                summary.executor.scatter(_cuts(summary, numbers, placements)),
                summary.batches,
                summary.parts,
                summary.first_units,
                gather=partial(_gather, summary.classes),
            )
        return self._regrouped[summary]


def job_in_parts(executor: Executor, parts: Parts, census: Census, settings: Settings, source: Source) -> Job:
    """Make a job from parts that each hold a batch, settling its classes and segments from their census."""
    miniature, class_spec = census.miniature(), settings.class_spec
    classes = find_classes(miniature, class_spec, census)
    parts = [part for part, rows in zip(parts, census.part_rows, strict=True) if rows]
    if CLUSTER in census.slots:
        parts = list(regroup(executor, parts, CLUSTER))
    models: dict[str, Summary] = {}
    ends = miniature.take(np.array([0, -1]))  # columns of one length
    # The miniature has the least and the greatest weight, so it tells whether all are alike.
    examples = {
        name: bind_model(ends, classes, class_spec, name).evened().take(np.empty(0, int))
        for name in model_names(miniature)
    }
    size = sum(census.part_rows)
    grouped_parts, grouper = group_parts(executor, parts, census.slots, next(iter(examples.values())), size)
    for name, example in examples.items():
        view = partial(_bind, InMemorySummary(example), name, class_spec, grouper)
        models[name] = PartitionedSummary(executor, grouped_parts, view, InMemorySummary(grouper(example, None)), size)
        design, confidence = models[name].design, settings.confidence
        confidence = confidence if design.grouping is None else confidence.for_pooled(design.grouping)
        models[name].wants_influences = confidence.interval != "none" and (
            len(examples) > 1 or not design.rows_are_units
        )
    segments = _in_order(census)
    rows = [census.segments[tuple(key.values())] for key in segments]
    source = as_read(source, census.excluded, census.numbered)
    return PartitionedJob(models, source, segments, segment_rows=rows, excluded=census.excluded)


def _bind(example: InMemorySummary, model: str, class_spec: ClassSpec, grouper: Grouper, batch: Batch) -> Summary:
    """Summarise one part, in the whole job's type of score and unit of weight, which the part cannot tell."""
    rows = bind_model(batch, example.classes, class_spec, model)
    if rows.scores is not None and example.rows.scores is not None:
        rows = replace(rows, scores=rows.scores.astype(example.rows.scores.dtype, copy=False))
    if rows.weights is not None and not example.design.weighted:
        rows = replace(rows, weights=rows.weights.unweighted(example.unit))
    elif rows.weights is not None and rows.weights.unit != example.unit:
        weight = batch.columns[WEIGHT].values / example.unit
        squares = rows.weights.pooled_squares
        squares = None if squares is None else squares * (rows.weights.unit / example.unit) ** 2
        rows = replace(rows, weights=Weights(rows.weights.count, weight, squares, example.unit))
    return InMemorySummary(grouper(rows, batch))


def _in_order(census: Census) -> list[dict[str, Label]]:
    """The census's segments, in the order that a job in memory gives them."""
    columns = zip(census.by, zip(*census.segments, strict=True), strict=True)
    batch = Batch({Slot("by", name): Column(name, encode(np.array(values, object))) for name, values in columns})
    return found.keys if (found := find_segments(batch)) else []


def _place_segments(segment_rows: Sequence[int], part_rows: int) -> Iterator[_Placement]:
    """Pack the segments, in order, into parts of about `part_rows` rows."""
    start = parts = rows = 0
    for index, (own, following) in enumerate(pairwise([*segment_rows, part_rows])):
        rows += own + _ROWS_A_SEGMENT
        if rows + following > part_rows:
            count = -(-own // part_rows)
            yield _Placement(range(start, index + 1), range(parts, parts + count))
            start, parts, rows = index + 1, parts + count, 0


def _cuts(summary: PartitionedSummary, numbers: dict[SegmentKey, int], placements: Sequence[_Placement]) -> Array:
    """For each old part, where each new part starts, in segments: 3.5 is halfway through its rows of segment 3.

    A large segment's rows keep their order, so that resampling draws the same units as in memory.
    """
    firsts = np.array([each.segments[0] for each in placements for _ in each.parts])
    shares = np.array([share / len(each.parts) for each in placements for share in range(len(each.parts))])
    if not shares.any():
        return np.tile(firsts, (len(summary.batches), 1))
    rows = summary.executor.reduce(
        lambda batch: add_up(_segment_codes(numbers, batch), len(numbers))[None, firsts], np.vstack, summary.batches
    )
    before = rows.cumsum(0) - rows
    return np.asarray(firsts + ((shares * rows.sum(0) - before) / np.maximum(rows, 1)).clip(0, 1))


def _segment_codes(numbers: dict[SegmentKey, int], batch: Batch) -> Array:
    """Each row's segment, by its number in the job."""
    own = find_segments(batch)
    assert own is not None
    return look_up(np.array([numbers[tuple(key.values())] for key in own.keys], code_type(len(numbers))), own.codes)


def _partition(
    view: View, numbers: dict[SegmentKey, int], cuts: Array, batch: Batch, part: object, first_unit: int
) -> Iterator[_Segments]:
    """Cut one part's rows, with their segments' numbers, into a piece for each new part. Clusters stay whole."""
    codes = _segment_codes(numbers, batch)
    order, starts = split_rows(codes, len(numbers))
    ends = np.rint(np.interp(cuts[1:], np.arange(len(starts)), starts)).astype(int)
    # The list of classes can be long, and would go with every piece.
    summary = view(part).in_memory()
    rows = replace(summary.rows, classes=Classes(()))
    if not summary.design.rows_are_units:
        unit = summary.design.unit_of_row(rows).astype(np.int64)
        by_cluster = split_rows(unit, rows.clusters)[0]
        order = by_cluster[split_rows(codes[by_cluster], len(numbers))[0]]
        keys = np.append(codes[order].astype(np.int64) * rows.clusters + unit[order], np.iinfo(np.int64).max)
        ends = keys.searchsorted(keys[ends])
        rows = replace(rows, cluster=first_unit + unit)
    for taken in np.split(order, ends):
        yield _Segments(rows.take(taken), codes[taken])


def _gather(classes: Classes, pieces: list[_Segments]) -> _Segments:
    rows = replace(join_rows([each.rows for each in pieces]), classes=classes)
    segment = np.concatenate([each.segment for each in pieces])
    if (design := design_of(rows)).rows_are_units:
        return _Segments(rows, segment)
    clusters, cluster = np.unique(design.unit_of_row(rows), return_inverse=True)
    return _Segments(replace(rows, cluster=cluster), segment, clusters)


def _view(example: InMemorySummary, part: _Segments) -> Summary:
    return example.like(part.rows)


def _of_small_segments(
    function: Callable[..., list[Result]],
    stacked: bool,
    examples: Sequence[InMemorySummary],
    segments: range,
    *parts: _Segments,
) -> dict[int, Result]:
    job = Job({}, Source(), [{}] * len(segments), parts[0].segment - segments.start)
    return dict(zip(segments, job.map_segments(function, *map(_view, examples, parts), stacked=stacked), strict=True))


def _table_of_small_segments(
    values: UnitValues, example: InMemorySummary, wanted: list[int], part: _Segments
) -> ClusterTable:
    assert part.clusters is not None
    first, last = int(part.segment.min()), int(part.segment.max())
    job = Job({}, Source(), [{}] * (last - first + 1), part.segment - first)
    table = job.cluster_table(_view(example, part), [index - first for index in wanted], values)
    return ClusterTable(table.segment + first, part.clusters[table.cluster], table.values)


def _table_of_part(segment: int, part: _Segments, *values: Array) -> ClusterTable:
    assert part.clusters is not None
    return ClusterTable(np.full(len(part.clusters), segment), part.clusters, values)


def _by_cluster(starts: Sequence[int], table: ClusterTable) -> Iterator[ClusterTable]:
    """Cut a table into ranges of clusters, numbered from the start of each."""
    order, ends = split_rows(np.searchsorted(starts, table.cluster, "right") - 1, len(starts) - 1)
    for start, taken in zip(starts, np.split(order, ends[1:-1]), strict=False):
        yield ClusterTable(table.segment[taken], table.cluster[taken] - start, [each[taken] for each in table.values])


def _joined_tables(tables: Sequence[ClusterTable]) -> ClusterTable:
    segments, clusters, values = zip(*tables, strict=True)
    joined = list(map(np.concatenate, zip(*values, strict=True)))
    return ClusterTable(np.concatenate(segments), np.concatenate(clusters), joined)

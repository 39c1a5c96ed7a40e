"""A job whose rows are in parts, on disk or on a cluster, and how they are regrouped by segment."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fourfold.evaluation.findings import Source
from fourfold.evaluation.job import Job, with_excluded
from fourfold.inputs.batch import WEIGHT, Batch, SegmentKey, Slot
from fourfold.inputs.binding import ClassSpec, bind_model, find_classes, model_names
from fourfold.inputs.classes import Classes
from fourfold.inputs.encoding import code_type, encode, look_up
from fourfold.inputs.rows import Rows
from fourfold.inputs.segments import find_segments
from fourfold.inputs.table import Column
from fourfold.scale.census import Census
from fourfold.scale.executor import Executor, Parts, Result
from fourfold.scale.summary import PartitionedSummary, View
from fourfold.summaries.aggregate import join_rows, split_rows
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.summaries.summary import Summary
from fourfold.types import Array, Label

# What a segment's own summaries take in memory, as so many more rows.
_ROWS_A_SEGMENT = 100


class _Placement(NamedTuple):
    """Which parts hold which segments: neighbouring small segments in one part, or one large segment in several."""

    segments: range
    parts: range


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
        placements = list(_place_segments(self.segment_rows, executor.part_rows))
        regrouped = [self._by_segment(summary, placements) for summary in summaries]
        small, results = [each for each in placements if len(each.parts) == 1], {}
        if small:
            results = executor.reduce(
                partial(_of_small_segments, function, stacked, examples),
                lambda parts: {index: result for part in parts for index, result in part.items()},
                executor.scatter(each.segments for each in small),
                *([parts[each.parts[0]] for each in small] for parts in regrouped),
            )
        for (index, *_), own in (each for each in placements if len(each.parts) > 1):
            large = (
                PartitionedSummary(
                    executor, parts[own.start : own.stop], partial(_view, like), like, self.segment_rows[index]
                )
                for parts, like in zip(regrouped, examples, strict=True)
            )
            (results[index],) = function(*([summary] for summary in large))
        return [results[index] for index in range(len(self.segments))]

    def _by_segment(self, summary: PartitionedSummary, placements: Sequence[_Placement]) -> Parts:
        """Shuffle a model's rows into their segments' parts. All models are shuffled alike, so they stay aligned."""
        if summary not in self._regrouped:
            numbers = {tuple(key.values()): index for index, key in enumerate(self.segments)}
            # Where each new part starts, in segments: 3.5 is halfway through each old part's rows of segment 3.
            cuts = [
                each.segments[0] + share / len(each.parts) for each in placements for share in range(len(each.parts))
            ]
            shuffled = summary.executor.shuffle(
                partial(_partition, summary.view, numbers, cuts), len(cuts), summary.parts
            )
            self._regrouped[summary] = summary.executor.map(partial(_gather, summary.classes), shuffled)
        return self._regrouped[summary]


def job_in_parts(executor: Executor, parts: Parts, census: Census, class_spec: ClassSpec, source: Source) -> Job:
    """Make a job from parts that each hold a batch, settling its classes and segments from their census."""
    miniature = census.miniature()
    classes = find_classes(miniature, class_spec, census)
    parts = [part for part, rows in zip(parts, census.part_rows, strict=True) if rows]
    models: dict[str, Summary] = {}
    ends = miniature.take(np.array([0, -1]))  # columns of one length
    for name in model_names(miniature):
        # The miniature has the least and the greatest weight, so it tells whether all are alike.
        example = InMemorySummary(bind_model(ends, classes, class_spec, name).evened().take(np.empty(0, int)))
        view = partial(_bind, example, name, class_spec)
        models[name] = PartitionedSummary(executor, parts, view, example, sum(census.part_rows))
    segments = _in_order(census)
    rows = [census.segments[tuple(key.values())] for key in segments]
    source = with_excluded(source, census.excluded)
    return PartitionedJob(models, source, segments, segment_rows=rows, excluded=census.excluded)


def _bind(example: InMemorySummary, model: str, class_spec: ClassSpec, batch: Batch) -> Summary:
    """Summarise one part, in the whole job's type of score and unit of weight, which the part cannot tell."""
    rows = bind_model(batch, example.classes, class_spec, model)
    if rows.scores is not None and example.rows.scores is not None:
        rows = replace(rows, scores=rows.scores.astype(example.rows.scores.dtype, copy=False))
    if rows.weights is not None and not example.design.weighted:
        rows = replace(rows, weights=rows.weights.unweighted(example.unit))
    elif rows.weights is not None and rows.weights.unit != example.unit:
        weight = batch.columns[WEIGHT].values / example.unit
        rows = replace(rows, weights=replace(rows.weights, weight=weight, unit=example.unit))
    return InMemorySummary(rows)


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


def _partition(
    view: View, numbers: dict[SegmentKey, int], cuts: Sequence[float], batch: Batch
) -> Iterator[tuple[Rows, Array]]:
    """Cut one part's rows, with their segments' numbers, into a piece for each new part."""
    own = find_segments(batch)
    assert own is not None
    codes = look_up(np.array([numbers[tuple(key.values())] for key in own.keys], code_type(len(numbers))), own.codes)
    order, starts = split_rows(codes, len(numbers))
    # The list of classes can be long, and would go with every piece.
    rows = replace(view(batch).in_memory().rows, classes=Classes(()))
    for taken in np.split(order, np.rint(np.interp(cuts[1:], np.arange(len(starts)), starts)).astype(int)):
        yield rows.take(taken), codes[taken]


def _gather(classes: Classes, pieces: list[tuple[Rows, Array]]) -> tuple[Rows, Array]:
    rows, codes = zip(*pieces, strict=True)
    return replace(join_rows(rows), classes=classes), np.concatenate(codes)


def _view(example: InMemorySummary, part: tuple[Rows, Array]) -> Summary:
    return example.like(part[0])


def _of_small_segments(
    function: Callable[..., list[Result]],
    stacked: bool,
    examples: Sequence[InMemorySummary],
    segments: range,
    *parts: tuple[Rows, Array],
) -> dict[int, Result]:
    job = Job({}, Source(), [{}] * len(segments), parts[0][1] - segments.start)
    return dict(zip(segments, job.map_segments(function, *map(_view, examples, parts), stacked=stacked), strict=True))

"""The summary of rows in parts, made by merging the summaries of the parts."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate, compress
from typing import Any

import numpy as np

from fourfold.inputs.classes import ZERO_AND_ONE
from fourfold.inputs.grouping import for_values, group_of
from fourfold.inputs.rows import Rows, Weights
from fourfold.scale.by_class import ScoresByClass
from fourfold.scale.executor import Executor, Part, Parts, Result, chained, itself
from fourfold.scale.grouping import cut_by_group
from fourfold.scale.ranges import Column, RangedRanking, RankingInParts
from fourfold.summaries.abstentions import Counting
from fourfold.summaries.aggregate import add_up, join_rows
from fourfold.summaries.confusion import Confusion, Counts, count_confusion
from fourfold.summaries.grid import WHOLE, ThresholdGrid, threshold_grid
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.summaries.row_ranks import LevelFormula
from fourfold.summaries.sizes import ClassSizes
from fourfold.summaries.summary import Capability, PerRow, RowFormula, Summary
from fourfold.summaries.sums import Sums, merge_sums
from fourfold.threads import lazy
from fourfold.types import Array

# From what a part holds to the summary of its rows.
View = Callable[[Any], Summary]
# Values for each row are computed again whenever they are read, unless that would take more than so many steps.
_MOST_STEPS = 8
_FLAT_PARTS_A_PART = 4


class _Deferred(list[Part]):
    """Parts that take so many `steps` to compute."""

    def __init__(self, parts: Parts, steps: int) -> None:
        super().__init__(parts)
        self.steps = steps


@dataclass
class _Rankings:
    """What summaries of the same scores share, whatever their predictions. Each is made when it is first needed."""

    binary: RangedRanking | None = None
    scores: ScoresByClass | None = None
    by_class: dict[bool, list[RankingInParts]] = field(default_factory=dict)


class PartitionedSummary(Summary):
    """Rows on disk or on other machines. `example` has no rows, but is like each part's summary in every other way.

    No cluster spans two parts, so sums over clusters add up over the parts as sums over rows do. `batches` has the
    same rows as they were stored, with their segments, unless some were taken out.
    """

    supports = frozenset(Capability) - {Capability.ROW_RESAMPLING}
    # Whether the scores of many classes may be ranked in longer parts than these.
    stacks_parts = True

    def __init__(self, executor: Executor, parts: Parts, view: View, example: Summary, size: int) -> None:
        super().__init__(example.kind)
        self.executor, self.parts, self.view, self.example, self._size = executor, parts, view, example, size
        self.threshold, self.batches = example.threshold, parts
        self._rankings, self.range_rows = _Rankings(), executor.part_rows

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the example alone. A plan takes its summary to the workers, which ask only about its kind of rows."""
        return itself, (self.example,)

    @property
    def size(self) -> int:
        return self._size

    def reduce(self, function: Callable[..., Result], merge: Callable[..., Any], *aligned: Any) -> Result:
        seen, parts = self._seen(function, aligned)
        return self.executor.reduce(seen, merge, *parts)

    def by_row(self, function: Callable[..., Array], *aligned: Any) -> PerRow:
        seen, parts = self._seen(function, aligned)
        steps = 1 + sum(each.steps for each in aligned if isinstance(each, _Deferred))
        if steps > _MOST_STEPS:  # as in a sum over many classes, which would keep every one of its terms
            return self.executor.map(seen, *parts)
        return _Deferred(self.executor.defer(seen, *parts), steps)

    def stored(self, values: PerRow) -> PerRow:
        return self.executor.map(itself, values)

    def at_levels(self, index: int, formula: LevelFormula, *, balanced: bool) -> PerRow:
        return self.rankings(balanced)[index].at_levels(formula)

    def map_levels(self, amounts: RowFormula, function: Callable[..., Result]) -> list[Result]:
        return self._ranking().map_beside(partial(_weighed, self.view, amounts), function)

    @lazy
    def unit_starts(self) -> list[int]:
        """How many units come before each part, and lastly in all."""
        units = self.reduce(lambda part: [part.size if part.design.rows_are_units else part.rows.clusters], chained)
        return [0, *accumulate(units)]

    @lazy
    def first_units(self) -> PerRow:
        return self.executor.scatter(self.unit_starts[:-1])

    def split_by_group(self) -> list[Summary]:
        """Shuffle the rows so that each fold has parts of its own."""
        assert self.design.grouping is not None
        view, groups = self.view, self.design.grouping.groups
        sizes = self.reduce(lambda part: add_up(group_of(part.rows), groups), sum).tolist()
        counts = [-(-size // self.executor.part_rows) for size in sizes]
        cuts = [group + share / count for group, count in enumerate(counts) for share in range(count)]
        parts = self.executor.shuffle(
            lambda part: cut_by_group(cuts, groups, _rows_of(view, part)), len(cuts), self.parts, gather=join_rows
        )
        example = self.example.in_memory().like(for_values(self.kind))
        return [
            PartitionedSummary(self.executor, parts[end - count : end], example.like, example, size)
            for size, count, end in zip(sizes, counts, accumulate(counts), strict=True)
            if size
        ]

    def pooled(self) -> Summary:
        """The same rows without their groups."""
        if self.design.grouping is None:
            return self
        return self._derived(lambda part: part.in_memory().like(replace(part.kind, grouping=None)))

    def with_rows(self, change: Callable[[InMemorySummary, int], Rows]) -> Summary:
        view = self.view

        def changed(part: Summary, first_unit: int) -> Summary:
            return part.in_memory().like(change(part.in_memory(), first_unit))

        parts = self.executor.defer(lambda held, first: changed(view(held), first), self.parts, self.first_units)
        own = self._of_parts(parts, itself, changed(self.example, 0))
        if own.size == self.size:
            own.batches, own.wants_influences = self.batches, self.wants_influences
        return own

    @lazy
    def flattened(self) -> Summary:
        """Flatten each part into a few, since a score then takes several times the memory."""
        view, count = self.view, _FLAT_PARTS_A_PART if self.stacks_parts else 1
        parts = self.executor.map(
            lambda held, index: _flat_share(view(held).in_memory(), index, count),
            [part for part in self.parts for _ in range(count)],
            self.executor.scatter(list(range(count)) * len(self.parts)),
        )
        flat = self._of_parts(parts, InMemorySummary, self.example.flattened)
        flat.wants_influences, flat.range_rows = True, flat.size // len(flat.parts) + 1
        return flat

    def decide(self, threshold: float | None) -> "PartitionedSummary":
        decided = self._derived(lambda part: part.decide(threshold))
        decided._rankings = self._rankings
        return decided

    def decide_each(self, thresholds: Sequence[float]) -> Summary:
        return self._derived(lambda part: part.decide_each(thresholds))

    def of_label(self, index: int) -> Summary:
        return self._derived(lambda part: part.of_label(index))

    @lazy
    def count(self) -> int:
        counted = self.kind.weights is not None and self.kind.weights.count is not None
        return self.reduce(lambda part: part.count, sum) if counted else self.size

    def _multiclass_confusion(self) -> Confusion:
        table: Confusion = self.reduce(lambda part: part.confusion, partial(_merge_confusions, self.design.weighted))
        return table

    @lazy
    def sizes(self) -> ClassSizes:
        return ClassSizes(*self.reduce(lambda part: part.sizes, _added))

    @lazy
    def score_range(self) -> tuple[float, float]:
        if self._rankings.binary is not None:
            return self._rankings.binary.score_range()
        ends = self.reduce(lambda part: part.score_range, chained)
        return min(ends), max(ends)

    @lazy
    def holds_probabilities(self) -> bool:
        if self.task == "binary":
            return 0 <= self.score_range[0] <= self.score_range[1] <= 1
        return bool(self.reduce(lambda part: part.holds_probabilities, all))

    def rankings(self, balanced: bool = False) -> Sequence[RankingInParts]:
        if self.task == "binary":
            return [self._ranking()]
        balanced, known = balanced and self.task == "multiclass", self._rankings.by_class
        if balanced not in known:
            known[balanced] = self._scores_by_class().rankings(self.count, self.support if balanced else None)
        return known[balanced]

    def _ranking(self) -> RangedRanking:
        if self._rankings.binary is None:
            column = Column([self.parts], partial(_rows_of, self.view))
            self._rankings.binary = RangedRanking(
                self.executor, column, self.count, self.range_rows, traced=self.wants_influences
            )
        return self._rankings.binary

    def _scores_by_class(self) -> ScoresByClass:
        if self._rankings.scores is None:
            read = partial(_rows_of, self.view)
            self._rankings.scores = ScoresByClass(self.executor, self.parts, read, self.kind, self.stacks_parts)
        return self._rankings.scores

    @property
    def unsaturated(self) -> Summary:
        return super().unsaturated if self.task == "binary" else self._classes_to_rank

    @lazy
    def _classes_to_rank(self) -> Summary:
        ranked = self if self.kind.log_odds is None else self._by_log_odds
        return _ByClass(ranked)

    @lazy
    def grids(self) -> list[ThresholdGrid]:
        keep = [] if self.threshold is None else [self.threshold]
        # Slabs send every score while the grid might be complete. Under ties, that could be most of the rows.
        return [threshold_grid(ranking, keep, WHOLE * ranking.few_levels) for ranking in self.rankings()]

    def sums(self, key: Hashable, formula: RowFormula) -> Sums:
        if key not in self._sums:
            self._sums[key] = self.reduce(lambda part: part.sums(None, formula), merge_sums)
        return self._sums[key]

    @lazy
    def both_classes(self) -> Summary:
        return self._derived(lambda part: part.both_classes)

    @lazy
    def _by_log_odds(self) -> "PartitionedSummary":
        return self._derived(lambda part: part.unsaturated)

    def with_abstentions_as(self, counting: Counting) -> Summary:
        return self.remember(counting, lambda: self._derived(lambda part: part.with_abstentions_as(counting)))

    @lazy
    def top_label(self) -> Summary:
        return self._derived(lambda part: part.top_label)

    @lazy
    def _binary(self) -> tuple[Counts, Counts]:
        counts, squares = self.reduce(lambda part: np.array([part.counts, part.squares]), sum)
        return Counts(*counts), Counts(*squares)

    @lazy
    def _label_counts(self) -> Counts:
        return Counts(*self.reduce(lambda part: part.counts, _added))

    @lazy
    def _label_squares(self) -> Counts:
        return Counts(*self.reduce(lambda part: part.squares, _added))

    def _derived(self, change: Callable[[Summary], Summary]) -> "PartitionedSummary":
        view = self.view
        derived = PartitionedSummary(
            self.executor, self.parts, lambda part: change(view(part)), change(self.example), self.size
        )
        derived.wants_influences, derived.stacks_parts = self.wants_influences, self.stacks_parts
        derived.batches = self.batches
        return derived

    def _of_parts(self, parts: Parts, view: View, example: Summary) -> "PartitionedSummary":
        """A summary of other parts, of which some may be empty."""
        sizes = self.executor.reduce(lambda part: [view(part).size], chained, parts)
        own = PartitionedSummary(self.executor, list(compress(parts, sizes)), view, example, sum(sizes))
        own.stacks_parts = self.stacks_parts
        return own

    def _seen(
        self, function: Callable[..., Result], aligned: Sequence[Any]
    ) -> tuple[Callable[..., Result], list[Parts]]:
        """Wrap a function of summaries so that it takes what their parts hold. Returns those parts too."""
        views = [each.view if isinstance(each, PartitionedSummary) else itself for each in (self, *aligned)]
        parts = [each.parts if isinstance(each, PartitionedSummary) else each for each in (self, *aligned)]
        return lambda *held: function(*(view(part) for view, part in zip(views, held, strict=True))), parts


class _ByClass(PartitionedSummary):
    """The rows of many classes for ranking metrics. Its parts are those of `ScoresByClass`, and hold no scores."""

    def __init__(self, whole: PartitionedSummary) -> None:
        super().__init__(whole.executor, (), InMemorySummary, whole.example, whole.size)
        del self.parts  # micro averages never need them
        self._whole, self._rankings, self.sizes, self.count = whole, whole._rankings, whole.sizes, whole.count

    @lazy
    def parts(self) -> Parts:  # type: ignore[override]
        return self._scores_by_class().parts

    @lazy
    def flattened(self) -> Summary:
        return self._whole.flattened

    def _scores_by_class(self) -> ScoresByClass:
        return self._whole._scores_by_class()

    @property
    def unsaturated(self) -> Summary:
        return self


def _added(parts: Sequence[tuple[Any, ...]]) -> tuple[Any, ...]:
    return tuple(None if each[0] is None else sum(each) for each in zip(*parts, strict=True))


def _rows_of(view: View, part: Any) -> Rows:
    return view(part).in_memory().rows


def _flat_share(part: InMemorySummary, index: int, count: int) -> Rows:
    """One of `count` runs of a part's units, flattened."""
    unit = part.design.unit_of_row(part.rows).astype(np.intp)
    rows = part.rows.take(np.flatnonzero(unit * count // (unit.max() + 1) == index))
    return part.like(rows).flattened.rows


def _weighed(view: View, amounts: RowFormula, part: Any) -> Rows:
    rows = view(part).in_memory().rows
    return Rows(ZERO_AND_ONE, rows.truth, scores=rows.scores, weights=Weights(weight=amounts(rows)))


def _merge_confusions(weighted: bool, parts: Sequence[Confusion]) -> Confusion:
    truth, predicted, mass, squares = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("truth", "predicted", "mass", "squares")
    )
    return count_confusion(truth, predicted, parts[0].size, Weights(None, mass, squares) if weighted else Weights(mass))

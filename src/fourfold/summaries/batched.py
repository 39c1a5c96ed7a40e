"""Summaries with a leading axis, so that one NumPy call serves many bootstrap replicates or small segments."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fourfold.inputs.rows import Weights
from fourfold.summaries.aggregate import add_up
from fourfold.summaries.confusion import Confusion, Counts, count_indicators
from fourfold.summaries.grid import WHOLE
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.summaries.ranking import Ranking, rank_each_row, ranking_of
from fourfold.summaries.score_counts import ScoreCounts, dot
from fourfold.summaries.sizes import ClassSizes
from fourfold.summaries.summary import Capability, RowFormula, Summary
from fourfold.summaries.sums import Sums, sum_rows
from fourfold.threads import BLOCK, lazy, parallel_map
from fourfold.types import Array


class ReplicateBatch(InMemorySummary):
    """Bootstrap replicates. `amounts` has a line for each, and every value has a leading axis to match."""

    def __init__(self, summary: Summary, amounts: Array) -> None:
        original = summary.in_memory()
        super().__init__(original.rows)
        self.original, self.amounts, self.count = original, amounts, original.count

    def _multiclass_confusion(self) -> Confusion:
        original = self.original.confusion
        return replace(original, mass=add_up(self.original.cell, len(original.mass), self.amounts))

    @property
    def support(self) -> Array:
        if self.task == "multiclass":
            return add_up(self.rows.truth, len(self.classes.labels), self.amounts)
        return np.stack([ranking.positives for ranking in self.rankings()], -1)

    def rankings(self, balanced: bool = False) -> list[Ranking]:
        if balanced not in self._rankings:
            amounts = self.amounts
            if balanced and self.task == "multiclass":
                amounts = np.nan_to_num(amounts / self.support[:, self.rows.truth])
            levels = (self.original.row_runs(index).reweighted(amounts) for index in self._ranked())
            self._rankings[balanced] = [ranking_of(each, self.count) for each in levels]
        return self._rankings[balanced]

    def sums(self, key: Hashable, formula: RowFormula) -> Sums:
        values = formula(self.rows)
        defined = ~np.isnan(values)
        return Sums(dot(self.amounts, defined), dot(self.amounts, np.where(defined, values, 0)))

    @lazy
    def both_classes(self) -> InMemorySummary:
        return ReplicateBatch(self.original.both_classes, self.amounts)

    @lazy
    def _by_log_odds(self) -> InMemorySummary:
        return ReplicateBatch(self.original.unsaturated, self.amounts)

    @lazy
    def flattened(self) -> InMemorySummary:
        return ReplicateBatch(self.original.flattened, self.amounts.repeat(len(self.classes.labels), axis=1))

    @lazy
    def _binary(self) -> tuple[Counts, Counts]:
        counts = Counts(*add_up(self.original.cell, 4, self.amounts).T)
        return counts, counts

    @lazy
    def _label_counts(self) -> Counts:
        return count_indicators(self.rows.truth, self.rows.predicted, self.amounts)


# A segment joins a stack if it has this share of the rows of the largest there.
_LEAST_FILLED = 0.8


class SegmentBatch(InMemorySummary):
    """Many small segments of two-class rows. Every value has a leading axis of segments.

    `members` has a line of row numbers for each segment, of which the first `lengths` are its own. The
    rest repeat its last row, and have no weight.
    """

    supports = frozenset({Capability.ROW_PRICES})

    def __init__(self, whole: InMemorySummary, members: Array, lengths: Array) -> None:
        super().__init__(whole.rows.take(members.ravel()))
        self.threshold, self.stacked, self._shape = whole.threshold, len(members), members.shape
        self._own = own = np.arange(members.shape[1]) < lengths[:, None]
        mass = self.rows.weights or Weights()
        count, weight, squares = (self._lines(each) for each in (mass.count, mass.weight, mass.pooled_squares))
        count = own.astype(np.int64) if count is None else own * count
        self._mass = Weights(count, weight, None if squares is None else own * squares)
        self.count, self._parts = lengths if mass.count is None else count.sum(1), (whole, members, lengths)

    @lazy
    def _by_log_odds(self) -> InMemorySummary:
        whole, members, lengths = self._parts
        return SegmentBatch(whole._by_log_odds, members, lengths)

    @lazy
    def sizes(self) -> ClassSizes:
        truth = self._lines(self.rows.truth)
        (positives, negatives), (squares, other_squares) = self._masses(truth, ~truth)
        return ClassSizes(positives, squares, positives + negatives, squares + other_squares)

    def rankings(self, balanced: bool = False) -> list[Ranking]:
        if not self._rankings:
            scores, flags = map(self._lines, self.against_rest(0))
            self._rankings[False] = [rank_each_row(scores, flags, self._mass)]
        return self._rankings[False]

    @lazy
    def grid_counts(self) -> list[ScoreCounts]:
        return self.rankings()[0].map(lambda slab: slab.levels())

    def grid_is_complete(self, index: int) -> bool:
        return True

    def sums(self, key: Hashable, formula: RowFormula) -> Sums:
        if key not in self._sums:
            self._sums[key] = sum_rows(self._lines(formula(self.rows)), self._mass)
        return self._sums[key]

    @lazy
    def _binary(self) -> tuple[Counts, Counts]:
        cell = self._lines(self.cell)
        mass, squares = self._masses(*(cell == index for index in range(4)))
        return Counts(*mass), Counts(*squares)

    def _masses(self, *chosen: Array) -> tuple[list[Array], list[Array]]:
        """Each segment's mass in each choice of rows, and its squared weights there."""
        if self.rows.weights is None:
            counts = [np.einsum("ij->i", (each & self._own).view(np.uint8), dtype=np.int32) * 1.0 for each in chosen]
            return counts, counts
        mass = [dot(self._mass.total, each) for each in chosen]
        return mass, [dot(self._mass.squares, each) for each in chosen] if self.design.weighted else mass

    def _lines(self, values: Any) -> Any:
        return None if values is None else values.reshape(self._shape)


def stack_segments(summary: Summary, order: Array, starts: Array) -> tuple[list[Summary], Array]:
    """Summaries that hold every segment between them, and the segments in the order in which they do.

    `order` has the rows by segment, and `starts` where each begins. Those larger than a threshold grid stay alone.
    """
    whole, lengths = summary.in_memory(), np.diff(starts)
    by_length = np.argsort(-lengths, kind="stable")

    def summary_of(segments: Array) -> Summary:
        first, width = segments[0], lengths[segments[0]]
        if width > WHOLE:
            return whole.like(whole.rows.take(order[starts[first] : starts[first + 1]]))
        at = np.minimum(starts[segments, None] + np.arange(width), starts[segments + 1, None] - 1)
        return SegmentBatch(whole, order.take(at), lengths[segments])

    lots = [by_length[lot] for lot in _alike(lengths[by_length])]
    return parallel_map(summary_of, lots, whole.size // len(lots)), by_length


def _alike(descending: Array) -> Iterator[slice]:
    """Runs of similar lengths that fill at most a block."""
    start, negated = 0, -descending
    while start < len(descending):
        width = int(descending[start])
        similar = int(negated.searchsorted(-int(_LEAST_FILLED * width), "right")) - start
        count = 1 if width > WHOLE else min(max(similar, WHOLE // width), BLOCK // 2 // width)
        yield slice(start, start + count)
        start += count

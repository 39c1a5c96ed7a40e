"""The summary of rows held in one memory."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fourfold.inputs.classes import ZERO_AND_ONE, Classes
from fourfold.inputs.rows import Rows, Weights, amounts_of
from fourfold.inputs.validation import first_off_one
from fourfold.summaries.abstentions import Counting, with_abstentions_as
from fourfold.summaries.aggregate import factorize, pool_models
from fourfold.summaries.argmax import argmax_of_rows
from fourfold.summaries.confusion import Confusion, Counts, binary_cell, count_confusion, count_flags, count_indicators
from fourfold.summaries.ranking import Ranking, rank, rank_slabs, ranking_of, slabs_of
from fourfold.summaries.row_ranks import LevelFormula, RowRanks, at_each_row, place, place_in_runs
from fourfold.summaries.score_counts import at_least
from fourfold.summaries.sizes import ClassSizes, class_sizes
from fourfold.summaries.sort import Ordered, sort_with_rows
from fourfold.summaries.summary import MOST_CLASSES_WITH_CURVES, Capability, PerRow, Result, RowFormula, Summary
from fourfold.summaries.sums import Sums, merge_sums, sum_rows
from fourfold.threads import BLOCK, lazy, map_blocks, parallel_map
from fourfold.types import Array


class InMemorySummary(Summary):
    """Summarises `rows` directly. It supports every capability, and is what each part of a larger job is seen as."""

    supports = frozenset(Capability)

    def __init__(self, rows: Rows) -> None:
        super().__init__(rows)
        self.rows = rows
        self._rankings: dict[bool, list[Ranking]] = {}
        self._class_scores: Array | None = rows.scores
        self._ordered: dict[int, list[Ordered]] = {}
        self._row_ranks: dict[int, RowRanks] = {}
        self._row_runs: dict[int, RowRanks] = {}

    def in_memory(self) -> "InMemorySummary":
        return self

    @lazy
    def count(self) -> Any:
        return self.rows.count

    @property
    def size(self) -> int:
        return len(self.rows)

    def reduce(self, function: Callable[..., Result], merge: Callable[..., Any], *aligned: Any) -> Result:
        return function(self, *aligned)

    def by_row(self, function: Callable[..., Array], *aligned: Any) -> PerRow:
        return function(self, *aligned)

    def at_levels(self, index: int, formula: LevelFormula, *, balanced: bool) -> PerRow:
        if self._has_rare_classes and not formula.every_level:
            ranking = self._ranking_of_runs(index, balanced)
            return formula.within(ranking.slabs[0].levels(), ranking).take(self.row_runs(index).cell)
        orders = self.ordered(index)
        # Rows without a mass were ranked by keys alone, and rare classes by runs: in slabs unlike the `orders`.
        weights = self.ranking_weights(balanced)
        unlike = weights is None or self._has_rare_classes
        ranking = rank_slabs(slabs_of(orders, weights), self.count) if unlike else self.rankings(balanced)[index]
        return at_each_row(formula, orders, ranking)

    def map_levels(self, amounts: RowFormula, function: Callable[..., Result]) -> list[Result]:
        weighed = self.row_ranks(0).levels(Weights(weight=amounts(self.rows)))
        return [function(self.row_ranks(0).levels(self.rows.weights), weighed, weighed.totals)]

    def decide(self, threshold: float | None) -> "InMemorySummary":
        scores = self.rows.scores
        assert scores is not None
        if threshold is None:
            return self._with_predictions(argmax_of_rows(scores), None)
        parts = map_blocks(lambda rows: at_least(scores[rows], threshold), len(scores), 4 * BLOCK)
        return self._with_predictions(np.concatenate(parts), threshold)

    def decide_each(self, thresholds: Sequence[float]) -> "InMemorySummary":
        columns = map(at_least, self.rows.known_scores.T, thresholds)
        return self._with_predictions(np.column_stack(list(columns)), None)

    def of_label(self, index: int) -> "InMemorySummary":
        scores, truth = self.against_rest(index)
        return InMemorySummary(Rows(ZERO_AND_ONE, truth, None, scores.copy(), self.rows.weights, self.rows.cluster))

    def _with_predictions(self, predicted: Array, threshold: float | None) -> "InMemorySummary":
        decided = InMemorySummary(replace(self.rows, predicted=predicted))
        decided.threshold, decided._rankings = threshold, self._rankings
        decided._ordered, decided._row_ranks, decided._row_runs = self._ordered, self._row_ranks, self._row_runs
        return decided

    def like(self, rows: Rows) -> "InMemorySummary":
        """A summary of some of these rows, decided by the same threshold."""
        # Clusters are numbered afresh, or each part would do work for every cluster of the whole.
        if rows.cluster is not None and len(rows):
            rows = replace(rows, cluster=factorize(rows.cluster, rows.clusters)[1])
        part = InMemorySummary(rows)
        part.threshold = self.threshold
        return part

    def _multiclass_confusion(self) -> Confusion:
        rows = self.rows
        assert rows.predicted is not None
        return count_confusion(rows.truth, rows.predicted, len(self.classes.labels), rows.weights)

    @lazy
    def sizes(self) -> ClassSizes:
        return class_sizes(self.rows)

    @lazy
    def cell(self) -> Array:
        """Each row's index into `counts` with two classes, and into the confusion's cells with more."""
        rows = self.rows
        assert rows.predicted is not None
        if self.task == "binary":
            return binary_cell(rows.truth, rows.predicted)
        return self.confusion.cell_of(rows.truth, rows.predicted)

    @lazy
    def pooled_labels(self) -> "InMemorySummary":
        """Clustered rows of many classes, such as pixels, as each cluster's confusion table if that is smaller."""
        rows, classes = self.rows, len(self.classes.labels)
        assert rows.predicted is not None
        if self.task != "multiclass" or 2 * rows.clusters * classes**2 > len(rows):
            return InMemorySummary(rows)  # not itself, which would keep the rows until a garbage collection
        (pooled,) = pool_models([replace(rows, scores=None, log_odds=None)], [(rows.predicted, classes)])
        return InMemorySummary(pooled)

    @lazy
    def score_range(self) -> tuple[float, float]:
        if self.task == "binary" and self._rankings:
            return self.rankings()[0].score_range()
        scores = self.rows.scores
        assert scores is not None
        lows, highs = zip(*map_blocks(lambda rows: (scores[rows].min(), scores[rows].max()), len(scores)), strict=True)
        return min(lows).item(), max(highs).item()

    @lazy
    def holds_probabilities(self) -> bool:
        lowest, highest = self.score_range
        if not 0 <= lowest <= highest <= 1:
            return False
        return self.task != "multiclass" or first_off_one(self.rows.known_scores) is None

    def rankings(self, balanced: bool = False) -> list[Ranking]:
        balanced = balanced and self.task == "multiclass"
        if balanced not in self._rankings:
            if self.task != "binary" and not self._rankings:
                self._class_scores = by_column(self.rows.known_scores)
            weights = self.ranking_weights(balanced)
            by_runs = self._has_rare_classes and (weights is not None or self.wants_influences)
            one = partial(self._ranking_of_runs, balanced=balanced) if by_runs else partial(self._rank, weights)
            self._rankings[balanced] = parallel_map(one, self._ranked(), self.size)
        return self._rankings[balanced]

    def _rank(self, mass: Weights | None, index: int) -> Ranking:
        if mass is None:
            return rank(*self.against_rest(index))
        return rank_slabs(slabs_of(self.ordered(index), mass), self.count)

    @lazy
    def _has_rare_classes(self) -> bool:
        """Whether there are so many classes that they get no curves, and each ranking is mostly runs of negatives."""
        return len(self.classes.labels) > MOST_CLASSES_WITH_CURVES

    def row_runs(self, index: int) -> RowRanks:
        """Each row's place in one of the rankings, with each run of negatives as one level."""
        if index not in self._row_runs:
            self._row_runs[index] = place_in_runs(sort_with_rows(*self.against_rest(index)))
        return self._row_runs[index]

    def _ranking_of_runs(self, index: int, balanced: bool) -> Ranking:
        """A ranking with each run of negatives as one level. No metric sees inside such a run."""
        balanced = balanced and self.task == "multiclass"
        weights = self.ranking_weights(balanced)
        return self.remember(
            (place_in_runs, index, balanced), lambda: ranking_of(self.row_runs(index).levels(weights), self.count)
        )

    def ordered(self, index: int) -> list[Ordered]:
        """The rows in the order of one of the rankings."""
        if index not in self._ordered:
            self._ordered[index] = sort_with_rows(*self.against_rest(index))
        return self._ordered[index]

    def row_ranks(self, index: int) -> RowRanks:
        """Each row's place in one of the rankings."""
        if index not in self._row_ranks:
            self._row_ranks[index] = place(self.ordered(index))
        return self._row_ranks[index]

    def ranking_weights(self, balanced: bool = False) -> Weights | None:
        """The rows' weights; with `balanced`, rescaled so that every class weighs the same."""
        if balanced and self.task == "multiclass":
            return self.remember(balanced_weights, lambda: balanced_weights(self.rows, self.support))
        return self.rows.weights

    def sums(self, key: Hashable, formula: RowFormula) -> Sums:
        def block(rows: slice) -> Sums:
            part = self.rows.take(rows)
            return sum_rows(formula(part), part.weights)

        if key not in self._sums:
            self._sums[key] = merge_sums(map_blocks(block, len(self.rows), self.block_rows))
        return self._sums[key]

    @lazy
    def both_classes(self) -> "InMemorySummary":
        rows, (labels, positive) = self.rows, self.classes
        assert rows.predicted is not None
        classes = Classes(labels if positive else labels[::-1])
        truth, predicted = rows.truth.view(np.uint8), rows.predicted.view(np.uint8)
        return InMemorySummary(Rows(classes, truth, predicted, None, rows.weights, rows.cluster))

    @lazy
    def _by_log_odds(self) -> "InMemorySummary":
        return InMemorySummary(replace(self.rows, scores=self.rows.log_odds, log_odds=None))

    def with_abstentions_as(self, counting: Counting) -> "InMemorySummary":
        return self.remember(counting, lambda: InMemorySummary(with_abstentions_as(self.rows, counting)))

    @lazy
    def top_label(self) -> "InMemorySummary":
        rows = self.rows
        if rows.scores is None:
            assert rows.predicted is not None
            top, highest = rows.predicted, rows.side["confidence"]
        else:
            top = argmax_of_rows(rows.scores)
            highest = rows.scores[np.arange(len(rows)), top]
        return InMemorySummary(Rows(ZERO_AND_ONE, top == rows.truth, None, highest, rows.weights, rows.cluster))

    @lazy
    def flattened(self) -> "InMemorySummary":
        rows, width = self.rows, len(self.classes.labels)
        assert rows.scores is not None
        source = np.arange(len(rows)).repeat(width)
        cluster = source if rows.cluster is None else rows.cluster[source]
        mass = rows.weights and rows.weights.take(source)
        return InMemorySummary(Rows(ZERO_AND_ONE, rows.outcomes().ravel(), None, rows.scores.ravel(), mass, cluster))

    @lazy
    def _binary(self) -> tuple[Counts, Counts]:
        assert self.rows.predicted is not None
        return count_flags(self.rows.truth, self.rows.predicted, self.rows.weights)

    @lazy
    def _label_counts(self) -> Counts:
        return count_indicators(self.rows.truth, self.rows.predicted, amounts_of(self.rows.weights))

    @lazy
    def _label_squares(self) -> Counts:
        assert self.rows.weights is not None
        return count_indicators(self.rows.truth, self.rows.predicted, self.rows.weights.squares)

    def against_rest(self, index: int) -> tuple[Array, Array]:
        """The scores of one of the rankings, and which rows are its positives."""
        rows = self.rows
        scores = self._class_scores
        assert scores is not None
        return (scores, rows.truth) if self.task == "binary" else (scores[:, index], rows.is_class(index))


def by_column(matrix: Array) -> Array:
    """Beyond the processor's cache, one copy costs less than reading the whole matrix for each column."""
    if matrix.flags.f_contiguous or matrix.size <= 16 * BLOCK:
        return matrix
    copy = np.empty_like(matrix, order="F")
    map_blocks(lambda rows: np.copyto(copy[rows], matrix[rows]), len(matrix), max(BLOCK // matrix.shape[1], 16))
    return copy


def balanced_weights(rows: Rows, support: Array) -> Weights:
    """Each row's mass as a share of its class's."""
    mass, share = rows.weights or Weights(), 1 / support[rows.truth]
    weight = share if mass.weight is None else share * mass.weight
    return Weights(mass.count, weight, None if mass.pooled_squares is None else mass.pooled_squares * share**2)

"""Everything the metrics may ask about one model's rows. Each part is reduced when first asked for."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from fourfold.inputs.classes import ZERO_AND_ONE, Classes
from fourfold.inputs.rows import Rows, Weights, amounts_of
from fourfold.inputs.validation import first_off_one
from fourfold.summaries.confusion import (
    Confusion,
    Counts,
    binary_cell,
    binary_confusion,
    count_confusion,
    count_flags,
    count_indicators,
)
from fourfold.summaries.grid import ThresholdGrid, threshold_grid
from fourfold.summaries.ranking import Ranking, rank, rank_slabs, slabs_of
from fourfold.summaries.row_ranks import LevelFormula, RowRanks, at_each_row, place
from fourfold.summaries.score_counts import ScoreCounts, at_least
from fourfold.summaries.sizes import ClassSizes, class_sizes
from fourfold.summaries.sort import Ordered, sort_with_rows
from fourfold.summaries.sums import Sums, merge_sums, sum_rows
from fourfold.threads import BLOCK, lazy, map_blocks, parallel_map
from fourfold.types import Array

RowFormula = Callable[[Rows], Array]
# A value for each row, kept where the rows are: in memory, an array. Only `reduce` and `by_row` look inside.
PerRow: TypeAlias = Any
Result = TypeVar("Result")


class Summary:
    """The summaries of rows in memory."""

    # How many segments lie along the leading axis of every value. Only a `SegmentBatch` has any.
    stacked = 0

    def __init__(self, rows: Rows) -> None:
        self.rows, self.classes, self.task = rows, rows.classes, rows.task
        self.threshold: float | None = None
        self._sums: dict[Hashable, Sums] = {}
        self._rankings: dict[bool, list[Ranking]] = {}
        self._class_scores: Array | None = rows.scores
        self._ordered: dict[int, list[Ordered]] = {}
        self._row_ranks: dict[int, RowRanks] = {}
        self._remembered: dict[Hashable, Any] = {}

    @lazy
    def count(self) -> Any:
        return self.rows.count

    @property
    def size(self) -> int:
        """The rows held, each counted once."""
        return len(self.rows)

    @property
    def kind(self) -> Rows:
        """Rows with the same fields as these, but perhaps none of their values."""
        return self.rows

    @property
    def weighted(self) -> bool:
        return self.kind.weights is not None and self.kind.weights.weight is not None

    @property
    def clustered(self) -> bool:
        return self.kind.cluster is not None

    @property
    def unit(self) -> float:
        """What a mass of 1 is in the user's own weights."""
        return 1.0 if self.kind.weights is None else self.kind.weights.unit

    @property
    def priced_by_row(self) -> bool:
        return self.kind.cost_fp is not None or self.kind.cost_fn is not None

    @property
    def has_labels(self) -> bool:
        return self.kind.predicted is not None

    @property
    def has_scores(self) -> bool:
        return self.kind.scores is not None

    def remember(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """What an upper layer worked out from these rows, computed once."""
        if key not in self._remembered:
            self._remembered[key] = compute()
        return cast(Result, self._remembered[key])

    def reduce(self, function: Callable[..., Result], merge: Callable[..., Any], *aligned: Any) -> Result:
        """`function` of each part of the rows, merged. Rows in memory are one part.

        It gets the part's summary, then the same part of each aligned summary or `PerRow`.
        """
        return function(self, *aligned)

    def by_row(self, function: Callable[..., Array], *aligned: Any) -> PerRow:
        """Like `reduce`, for a function that gives a value for each row."""
        return function(self, *aligned)

    def at_levels(self, index: int, formula: LevelFormula, *, balanced: bool) -> PerRow:
        """The formula at each row's level in one ranking."""
        orders = self.ordered(index)
        # Rows without a mass were ranked by keys alone, in slabs that are cut elsewhere than `orders`.
        plain = self.mass(balanced) is None
        ranking = rank_slabs(slabs_of(orders, None), self.count) if plain else self.rankings(balanced)[index]
        return at_each_row(formula, orders, ranking)

    def decide(self, threshold: float | None) -> "Summary":
        """This summary with predictions made from its scores: by a threshold, or by the highest."""
        scores = self.rows.scores
        assert scores is not None
        if threshold is None:
            parts = map_blocks(lambda rows: scores[rows].argmax(1), len(scores))
        else:
            parts = map_blocks(lambda rows: at_least(scores[rows], threshold), len(scores), 4 * BLOCK)
        decided = Summary(replace(self.rows, predicted=np.concatenate(parts)))
        decided.threshold, decided._rankings = threshold, self._rankings
        decided._ordered, decided._row_ranks = self._ordered, self._row_ranks
        return decided

    def like(self, rows: Rows) -> "Summary":
        """A summary of some of these rows, decided by the same threshold."""
        if rows.cluster is not None:  # numbered afresh, or each part would do work for every cluster of the whole
            rows = replace(rows, cluster=np.unique(rows.cluster, return_inverse=True)[1])
        part = Summary(rows)
        part.threshold = self.threshold
        return part

    @lazy
    def confusion(self) -> Confusion:
        """Not for multilabel rows. With two classes, index 1 is the positive one."""
        rows = self.rows
        assert rows.predicted is not None
        if self.task == "multiclass":
            return count_confusion(rows.truth, rows.predicted, len(self.classes.labels), rows.weights)
        return binary_confusion(self.counts, self.squares)

    @property
    def counts(self) -> Counts:
        """The four cells: scalars for two classes, otherwise an entry for each class or label."""
        if self.task == "binary":
            return self._binary[0]
        return self.confusion.counts if self.task == "multiclass" else self._label_counts

    @lazy
    def squares(self) -> Counts:
        """The sum of the squared weights in each of those cells."""
        rows = self.kind
        if rows.weights is None or not self.weighted:
            return self.counts
        if self.task == "multilabel":
            return count_indicators(rows.truth, rows.predicted, rows.weights.squares)
        return self._binary[1] if self.task == "binary" else self.confusion.of_squares().counts

    @lazy
    def sizes(self) -> ClassSizes:
        return class_sizes(self.rows)

    @property
    def support(self) -> Array:
        """The mass of each class or label; with two classes, of the positive one alone."""
        return self.sizes.mass

    @lazy
    def cell(self) -> Array:
        """Each row's index into `counts` with two classes, and into the confusion's cells with more."""
        rows = self.rows
        assert rows.predicted is not None
        if self.task == "binary":
            return binary_cell(rows.truth, rows.predicted)
        return self.confusion.cell_of(rows.truth, rows.predicted)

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
        """Whether all scores lie in [0, 1], and, one class a row among many, add up to 1."""
        lowest, highest = self.score_range
        if not 0 <= lowest <= highest <= 1:
            return False
        return self.task != "multiclass" or first_off_one(self.rows.known_scores) is None

    def rankings(self, balanced: bool = False) -> list[Ranking]:
        """One for two classes, else each class against the rest; `balanced` gives the classes equal mass."""
        balanced = balanced and self.task == "multiclass"
        if balanced not in self._rankings:
            if self.task != "binary" and not self._rankings:
                self._class_scores = _by_column(self.rows.known_scores)
            self._rankings[balanced] = parallel_map(partial(self._rank, self.mass(balanced)), self._ranked(), self.size)
        return self._rankings[balanced]

    def _rank(self, mass: Weights | None, index: int) -> Ranking:
        if mass is None:
            return rank(*self.against_rest(index))
        return rank_slabs(slabs_of(self.ordered(index), mass), self.count)

    def ordered(self, index: int) -> list[Ordered]:
        """The rows in the order of one of the rankings."""
        if index not in self._ordered:
            self._ordered[index] = sort_with_rows(*self.against_rest(index))
        return self._ordered[index]

    @lazy
    def grids(self) -> list[ThresholdGrid]:
        keep = [] if self.threshold is None else [self.threshold]
        return parallel_map(lambda ranking: threshold_grid(ranking, keep), self.rankings(), self.size)

    @lazy
    def grid_counts(self) -> list[ScoreCounts]:
        """The levels of each outline."""
        return [each.levels() for each in self.grids]

    def grid_is_complete(self, index: int) -> bool:
        return self.grids[index].whole

    def row_ranks(self, index: int) -> RowRanks:
        """Each row's place in one of the rankings."""
        if index not in self._row_ranks:
            self._row_ranks[index] = place(self.ordered(index))
        return self._row_ranks[index]

    def mass(self, balanced: bool = False) -> Weights | None:
        if balanced and self.task == "multiclass":
            return self.remember(balanced_weights, lambda: balanced_weights(self.rows, self.support))
        return self.rows.weights

    def sums(self, key: Hashable, formula: RowFormula) -> Sums:
        """The sums of a value that each row has, remembered under `key`."""

        def block(rows: slice) -> Sums:
            part = self.rows.take(rows)
            return sum_rows(formula(part), part.weights)

        if key not in self._sums:
            self._sums[key] = merge_sums(map_blocks(block, len(self.rows), BLOCK // 2))
        return self._sums[key]

    @lazy
    def both_classes(self) -> "Summary":
        """Two-class predictions with neither class singled out, for averages over both."""
        rows, (labels, positive) = self.rows, self.classes
        assert rows.predicted is not None
        classes = Classes(labels if positive else labels[::-1])
        truth, predicted = rows.truth.view(np.uint8), rows.predicted.view(np.uint8)
        return Summary(Rows(classes, truth, predicted, None, rows.weights, rows.cluster))

    @lazy
    def top_label(self) -> "Summary":
        """Of many classes, the highest score as a forecast that its class is the right one."""
        rows = self.rows
        assert rows.scores is not None
        top = rows.scores.argmax(1)
        highest = rows.scores[np.arange(len(rows)), top]
        return Summary(Rows(ZERO_AND_ONE, top == rows.truth, None, highest, rows.weights, rows.cluster))

    @lazy
    def flattened(self) -> "Summary":
        """Each (row, class) pair as a two-class row of its own, for micro averages. Rows become clusters."""
        rows, width = self.rows, len(self.classes.labels)
        assert rows.scores is not None
        source = np.arange(len(rows)).repeat(width)
        cluster = source if rows.cluster is None else rows.cluster[source]
        mass = rows.weights and rows.weights.take(source)
        return Summary(Rows(ZERO_AND_ONE, rows.outcomes().ravel(), None, rows.scores.ravel(), mass, cluster))

    @lazy
    def _binary(self) -> tuple[Counts, Counts]:
        assert self.rows.predicted is not None
        return count_flags(self.rows.truth, self.rows.predicted, self.rows.weights)

    @lazy
    def _label_counts(self) -> Counts:
        return count_indicators(self.rows.truth, self.rows.predicted, amounts_of(self.rows.weights))

    def entries(self, index: int) -> int | slice:
        """Where one ranking's own lie in a vector with an entry for each class, or each stacked segment."""
        return slice(None) if self.stacked else index

    def _ranked(self) -> range:
        return range(1 if self.task == "binary" else len(self.classes.labels))

    def against_rest(self, index: int) -> tuple[Array, Array]:
        """The scores of one of the rankings, and which rows are its positives."""
        rows = self.rows
        scores = self._class_scores
        assert scores is not None
        return (scores, rows.truth) if self.task == "binary" else (scores[:, index], rows.is_class(index))


def _by_column(matrix: Array) -> Array:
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

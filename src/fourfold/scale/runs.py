"""A ranking of rows in parts that needs no shuffle, for a class with few positives.

Each part is ranked against the positives' scores. The negatives between two of those form a *run*, which counts as one
level, since no ranking metric sees inside it.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import add
from typing import NamedTuple

import numpy as np

from fourfold.inputs.encoding import look_up
from fourfold.inputs.rows import Rows, Weights
from fourfold.scale.executor import Executor, Parts, Result, itself
from fourfold.scale.ranges import Column, RankingInParts, count_above
from fourfold.summaries.aggregate import tally
from fourfold.summaries.grid import WHOLE
from fourfold.summaries.ranking import Ranking, Slab
from fourfold.summaries.row_ranks import LevelFormula, RowRanks
from fourfold.summaries.score_counts import ScoreCounts, Totals, stored_levels
from fourfold.summaries.sort import sort_with_rows
from fourfold.threads import lazy
from fourfold.types import Array


class _Levels(NamedTuple):
    """Each level's lowest score, and the mass and squared weights of its positives and negatives. Some are empty."""

    scores: Array
    mass: Array
    squares: Array | None

    def occupied(self) -> tuple[Array, ScoreCounts]:
        """The positions of the levels that have rows, and their counts."""
        kept = (self.mass[0] + self.mass[1]).nonzero()[0]
        positives, negatives = self.mass.take(kept, 1)
        squares = None if self.squares is None else tuple(self.squares.take(kept, 1))
        return kept, stored_levels(self.scores.take(kept), positives, negatives, squares)


def find_runs(executor: Executor, column: Column) -> Parts:
    """Find each part's `RowRanks` among levels that all parts share: a run, a positive's score, a run, and so on."""
    parts, read = column
    positives = executor.reduce(lambda *held: _positives(read(*held)), lambda own: np.unique(np.hstack(own)), *parts)
    return executor.map(lambda *held: _placed(read(*held), positives[::-1]), *parts)


class RunRanking(RankingInParts):
    """Adds up the `runs` of the rows in `parts`, with the weights that `weigh` gives them.

    `in_full` makes a ranking of every distinct score, for the formulas that tell the negatives of a run apart.
    """

    def __init__(
        self,
        executor: Executor,
        runs: Parts,
        parts: Parts,
        weigh: Callable[[Rows], Weights | None],
        rows: int,
        in_full: Callable[[], RankingInParts],
    ) -> None:
        levels = executor.reduce(lambda own, part: _tallied(own, weigh(part)), _merged, runs, parts)
        counts = levels.occupied()[1]
        super().__init__(Totals(*(each.item() for each in counts.totals)), rows)
        self._executor, self._runs, self._rank_in_full = executor, runs, in_full
        self.few_levels, self._levels = len(counts) <= WHOLE, executor.scatter([levels])
        if not self.few_levels:  # those of all the classes would not fit in memory together
            self._levels = executor.map(itself, self._levels)

    def map(self, function: Callable[[Slab], Result]) -> list[Result]:
        return [self._executor.reduce(lambda own: function(own.occupied()[1]), lambda one: one[0], self._levels)]

    def at_levels(self, formula: LevelFormula) -> Parts:
        if formula.every_level:
            return self._in_full.at_levels(formula)
        table = list(self._executor.defer(partial(_table, formula, self), self._levels)) * len(self._runs)
        return self._executor.defer(lambda own, values: look_up(values.ravel(), own.cell), self._runs, table)

    @lazy
    def _in_full(self) -> RankingInParts:
        return self._rank_in_full()


def _positives(rows: Rows) -> Array:
    return np.unique(rows.known_scores[rows.truth])


def _placed(rows: Rows, positives: Array) -> RowRanks:
    """Place each row among the descending `positives`. An empty level gets the highest score there is."""
    order = np.concatenate([each.rows for each in sort_with_rows(rows.known_scores)])
    scores = rows.known_scores.take(order)
    ends = np.append(np.column_stack(count_above(scores, positives)), len(scores))
    sizes, cell = np.diff(ends, prepend=0), np.empty(len(rows), np.min_scalar_type(2 * len(ends)))
    cell[order] = np.arange(len(ends), 2 * len(ends), dtype=cell.dtype).repeat(sizes)
    cell[rows.truth] -= cell.dtype.type(len(ends))
    highest = np.inf if scores.dtype.kind == "f" else np.iinfo(scores.dtype).max
    return RowRanks(np.where(sizes > 0, scores.take(ends - 1) + 0, scores.dtype.type(highest)), cell)


def _tallied(own: RowRanks, weights: Weights | None) -> _Levels:
    mass, squares = tally(own.cell, 2 * len(own.scores), weights)
    # The scores are copied, or they would keep the whole part in memory.
    return _Levels(own.scores.copy(), mass.reshape(2, -1), None if squares is mass else squares.reshape(2, -1))


def _merged(parts: Sequence[_Levels]) -> _Levels:
    scores, mass, squares = zip(*parts, strict=True)
    return _Levels(reduce(np.minimum, scores), reduce(add, mass), None if squares[0] is None else reduce(add, squares))


def _table(formula: LevelFormula, ranking: Ranking, levels: _Levels) -> Array:
    """The formula's value in each cell of a `RowRanks`."""
    table, (kept, counts) = np.zeros(levels.mass.shape), levels.occupied()
    table[:, kept] = formula.within(counts, ranking)
    return table

"""Finding rows again in a ranking, as paired, clustered and resampled inference must."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fourfold.inputs.rows import Weights
from fourfold.summaries.aggregate import add_up_replicates, tally
from fourfold.summaries.ranking import Ranking, Slab
from fourfold.summaries.score_counts import ScoreCounts, Steps, stored_levels
from fourfold.summaries.slabs import runs_of
from fourfold.summaries.sort import Ordered
from fourfold.threads import parallel_map
from fourfold.types import Array

_STRETCH = 256


class RowRanks(NamedTuple):
    """Each row's place in a ranking: its level, plus the number of levels if it is negative."""

    scores: Array
    cell: Array

    def levels(self, mass: Weights | None) -> ScoreCounts:
        total, squares = (both.reshape(2, -1) for both in tally(self.cell, 2 * len(self.scores), mass))
        return stored_levels(self.scores, total[0], total[1], tuple(squares))

    def reweighted(self, amounts: Array) -> ScoreCounts:
        """The levels of each replicate, given its amount of each row."""
        total = add_up_replicates(self.cell, 2 * len(self.scores), amounts)
        return stored_levels(self.scores, total[:, : len(self.scores)], total[:, len(self.scores) :])


def place(orders: Sequence[Ordered]) -> RowRanks:
    """Find each row's level in the ranking that these sorted stretches make."""
    firsts = [np.arange(len(order.rows)) if order.starts is None else order.starts for order in orders]
    cell, above = np.empty(len(orders[0].source), np.intp), np.cumsum([0, *map(len, firsts)])

    def fill(index: int) -> Array:
        order = orders[index]
        cell[order.rows] = order.levels(above[index]) + above[-1] * ~order.flags
        return order.scores(firsts[index])

    return RowRanks(np.concatenate(parallel_map(fill, range(len(orders)))), cell)


def place_in_runs(orders: Sequence[Ordered]) -> RowRanks:
    """Like `place`, with each run of negatives as one level. If positives are rare, a row then takes a byte or two."""
    ends = [run_ends(order.flags, order.starts) for order in orders]
    above = np.cumsum([0, *map(len, ends)])
    cell = np.empty(len(orders[0].source), np.min_scalar_type(2 * above[-1]))
    for order, own, first in zip(orders, ends, above, strict=False):
        levels = np.arange(first + above[-1], first + above[-1] + len(own), dtype=cell.dtype)
        cell[order.rows] = levels.repeat(np.diff(own, prepend=-1))
        cell[order.rows[order.flags]] -= cell.dtype.type(above[-1])
    return RowRanks(np.concatenate([order.scores(own) for order, own in zip(orders, ends, strict=True)]), cell)


def run_ends(flags: Array, starts: Array | None) -> Array:
    """The last of the sorted rows in each level that has a positive, and in each run of negatives between those."""
    at, last = flags.nonzero()[0], len(flags) - 1
    if starts is None:
        before, ends = at - 1, at
    else:
        following = starts.searchsorted(at, "right")
        before, ends = (
            starts[following - 1] - 1,
            np.where(following < len(starts), starts.take(following, mode="clip") - 1, last),
        )
    marks = np.sort(np.concatenate([before, ends, [last]]))
    return marks[np.diff(marks, prepend=-1) > 0]


def reached(orders: Sequence[Ordered], thresholds: Array) -> Array:
    """How many of the ascending thresholds each row's score reaches."""
    counts = np.empty(len(orders[0].source), np.int32)

    def fill(order: Ordered) -> None:
        # Fetching scores by row is slow, so only those of stretches that hold a threshold are fetched.
        size = len(order.rows)
        ends = thresholds.searchsorted(order.scores(np.arange(0, size + _STRETCH, _STRETCH).clip(0, size - 1)), "right")
        own = ends[:-1].astype(counts.dtype).repeat(_STRETCH)[:size]
        mixed = (ends[:-1] != ends[1:]).repeat(_STRETCH)[:size].nonzero()[0]
        own[mixed] = thresholds.searchsorted(order.scores(mixed), "right")
        counts[order.rows] = own

    parallel_map(fill, orders)
    return counts


class LevelFormula(NamedTuple):
    """A value for the positives and one for the negatives at each level, as two rows.

    `within` gives them from one slab alone. Where a slab adds to every level above it too, `upwards`
    gives those two amounts. `every_level` says that it tells apart negatives with no positive between them.
    """

    within: Callable[[ScoreCounts, Ranking], Array]
    upwards: Callable[[Steps, Ranking], Array] | None = None
    every_level: bool = False

    def from_below(self, ranking: Ranking, slabs: int) -> Array:
        """What the slabs under each add to it."""
        added, upwards = np.zeros((slabs, 2, 1)), self.upwards
        if upwards is not None and slabs > 1:
            each = ranking.map(lambda slab: upwards(slab.steps(), ranking))
            added[:-1, :, 0] = np.cumsum(each[:0:-1], 0)[::-1]
        return added


def at_each_row(formula: LevelFormula, orders: Sequence[Ordered], ranking: Ranking) -> Array:
    """The formula at each row's level in the ranking, which has a slab for each of the orders."""
    return at_rows_of_slabs(formula, orders, ranking.slabs, formula.from_below(ranking, len(orders)), ranking)


def at_rows_of_slabs(
    formula: LevelFormula,
    orders: Sequence[Ordered],
    slabs: Sequence[Slab],
    from_below: Array | Sequence[Array],
    ranking: Ranking,
) -> Array:
    """The same for some of a ranking's slabs, one at a time, so that only the result is as long as the rows."""
    values = np.empty(len(orders[0].source))

    def fill(index: int) -> None:
        order, by_run = orders[index], orders[index].starts is None and not formula.every_level
        table = formula.within(slabs[index].runs() if by_run else slabs[index].levels(), ranking)
        if formula.upwards is not None:
            table += from_below[index]
        cell = runs_of(order.flags) if by_run else order.levels()
        cell += table.shape[1] * ~order.flags
        values[order.rows.astype(np.intp, copy=False)] = table.take(cell, mode="wrap")  # the quickest way

    parallel_map(fill, range(len(slabs)))
    return values

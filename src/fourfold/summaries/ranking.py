"""A ranking: all rows in order of score, cut into slabs.

Each slab knows the mass above it, so a ranking metric is a sum or a maximum over slabs, wherever
they live: in memory, on disk or on other machines.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np

from fourfold.inputs.rows import Weights, amounts_of
from fourfold.summaries.score_counts import ScoreCounts, Steps, Totals, stored_levels
from fourfold.summaries.slabs import UnweightedSlab, WeightedSlab
from fourfold.summaries.sort import Ordered, sort_each_line, sort_with_flags, sort_with_rows
from fourfold.threads import BLOCK, parallel_map
from fourfold.types import Array

Result = TypeVar("Result")


class Slab(Protocol):
    """The rows in one range of scores."""

    def __len__(self) -> int:
        """The number of distinct scores."""

    def steps(self) -> Steps: ...

    def levels(self) -> ScoreCounts: ...

    def runs(self) -> ScoreCounts:
        """`Runs` if there are no ties, and otherwise the levels."""

    def ends(self) -> Array:
        """The highest and the lowest score."""


class Ranking:
    """Slabs from the highest scores down, with the total mass of each class and the number of rows."""

    __slots__ = ("negatives", "positives", "rows", "slabs")

    def __init__(self, slabs: Sequence[Slab], totals: Totals, rows: int | Array) -> None:
        self.slabs, self.rows = slabs, rows
        self.positives, self.negatives = totals

    def apply(self, formula: Callable[..., Any], arguments: Mapping[str, float]) -> Any:
        """The value of a metric's formula on this ranking."""
        return formula(self, **arguments)

    def map(self, function: Callable[[Slab], Result]) -> list[Result]:
        return parallel_map(function, self.slabs)

    def sum(self, function: Callable[[Steps], Any]) -> Any:
        if type(self.slabs) is tuple and len(self.slabs) == 1:  # small calls are nearly all overhead
            return function(self.slabs[0].steps())
        return sum(self.map(lambda slab: function(slab.steps())))

    def max(self, function: Callable[[Steps], Array]) -> Any:
        """The largest value over the steps, and at least 0."""
        return np.max(self.map(lambda slab: function(slab.steps()).max(-1, initial=0)), axis=0)

    def score_range(self) -> tuple[float, float]:
        return self.slabs[-1].ends()[1].item(), self.slabs[0].ends()[0].item()


def rank(scores: Array, flags: Array, mass: Weights | None = None) -> Ranking:
    """Rank checked scores; `flags` marks the positives."""
    if mass is None and len(scores) <= BLOCK:
        keys = sort_with_flags(scores, flags)
        slab = UnweightedSlab(keys, keys.flags())
        return Ranking((slab,), slab.own, len(scores))
    rows = len(scores) if mass is None or mass.count is None else int(mass.count.sum())
    return rank_slabs(cut_slabs(scores, flags, mass), rows)


def rank_slabs(slabs: Sequence[UnweightedSlab | WeightedSlab], rows: int) -> Ranking:
    return Ranking(slabs, stack_slabs(slabs), rows)


def ranking_of(levels: ScoreCounts, rows: int) -> Ranking:
    return Ranking((levels,), levels.totals, rows)


def rank_each_row(scores: Array, flags: Array, mass: Weights | None = None) -> Ranking:
    """A ranking of the columns within each row of a matrix, with the rows as its leading axis."""
    order, ordered = sort_each_line(scores)
    flags = flags.take(order)
    repeats = np.zeros(scores.shape, bool)
    np.equal(ordered[:, 1:], ordered[:, :-1], repeats[:, 1:])
    tied = np.flatnonzero(repeats)
    ties = np.flatnonzero(np.diff(tied, prepend=-2) > 1)

    def by_level(amounts: Array | None) -> list[Array]:
        """The mass of a tie goes to its first entry, and the others stay empty."""
        own = np.int64(1) if amounts is None else amounts.take(order)
        both = [positives := own * flags, own - positives]
        for flat in map(np.ravel, both if len(tied) else ()):
            flat[tied[ties] - 1] += np.add.reduceat(flat[tied], ties)
            flat[tied] = 0
        return both

    positives, negatives = by_level(amounts_of(mass))
    squares = None if mass is None or mass.weight is None else by_level(mass.squares)
    return ranking_of(stored_levels(ordered, positives, negatives, squares), scores.shape[1])


def cut_slabs(scores: Array, flags: Array, mass: Weights | None) -> Sequence[UnweightedSlab | WeightedSlab]:
    if mass is None:
        return parallel_map(lambda keys: UnweightedSlab(keys, keys.flags()), sort_with_flags(scores, flags).cut())
    return slabs_of(sort_with_rows(scores, flags), mass)


def slabs_of(orders: Sequence[Ordered], mass: Weights | None) -> Sequence[UnweightedSlab | WeightedSlab]:
    if mass is None:
        return [UnweightedSlab(order, order.flags) for order in orders]
    mass.total  # noqa: B018  (computed once, before the threads ask)
    return parallel_map(lambda order: WeightedSlab(order, mass), orders)


def stack_slabs(slabs: Sequence[UnweightedSlab | WeightedSlab]) -> Totals:
    """Tell each slab the mass above it, and return the mass down to the last."""
    above = Totals()
    for slab in slabs:
        slab.above = above
        above = Totals(above.positives + slab.own.positives, above.negatives + slab.own.negatives)
    return above

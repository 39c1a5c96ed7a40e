"""A ranking: all rows in order of score, cut into slabs.

Each slab knows the mass above it, so a ranking metric is a sum or a maximum over slabs, wherever
they live: in memory, on disk or on other machines.
"""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np

from fourfold.inputs.rows import Mass
from fourfold.summaries.levels import Levels, Steps, Totals, stored_levels
from fourfold.summaries.slabs import MassSlab, PlainSlab
from fourfold.summaries.sorting import Ordered, sort_with_flags, sort_with_rows
from fourfold.threads import BLOCK, parallel_map
from fourfold.types import Array

Result = TypeVar("Result")


class Slab(Protocol):
    """The rows in one range of scores."""

    def steps(self) -> Steps: ...

    def levels(self) -> Levels: ...

    def ends(self) -> Array:
        """The highest and the lowest score."""


class Ranking:
    """Slabs from the highest scores down, with the total mass of each class and the number of rows."""

    __slots__ = ("negatives", "positives", "rows", "slabs")

    def __init__(self, slabs: Sequence[Slab], totals: Totals, rows: int) -> None:
        self.slabs, self.rows = slabs, rows
        self.positives, self.negatives = totals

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


def rank(scores: Array, flags: Array, mass: Mass | None = None) -> Ranking:
    """Rank checked scores; `flags` marks the positives."""
    if mass is None and len(scores) <= BLOCK:
        keys = sort_with_flags(scores, flags)
        slab = PlainSlab(keys, keys.flags())
        return Ranking((slab,), slab.own, len(scores))
    slabs = cut_slabs(scores, flags, mass)
    rows = len(scores) if mass is None or mass.count is None else int(mass.count.sum())
    return Ranking(slabs, stack_slabs(slabs), rows)


def ranking_of(levels: Levels, rows: int) -> Ranking:
    return Ranking((levels,), levels.totals, rows)


def rank_each_row(scores: Array, flags: Array) -> Ranking:
    """A ranking of the columns within each row of a matrix, with the rows as its leading axis."""
    order = scores.argsort(1)[:, ::-1]
    ordered, flags = np.take_along_axis(scores, order, 1), np.take_along_axis(flags, order, 1)
    last = np.ones(scores.shape, bool)
    last[:, :-1] = ordered[:, 1:] != ordered[:, :-1]
    # The mass of a tie goes to its last entry, and the others stay empty.
    masses = (np.diff(np.maximum.accumulate(each.cumsum(1) * last, 1), prepend=0) for each in (flags, ~flags))
    return ranking_of(stored_levels(ordered, *masses), scores.shape[1])  # type: ignore[arg-type]


def cut_slabs(scores: Array, flags: Array, mass: Mass | None) -> Sequence[PlainSlab | MassSlab]:
    if mass is None:
        return parallel_map(lambda keys: PlainSlab(keys, keys.flags()), sort_with_flags(scores, flags).cut())
    return slabs_of(sort_with_rows(scores, flags), mass)


def slabs_of(orders: Sequence[Ordered], mass: Mass | None) -> Sequence[PlainSlab | MassSlab]:
    if mass is None:
        return [PlainSlab(order, order.flags) for order in orders]
    mass.total  # noqa: B018  (computed once, before the threads ask)
    return parallel_map(lambda order: MassSlab(order, mass), orders)


def stack_slabs(slabs: Sequence[PlainSlab | MassSlab]) -> Totals:
    """Tell each slab the mass above it, and return the mass down to the last."""
    above = Totals()
    for slab in slabs:
        slab.above = above
        above = Totals(above.positives + slab.own.positives, above.negatives + slab.own.negatives)
    return above

"""A ranking: all rows in order of score, cut into slabs.

Each slab knows the mass above it, so a ranking metric is a sum or a maximum over slabs, wherever
they live: in memory, on disk or on other machines.
"""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np

from fourfold.inputs.rows import Mass
from fourfold.summaries.levels import Levels, Steps, Totals, stored_levels
from fourfold.summaries.sorting import Keys, Ordered, sort_with_flags, sort_with_rows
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
        slab = KeySlab(sort_with_flags(scores, flags))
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


def cut_slabs(scores: Array, flags: Array, mass: Mass | None) -> Sequence["KeySlab | MassSlab"]:
    if mass is None:
        return parallel_map(KeySlab, sort_with_flags(scores, flags).cut())
    mass.total  # noqa: B018  (computed once, before the threads ask)
    return parallel_map(lambda ordered: MassSlab(ordered, scores, mass), sort_with_rows(scores, flags))


def stack_slabs(slabs: Sequence["KeySlab | MassSlab"], above: Totals = Totals()) -> Totals:  # noqa: B008
    """Tell each slab the mass above it, and return the mass down to the last."""
    for slab in slabs:
        slab.above = above
        above = Totals(above.positives + slab.own.positives, above.negatives + slab.own.negatives)
    return above


_NOTHING = Totals()


class KeySlab:
    """Rows that each count once, as sorted keys."""

    __slots__ = ("above", "flags", "keys", "own")

    def __init__(self, keys: Keys) -> None:
        self.keys, self.flags, self.above = keys, keys.flags(), _NOTHING
        positives = int(np.count_nonzero(self.flags))
        self.own = Totals(positives, len(self.flags) - positives)

    def ends(self) -> Array:
        return self.keys.scores(np.array([0, len(self.flags) - 1]))

    def steps(self) -> Steps:
        changes = self._changes()
        if changes is not None:
            return self._levels(changes)
        rows = self.flags.nonzero()[0]
        above_positives, above_negatives = self.above
        tp = np.arange(above_positives + 1, above_positives + 1 + len(rows))
        fp = rows - tp
        fp += above_positives + above_negatives + 1
        return Steps(tp, fp, 1, 0, lambda at: self.keys.scores(rows[at]))

    def levels(self) -> Levels:
        return self._levels(self._changes())

    def _changes(self) -> Array | None:
        """The last row of each distinct score, or None if every row is one."""
        keys, split, _ = self.keys
        rows = len(keys)
        if rows > BLOCK and keys[0] ^ keys[-1] <= 1:
            return np.array([rows - 1])
        differences = keys[1:] ^ keys[:-1]
        if 0 < split < rows:
            differences[split - 1] = 2
        if rows == 1 or differences[differences.argmin()] > 1:
            return None
        last = np.ones(rows, bool)
        np.greater(differences, 1, last[:-1])
        return last.nonzero()[0]

    def _levels(self, last: Array | None) -> Levels:
        if last is None:
            positives = self.flags.astype(np.int64)
            tp = positives.cumsum()
            running = tp, np.arange(1, len(tp) + 1) - tp
            return Levels(self.keys.scores, positives, 1 - positives, self.above, running=running)
        tp = self.flags.astype(np.int64).cumsum().take(last) if len(last) > 1 else np.array([self.own.positives])
        fp = last + 1 - tp
        positives, negatives = tp.copy(), fp.copy()
        positives[1:] -= tp[:-1]
        negatives[1:] -= fp[:-1]
        return Levels(lambda at: self.keys.scores(last[at]), positives, negatives, self.above, running=(tp, fp))


class MassSlab:
    """Rows with weights or counts, in order of score. The mass of the positives is kept apart from the rest."""

    __slots__ = ("above", "at", "mass", "negatives", "ordered", "own", "positives", "scores")

    def __init__(self, ordered: Ordered, scores: Array, mass: Mass) -> None:
        self.ordered, self.scores, self.mass, self.above = ordered, scores, mass, _NOTHING
        self.at = ordered.flags.nonzero()[0]
        self.positives, self.negatives = self._parted(mass.total)
        self.own = Totals(self.positives.sum().item(), self.negatives.sum().item())

    def ends(self) -> Array:
        return self._scores(self.ordered.rows[[0, -1]])

    def steps(self) -> Steps:
        if self.ordered.starts is not None or not len(self.at):
            return self.levels()
        tp, fp = self.positives.cumsum(), self.negatives.cumsum().take(self.at)
        tp, fp = tp + self.above.positives, fp + self.above.negatives
        return Steps(tp, fp, self.positives, 0, lambda at: self._scores(self.ordered.rows[self.at[at]]))

    def levels(self) -> Levels:
        rows, _, starts = self.ordered
        positives, negatives = self._by_level(self.positives, self.negatives)
        running = positives.cumsum(), negatives.cumsum()
        if len(rows) < len(self.scores) and min(positives.min(), negatives.min()) >= 0:
            # The next slab starts from `own`, which rounds differently. End there too, or a curve would dip.
            for sums, end in zip(running, self.own, strict=True):
                sums[sums.searchsorted(min(sums[-1], end)) :] = end
        squares = None if self.mass.weight is None else lambda: self._by_level(*self._parted(self.mass.squares))
        firsts = rows if starts is None else rows.take(starts)
        return Levels(lambda at: self._scores(firsts.take(at)), positives, negatives, self.above, squares, running)

    def _scores(self, rows: Array) -> Array:
        return np.asarray(self.scores[rows] + 0)  # adding zero turns -0.0 into 0.0

    def _parted(self, amounts: Array) -> tuple[Array, Array]:
        """The amounts of the positives, and of all rows with those set to 0."""
        negatives = amounts.take(self.ordered.rows, mode="wrap")  # the quickest mode
        positives = negatives.take(self.at)
        negatives[self.at] = 0
        return positives, negatives

    def _by_level(self, positives: Array, negatives: Array) -> tuple[Array, Array]:
        spread = np.zeros(len(negatives), negatives.dtype)
        spread[self.at] = positives
        if (starts := self.ordered.starts) is None:
            return spread, negatives
        return np.add.reduceat(spread, starts), np.add.reduceat(negatives, starts)

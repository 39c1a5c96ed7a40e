"""Slabs in memory: a stretch of sorted rows, counted into steps or levels when asked."""

import numpy as np

from fourfold.inputs.rows import Weights
from fourfold.summaries.score_counts import Runs, ScoreCounts, Steps, Totals, running_sum, running_sums
from fourfold.summaries.sort import Ordered, PackedScores
from fourfold.types import Array

_NOTHING = Totals()


def runs_of(flags: Array) -> Array:
    """Each row's entry in `Runs`: the positives above it."""
    runs = np.zeros(len(flags), np.intp)
    runs[1:] = flags[:-1]
    return runs.cumsum(out=runs)


def no_scores(_: Array) -> Array:
    """Stands in for the scores of counts that do not keep them."""
    raise TypeError("These counts have no single score.")


class UnweightedSlab:
    """Rows that each count once."""

    __slots__ = ("_untied", "above", "flags", "order", "own")

    def __init__(self, order: PackedScores | Ordered, flags: Array) -> None:
        self.order, self.flags, self.above = order, flags, _NOTHING
        self._untied = False
        positives = int(np.count_nonzero(self.flags))
        self.own = Totals(positives, len(self.flags) - positives)

    def __len__(self) -> int:
        return len(self.flags if (lasts := self.lasts()) is None else lasts)

    def lasts(self) -> Array | None:
        """The last row of each distinct score, or None if every row is one. Only that answer is worth its memory."""
        if self._untied:
            return None
        lasts = self.order.lasts()
        self._untied = lasts is None
        return lasts

    def ends(self) -> Array:
        return self.order.scores(np.array([0, len(self.flags) - 1]))

    def steps(self) -> Steps:
        if (lasts := self.lasts()) is not None:
            return self._levels(lasts)
        rows = self.flags.nonzero()[0]
        above_positives, above_negatives = self.above
        tp = np.arange(above_positives + 1, above_positives + 1 + len(rows))
        fp = rows - tp
        fp += above_positives + above_negatives + 1
        return Steps(tp, fp, 1, 0, lambda at: self.order.scores(rows[at]))

    def levels(self) -> ScoreCounts:
        return self._levels(self.lasts())

    def runs(self) -> ScoreCounts:
        if (lasts := self.lasts()) is not None:
            return self._levels(lasts)
        ends = np.append(self.flags.nonzero()[0], len(self.flags))
        tp, positives = np.arange(1.0, len(ends) + 1), np.ones(len(ends))
        fp = ends + 1 - tp
        tp[-1], positives[-1] = tp[-1] - 1, 0
        return Runs(no_scores, positives, np.diff(fp, prepend=0.0), self.above, running=(tp, fp))

    def _levels(self, last: Array | None) -> ScoreCounts:
        if last is None:
            positives = self.flags.astype(np.int64)
            tp = positives.cumsum()
            running = tp, np.arange(1, len(tp) + 1) - tp
            return ScoreCounts(self.order.scores, positives, 1 - positives, self.above, running=running)
        tp = self.flags.astype(np.int64).cumsum().take(last) if len(last) > 1 else np.array([self.own.positives])
        fp = last + 1 - tp
        positives, negatives = tp.copy(), fp.copy()
        positives[1:] -= tp[:-1]
        negatives[1:] -= fp[:-1]
        return ScoreCounts(lambda at: self.order.scores(last[at]), positives, negatives, self.above, running=(tp, fp))


class WeightedSlab:
    """Rows with weights or counts, in order of score. The mass of the positives is kept apart from the rest."""

    __slots__ = ("above", "at", "mass", "negatives", "order", "own", "positives")

    def __init__(self, order: Ordered, mass: Weights) -> None:
        self.order, self.mass, self.above = order, mass, _NOTHING
        self.at = order.flags.nonzero()[0]
        self.positives, self.negatives = self._parted(mass.total)
        self.own = Totals(self.positives.sum().item(), self.negatives.sum().item())

    def __len__(self) -> int:
        return len(self.order.rows if self.order.starts is None else self.order.starts)

    def ends(self) -> Array:
        return self.order.scores(np.array([0, -1]))

    def steps(self) -> Steps:
        if self.order.starts is not None or not len(self.at):
            return self.levels()
        tp, fp = running_sum(self.positives), running_sum(self.negatives).take(self.at)
        tp, fp = tp + self.above.positives, fp + self.above.negatives
        return Steps(tp, fp, self.positives, 0, lambda at: self.order.scores(self.at[at]))

    def levels(self) -> ScoreCounts:
        rows, _, starts, source = self.order
        positives, negatives = self._by_level(self.positives, self.negatives)
        running = running_sums(positives, negatives)
        if len(rows) < len(source) and min(positives.min(), negatives.min()) >= 0:
            # The next slab starts from `own`, which rounds differently. End there too, or a curve would dip.
            for sums, end in zip(running, self.own, strict=True):
                sums[sums.searchsorted(min(sums[-1], end)) :] = end
        squares = None if self.mass.weight is None else lambda: self._by_level(*self._squares())
        scores = self.order.scores if starts is None else lambda at: self.order.scores(starts.take(at))
        return ScoreCounts(scores, positives, negatives, self.above, squares, running)

    def runs(self) -> ScoreCounts:
        if self.order.starts is not None:
            return self.levels()
        squares = None if self.mass.weight is None else lambda: self._by_run(*self._squares())
        return Runs(no_scores, *self._by_run(self.positives, self.negatives), self.above, squares)

    def _squares(self) -> tuple[Array, Array]:
        if self.mass.count is self.mass.pooled_squares is None:  # no need to fetch them row by row
            return self.positives * self.positives, self.negatives * self.negatives
        return self._parted(self.mass.squares)

    def _parted(self, amounts: Array) -> tuple[Array, Array]:
        """The amounts of the positives, and of all rows with those set to 0."""
        negatives = amounts.take(self.order.rows, mode="wrap")  # the quickest mode
        positives = negatives.take(self.at)
        negatives[self.at] = 0
        return positives, negatives

    def _by_run(self, positives: Array, negatives: Array) -> tuple[Array, Array]:
        return np.append(positives, 0), np.bincount(runs_of(self.order.flags), negatives, len(positives) + 1)

    def _by_level(self, positives: Array, negatives: Array) -> tuple[Array, Array]:
        spread = np.zeros(len(negatives), negatives.dtype)
        spread[self.at] = positives
        if (starts := self.order.starts) is None:
            return spread, negatives
        return np.add.reduceat(spread, starts), np.add.reduceat(negatives, starts)

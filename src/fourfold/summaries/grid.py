"""The threshold grid of a ranking: a few thousand of its thresholds, each with its exact counts.

Curves are drawn from it, and resampling reweights its cells in place of the rows. It holds every corner of
the ROC curve's hull, so the cheapest threshold at any price is among them. It depends on the
data alone, not on how they were cut into batches or slabs.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fourfold.summaries.hull import upper_hull
from fourfold.summaries.ranking import Ranking, Slab
from fourfold.summaries.score_counts import ScoreCounts, Steps, Totals, reaching, stored_levels
from fourfold.summaries.slabs import UnweightedSlab
from fourfold.types import Array

# A ranking with no more distinct scores than this has all of them in its grid.
WHOLE = 4096
# Shares of each class at which to keep a threshold: evenly, and ever closer towards both ends,
# where precision moves fastest and strict constraints bind.
_TAIL = np.geomspace(1e-9, 0.031, 200)
_SHARES = np.sort(np.concatenate([(np.arange(509) + 0.618) / 509, _TAIL, 1 - _TAIL[::4]]))
# Round probabilities are kept too, so that calibration bins are exact.
_ROUND = [step / 20 for step in range(1, 20)]
# In the search for the hull, one step of the curve in this many is sampled first.
_STRIDE = 32


class ThresholdGrid(NamedTuple):
    """Each entry pools the scores from its threshold up to its `highest`. `whole` says none were pooled."""

    thresholds: Array
    highest: Array
    positives: Array
    negatives: Array
    positive_squares: Array
    negative_squares: Array
    score_sums: Array
    whole: bool

    def levels(self) -> ScoreCounts:
        squares = self.positive_squares, self.negative_squares
        return stored_levels(self.thresholds, self.positives, self.negatives, squares)


def threshold_grid(ranking: Ranking, keep: Sequence[float] = (), whole: float = WHOLE) -> ThresholdGrid:
    """Thin a ranking to a grid, from which the counts at each threshold in `keep` can be read exactly."""
    if ranking.rows <= min(whole, WHOLE) and len(ranking.slabs) == 1:
        return ranking.map(_whole_grid)[0]
    targets = _SHARES * ranking.positives, _SHARES * ranking.negatives
    slabs = ranking.map(partial(_grid_of_slab, targets=targets, keep=[*keep, *_ROUND], whole=whole))
    thresholds, highest, *amounts = map(np.concatenate, zip(*(slab.pooled for slab in slabs), strict=True))
    if sum(slab.levels for slab in slabs) <= whole:
        return ThresholdGrid._make([thresholds, highest, *amounts, True])
    # Each slab had to close its last pool; such a cut stays only if the data asked for it too.
    kept = np.concatenate([slab.kept for slab in slabs])
    firsts = np.cumsum([0, *(len(slab.kept) for slab in slabs[:-1])])
    kept[[first - 1 for first, slab in zip(firsts, slabs, strict=True) if slab.keep_previous]] = True
    last_above = reaching(thresholds, *keep, *_ROUND) - 1
    kept[last_above] = kept[-1] = True
    tp, fp = (np.append(0, each.cumsum()) for each in amounts[:2])
    kept[upper_hull(fp, tp)[1:] - 1] = True
    ends = kept.nonzero()[0]
    return ThresholdGrid._make([thresholds[ends], highest[_starts(ends)], *_pooled(amounts, ends), False])


def _whole_grid(slab: Slab) -> ThresholdGrid:
    scores = (levels := slab.levels()).scores
    return ThresholdGrid._make([scores, scores, *_amounts(levels, scores), True])


class _SlabGrid(NamedTuple):
    pooled: Sequence[Array]
    levels: int
    kept: Array
    keep_previous: bool


class _Levels:
    """What thinning asks about the levels of a slab."""

    def __init__(self, slab: Slab) -> None:
        self._levels = levels = slab.levels()
        self.steps: Steps = levels
        self.scores, self.above, self.totals = levels.scores, levels.above, levels.totals

    def reaching_tp(self, targets: Array) -> Array:
        """The first level at which the positives above amount to each target."""
        return self.steps.tp.searchsorted(_like(targets, self.steps.tp))

    def reaching_fp(self, targets: Array) -> Array:
        """The same for the negatives."""
        return self.steps.fp.searchsorted(_like(targets, self.steps.fp))

    def pooled(self, ends: Array) -> list[Array]:
        """The grid's amounts, in pools that end at these levels."""
        return _pooled(_amounts(self._levels, self.scores), ends)


class _SingleRows(_Levels):
    """The same where each level is one row. The places of the positives then give any count, with no running sums."""

    def __init__(self, slab: UnweightedSlab) -> None:
        self.steps, self.scores, self.above = slab.steps(), slab.order.scores(slice(None)), slab.above
        self.totals = Totals(slab.above.positives + slab.own.positives, slab.above.negatives + slab.own.negatives)
        self._rows = self.steps.tp + self.steps.fp - (sum(slab.above) + 1)

    def reaching_tp(self, targets: Array) -> Array:
        return np.asarray(self._rows.take(_like(targets, self._rows) - self.above.positives - 1))

    def reaching_fp(self, targets: Array) -> Array:
        return np.asarray(super().reaching_fp(targets) + _like(targets, self._rows) - self.above.negatives - 1)

    def pooled(self, ends: Array) -> list[Array]:
        starts = _starts(ends)
        positives = self._rows.searchsorted(ends, "right") - self._rows.searchsorted(starts)
        negatives = ends + 1 - starts - positives
        with np.errstate(invalid="ignore", over="ignore"):
            return [positives, negatives, positives, negatives, np.add.reduceat(self.scores, starts, dtype=float)]


def _grid_of_slab(slab: Slab, targets: tuple[Array, Array], keep: Sequence[float], whole: float) -> _SlabGrid:
    levels = _SingleRows(slab) if isinstance(slab, UnweightedSlab) and slab.lasts() is None else _Levels(slab)
    scores, size = levels.scores, len(levels.scores)
    of_tp, of_fp = (
        shares[(shares > above) & (shares <= total)]
        for shares, above, total in zip(targets, levels.above, levels.totals, strict=True)
    )
    # The level that reaches a target and the one before it: so the curve never strays between them.
    reached = np.concatenate([levels.reaching_tp(of_tp), levels.reaching_fp(of_fp)])
    marked = np.zeros(size + 1, bool)  # the extra entry stands for the level before this slab
    marked[reached] = marked[reached - 1] = True
    if size <= whole:
        ends = np.arange(size)
    else:
        cuts, bottom, top = marked[:size].copy(), scores[-1].item(), scores[0].item()
        cuts[reaching(scores, *(each for each in keep if bottom < each <= top)) - 1] = True
        cuts[levels.reaching_tp(_possible_corners(levels.steps, levels.above))] = cuts[-1] = True
        ends = cuts.nonzero()[0]
    return _SlabGrid((scores[ends], scores[_starts(ends)], *levels.pooled(ends)), size, marked[ends], marked[size])


def _possible_corners(steps: Steps, above: Totals) -> Array:
    """The true positives at a few steps. Each corner of the ranking's hull is among them, or ends a slab."""
    tp, fp = steps.tp, steps.fp
    if len(tp) <= _STRIDE:
        at = np.arange(len(tp))
    else:
        # Few steps reach the hull of a sample, and a run of them cannot if its top left corner does not.
        sampled_tp, sampled_fp = tp[::_STRIDE], fp[::_STRIDE]
        rough = upper_hull(sampled_fp, sampled_tp)
        height = partial(np.interp, xp=sampled_fp[rough], fp=sampled_tp[rough] * (1 - 1e-12))
        at = np.append(sampled_tp[1:] >= height(sampled_fp[:-1]), True).repeat(_STRIDE)[: len(tp)].nonzero()[0]
        at = at[tp[at] >= height(fp[at])]
    # The curve turns right only where it has just risen, and then moves along.
    rose = tp[at] > np.where(at, tp[at - 1], above.positives)
    moves = (fp.take(at + 1, mode="clip") > fp[at]) | (at == len(tp) - 1)
    return np.asarray(tp[at[rose & moves]])


def _starts(ends: Array) -> Array:
    return np.append(0, ends[:-1] + 1)


def _amounts(levels: ScoreCounts, scores: Array) -> tuple[Array, ...]:
    """The amounts of a grid that pools nothing."""
    with np.errstate(over="ignore"):
        score_sums = np.multiply(levels.positives + levels.negatives, scores, dtype=float)
    return levels.positives, levels.negatives, *levels.squares, score_sums


def _like(targets: Array, running: Array) -> Array:
    """Targets in the type of the counts, which `searchsorted` would otherwise convert whole."""
    return targets if running.dtype.kind == "f" else np.ceil(targets).astype(running.dtype)


def _pooled(amounts: Sequence[Array], ends: Array) -> list[Array]:
    """Each added up to each end. Without weights the squares are the masses themselves, and are added up once."""
    starts, distinct = _starts(ends), {id(amount): amount for amount in amounts}
    with np.errstate(invalid="ignore", over="ignore"):
        pooled = {key: np.add.reduceat(amount, starts) for key, amount in distinct.items()}
    return [pooled[id(amount)] for amount in amounts]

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
from fourfold.summaries.score_counts import ScoreCounts, reaching, stored_levels
from fourfold.types import Array

# A ranking with no more distinct scores than this has all of them in its grid.
WHOLE = 4096
# Shares of each class at which to keep a threshold: evenly, and ever closer towards both ends,
# where precision moves fastest and strict constraints bind.
_TAIL = np.geomspace(1e-9, 0.031, 200)
_SHARES = np.sort(np.concatenate([(np.arange(509) + 0.618) / 509, _TAIL, 1 - _TAIL[::4]]))
# Round probabilities are kept too, so that calibration bins are exact.
_ROUND = [step / 20 for step in range(1, 20)]
# In the search for the hull, one turn of the curve in this many is sampled first.
_STRIDE = 16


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
        scores, *amounts = ranking.map(lambda slab: _amounts(slab.levels()))[0]
        return ThresholdGrid._make([scores, scores, *amounts, True])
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


class _SlabGrid(NamedTuple):
    pooled: Sequence[Array]
    levels: int
    kept: Array
    keep_previous: bool


def _grid_of_slab(slab: Slab, targets: tuple[Array, Array], keep: Sequence[float], whole: float) -> _SlabGrid:
    levels = slab.levels()
    size = len(levels)
    # The level that reaches a target and the one before it: so the curve never strays between them.
    reached = np.concatenate(
        [
            running.searchsorted(_like(shares[(shares > above) & (shares <= running[-1])], running))
            for running, shares, above in zip((levels.tp, levels.fp), targets, levels.above, strict=True)
        ]
    )
    marked = np.zeros(size + 1, bool)  # the extra entry stands for the level before this slab
    marked[reached] = marked[reached - 1] = True
    if size <= whole:
        # Copies, or a view of the slab would keep its whole file in memory.
        copies = [each.copy() for each in _amounts(levels)]
        return _SlabGrid([copies[0], *copies], size, marked[:size], marked[size])
    cuts, (scores, *amounts) = marked[:size].copy(), _amounts(levels)
    bottom, top = scores[-1].item(), scores[0].item()
    cuts[reaching(scores, *(each for each in keep if bottom < each <= top)) - 1] = True
    cuts[_possible_corners(levels)] = cuts[-1] = True
    ends = cuts.nonzero()[0]
    return _SlabGrid((scores[ends], scores[_starts(ends)], *_pooled(amounts, ends)), size, marked[ends], marked[size])


def _possible_corners(levels: ScoreCounts) -> Array:
    """A few of the levels. Each corner of the ranking's hull is among them, or ends a slab."""
    # The curve turns right only where a level with positives is followed by one with negatives.
    turns = ((levels.positives[:-1] > 0) & (levels.negatives[1:] > 0)).nonzero()[0]
    if len(turns) > _STRIDE:
        # Few of them reach the hull of a sample, and a run of them cannot if its top left corner does not.
        tp, fp = levels.tp[turns[::_STRIDE]], levels.fp[turns[::_STRIDE]]
        rough = upper_hull(fp, tp)
        height = partial(np.interp, xp=fp[rough], fp=tp[rough] * (1 - 1e-12))
        turns = turns[np.append(tp[1:] >= height(fp[:-1]), True).repeat(_STRIDE)[: len(turns)]]
        turns = turns[levels.tp[turns] >= height(levels.fp[turns])]
    return np.asarray(turns)


def _starts(ends: Array) -> Array:
    return np.append(0, ends[:-1] + 1)


def _amounts(levels: ScoreCounts) -> tuple[Array, Array, Array, Array, Array, Array]:
    """The scores and the amounts of a grid that pools nothing."""
    scores = levels.scores
    with np.errstate(over="ignore"):
        score_sums = np.multiply(levels.positives + levels.negatives, scores, dtype=float)
    return scores, levels.positives, levels.negatives, *levels.squares, score_sums


def _like(targets: Array, running: Array) -> Array:
    """Targets in the type of the counts, which `searchsorted` would otherwise convert whole."""
    return targets if running.dtype.kind == "f" else np.ceil(targets).astype(running.dtype)


def _pooled(amounts: Sequence[Array], ends: Array) -> list[Array]:
    """Each added up to each end. Without weights the squares are the masses themselves, and are added up once."""
    starts, distinct = _starts(ends), {id(amount): amount for amount in amounts}
    with np.errstate(invalid="ignore", over="ignore"):
        pooled = {key: np.add.reduceat(amount, starts) for key, amount in distinct.items()}
    return [pooled[id(amount)] for amount in amounts]

"""The threshold grid of a ranking: a few thousand of its thresholds, each with its exact counts.

Curves are drawn from it, and resampling reweights its cells in place of the rows. It depends on the
data alone, not on how they were cut into batches or slabs.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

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


class ThresholdGrid(NamedTuple):
    """Each entry pools the scores from its threshold up to the one before. `whole` says none were pooled."""

    thresholds: Array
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
        return ThresholdGrid(*ranking.map(lambda slab: _amounts(slab.levels()))[0], whole=True)
    targets = _SHARES * ranking.positives, _SHARES * ranking.negatives
    slabs = ranking.map(partial(_grid_of_slab, targets=targets, keep=[*keep, *_ROUND], whole=whole))
    thresholds, *amounts = (np.concatenate(column) for column in zip(*(slab.pooled for slab in slabs), strict=True))
    if sum(slab.levels for slab in slabs) <= whole:
        return ThresholdGrid._make([thresholds, *amounts, True])
    # Each slab had to close its last pool; such a cut stays only if the data asked for it too.
    kept = np.concatenate([slab.kept for slab in slabs])
    firsts = np.cumsum([0, *(len(slab.kept) for slab in slabs[:-1])])
    kept[[first - 1 for first, slab in zip(firsts, slabs, strict=True) if slab.keep_previous]] = True
    last_above = reaching(thresholds, *keep, *_ROUND) - 1
    kept[last_above] = kept[-1] = True
    ends = kept.nonzero()[0]
    return ThresholdGrid._make([thresholds[ends], *_pooled(amounts, ends), False])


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
        return _SlabGrid([each.copy() for each in _amounts(levels)], size, marked[:size], marked[size])
    cuts, (scores, *amounts) = marked[:size].copy(), _amounts(levels)
    bottom, top = scores[-1].item(), scores[0].item()
    cuts[reaching(scores, *(each for each in keep if bottom < each <= top)) - 1] = True
    cuts[-1] = True
    ends = cuts.nonzero()[0]
    return _SlabGrid((scores[ends], *_pooled(amounts, ends)), size, marked[ends], marked[size])


def _amounts(levels: ScoreCounts) -> tuple[Array, Array, Array, Array, Array, Array]:
    """The fields of a grid that pools nothing."""
    scores = levels.scores
    with np.errstate(over="ignore"):
        score_sums = np.multiply(levels.positives + levels.negatives, scores, dtype=float)
    return scores, levels.positives, levels.negatives, *levels.squares, score_sums


def _like(targets: Array, running: Array) -> Array:
    """Targets in the type of the counts, which `searchsorted` would otherwise convert whole."""
    return targets if running.dtype.kind == "f" else np.ceil(targets).astype(running.dtype)


def _pooled(amounts: Sequence[Array], ends: Array) -> list[Array]:
    """Each added up to each end. Without weights the squares are the masses themselves, and are added up once."""
    starts, distinct = np.append(0, ends[:-1] + 1), {id(amount): amount for amount in amounts}
    with np.errstate(invalid="ignore", over="ignore"):
        pooled = {key: np.add.reduceat(amount, starts) for key, amount in distinct.items()}
    return [pooled[id(amount)] for amount in amounts]

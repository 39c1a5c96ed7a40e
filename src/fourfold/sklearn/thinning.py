"""The points that `drop_intermediate` keeps."""

from itertools import pairwise
from math import inf
from typing import Any, NamedTuple

import numpy as np

from fourfold.metrics.curves import Sweep
from fourfold.summaries.ranking import Ranking, Slab
from fourfold.types import Array

_START = np.array([inf]), np.zeros(1), np.zeros(1)


class _Stretch(NamedTuple):
    """A slab's corners and its last point, and the rise in tp and fp at its first and its last level."""

    points: tuple[Array, Array, Array]
    first_step: tuple[Any, Any]
    last_step: tuple[Any, Any]


def corners(ranking: Ranking) -> Sweep:
    """The ends of a ROC curve, its first score, and the points where the step after differs from the step before.

    Each slab is thinned while it is in the cache, so the whole curve is never in memory.
    """

    def thin(slab: Slab) -> _Stretch:
        levels = slab.levels()
        up, right = levels.positives, levels.negatives
        if up.dtype.kind == "f":  # scikit-learn compares the steps of the rounded running sums
            up, right = _steps(levels.tp, levels.above.positives), _steps(levels.fp, levels.above.negatives)
        wanted = np.empty(len(up), bool)
        np.bitwise_or(up[1:] != up[:-1], right[1:] != right[:-1], wanted[:-1])
        wanted[-1] = True
        if slab is ranking.slabs[0]:
            wanted[0] = True
        kept = wanted.nonzero()[0]
        points = levels.score(kept), levels.tp.take(kept), levels.fp.take(kept)
        return _Stretch(points, (up.item(0), right.item(0)), (up.item(-1), right.item(-1)))

    stretches = ranking.map(thin)
    parts = [_START]
    for stretch, following in pairwise(stretches):
        is_first_score = len(parts) == len(stretch.points[0]) == 1
        end = -1 if stretch.last_step == following.first_step and not is_first_score else None
        thresholds, tp, fp = stretch.points
        parts.append((thresholds[:end], tp[:end], fp[:end]))
    return Sweep(*map(np.concatenate, zip(*parts, stretches[-1].points, strict=True)))


def without_plateaus(points: Sweep, keep_first: int) -> Sweep:
    """Leave out the points whose neighbours both have the same tp."""
    rises = points.tp[1:] != points.tp[:-1]
    wanted = np.ones(len(points.tp), bool)
    wanted[keep_first:-1] = (rises[1:] | rises[:-1])[keep_first - 1 :]
    kept = wanted.nonzero()[0]
    return Sweep(*(column.take(kept) for column in points))


def _steps(running: Array, before: float) -> Array:
    steps = np.empty_like(running)
    steps[0] = running[0] - before
    np.subtract(running[1:], running[:-1], steps[1:])
    return steps

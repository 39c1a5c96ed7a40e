"""Exact curves: the four counts at every distinct score."""

from math import inf
from typing import NamedTuple

import numpy as np

from fourfold.summaries.confusion import Counts
from fourfold.summaries.ranking import Ranking, Slab
from fourfold.types import Array


class Sweep(NamedTuple):
    """The rows flagged at each threshold, highest first. The first threshold flags nobody."""

    thresholds: Array
    tp: Array
    fp: Array

    @property
    def counts(self) -> Counts:
        return Counts(self.tp, self.fp, self.tp[-1] - self.tp, self.fp[-1] - self.fp)


def sweep(ranking: Ranking) -> Sweep:
    """Thresholds are float64, or Python integers where a float would round them."""

    def of(slab: Slab) -> tuple[Array, Array, Array]:
        levels = slab.levels()
        return levels.scores, levels.tp, levels.fp

    scores, tp, fp = zip(*ranking.map(of), strict=True)
    rounded = scores[0].dtype.kind != "f" and max(map(abs, ranking.score_range())) > 2**53
    return Sweep(
        np.concatenate([[inf], *scores], dtype=object if rounded else float),
        np.concatenate([[0], *tp], dtype=float),
        np.concatenate([[0], *fp], dtype=float),
    )

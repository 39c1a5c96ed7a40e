"""Counts by score: each distinct score, or *level*, highest first, with the positive and negative weight there.

Masses may have leading axes, one entry for each bootstrap replicate; levels run along the last.
"""

from collections.abc import Callable, Sequence
from math import ceil, inf, isfinite
from typing import Any, NamedTuple

import numpy as np

from fourfold.types import Array


class Totals(NamedTuple):
    positives: Any = 0
    negatives: Any = 0


class Steps:
    """The levels where the ROC curve rises. Others may be among them, but need not be.

    `tp` and `fp` are what a threshold at each level flags, over the whole ranking. `positives` and
    `negatives` are the mass at the level itself: a plain 1 or 0 where that is so of every level.
    """

    __slots__ = ("fp", "negatives", "positives", "score", "tp")

    def __init__(self, tp: Array, fp: Array, positives: Any, negatives: Any, score: Callable[[Array], Array]) -> None:
        self.tp, self.fp, self.positives, self.negatives, self.score = tp, fp, positives, negatives, score

    def over_positives(self, values: Array) -> Any:
        """The sum over the positives of a value that each level has."""
        return np.add.reduce(values, -1, float) if type(self.positives) is int else dot(self.positives, values)

    def outranking(self) -> Array:
        """The negative mass above each level, with half of what is tied."""
        return self.fp


class ScoreCounts(Steps):
    """Every level in a range of scores. `squares` holds each class's sum of squared weights."""

    __slots__ = ("_squares", "above")

    def __init__(
        self,
        score: Callable[[Array], Array],
        positives: Array,
        negatives: Array,
        above: Totals = Totals(),  # noqa: B008
        squares: Callable[[], tuple[Array, Array]] | None = None,
        running: tuple[Array, Array] | None = None,
    ) -> None:
        tp, fp = running or running_sums(positives, negatives)
        if any(above):
            tp, fp = tp + above.positives, fp + above.negatives
        super().__init__(tp, fp, positives, negatives, score)
        self.above, self._squares = above, squares

    def __len__(self) -> int:
        return int(self.tp.shape[-1])

    @property
    def scores(self) -> Array:
        return self.score(np.arange(len(self)))

    @property
    def squares(self) -> tuple[Array, Array]:
        return (self.positives, self.negatives) if self._squares is None else self._squares()

    @property
    def totals(self) -> Totals:
        """The mass down to the end of this range."""
        return Totals(self.tp[..., -1], self.fp[..., -1])

    def outranking(self) -> Array:
        return np.asarray(self.fp - 0.5 * self.negatives)

    def outranked(self) -> Array:
        """The positive mass above each level's negatives, with half of what is tied."""
        return np.asarray(self.tp - 0.5 * self.positives)

    # Levels that cover all scores serve as the one slab of a ranking.
    def steps(self) -> "ScoreCounts":
        return self

    def levels(self) -> "ScoreCounts":
        return self

    def runs(self) -> "ScoreCounts":
        return self

    def ends(self) -> Array:
        return self.score(np.array([0, len(self) - 1]))


class Runs(ScoreCounts):
    """Rows without ties, in fewer entries: each is a run of negatives and then one positive, or none in the last.

    No ranking metric sees inside such a run.
    """

    __slots__ = ()

    def outranking(self) -> Array:
        return self.fp

    def outranked(self) -> Array:
        return np.asarray(self.tp - self.positives)


def stored_levels(
    scores: Array, positives: Array, negatives: Array, squares: Sequence[Array] | None = None
) -> ScoreCounts:
    """Build `ScoreCounts` from plain arrays."""
    return ScoreCounts(
        scores.take, positives, negatives, squares=None if squares is None else lambda: (squares[0], squares[1])
    )


def running_sums(first: Array, second: Array) -> tuple[Array, Array]:
    """The cumulative sums of both, along the last axis."""
    return first.cumsum(-1), second.cumsum(-1)


def running_sum(values: Array) -> Array:
    """The cumulative sum of a vector.

    A sum of floats waits for each addition, so the even and the odd entries are added up side by side, as the two
    halves of a complex number. That takes a tenth off a weighted AUC.
    """
    if values.dtype != np.float64 or len(values) < 4096:
        return values.cumsum()
    halves, whole = np.empty(len(values) + 1), len(values) // 2 * 2
    halves[0] = 0
    values[:whole].view(complex).cumsum(out=halves[1 : whole + 1].view(complex))
    halves[whole + 1 :] = halves[whole - 1] + values[whole:]
    return np.asarray(halves[1:] + halves[:-1])


def beside_levels(value: Any) -> Any:
    """A number that each replicate or segment has, shaped to combine with its levels."""
    return value[..., None] if isinstance(value, np.ndarray) else value


def dot(left: Array, right: Array) -> Any:
    """Sum of products along the last axis. Not BLAS, whose rounding depends on its own thread count."""
    if left.size + right.size < 4096:
        return np.add.reduce(np.multiply(left, right, dtype=float), -1)
    return np.einsum("...i,...i->...", left, right, dtype=float)


def reaching(descending: Array, *thresholds: float) -> Array:
    """How many of the sorted scores are at least each threshold, exactly."""
    beyond_floats = any(2**53 <= abs(each) < inf for each in thresholds)
    return len(descending) - descending[::-1].searchsorted(np.array(thresholds, object if beyond_floats else float))


def at_least(scores: Array, threshold: float) -> Array:
    """``scores >= threshold``, exactly: NumPy would round one side to the type of the other."""
    if scores.dtype.kind != "f" and isfinite(threshold):
        return np.asarray(scores >= ceil(threshold))
    with np.errstate(over="ignore"):
        bound = np.array(threshold, scores.dtype if scores.dtype.kind == "f" else float)
    return np.asarray(scores >= (np.nextafter(bound, inf) if bound.item() < threshold else bound))

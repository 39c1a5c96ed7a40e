"""How large each class is, and how many independent rows or clusters it is worth."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fourfold.inputs.rows import Rows
from fourfold.summaries.aggregate import tally
from fourfold.summaries.clusters import cluster_squares
from fourfold.summaries.confusion import count_indicators
from fourfold.threads import lazy
from fourfold.types import Array

# A number, or an array of them with an entry for each class, segment or replicate.
Numbers: TypeAlias = Any


class _Sums(NamedTuple):
    """The mass and the squared weights of each class (of the positive one alone, of two) and of all rows.

    The `cluster_` fields square each cluster's total in place of each row's weight. All add up over whole clusters.
    """

    mass: Array
    squares: Array
    total: Any
    total_squares: Any
    cluster_squares: Array | None = None
    cluster_rest_squares: Array | None = None
    cluster_total_squares: float | None = None


class ClassSizes(_Sums):
    """Those sums, and the effective numbers of rows and units that follow from them."""

    @lazy
    def rows(self) -> tuple[Array, Array]:
        """Kish's effective number of rows in each class, and outside it."""
        return kish(self.mass, self.squares), kish(self.total - self.mass, self.total_squares - self.squares)

    @lazy
    def units(self) -> tuple[Array, Array]:
        """The same of whatever is independent: clusters if there are any, else rows."""
        if self.cluster_squares is None:
            return self.rows
        return kish(self.mass, self.cluster_squares), kish(self.total - self.mass, self.cluster_rest_squares)


def kish(mass: Numbers, squares: Numbers) -> Numbers:
    """Kish's effective sample size, from the sum of the weights and that of their squares."""
    return mass * mass / np.maximum(squares, 1e-300 + 1e-17 * mass * mass)


def class_sizes(rows: Rows) -> ClassSizes:
    """Add up the weights and the squared weights: in each class, and over all rows."""
    mass, classes = rows.weights, len(rows.classes.labels)
    if rows.task == "binary" and mass is None:
        total = total_squares = float(len(rows))
        own = squares = np.array([np.count_nonzero(rows.truth)], float)
    elif rows.task == "multilabel":
        amounts = (None, None) if mass is None else (mass.total, mass.squares)
        own, squares = (count_indicators(rows.truth, rows.truth, each).tp for each in amounts)
        total, total_squares = (float(len(rows) if each is None else each.sum()) for each in amounts)
    else:
        own, squares = (each.astype(float) for each in tally(rows.truth, classes, mass))
        total, total_squares = own.sum(), squares.sum()
        if rows.task == "binary":
            own, squares = own[1:], squares[1:]
    if rows.cluster is None:
        return ClassSizes(own, squares, total, total_squares)
    return ClassSizes(own, squares, total, total_squares, *cluster_squares(rows, rows.cluster, len(own)))

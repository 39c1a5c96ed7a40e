"""How large each class is, and how many independent rows or clusters it is worth."""

from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.rows import Rows, amounts_of
from fourfold.summaries.cells import add_up, occupied, tally
from fourfold.summaries.confusion import count_indicators
from fourfold.summaries.levels import dot
from fourfold.types import Array


class ClassSizes(NamedTuple):
    """The mass and the squared weights of each class (of the positive one alone, of two) and of all rows.

    The `cluster_` fields square each cluster's total in place of each row's weight.
    """

    mass: Array
    squares: Array
    total: Any
    total_squares: Any
    cluster_squares: Array | None = None
    cluster_rest_squares: Array | None = None
    cluster_total_squares: float | None = None

    @property
    def rows(self) -> tuple[Array, Array]:
        """Kish's effective number of rows in each class, and outside it."""
        return kish(self.mass, self.squares), kish(self.total - self.mass, self.total_squares - self.squares)

    @property
    def units(self) -> tuple[Array, Array]:
        """The same of whatever is independent: clusters if there are any, else rows."""
        if self.cluster_squares is None:
            return self.rows
        return kish(self.mass, self.cluster_squares), kish(self.total - self.mass, self.cluster_rest_squares)


def kish(mass: Any, squares: Any) -> Any:
    return mass * mass / np.maximum(squares, 1e-300 + 1e-17 * mass * mass)


def class_sizes(rows: Rows) -> ClassSizes:
    mass, classes = rows.mass, len(rows.classes.labels)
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
    return ClassSizes(own, squares, total, total_squares, *_cluster_squares(rows, rows.cluster, len(own)))


def _cluster_squares(rows: Rows, cluster: Array, classes: int) -> tuple[Array, Array, float]:
    amounts = amounts_of(rows.mass)
    clusters = int(cluster.max()) + 1
    whole = add_up(cluster, clusters, amounts).astype(float)
    if rows.task == "binary":
        inside = add_up(cluster, clusters, rows.truth if amounts is None else rows.truth * amounts).astype(float)
        return (
            np.array([dot(inside, inside)]),
            np.array([dot(whole - inside, whole - inside)]),
            float(dot(whole, whole)),
        )
    if rows.task == "multiclass":
        member, label = np.arange(len(rows)), rows.truth
    else:
        member, label = rows.truth.nonzero()
    pairs, index = occupied(cluster[member].astype(np.intp) * classes + label, clusters * classes)
    inside = add_up(index, len(pairs), None if amounts is None else amounts[member]).astype(float)
    own, cross = (add_up(pairs % classes, classes, inside * each) for each in (inside, whole[pairs // classes]))
    total = float(dot(whole, whole))
    return own, total - 2 * cross + own, total

"""Confusion tables. Only occupied cells are kept, so memory follows the classes and not their square."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.encoding import code_type, look_up
from fourfold.inputs.rows import Weights
from fourfold.summaries.aggregate import add_up, factorize, tally
from fourfold.threads import lazy, map_blocks
from fourfold.types import Array


class Counts(NamedTuple):
    """The four cells, as float64 scalars or as arrays of one shape."""

    tp: Any
    fp: Any
    fn: Any
    tn: Any


@dataclass(frozen=True)
class Confusion:
    """The mass in each (truth, predicted) cell, and the sum of the squared weights there.

    `mass` may have a leading axis of replicates.
    """

    size: int
    truth: Array
    predicted: Array
    mass: Array
    squares: Array

    @lazy
    def counts(self) -> Counts:
        """Each class against the rest, along the last axis."""
        mass = self.mass.astype(float)
        right = mass * (self.truth == self.predicted)
        tp = add_up(self.truth, self.size, right)
        fp, fn = add_up(self.predicted, self.size, mass - right), add_up(self.truth, self.size, mass - right)
        # By either margin, so that rounding cannot leave crumbs in a cell that is empty.
        by_truth, by_prediction = ((margin.sum(-1, keepdims=True) - margin) for margin in (tp + fn, tp + fp))
        return Counts(tp, fp, fn, np.minimum(by_truth - fp, by_prediction - fn).clip(0))

    def of_squares(self) -> "Confusion":
        return replace(self, mass=self.squares)

    def cell_of(self, truth: Array, predicted: Array) -> Array:
        """Each row's index among the occupied cells."""
        cells, cell = self.truth * self.size + self.predicted, _cell(truth, predicted, self.size)
        if self.size**2 > len(cell):
            return np.asarray(cells.searchsorted(cell))
        return look_up(cells.searchsorted(np.arange(self.size**2)), cell)

    def dense(self) -> Array:
        table = np.zeros((self.size, self.size), self.mass.dtype)
        table[self.truth, self.predicted] = self.mass
        return table


def count_confusion(truth: Array, predicted: Array, size: int, mass: Weights | None) -> Confusion:
    """Count class indexes."""
    cell = _cell(truth, predicted, size)
    if size * size <= max(len(cell), 1 << 12):
        total, squares = tally(cell, size * size, mass)
        cells = total.nonzero()[0]
        total, squares = total[cells], squares[cells]
    elif mass is None:
        cells, total = np.unique(cell, return_counts=True)
        squares = total
    else:
        cells, index = factorize(cell, size * size)
        total, squares = tally(index, len(cells), mass)
    return Confusion(size, *np.divmod(cells.astype(np.intp), size), total, squares)


def binary_confusion(counts: Counts, squares: Counts) -> Confusion:
    mass, spread = (np.array([each.tn, each.fp, each.fn, each.tp]).T for each in (counts, squares))
    return Confusion(2, np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]), mass, spread)


def binary_cell(truth: Array, predicted: Array) -> Array:
    """Each row's index into `Counts`."""
    return np.asarray(3 - 2 * predicted.view(np.uint8) - truth.view(np.uint8))


def count_flags(truth: Array, predicted: Array, mass: Weights | None = None) -> tuple[Counts, Counts]:
    """The four cells of booleans, and the sum of the squared weights in each."""
    if mass is not None:
        total, squares = tally(binary_cell(truth, predicted), 4, mass)
        return Counts(*total.astype(float)), Counts(*squares.astype(float))

    def count(rows: slice) -> tuple[Any, ...]:
        actual, flagged = truth[rows], predicted[rows]
        return np.count_nonzero(actual & flagged), np.count_nonzero(actual), np.count_nonzero(flagged)

    tp, positives, flagged = map(sum, zip(*map_blocks(count, len(truth), 1 << 19), strict=True))
    counts = Counts(*np.array([tp, flagged - tp, positives - tp, len(truth) - positives - flagged + tp], float))
    return counts, counts


def count_indicators(truth: Any, predicted: Any, amounts: Array | None = None, *, axis: int = 0) -> Counts:
    """The four cells of dense or sparse boolean matrices: for each label, or with axis 1 for each row."""

    def total(matrix: Any) -> Array:
        if amounts is not None:
            return np.asarray(np.einsum("...i,ij->...j", amounts, matrix), float)
        return np.asarray(np.einsum("ij->i" if axis else "ij->j", matrix, dtype=np.int32 if axis else np.int64), float)

    if not (isinstance(truth, np.ndarray) and isinstance(predicted, np.ndarray)):
        from scipy.sparse import csr_array

        truth, predicted = (each if isinstance(each, csr_array) else csr_array(each) for each in (truth, predicted))
        tp, fp, fn = _count_sparse(truth, predicted, amounts, axis)
    else:
        tp, fp, fn = total(truth * predicted), total(predicted > truth), total(truth > predicted)
    everything = truth.shape[axis] if amounts is None else amounts.sum(-1, keepdims=True)
    tn = everything - tp - fp - fn
    if amounts is not None and amounts.dtype.kind == "f":
        tn[tn < 1e-14 * everything] = 0  # the rounding error of the subtraction
    return Counts(tp, fp, fn, tn)


def marked_cells(truth: Any, predicted: Any) -> tuple[Array, Array]:
    """The entries of multilabel matrices that are true or predicted: the row of each, and its cell.

    A cell is three times the label's index, plus 0 for a miss, 1 for a false alarm and 2 for a hit.
    """
    if isinstance(truth, np.ndarray) and isinstance(predicted, np.ndarray):
        at = np.flatnonzero(truth | predicted)
        row, label = np.divmod(at, truth.shape[1])
        return row, 3 * label + truth[row, label] + 2 * predicted[row, label] - 1
    from scipy.sparse import csr_array

    both = (csr_array(truth, dtype=np.uint8) + 2 * csr_array(predicted, dtype=np.uint8)).tocoo()
    return both.row, 3 * both.col.astype(np.intp) + both.data - 1


def _count_sparse(truth: Any, predicted: Any, amounts: Array | None, axis: int) -> tuple[Array, Array, Array]:
    """tp, fp and fn from one sparse addition, whose cells hold 1 for a miss, 2 for a false alarm and 3 for a hit."""
    doubled = type(predicted)((predicted.data * np.uint8(2), predicted.indices, predicted.indptr), predicted.shape)
    both, size = truth + doubled, truth.shape[1 - axis]
    row: Any = np.arange(truth.shape[0]).repeat(np.diff(both.indptr)) if axis or amounts is not None else slice(None)
    cell = np.multiply(row if axis else both.indices, 3, dtype=np.intp)
    cell += both.data - 1
    cells = add_up(cell, 3 * size, None if amounts is None else amounts[..., row])
    fn, fp, tp = (cells[..., kind::3].astype(float) for kind in range(3))
    return tp, fp, fn


def _cell(truth: Array, predicted: Array, size: int) -> Array:
    cell = np.multiply(
        truth, size, dtype=np.uint32 if 256 < size < 1 << 16 else code_type(size * size + (size == 1)), casting="unsafe"
    )
    return np.asarray(np.add(cell, predicted, cell, casting="unsafe"))

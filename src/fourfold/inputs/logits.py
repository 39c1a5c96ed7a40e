"""Logits to probabilities, and to log-odds, which keep the order of probabilities that round to 0 or 1."""

from functools import reduce
from sys import float_info
from typing import Literal

import numpy as np

from fourfold.inputs.table import MatrixColumn
from fourfold.inputs.validation import all_within, first_off_one
from fourfold.threads import BLOCK, NARROW, map_blocks
from fourfold.types import Array

# Stands in for infinity, since a difference of infinities is NaN.
_HUGE = 1e300
_MOST_EXCHANGED = 10


def sigmoid(logits: Array) -> tuple[Array, Array]:
    """The probabilities and the log-odds of separate yes-or-no logits."""
    log_odds = logits.astype(np.float64, copy=False)
    probabilities = np.empty_like(log_odds)

    def fill(rows: slice) -> None:
        own = np.negative(log_odds[rows], probabilities[rows])
        np.exp(own, own)
        own += 1
        np.divide(1, own, own)

    with np.errstate(under="ignore", over="ignore"):
        map_blocks(fill, len(logits))
    return probabilities, log_odds


def softplus(logits: Array) -> Array:
    """``log(1 + exp(logits))``, without overflow. `np.logaddexp` is not vectorised."""
    return np.asarray(np.log1p(np.exp(-abs(logits))) + np.maximum(logits, 0))


def softmax(logits: Array) -> tuple[Array, Array]:
    """The probabilities of a row's classes, and the log-odds of each against the rest."""
    is_narrow = logits.shape[1] <= NARROW
    order: Literal["C", "F"] = "F" if is_narrow else "C"
    probabilities, log_odds = np.empty(logits.shape, order=order), np.empty(logits.shape, order=order)

    @np.errstate(under="ignore", divide="ignore")
    def fill(rows: slice) -> None:
        # Summed in sorted order, so that rows with the same logits in other columns tie exactly.
        block, ordered = (each.astype(np.float64, order) for each in (logits[rows], _sort_each_row(logits[rows])))
        if is_extreme := max(ordered[:, -1].max(), -ordered[:, 0].min()) > _HUGE / 8:
            block, ordered = block.clip(-_HUGE, _HUGE), ordered.clip(-_HUGE, _HUGE)
        top, second = ordered[:, -1:], ordered[:, -2:-1]
        others = np.exp(ordered[:, :-1] - second)
        log_rest = second - top + np.log(reduce(np.add, others.T) if is_narrow else others.sum(1))[:, None]
        block -= top
        shares, rest = np.exp(block), np.exp(log_rest)
        np.divide(shares, 1 + rest, probabilities[rows])
        np.subtract(1, shares, shares)
        shares += rest
        odds = np.subtract(block, np.where(block == 0, log_rest, np.log(shares, shares)), log_odds[rows])
        if is_extreme:
            odds[abs(odds) >= _HUGE / 2] *= np.inf

    map_blocks(fill, len(logits), max(BLOCK // 2 // logits.shape[1], 1))
    return probabilities, log_odds


def _sort_each_row(matrix: Array) -> Array:
    """``np.sort``, which is slow on many short rows. Those are sorted together, by exchanging neighbours."""
    rows, width = matrix.shape
    if width > _MOST_EXCHANGED or rows < 64 * width:
        return np.sort(matrix)
    ordered = np.array(matrix, order="F")
    for turn in range(width):
        left, right = ordered[:, turn % 2 : -1 : 2], ordered[:, turn % 2 + 1 :: 2]
        left[:], right[:] = np.minimum(left, right), np.maximum(left, right)
    return ordered


def are_log_probabilities(logits: Array) -> bool:
    """Whether each row is the logarithm of probabilities that add up to 1."""
    return bool(logits.max() <= 0) and first_off_one(np.exp(logits)) is None


def check_has_softmax(column: MatrixColumn) -> None:
    """Refuse a row in which no class, or more than one, is infinitely more likely than the others."""
    logits = column.values.data
    if all_within(logits, -float_info.max, float_info.max):
        return
    top = logits.max(1, keepdims=True)
    if (unclear := np.isinf(top[:, 0]) & ((logits == top).sum(1) > 1)).any():
        raise column.refuse(unclear.argmax(), "has no softmax", "Give one finite highest logit, or drop the row.")

"""Logits to probabilities, and to log-odds, which keep the order of probabilities that round to 0 or 1."""

import numpy as np

from fourfold.inputs.table import MatrixColumn
from fourfold.inputs.validation import first_off_one
from fourfold.threads import BLOCK, map_blocks
from fourfold.types import Array

# Stands in for infinity, since a difference of infinities is NaN.
_HUGE = 1e300


def sigmoid(logits: Array) -> tuple[Array, Array]:
    """The probabilities and the log-odds of separate yes-or-no logits."""
    log_odds = logits.astype(np.float64, copy=False)
    probabilities = np.empty_like(log_odds)

    def fill(rows: slice) -> None:
        odds = np.exp(-abs(log_odds[rows]))
        np.divide(np.where(log_odds[rows] < 0, odds, 1), 1 + odds, probabilities[rows])

    with np.errstate(under="ignore"):
        map_blocks(fill, len(logits))
    return probabilities, log_odds


def softmax(logits: Array) -> tuple[Array, Array]:
    """The probabilities of a row's classes, and the log-odds of each against the rest."""
    probabilities, log_odds = np.empty(logits.shape), np.empty(logits.shape)

    @np.errstate(under="ignore", divide="ignore")
    def fill(rows: slice) -> None:
        block = logits[rows].astype(np.float64, order="C").clip(-_HUGE, _HUGE)
        # Summed in sorted order, so that rows with the same logits in other columns tie exactly.
        ordered = np.sort(block)
        top, second = ordered[:, -1:], ordered[:, -2:-1]
        log_rest = second - top + np.log(np.exp(ordered[:, :-1] - second).sum(1, keepdims=True))
        block -= top
        shares, rest = np.exp(block), np.exp(log_rest)
        np.divide(shares, 1 + rest, probabilities[rows])
        odds = np.where(block == 0, -log_rest, block - np.log(rest + (1 - shares)))
        log_odds[rows] = np.where(abs(odds) < _HUGE / 2, odds, np.copysign(np.inf, odds))

    map_blocks(fill, len(logits), max(BLOCK // 2 // logits.shape[1], 1))
    return probabilities, log_odds


def are_log_probabilities(logits: Array) -> bool:
    """Whether each row is the logarithm of probabilities that add up to 1."""
    return bool(logits.max() <= 0) and first_off_one(np.exp(logits)) is None


def check_has_softmax(column: MatrixColumn) -> None:
    """Refuse a row in which no class, or more than one, is infinitely more likely than the others."""
    logits = column.values.data
    if np.isfinite(logits.max()) and np.isfinite(logits.min()):
        return
    top = logits.max(1, keepdims=True)
    if (unclear := np.isinf(top[:, 0]) & ((logits == top).sum(1) > 1)).any():
        raise column.refuse(unclear.argmax(), "has no softmax", "Give one finite highest logit, or drop the row.")

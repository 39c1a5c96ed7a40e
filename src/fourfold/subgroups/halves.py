"""Splitting a job's independent units at random into a half to search and a half to test on."""

from dataclasses import dataclass, replace

import numpy as np

from fourfold.inputs.rows import Rows, Weights
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.types import Array

# Users draw their data with the same small seeds as ours, and the split must not follow it.
_STREAM = 0x5EA2C4
# Multilabel rows are grouped by their set of labels; the rarer sets share a group.
_MOST_LABEL_SETS = 64
_SAMPLED_ROWS = 200_000


@dataclass(frozen=True)
class Half:
    """The positions of some rows. Where a row stands for several, `count` says how many of them are in this half."""

    positions: Array
    count: Array | None = None

    @property
    def rows(self) -> int:
        return len(self.positions) if self.count is None else int(self.count.sum())

    def sample(self) -> Array:
        """The positions of enough of these rows to judge a column by. One that stands for several is repeated."""
        step = -(-self.rows // _SAMPLED_ROWS)
        return self.positions[::step] if self.count is None else self.positions.repeat(-(-self.count // step))

    def of(self, summary: InMemorySummary) -> InMemorySummary:
        """A model's summary on these rows."""
        rows = summary.rows.take(self.positions)
        if self.count is not None and (weights := rows.weights) is not None:
            rows = replace(rows, weights=Weights(self.count, weights.weight, unit=weights.unit))
        return summary.like(rows)


def units_of(summary: InMemorySummary) -> Array | None:
    """Each row's independent unit, counting from 0. None if every row is one."""
    return None if summary.design.rows_are_units else summary.design.resampling(summary.rows).unit_of_row


def split_in_half(summary: InMemorySummary, seed: int) -> tuple[Half, Half]:
    """Two halves that share no unit."""
    random, rows = np.random.default_rng([_STREAM, seed]), summary.rows
    if (units := units_of(summary)) is not None:
        first = (random.permutation(int(units.max()) + 1) % 2 == 0)[units]
    elif rows.weights is None or (count := rows.weights.count) is None:
        first = random.integers(0, 2, len(rows), bool)
    else:
        drawn = random.binomial(count, 0.5)
        one, other = (Half(each.nonzero()[0], each[each > 0]) for each in (drawn, count - drawn))
        return one, other
    return Half(first.nonzero()[0]), Half((~first).nonzero()[0])


def true_classes(rows: Rows) -> Array:
    """A small code for each row's truth."""
    if rows.task != "multilabel":
        return rows.truth.view(np.uint8) if rows.task == "binary" else rows.truth
    # Random multipliers hash each set of labels to a number, without making sparse labels dense.
    hashes = rows.truth @ np.random.default_rng(_STREAM).integers(0, 2**40, len(rows.classes.labels))
    _, sets, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
    return np.asarray(np.minimum(np.argsort(-sizes, kind="stable").argsort(), _MOST_LABEL_SETS)[sets])

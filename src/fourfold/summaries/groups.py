"""The summary of every group at once: of each fold, or of each user. It gives values only, and no intervals."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol, runtime_checkable

import numpy as np

from fourfold.inputs.rows import Weights, amounts_of
from fourfold.summaries.aggregate import add_up, split_rows
from fourfold.summaries.confusion import Confusion, Counts
from fourfold.summaries.group_ranking import rank_groups
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.summaries.ranking import Ranking
from fourfold.summaries.summary import RowFormula, Summary
from fourfold.summaries.sums import Sums
from fourfold.threads import BLOCK, lazy, map_blocks
from fourfold.types import Array

# The most entries in a table of groups by classes. More groups than that allows are taken a range at a time.
_MOST_ENTRIES = 16 * BLOCK


@runtime_checkable
class SplitsByGroup(Protocol):
    """A summary of rows in parts, where a fold may be too large for a `GroupBatch`."""

    def split_by_group(self) -> Sequence[Summary]:
        """A summary of each fold that has rows."""

    def pooled(self) -> Summary:
        """The same rows, for a value of them all together."""


class GroupBatch(InMemorySummary):
    """The rows of `whole`, by their codes in `group`. Every value has a leading axis of `groups` entries."""

    def __init__(self, whole: InMemorySummary, group: Array, groups: int) -> None:
        super().__init__(whole.rows)
        self.whole, self.group, self.stacked, self.threshold = whole, group, groups, whole.threshold
        self._amounts = amounts_of(self.rows.weights)

    @lazy
    def mass(self) -> Array:
        """Each group's total weight."""
        return add_up(self.group, self.stacked, self._amounts)

    @property
    def support(self) -> Array:
        return self._support

    def each_alone(self) -> Iterator[InMemorySummary]:
        """An ordinary summary of each group, for formulas that take no leading axis."""
        order, starts = split_rows(self.group, self.stacked)
        return (self.whole.like(self.rows.take(rows)) for rows in np.split(order, starts[1:-1]))

    def rankings(self, balanced: bool = False) -> list[Ranking]:
        balanced = balanced and self.task == "multiclass"
        if balanced not in self._rankings:
            mass = self.rows.weights
            if balanced:
                share = 1 / self.support[self.group, self.rows.truth]
                mass = Weights(weight=share if self._amounts is None else share * self._amounts)
            self._rankings[balanced] = [
                rank_groups(*self.against_rest(index), mass, self.group, self.stacked) for index in self._ranked()
            ]
        return self._rankings[balanced]

    def sums(self, key: Hashable, formula: RowFormula) -> Sums:
        if key not in self._sums:
            values = np.concatenate(map_blocks(lambda rows: formula(self.rows.take(rows)), self.size, BLOCK // 2))
            amounts = (values == values) * (1.0 if self._amounts is None else self._amounts)
            totals = amounts, np.where(amounts > 0, values * amounts, 0)
            self._sums[key] = Sums(*(add_up(self.group, self.stacked, each) for each in totals))
        return self._sums[key]

    @lazy
    def both_classes(self) -> InMemorySummary:
        return GroupBatch(self.whole.both_classes, self.group, self.stacked)

    @lazy
    def _by_log_odds(self) -> InMemorySummary:
        return GroupBatch(self.whole._by_log_odds, self.group, self.stacked)

    @lazy
    def flattened(self) -> InMemorySummary:
        return GroupBatch(self.whole.flattened, self.group.repeat(len(self.classes.labels)), self.stacked)

    @property
    def counts(self) -> Counts:
        return self._binary[0] if self.task == "binary" else self._label_counts

    def _multiclass_confusion(self) -> Confusion:
        table = self.whole.confusion
        return replace(table, mass=self._table(self.whole.cell, len(table.mass)))

    @lazy
    def _binary(self) -> tuple[Counts, Counts]:
        counts = Counts(*self._table(self.whole.cell, 4).T)
        return counts, counts

    @lazy
    def _label_counts(self) -> Counts:
        rows = self.rows
        assert rows.predicted is not None
        if self.task == "multilabel":
            tp, flagged = self._by_class(rows.both()), self._by_class(rows.predicted)
        else:
            right = (rows.truth == rows.predicted).nonzero()[0]
            tp, flagged = self._table(rows.truth[right], self.support.shape[1], right), self._by_class(rows.predicted)
        fp, fn = flagged - tp, self.support - tp
        tn = self.mass[:, None] - self.support - fp
        return Counts(tp, fp, fn, np.where(tn > 1e-14 * self.mass[:, None], tn, 0))  # without rounding's crumbs

    @lazy
    def _support(self) -> Array:
        table = self._by_class(self.rows.truth)
        return table[:, 1:] if self.task == "binary" else table

    def _by_class(self, labels: Array) -> Array:
        """The mass in each group and class, given a class for each row or a matrix of labels."""
        if labels.ndim == 1:
            return self._table(labels, max(len(self.classes.labels), 2))
        rows, columns = labels.nonzero()
        return self._table(columns, labels.shape[1], rows)

    def _table(self, cell: Array, cells: int, rows: Array | slice = slice(None)) -> Array:
        """The mass in each group and cell. `cell` belongs to the given `rows`."""
        entry = np.multiply(self.group[rows], cells, dtype=np.intp)
        entry += cell
        amounts = None if self._amounts is None else self._amounts[rows]
        return np.bincount(entry, amounts, self.stacked * cells).reshape(-1, cells).astype(float, copy=False)


def classes_seen(summary: Summary) -> Array:
    """A line for each group of a batch, or for a lone one: whether it has rows in each class, and outside each."""
    mass = summary.mass[:, None] if isinstance(summary, GroupBatch) else summary.sizes.total
    return np.atleast_2d(np.hstack([summary.support > 0, summary.support < (1 - 1e-12) * mass]))


def group_batches(whole: InMemorySummary, group: Array, groups: int, width: int) -> Iterator[GroupBatch]:
    """Batches that hold all the groups in order, each few enough for a table with `width` entries a group."""
    step = max(_MOST_ENTRIES // width, 1)
    if groups <= step or whole.task == "binary":
        yield GroupBatch(whole, group, groups)
        return
    order, starts = split_rows(group, groups)
    for first in range(0, groups, step):
        rows = order[starts[first] : starts[min(first + step, groups)]]
        yield GroupBatch(whole.like(whole.rows.take(rows)), group[rows] - first, min(step, groups - first))

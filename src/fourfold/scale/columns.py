"""Ranking many classes whose scores are on disk, a column at a time, when all else about the rows fits in memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fourfold.inputs.rows import Rows
from fourfold.scale.disk import DiskExecutor
from fourfold.scale.executor import Part, Parts, chained
from fourfold.summaries.aggregate import join_rows
from fourfold.summaries.in_memory import InMemorySummary, by_column
from fourfold.summaries.row_ranks import RowRanks
from fourfold.summaries.sort import Ordered, sort_with_rows
from fourfold.types import Array

# What ranking takes for each row: its truth and weights, one sort on each thread, and the sums of its influences.
BYTES_A_ROW = 200
# What the rankings keep for each true label of a row.
BYTES_A_POSITIVE = 300


class ColumnsOnDisk(InMemorySummary):
    """Rows for ranking metrics only. The scores of one class, and each row's place among them, are read when needed."""

    wants_influences = True  # a ranking then keeps its runs of negatives, and not its scores

    def __init__(
        self, disk: DiskExecutor, parts: Parts, rows_of: Callable[[Any], Rows], size: int, threshold: float | None
    ) -> None:
        bare = disk.reduce(lambda part: _without_scores(rows_of(part)), _joined, parts)
        super().__init__(bare)
        self.threshold, width = threshold, len(self.classes.labels)
        step = max(disk.part_rows * width // size, 1)  # as many scores as a part has
        blocks = disk.shuffle(lambda part: _blocks(rows_of(part).ranked_scores, step), -(-width // step), parts)
        self._columns: Sequence[Part] = disk.reduce(partial(_store_columns, disk), chained, blocks)
        self._disk = disk
        self._stored_runs: dict[int, Part] = {}

    def against_rest(self, index: int) -> tuple[Array, Array]:
        return self._columns[index](), self.rows.is_class(index)

    def ordered(self, index: int) -> list[Ordered]:
        return sort_with_rows(*self.against_rest(index))

    def _runs(self, index: int) -> RowRanks:
        if index not in self._stored_runs:
            self._stored_runs[index] = self._disk.store(super()._runs(index))
            return self._row_runs.pop(index)
        runs: RowRanks = self._stored_runs[index]()
        return runs._replace(scores=runs.scores.copy())  # a ranking keeps them, and would keep the whole mapping


def _without_scores(rows: Rows) -> Rows:
    """A copy with no column of scores left, and no predictions."""
    return Rows(rows.classes, rows.truth, None, np.empty((len(rows), 0)), rows.weights, rows.cluster).take(
        np.arange(len(rows))
    )


def _joined(parts: Sequence[Rows]) -> Rows:
    """One after another, with each part's clusters numbered on from those before."""
    numbered, first = [], 0
    for rows in parts:
        numbered.append(rows if rows.cluster is None else replace(rows, cluster=first + rows.cluster.astype(np.intp)))
        first += 0 if rows.cluster is None else rows.clusters
    return join_rows(numbered)


def _blocks(scores: Array, step: int) -> Iterator[Array]:
    columns = by_column(scores).T
    return (np.ascontiguousarray(columns[start : start + step]) for start in range(0, len(columns), step))


def _store_columns(disk: DiskExecutor, pieces: list[Array]) -> list[Part]:
    return [disk.store(np.concatenate(own)) for own in zip(*pieces, strict=True)]

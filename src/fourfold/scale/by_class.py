"""The scores of many classes or labels, stored class by class so that each can be ranked without reading the others."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, cast

import numpy as np

from fourfold.inputs.classes import ZERO_AND_ONE
from fourfold.inputs.rows import Rows, Weights
from fourfold.scale.executor import MOST_PART_ROWS, Executor, Parts, chained
from fourfold.scale.ranges import Column, RangedRanking, RankingInParts
from fourfold.scale.runs import RunRanking, find_runs
from fourfold.summaries.aggregate import add_up, join_rows
from fourfold.summaries.design import design_of
from fourfold.summaries.in_memory import balanced_weights, by_column
from fourfold.summaries.summary import MOST_CLASSES_WITH_CURVES
from fourfold.threads import lazy, parallel_map
from fourfold.types import Array

# Ranking one row of one class takes about as much memory as so many scores do in a part.
_SCORES_A_ROW = 12
# A class is ranked by its runs if a part has at least so many rows for each of its positives.
_ROWS_A_POSITIVE = 4


class ScoresByClass:
    """Transposes the scores of `parts`, whose rows `read` gives.

    A part with many classes has few rows, and a pass over one class would be nearly all overhead. So, with `stacked`,
    neighbouring parts are joined. `parts` then holds the new parts' rows without their scores.
    """

    def __init__(
        self, executor: Executor, parts: Parts, read: Callable[[Any], Rows], kind: Rows, stacked: bool
    ) -> None:
        self._executor, self._width = executor, len(kind.classes.labels)
        self._many = self._width > MOST_CLASSES_WITH_CURVES
        sizes, self._positives = executor.reduce(lambda part: _counted(read(part)), _added, parts)
        factor = int(self._width / (_SCORES_A_ROW + self._positives.sum() / sum(sizes)))
        self._rows = max(min(executor.part_rows * factor, MOST_PART_ROWS), executor.part_rows)
        stacks = list(pairwise(_stack_starts(sizes, self._rows if stacked and self._many else 0)))
        # A block of classes holds about as many scores as one of the old parts.
        self._step = -(-self._width // max(end - start for start, end in stacks))
        cut, count = partial(_cut, read, self._step), 1 + -(-self._width // self._step)
        stored = [executor.shuffle(cut, count, parts[start:end], gather=_joined) for start, end in stacks]
        self.parts, *self._blocks = map(list, zip(*stored, strict=True))

    def rankings(self, rows: int, support: Array | None) -> list[RankingInParts]:
        """Rank each class against the rest. With the whole job's `support`, the classes get equal weight."""
        executor, runs = self._executor, self._runs

        def of_class(index: int) -> RankingInParts:
            ranged = partial(RangedRanking, executor, self._column(index, support), rows, self._rows, traced=True)
            if (own := runs[index]) is None:
                return ranged()
            return RunRanking(executor, own, self.parts, partial(_weights, support), rows, ranged)

        return parallel_map(of_class, range(self._width))

    @lazy
    def _runs(self) -> list[Parts | None]:
        """For each class that has no curves and few positives, where its rows lie among those."""
        are_few = self._many & (self._positives * _ROWS_A_POSITIVE <= self._rows)
        return parallel_map(
            lambda index: find_runs(self._executor, self._column(index, None)) if are_few[index] else None,
            range(self._width),
        )

    def _column(self, index: int, support: Array | None) -> Column:
        block, line = divmod(index, self._step)
        return Column([self.parts, self._blocks[block]], partial(_against_rest, index, line, support))


def _counted(rows: Rows) -> tuple[list[int], Array]:
    """The number of rows, and of those that have each class or label."""
    truth, width = rows.truth, len(rows.classes.labels)
    return [len(rows)], add_up(truth, width) if truth.ndim == 1 else np.ravel(truth.sum(0))


def _added(parts: Sequence[tuple[list[int], Array]]) -> tuple[list[int], Array]:
    sizes, positives = zip(*parts, strict=True)
    return chained(sizes), np.sum(positives, 0)


def _stack_starts(sizes: Sequence[int], most_rows: int) -> Iterator[int]:
    """Where each run of parts with at most so many rows begins, and where the last ends."""
    rows = most_rows
    for index, size in enumerate(sizes):
        if (rows := rows + size) > most_rows:
            yield index
            rows = size
    yield len(sizes)


def _cut(read: Callable[[Any], Rows], step: int, part: Any) -> Iterator[Rows | Array]:
    """A part's rows without their scores, and then the scores of each block of classes, with a line for each."""
    rows = read(part)
    truth: Any = rows.truth
    if rows.task == "multilabel":
        from scipy.sparse import csr_array

        truth = csr_array(truth)
    yield replace(rows, truth=truth, predicted=None, scores=np.empty((len(rows), 0)), log_odds=None, side={})
    columns = by_column(rows.known_scores).T
    yield from (np.ascontiguousarray(columns[start : start + step]) for start in range(0, len(columns), step))


def _joined(pieces: list[Any]) -> Rows | Array:
    """Join the pieces of one block of scores, or the rows, whose clusters are numbered on from those before."""
    if not isinstance(pieces[0], Rows):
        return np.concatenate(pieces, axis=1)
    rows = join_rows(pieces)
    if not design_of(rows).rows_are_units:
        firsts = np.cumsum([0, *(each.clusters for each in pieces[:-1])])
        rows = replace(rows, cluster=rows.cluster + firsts.repeat(list(map(len, pieces))))
    return replace(rows, truth=cast(Any, rows.truth).tocsc()) if rows.task == "multilabel" else rows


def _weights(support: Array | None, rows: Rows) -> Weights | None:
    return rows.weights if support is None else balanced_weights(rows, support)


def _against_rest(index: int, line: int, support: Array | None, rows: Rows, block: Array) -> Rows:
    return Rows(ZERO_AND_ONE, rows.is_class(index), scores=block[line], weights=_weights(support, rows))

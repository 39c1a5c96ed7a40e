"""Two models on the same rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from fourfold.summaries.pooling import pool_models
from fourfold.summaries.summary import Summary
from fourfold.threads import BLOCK, lazy, map_blocks, parallel_map
from fourfold.types import Array

Result = TypeVar("Result")


class Pair:
    """Two summaries whose rows line up. `first` is the baseline."""

    def __init__(self, first: Summary, second: Summary) -> None:
        self.first, self.second, self.models = first, second, (first, second)

    def each(self, function: Callable[[int], Result]) -> list[Result]:
        """`function` of 0 and of 1, at the same time if there is enough to do."""
        return parallel_map(function, (0, 1)) if len(self.first.rows) > BLOCK // 4 else [function(0), function(1)]

    @lazy
    def same_scores(self) -> bool:
        """Whether the two are one model, as far as their scores can show."""
        return _same(self.first.rows.scores, self.second.rows.scores)

    @property
    def same_labels(self) -> bool:
        return self.first.threshold == self.second.threshold and (
            self.first.task == "multilabel" or _same(self.first.rows.predicted, self.second.rows.predicted)
        )

    @lazy
    def labels(self) -> "Pair":
        """The table of truth by model by model, as pooled rows."""
        models = [replace(summary.rows, scores=None) for summary in self.models]
        classes = len(self.first.classes.labels)
        pooled = Pair(*map(Summary, pool_models(models, [(rows.predicted, classes) for rows in models])))  # type: ignore[misc]
        pooled.same_scores = self.same_scores
        return pooled

    def coarse(self, thresholds: Sequence[Array]) -> "Pair":
        """Pooled rows whose scores are only how many of each model's ascending thresholds they reach."""
        models = []
        for summary, own in zip(self.models, thresholds, strict=True):
            placed = summary.placed(0)
            reached = np.tile(own.searchsorted(placed.scores, "right").astype(np.int32), 2)
            models.append(replace(summary.rows, predicted=None, scores=reached.take(placed.cell)))
        keys = [(rows.scores, len(own) + 1) for rows, own in zip(models, thresholds, strict=True)]
        return Pair(*map(Summary, pool_models(models, keys)))  # type: ignore[arg-type]


def _same(first: Array | None, second: Array | None) -> bool:
    if first is None or second is None or not np.array_equal(first[:64], second[:64]):
        return False
    return all(map_blocks(lambda rows: np.array_equal(first[rows], second[rows]), len(first)))

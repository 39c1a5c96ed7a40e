"""Two models on the same rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from fourfold.inputs.rows import Rows
from fourfold.summaries.aggregate import join_rows, pool_models
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.summaries.row_ranks import reached
from fourfold.summaries.summary import Summary
from fourfold.summaries.units import unit_numbers
from fourfold.threads import lazy, map_blocks, parallel_map
from fourfold.types import Array

Result = TypeVar("Result")


class Pair:
    """Two summaries whose rows line up. `first` is the baseline."""

    def __init__(self, first: Summary, second: Summary) -> None:
        self.first, self.second, self.models = first, second, (first, second)

    def each(self, function: Callable[[int], Result]) -> list[Result]:
        """`function` of 0 and of 1, at the same time if there is enough to do."""
        return parallel_map(function, (0, 1), self.first.size)

    @lazy
    def same_scores(self) -> bool:
        """Whether the two are one model, as far as their scores can show."""
        return self.first.reduce(lambda one, other: _same_scores(one.rows, other.rows), all, self.second)

    @lazy
    def same_labels(self) -> bool:
        """Whether the two give every row the same answer."""
        return self.first.reduce(lambda one, other: _same(one.rows.predicted, other.rows.predicted), all, self.second)

    @lazy
    def labels(self) -> "Pair":
        """The table of truth by model by model, as pooled rows. Clusters that are in parts stay there."""
        if not self.first.design.rows_are_units and not isinstance(self.first, InMemorySummary):
            return self
        classes = len(self.first.classes.labels)
        pooled = self._pooled(
            lambda summary, *_: replace(summary.rows, scores=None, log_odds=None), "predicted", [classes] * 2
        )
        pooled.same_scores = self.same_scores
        return pooled

    def coarse(self, thresholds: Sequence[Array]) -> "Pair":
        """Pooled rows whose scores are only how many of each model's ascending thresholds they reach."""

        size = self.first.size

        def coded(summary: InMemorySummary, model: int, first_unit: int) -> Rows:
            rows, scores = summary.rows, reached(summary.ordered(0), thresholds[model])
            cluster = None if rows.cluster is None else unit_numbers(rows, first_unit, size)
            return replace(rows, predicted=None, log_odds=None, scores=scores, cluster=cluster)

        return self._pooled(coded, "scores", [len(own) + 1 for own in thresholds])

    def on_grids(self) -> "Pair":
        """Two-class rows pooled by both models' threshold grids. Resampling those takes a time that has a bound."""
        thresholds = [summary.grids[0].thresholds[::-1] for summary in self.models]
        return self.first.remember((Pair, self.second), lambda: self.coarse(thresholds))

    def _pooled(self, coded: Callable[..., Rows], output: str, sizes: Sequence[int]) -> "Pair":
        """Pool by one `output` of the rows, in which `coded` has put codes below each model's size."""
        pool = partial(_pool, output, sizes)
        models = self.first.reduce(
            lambda one, other, first: pool([coded(one, 0, first), coded(other, 1, first)]),
            lambda parts: pool([join_rows(model) for model in zip(*parts, strict=True)]),
            self.second,
            self.first.first_units,
        )
        return Pair(*map(InMemorySummary, models))


def _pool(output: str, sizes: Sequence[int], models: Sequence[Any]) -> list[Rows]:
    return pool_models(models, [(getattr(rows, output), size) for rows, size in zip(models, sizes, strict=True)])


def _same_scores(first: Rows, second: Rows) -> bool:
    return _same(first.scores, second.scores) and (
        first.log_odds is second.log_odds or _same(first.log_odds, second.log_odds)
    )


def _same(first: Array | None, second: Array | None) -> bool:
    if first is None or second is None:
        return False
    if not (isinstance(first, np.ndarray) and isinstance(second, np.ndarray)):  # sparse labels
        return not (first != second).sum()
    if not np.array_equal(first[:64], second[:64]):
        return False
    return all(map_blocks(lambda rows: np.array_equal(first[rows], second[rows]), len(first)))

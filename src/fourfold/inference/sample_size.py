"""Finding the size of a study by simulating it. Each simulated study gets the interval that a real one would."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil, floor, log10
from typing import NamedTuple

import numpy as np

from fourfold.inference.estimates import Confidence, estimate
from fourfold.inputs.rows import Rows, Weights
from fourfold.metrics.metric import Metric
from fourfold.results import Estimate
from fourfold.summaries.batched import SegmentBatch
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.threads import BLOCK
from fourfold.types import Array

#: How many studies are simulated at each size. Their share of successes has a standard error below 0.01.
STUDIES = 2000
MOST_ROWS = 10**10


class Population(NamedTuple):
    """The kinds of two-class row that a study can draw, and the chance of each."""

    kinds: Rows
    chances: Array

    def summary(self) -> InMemorySummary:
        """The whole population, whose metrics are the true values."""
        present = self.chances.nonzero()[0]
        return InMemorySummary(replace(self.kinds.take(present), weights=Weights(weight=self.chances[present])))

    def studies(
        self, metrics: Sequence[Metric], rows: int, count: int, confidence: Confidence
    ) -> list[dict[str, Estimate]]:
        """The estimates of `count` simulated studies. Only counts are drawn, so the `rows` cost no time."""
        drawn = np.random.default_rng(confidence.seed).multinomial(rows, self.chances, count)
        batches = []
        for counts in np.array_split(drawn, ceil(drawn.size / BLOCK)):
            members = np.arange(counts.size).reshape(counts.shape)
            pooled = replace(self.kinds.take(members.ravel() % counts.shape[1]), weights=Weights(counts.ravel()))
            batches.append(SegmentBatch(InMemorySummary(pooled), members, np.full(len(counts), counts.shape[1])))
        return [each.metrics for each in estimate(metrics, batches, confidence, by_class=False)]


def fewest_rows(chance: Callable[[int, int], float], power: float) -> tuple[int, float] | None:
    """The size at which the chance of success reaches `power`, and the chance there. None if none up to `MOST_ROWS`.

    `chance` takes the rows and the number of studies. A rough search comes down from the largest size, since a tiny
    study can succeed by luck, and a fine one starts where that ends.
    """
    rough = _crossing(lambda rows: chance(rows, STUDIES // 20), power, MOST_ROWS, 16, 1.1)
    return rough and _crossing(lambda rows: chance(rows, STUDIES), power, rough[0], 1.1, 1.01)


def _crossing(
    chance: Callable[[int], float], power: float, rows: int, step: float, precision: float
) -> tuple[int, float] | None:
    """Step from `rows` until one size fails and a larger one succeeds, then halve their ratio down to `precision`."""
    fails, succeeds = 0, None
    while True:
        if (found := chance(rows)) >= power:
            succeeds = rows, found
        else:
            fails = rows
        if succeeds is None:
            if (rows := _rounded(rows * step)) > MOST_ROWS:
                return None
        else:
            rows = _rounded((fails * succeeds[0]) ** 0.5) if fails else min(_rounded(max(rows / step, 1)), rows - 1)
            if not fails < rows < succeeds[0] or succeeds[0] <= precision * fails:
                return succeeds


def _rounded(rows: float) -> int:
    """Rounded up to three digits."""
    step: int = 10 ** max(floor(log10(rows)) - 2, 0)
    return ceil(rows / step) * step

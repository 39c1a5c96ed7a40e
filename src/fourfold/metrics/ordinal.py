"""Metrics for classes that have an order, so that a near miss counts for less than a far one."""

from typing import Any

import numpy as np

from fourfold.metrics.kinds import ConfusionMetric
from fourfold.metrics.metric import define
from fourfold.summaries.confusion import Confusion
from fourfold.summaries.score_counts import dot
from fourfold.types import Array


def _margins(table: Confusion) -> tuple[Array, Array, Any]:
    """The shares of each class in the truth and in the predictions, and the total mass."""
    tp, fp, fn, _ = table.counts
    return (
        (tp + fn) / (tp + fn).sum(-1, keepdims=True),
        (tp + fp) / (tp + fp).sum(-1, keepdims=True),
        table.mass.sum(-1),
    )


@define(ConfusionMetric, "1 − mean distance / mean distance by chance", low=-1.0)
def kappa_linear(table: Confusion) -> Any:
    """Kappa for ordered classes: an error counts by its distance. Trap: The order of the labels matters."""
    truth, predicted, total = _margins(table)
    # Two classes are as far apart as the number of boundaries that part them.
    below = truth.cumsum(-1)[..., :-1], predicted.cumsum(-1)[..., :-1]
    chance = dot(below[0], 1 - below[1]) + dot(below[1], 1 - below[0])
    return 1 - dot(table.mass, abs(table.truth - table.predicted)) / total / chance


@define(ConfusionMetric, "1 − mean squared distance / the same by chance", low=-1.0, aliases=("qwk",))
def kappa_quadratic(table: Confusion) -> Any:
    """Kappa in which an error counts by its distance squared. Trap: The order of the labels matters."""
    *shares, total = _margins(table)
    position = np.arange(table.size)
    means = [dot(share, position) for share in shares]
    spread = sum(dot(share, (position - mean[..., None]) ** 2) for share, mean in zip(shares, means, strict=True))
    return 1 - dot(table.mass, (table.truth - table.predicted) ** 2) / total / (spread + (means[0] - means[1]) ** 2)

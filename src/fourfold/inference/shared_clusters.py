"""Allowing for clusters that span segments, whose estimates are then not independent."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fourfold.inference.estimates import Confidence, capabilities_needed, influence_by_unit
from fourfold.inference.influence import ROUNDING
from fourfold.metrics.metric import Metric
from fourfold.summaries.summary import Capability, PerRow, Summary
from fourfold.types import Array

# From one segment's summary to some values that each of its units has.
UnitValues = Callable[[Summary], list[PerRow]]


class ClusterTable(NamedTuple):
    """An entry for each cluster in each segment that it has rows in."""

    segment: Array
    cluster: Array
    values: Sequence[Array]


def variance_factors(
    metrics: Sequence[Metric], sum_over_clusters: Callable[..., Array], segments: int, anchor: int
) -> Array:
    """By how much to raise each segment's variance, so that its gap to the `anchor` may be tested as if independent.

    A cluster usually moves two segments the same way, and a test that ignores this is only cautious. If it moves them
    apart, with correlation -r, the gap's variance is up to 1 + r times as large. The least favourable metric decides.
    """
    factors = np.ones(segments)
    sharing = sum_over_clusters(range(segments), lambda _: [], partial(_shared, segments, anchor)).nonzero()[0]
    resampled = {Capability.ROW_RESAMPLING, Capability.GRID_RESAMPLING}  # such a metric has no influence function
    metrics = [each for each in metrics if resampled.isdisjoint(capabilities_needed(each, Confidence(), binary=False))]
    if len(sharing) < 2 or not metrics:
        return factors
    products = sum_over_clusters(
        sharing.tolist(),
        lambda summary: [influence_by_unit(metric, summary) for metric in metrics],
        partial(_products, segments, anchor),
    )
    for covariance, variance in products:
        variance[variance <= ROUNDING] = np.nan  # a metric that no cluster moves has no correlation
        factors = np.fmax(factors, 1 - covariance / np.sqrt(variance * variance[anchor]))
    factors[anchor] = factors.max()
    return factors


def _shared(segments: int, anchor: int, table: ClusterTable) -> Array:
    """How many clusters each segment has in common with the anchor."""
    shared = np.isin(table.cluster, table.cluster[table.segment == anchor])
    return np.bincount(table.segment[shared], minlength=segments)


def _products(segments: int, anchor: int, table: ClusterTable) -> Array:
    """For each metric: each segment's covariance with the anchor, and its variance."""
    segment, cluster, influences = table

    def of_metric(influence: Array) -> list[Array]:
        of_anchor = np.bincount(cluster, influence * (segment == anchor))
        return [np.bincount(segment, influence * each, segments) for each in (of_anchor[cluster], influence)]

    return np.array(list(map(of_metric, influences)))

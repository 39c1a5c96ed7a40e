"""Allowing for clusters that span segments, whose estimates are then not independent."""

from collections.abc import Sequence

import numpy as np

from fourfold.inference.estimates import Confidence, features_needed, influence_by_unit
from fourfold.metrics.metric import Metric
from fourfold.summaries.summary import Feature, Summary
from fourfold.types import Array


def variance_factors(
    metrics: Sequence[Metric], whole: Summary, parts: Sequence[Summary], segment_of_row: Array, anchor: int
) -> Array:
    """By how much to raise each segment's variance, so that its gap to the `anchor` may be tested as if independent.

    A cluster usually moves two segments the same way, and a test that ignores this is only cautious. If it moves them
    apart, with correlation -r, the gap's variance is up to 1 + r times as large. The least favourable metric decides.
    """
    rows, factors = whole.in_memory().rows, np.ones(len(parts))
    assert rows.cluster is not None
    # Each part lists its clusters in order, so its influences line up with these pairs.
    segment, cluster = np.divmod(
        np.unique(segment_of_row.astype(np.int64) * rows.clusters + rows.cluster), rows.clusters
    )
    shared = np.isin(cluster, cluster[segment == anchor])
    sharing = np.unique(segment[shared])
    if len(sharing) < 2:
        return factors
    involved = np.isin(segment, sharing)
    segment, cluster = segment[involved], cluster[involved]
    for metric in metrics:
        if features_needed(metric, Confidence(), binary=False) & {Feature.ROW_RESAMPLING, Feature.GRID_RESAMPLING}:
            continue  # it has no influence function
        influence = np.concatenate([influence_by_unit(metric, parts[index]) for index in sharing.tolist()])
        of_anchor = np.bincount(cluster, influence * (segment == anchor), rows.clusters)
        covariance, variance = (
            np.bincount(segment, influence * each, len(parts)) for each in (of_anchor[cluster], influence)
        )
        factors = np.fmax(factors, 1 - covariance / np.sqrt(variance * variance[anchor]))
    factors[anchor] = factors.max()
    return factors

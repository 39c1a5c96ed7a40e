"""What weights and clusters do to the number of independent units."""

from typing import Any

import numpy as np

from fourfold.summaries.sizes import kish
from fourfold.summaries.summary import Summary
from fourfold.types import Array


def small_sample(units: Any) -> Any:
    """Bessel's correction."""
    return np.maximum(units, 1) / np.maximum(units - 1, 1)


def design_freedom(units: Any, rows: Any) -> Any:
    """Degrees of freedom for `rows` that are worth only so many independent `units`: infinite if none are lost.

    It is a third of the usual number, because errors gather in a few clusters or heavy rows.
    """
    return np.maximum(units - 1, 1) / (3 * np.fmax(1 - np.divide(units, rows), 0))


def too_few_clusters(summary: Summary) -> bool:
    """One or two cannot show how clusters differ, so they leave no degree of freedom."""
    return summary.clustered and all_units(summary) < 2 + 1e-9


def overall_freedom(summary: Summary) -> Any:
    return 0.0 if too_few_clusters(summary) else design_freedom(all_units(summary), summary.count)


def class_freedom(summary: Summary) -> Array:
    """For each class against the rest, that of the side which has less."""
    sizes = summary.sizes
    if not (summary.weighted or summary.clustered):
        return np.full(len(sizes.mass), np.inf)
    if too_few_clusters(summary):
        return np.zeros(len(sizes.mass))
    rows = np.array(sizes.rows) * (summary.count / kish(sizes.total, sizes.total_squares))
    return np.asarray(design_freedom(np.array(sizes.units), rows).min(0))


def all_units(summary: Summary) -> Any:
    """The effective number of independent rows, or of clusters."""
    sizes = summary.sizes
    return kish(sizes.total, sizes.cluster_total_squares or sizes.total_squares)

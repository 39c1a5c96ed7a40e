"""Shorthands for what a summary's design says."""

from typing import Any

import numpy as np

from fourfold.summaries.summary import Summary
from fourfold.types import Array


def small_sample(units: Any) -> Any:
    """Bessel's correction."""
    return np.maximum(units, 1) / np.maximum(units - 1, 1)


def too_few_clusters(summary: Summary) -> bool:
    return summary.design.too_few_units(summary.sizes)


def overall_freedom(summary: Summary) -> Any:
    return summary.design.df(summary.sizes, summary.count)


def class_freedom(summary: Summary) -> Array:
    return summary.design.class_df(summary.sizes, summary.count)


def all_units(summary: Summary) -> Any:
    return summary.design.units(summary.sizes)

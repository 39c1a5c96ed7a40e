"""Sampling designs: which rows are independent of each other. Inference asks the design, and never the columns.

A design's *unit* is what was sampled independently: a row, or a cluster of rows.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from fourfold.inputs.rows import Grouping, Rows, amounts_of
from fourfold.summaries.aggregate import add_up, factorize
from fourfold.summaries.sizes import ClassSizes, Numbers, kish
from fourfold.types import Array


class Resampling(NamedTuple):
    """How the Poisson bootstrap draws: each unit's mean number of draws, each row's unit, and what a draw weighs."""

    means: Array
    unit_of_row: Array | None = None
    scale: Array | None = None


class Design:
    """Independent rows without weights, of which some may be pooled under a count. Other designs extend it."""

    # How a report names it.
    terms: tuple[str, ...] = ()
    weighted = False
    rows_are_units = True
    grouping: Grouping | None = None

    @property
    def is_simple(self) -> bool:
        """Whether this is a simple random sample, as the textbook intervals assume."""
        return self.rows_are_units and not self.weighted

    def unit_of_row(self, rows: Rows) -> Array:
        """The number of each row's unit."""
        return np.arange(len(rows))

    def sum_by_unit(self, influence: Array, rows: Rows) -> Array:
        """Turn each row's influence into each unit's. The squares of the result add up to the variance."""
        return influence if rows.weights is None else np.asarray(influence * np.sqrt(rows.weights.squares))

    def units(self, sizes: ClassSizes) -> Numbers:
        """Kish's effective number of units."""
        return kish(sizes.total, sizes.total_squares)

    def too_few_units(self, sizes: ClassSizes) -> bool:
        """Whether the units are too few to show how they differ."""
        return False

    def df(self, units: Numbers, sizes: ClassSizes) -> Numbers:
        """The degrees of freedom of a variance that rests on so many units. Plain counts need no such allowance."""
        return inf

    def resampling(self, rows: Rows) -> Resampling:
        """A pooled row is drawn as often as the rows behind it would be together."""
        return Resampling(np.ones(len(rows)) if rows.weights is None else rows.weights.total)


class Weighted(Design):
    """Independent rows with sampling weights."""

    terms, weighted = ("weights",), True

    def df(self, units: Numbers, sizes: ClassSizes) -> Numbers:
        return np.maximum(units - 1, 1)

    def resampling(self, rows: Rows) -> Resampling:
        assert rows.weights is not None
        scale = rows.weights.squares / rows.weights.total
        return Resampling((rows.weights.total / scale).round(9), scale=scale)


class Clustered(Design):
    """Independent clusters of rows, with or without sampling weights."""

    rows_are_units = False

    def __init__(self, *, weighted: bool) -> None:
        self.weighted, self.terms = weighted, ("weights",) * weighted + ("clusters",)

    def unit_of_row(self, rows: Rows) -> Array:
        assert rows.cluster is not None
        return rows.cluster

    def sum_by_unit(self, influence: Array, rows: Rows) -> Array:
        weighted = influence if rows.weights is None else influence * rows.weights.total
        return add_up(self.unit_of_row(rows), rows.clusters, weighted)

    def units(self, sizes: ClassSizes) -> Numbers:
        return kish(sizes.total, sizes.cluster_total_squares)

    def too_few_units(self, sizes: ClassSizes) -> bool:
        return bool(self.units(sizes) < 2 + 1e-9)

    def df(self, units: Numbers, sizes: ClassSizes) -> Numbers:
        return np.maximum(units - 1, 1) * (not self.too_few_units(sizes))

    def resampling(self, rows: Rows) -> Resampling:
        clusters, member = factorize(self.unit_of_row(rows), rows.clusters)
        return Resampling(np.ones(len(clusters)), member, amounts_of(rows.weights))


class Grouped(Design):
    """Folds, repeats or groups. Every metric is a mean over them, whose interval `inference.grouped` makes.

    What needs all rows together, such as a curve's band, goes by the design `of_rows`. There the copies of a row are
    together worth one row, and the groups of `within` are clusters.
    """

    def __init__(self, grouping: Grouping, of_rows: Design) -> None:
        self.grouping, self._of_rows = grouping, of_rows
        self.weighted, self.rows_are_units = of_rows.weighted, of_rows.rows_are_units
        clustered = not of_rows.rows_are_units and grouping.over != "groups"
        self.terms = ("weights",) * grouping.weighted + ("clusters",) * clustered + (grouping.over,)
        self.terms += ("repeats",) * (grouping.over == "folds" and grouping.copies > 1)

    def unit_of_row(self, rows: Rows) -> Array:
        return self._of_rows.unit_of_row(rows)

    def sum_by_unit(self, influence: Array, rows: Rows) -> Array:
        return self._of_rows.sum_by_unit(influence, rows)

    def units(self, sizes: ClassSizes) -> Numbers:
        return self._of_rows.units(sizes)

    def too_few_units(self, sizes: ClassSizes) -> bool:
        return self._of_rows.too_few_units(sizes)

    def df(self, units: Numbers, sizes: ClassSizes) -> Numbers:
        return self._of_rows.df(units, sizes)

    def resampling(self, rows: Rows) -> Resampling:
        return self._of_rows.resampling(rows)


_INDEPENDENT, _WEIGHTED = Design(), Weighted()


def design_of(rows: Rows) -> Design:
    """The design that the rows' columns describe."""
    weighted = rows.weights is not None and rows.weights.weight is not None
    of_rows = Clustered(weighted=weighted) if rows.cluster is not None else _WEIGHTED if weighted else _INDEPENDENT
    return of_rows if rows.grouping is None else Grouped(rows.grouping, of_rows)

"""Design effects of a ranking: how many of its rows are worth one independent row, when units hold several."""

from functools import partial
from typing import NamedTuple

import numpy as np

from fourfold.inference.influence import bessel, moments, of_mean
from fourfold.inputs.rows import Rows
from fourfold.summaries.score_counts import dot
from fourfold.summaries.summary import Summary
from fourfold.types import Array


class _Effects(NamedTuple):
    """The design effect on the AUC, and those on the mean rank within the positives and within the negatives."""

    of_auc: float
    of_ranks: Array


def _effects(summary: Summary, index: int) -> _Effects:
    def compute() -> _Effects:
        held = summary.in_memory()
        places = held.row_ranks(index)
        levels = places.levels(held.rows.weights)
        mass = np.array([levels.positives, levels.negatives])
        total = mass.sum(1, keepdims=True)
        rank = np.nan_to_num((mass.cumsum(1) - mass / 2) / total - 0.5)
        placement = (rank[::-1] - dot(mass, rank[::-1])[:, None] / total) * [[-1], [1]]

        def effect(table: Array) -> float:
            return float(moments(summary, np.nan_to_num(table).take(places.cell)).design_effect(summary))

        within = np.array([effect(rank * side) for side in np.eye(2)[:, :, None]])
        return _Effects(effect(placement / total), within * bessel(np.array(summary.sizes.units)[:, index]))

    return summary.remember((_Effects, index), compute)


def effective_rows(summary: Summary, index: int) -> Array:
    """How many independent rows the positives and the negatives of one ranking are worth."""
    rows = np.array(summary.sizes.rows)[:, summary.entries(index)]
    if summary.design.rows_are_units:
        return rows
    return np.asarray(np.maximum(rows / _effects(summary, index).of_auc, unlike_rows(summary, index)))


def unlike_rows(summary: Summary, index: int) -> Array:
    """The same, going by how alike a cluster's ranks are within their class. That shows even if no row is wrong."""
    rows, units = (np.array(each)[:, index] for each in (summary.sizes.rows, summary.sizes.units))
    return np.asarray(np.maximum(rows / _effects(summary, index).of_ranks, units))


def design_effect(summary: Summary) -> float:
    """How many times the variance of a two-class ranking is that of independent rows, going by its AUC."""
    return 1.0 if summary.design.rows_are_units else _effects(summary, 0).of_auc


def residual_effect(summary: Summary) -> float:
    """The same by outcomes less probabilities: a cluster can lift all its rows, and leave the AUC alone."""
    if summary.design.rows_are_units:
        return 1.0
    each = summary.by_row(partial(of_mean, formula=_residuals, mean=summary.sums(_residuals, _residuals).mean, scale=1))
    return float(moments(summary, each).design_effect(summary) * bessel(summary.design.units(summary.sizes)))


def _residuals(rows: Rows) -> Array:
    return np.asarray(np.subtract(rows.truth, rows.known_scores, dtype=float))


def fewest_df(summary: Summary) -> float:
    """The design's degrees of freedom for the class that has the fewest units."""
    return float(
        np.min(summary.design.df(np.minimum(*summary.sizes.units)[summary.support > 0], summary.sizes), initial=np.inf)
    )

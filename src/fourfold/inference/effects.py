"""Design effects of a ranking: how many of its rows are worth one independent row, when units hold several."""

from functools import partial

import numpy as np

from fourfold.inference.influence import bessel, by_rows, moments, of_mean
from fourfold.inference.pseudo import RANK_SHARE
from fourfold.inputs.rows import Rows
from fourfold.metrics.ranked import roc_auc
from fourfold.summaries.ranking import Ranking
from fourfold.summaries.row_ranks import LevelFormula
from fourfold.summaries.score_counts import ScoreCounts
from fourfold.summaries.summary import Summary
from fourfold.types import Array


def effective_rows(summary: Summary) -> Array:
    """How many independent rows the positives of each ranking are worth, and under them the same of its negatives."""
    rows = np.array(summary.sizes.rows)
    return rows if summary.design.rows_are_units else np.maximum(rows / _auc_effects(summary), unlike_rows(summary))


def unlike_rows(summary: Summary) -> Array:
    """The same for a few clusters, going by how alike their ranks are within a class. That shows without any error."""

    def compute() -> Array:
        rows, units = np.array(summary.sizes.rows), np.array(summary.sizes.units)
        worth = units.copy()
        for index in (units.min(0) < RANK_SHARE).nonzero()[0]:
            worth[:, index] = rows[:, index] / _rank_effects(summary, index) / bessel(units[:, index])
        return np.asarray(np.maximum(worth, units))

    return summary.remember(unlike_rows, compute)


def _auc_effects(summary: Summary) -> Array:
    def compute() -> Array:
        return np.asarray(by_rows(roc_auc, summary, roc_auc.measure(summary))[2].design_effect(summary))

    return summary.remember(_auc_effects, compute)


def _rank_effects(summary: Summary, index: int) -> Array:
    """The design effects on the mean rank within the positives, and within the negatives."""
    formulas = (LevelFormula(partial(_ranks_in_class, side), every_level=True) for side in np.eye(2)[:, :, None])
    sides = (moments(summary, summary.at_levels(index, formula, balanced=False)) for formula in formulas)
    return np.array([each.design_effect(summary) for each in sides])


def _ranks_in_class(side: Array, levels: ScoreCounts, ranking: Ranking) -> Array:
    """The share of its own class that outranks a row, less a half; and 0 on the other `side`."""
    shares = np.divide([levels.outranked(), levels.outranking()], [[ranking.positives], [ranking.negatives]])
    return np.asarray(np.nan_to_num(shares - 0.5) * side)


def design_effect(summary: Summary) -> float:
    """How many times the variance of a two-class ranking is that of independent rows, going by its AUC."""
    return 1.0 if summary.design.rows_are_units else float(_auc_effects(summary.unsaturated)[0])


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

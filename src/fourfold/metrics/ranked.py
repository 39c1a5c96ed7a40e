"""Metrics of a ranking. Each is a sum or a maximum over its steps, exact under ties."""

from collections.abc import Callable
from math import nan
from typing import Any

import numpy as np

from fourfold.metrics import counting
from fourfold.metrics.kinds import RankingMetric
from fourfold.metrics.metric import Parameter, define, share, whole_number
from fourfold.summaries.ranking import Ranking
from fourfold.summaries.score_counts import ScoreCounts, Steps, beside_levels, running_sums
from fourfold.types import Array

# A rate that equals a bound must meet it, even when sums of weights have rounded it.
SLACK = 1e-12


def ranked(definition: str, **facts: Any) -> Callable[[Callable[..., Any]], RankingMetric]:
    return define(RankingMetric, definition, **facts)


def _share(part: Any, whole: Any) -> Any:
    """``part / whole`` within 0 and 1 whatever the rounding, and NaN for a whole of nothing."""
    if isinstance(whole, np.ndarray):
        return (part / whole).clip(0, 1)
    return min(max(part / whole, 0.0), 1.0) if whole else nan


def _rates(steps: Steps, ranking: Ranking) -> tuple[Array, Array, Array, Array]:
    """Each step as a straight piece of the ROC curve: its ends in FPR, then its ends in recall."""
    positives, negatives = beside_levels(ranking.positives), beside_levels(ranking.negatives)
    fp, tp = steps.fp, steps.tp
    return (fp - steps.negatives) / negatives, fp / negatives, (tp - steps.positives) / positives, tp / positives


def _with_both_classes(value: Any, ranking: Ranking) -> Any:
    return np.where((ranking.positives > 0) & (ranking.negatives > 0), np.clip(value, 0, 1), nan)[()]


def _reached(start: Array, end: Array, limit: Any) -> Array:
    """The share of each piece from `start` to `end` that lies at or before `limit`."""
    return np.asarray(np.where(end > start, ((limit - start) / (end - start)).clip(0, 1), start <= limit))


def _placements(levels: ScoreCounts, ranking: Ranking, auc: Any) -> tuple[Array, Array]:
    """DeLong's components: the share of the other class that a row beats, less the AUC."""
    positives, negatives, auc = (beside_levels(1.0 * each) for each in (ranking.positives, ranking.negatives, auc))
    of_positive = levels.outranking() * (-1 / (positives * negatives))
    of_positive += (1 - auc) / positives
    of_negative = levels.outranked() * (1 / (positives * negatives))
    of_negative -= auc / negatives
    return of_positive, of_negative


def _wrong_pairs(steps: Steps) -> Any:
    return steps.over_positives(steps.outranking())


@ranked(
    "P(a positive outranks a negative), ties half",
    influence=_placements,
    symmetric=True,
    needs_errstate=False,
    chance=0.5,
    aliases=("auc", "auroc"),
)
def roc_auc(ranking: Ranking) -> Any:
    """How well the scores order the rows; 0.5 is chance. Trap: It ignores prevalence and calibration.

    By class: How well a class's scores put its rows above the rest; 0.5 is chance.
    """
    pairs = ranking.positives * 1.0 * ranking.negatives
    return _share(pairs - ranking.sum(_wrong_pairs), pairs)


@ranked(
    "mean roc_auc over all pairs of classes",
    influence=_placements,
    symmetric=True,
    needs_errstate=False,
    balanced=True,
    aliases=("hand_till",),
)
def roc_auc_ovo(ranking: Ranking) -> Any:
    """Hand and Till's AUC, which class sizes do not move. Trap: A tiny class counts as much as a large one."""
    # Against a rest whose classes have equal mass, a class's AUC is its mean AUC against each of them.
    return roc_auc.of(ranking)


def _doubled_placements(levels: ScoreCounts, ranking: Ranking, gini: Any) -> tuple[Array, Array]:
    positive, negative = _placements(levels, ranking, (gini + 1) / 2)
    return 2 * positive, 2 * negative


@ranked("2 roc_auc − 1", low=-1.0, influence=_doubled_placements, symmetric=True, needs_errstate=False)
def gini(ranking: Ranking) -> Any:
    """The AUC with chance at 0, as credit scoring reports it. Trap: It is not a tree's Gini impurity."""
    return 2 * roc_auc.of(ranking) - 1


def _alarms(steps: Steps) -> Array:
    """The false alarms. A replicate may begin with empty levels, which get one and so precision 0."""
    tp, fp = steps.tp, steps.fp
    return fp if fp.ndim == 1 or (tp[:, 0] + fp[:, 0]).all() else np.asarray(fp + (tp + fp == 0))


def _precision(steps: Steps) -> Any:
    return counting.precision.formula(steps.tp, _alarms(steps), None, None)


def _precision_increments(steps: Steps, ranking: Ranking) -> tuple[Array, Array]:
    """A row changes the precision of every positive at or below it."""
    leverage = steps.positives / (steps.tp + _alarms(steps))
    leverage /= beside_levels(ranking.positives)
    loss = leverage * _precision(steps)
    return leverage - loss, -loss


def _precision_influence(levels: ScoreCounts, ranking: Ranking, value: Any) -> tuple[Array, Array]:
    gain, loss = (
        each[..., ::-1] for each in running_sums(*(each[..., ::-1] for each in _precision_increments(levels, ranking)))
    )
    return (_precision(levels) - beside_levels(value)) / beside_levels(ranking.positives) + gain, loss


@ranked(
    "Σ precision × rise in recall",
    influence=_precision_influence,
    cumulative_influence=_precision_increments,
    prevalence_free=False,
    averages_precision=True,
    needs_errstate=False,
    chance="prevalence",
    aliases=("ap", "auprc"),
)
def average_precision(ranking: Ranking) -> Any:
    """The mean precision at which positives are found. Trap: Chance is the prevalence, not 0.5.

    By class: The mean precision at which a class's rows are found.
    """
    return _share(ranking.sum(lambda steps: steps.over_positives(_precision(steps))), ranking.positives)


@ranked("max |recall − fpr|", symmetric=True)
def ks(ranking: Ranking) -> Any:
    """The widest gap between the classes' score distributions. Trap: It describes a single threshold."""

    def gaps(steps: Steps) -> Array:
        fpr_before, fpr, recall_before, recall = _rates(steps, ranking)
        return np.asarray(np.maximum(recall - fpr, fpr_before - recall_before))

    return _with_both_classes(ranking.max(gaps), ranking)


@ranked("fpr where fpr = fnr", higher_is_better=False, aliases=("eer",))
def equal_error_rate(ranking: Ranking) -> Any:
    """The error rate where both classes suffer alike. Trap: Under ties, no threshold may reach it."""

    def found(steps: Steps) -> Any:
        fpr_before, fpr, recall_before, recall = _rates(steps, ranking)
        return steps.over_positives(_reached(fpr_before + recall_before, fpr + recall, 1))

    return _with_both_classes(1 - np.divide(ranking.sum(found), ranking.positives), ranking)


_MAX_FPR = {"max_fpr": Parameter(0.1, lambda value: 0 < value <= 1, "a share above 0, up to 1")}
_MIN_RECALL = {"min_recall": Parameter(0.9, lambda value: 0 <= value < 1, "a share from 0, below 1")}


@ranked("ROC area where fpr ≤ max_fpr", parameters=_MAX_FPR, ceiling=lambda max_fpr: max_fpr, aliases=("pauc",))
def partial_auc(ranking: Ranking, max_fpr: float) -> Any:
    """The AUC where false alarms are few. Trap: A perfect model scores max_fpr, not 1."""

    def area(steps: Steps) -> Any:
        start, end, _, _ = _rates(steps, ranking)
        inside = _reached(start, end, max_fpr)
        return steps.over_positives(inside * (max_fpr - start - inside * (end - start) / 2))

    return _with_both_classes(np.divide(ranking.sum(area), ranking.positives), ranking)


@ranked("ROC area where recall ≥ min_recall", parameters=_MIN_RECALL, ceiling=lambda min_recall: 1 - min_recall)
def partial_auc_recall(ranking: Ranking, min_recall: float) -> Any:
    """The AUC where misses are few. Trap: A perfect model scores 1 − min_recall, not 1."""

    def area(steps: Steps) -> Any:
        start, end, recall_before, recall = _rates(steps, ranking)
        inside = 1 - _reached(recall_before, recall, min_recall)
        return steps.over_positives(inside * (1 - end + inside * (end - start) / 2))

    return _with_both_classes(np.divide(ranking.sum(area), ranking.positives), ranking)


def _mcclish(area: Any, width: float) -> Any:
    chance = width**2 / 2
    return np.minimum((1 + (area - chance) / (width - chance)) / 2, 1)


@ranked("partial_auc, rescaled: chance 0.5, perfect 1", parameters=_MAX_FPR)
def partial_auc_mcclish(ranking: Ranking, max_fpr: float) -> Any:
    """The partial AUC on the AUC's own scale. Trap: Below 0.5 the scale has no meaning."""
    return _mcclish(partial_auc.formula(ranking, max_fpr), max_fpr)


@ranked("partial_auc_recall, rescaled likewise", parameters=_MIN_RECALL)
def partial_auc_recall_mcclish(ranking: Ranking, min_recall: float) -> Any:
    """The high-recall partial AUC on the AUC's own scale. Trap: Below 0.5 the scale has no meaning."""
    return _mcclish(partial_auc_recall.formula(ranking, min_recall), 1 - min_recall)


@ranked("max recall where fpr ≤ the bound", parameters={"fpr": share(0.1)}, aliases=("tpr_at_fpr",))
def recall_at_fpr(ranking: Ranking, fpr: float) -> Any:
    """What can be found within a budget of false alarms. Trap: The threshold is fitted to these rows."""

    def allowed(steps: Steps) -> Array:
        _, rate, _, recall = _rates(steps, ranking)
        return np.asarray(recall * (rate <= fpr + SLACK))

    return _with_both_classes(ranking.max(allowed), ranking)


@ranked("max recall where precision ≥ the bound", parameters={"precision": share(0.9)}, prevalence_free=False)
def recall_at_precision(ranking: Ranking, precision: float) -> Any:
    """What can be found while alarms stay trustworthy. Trap: It is 0 if no threshold reaches the bound."""
    return _share(ranking.max(lambda steps: steps.tp * (_precision(steps) >= precision - SLACK)), ranking.positives)


@ranked("max precision where recall ≥ the bound", parameters={"recall": share(0.9)}, prevalence_free=False)
def precision_at_recall(ranking: Ranking, recall: float) -> Any:
    """How trustworthy alarms can be while enough is found. Trap: The threshold is fitted to these rows."""
    needed = beside_levels(ranking.positives * (recall - SLACK))
    best = ranking.max(lambda steps: _precision(steps) * (steps.tp >= needed))
    return np.where(ranking.positives > 0, best, nan)[()]


@ranked("positives among the k highest / k", parameters={"k": whole_number(100)}, prevalence_free=False)
def precision_at_k(ranking: Ranking, k: float) -> Any:
    """The yield of reviewing the k highest scores; ties share the last places. Trap: It depends on the rows' number."""
    budget = (ranking.positives + ranking.negatives) * np.minimum(k / ranking.rows, 1)

    def found(steps: Steps) -> Any:
        end = steps.tp + steps.fp
        return steps.over_positives(_reached(end - steps.positives - steps.negatives, end, beside_levels(budget)))

    return _share(ranking.sum(found), budget)

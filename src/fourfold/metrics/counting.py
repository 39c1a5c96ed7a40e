"""Metrics of the four counts. Plain division is right here: `CountMetric` settles zero over zero."""

from collections.abc import Callable
from functools import wraps
from math import inf
from typing import Any

import numpy as np

from fourfold.metrics.kinds import CountMetric, Pooled
from fourfold.metrics.metric import Parameter, average_terms, define
from fourfold.types import Array

PRICE = Parameter(1.0, lambda value: value >= 0, "a price that is not negative")
BETA = Parameter(1.0, lambda value: 1e-6 <= value <= 1e6, "a number above 0 (from 1e-6 to 1e6)")


def counts(definition: str, **facts: Any) -> Callable[[Callable[..., Any]], CountMetric]:
    return define(CountMetric, definition, **facts)


def proportion(definition: str, **facts: Any) -> Callable[[Callable[..., Any]], CountMetric]:
    """A share of some rows. The function returns the hits and the rows, which Wilson's interval needs too."""

    def enter(parts: Callable[..., tuple[Any, Any]]) -> CountMetric:
        @wraps(parts)
        def formula(*cells: Array) -> Any:
            hits, rows = parts(*cells)
            return hits / rows

        return counts(definition, proportion=parts, **facts)(formula)

    return enter


@proportion(
    "(tp + tn) / rows",
    table=Pooled(lambda tp, fp, fn, tn: (tp, tp + fn), np.divide),
    symmetric=True,
    share_correct=True,
    baseline="baseline_accuracy",
    abstention_is="wrong",
)
def accuracy(tp: Array, fp: Array, fn: Array, tn: Array) -> Any:
    """The share of rows answered rightly. Trap: With a rare class, a constant answer scores nearly 1."""
    return tp + tn, tp + fp + fn + tn


def _largest_class(tp: Array, fp: Array, fn: Array, tn: Array) -> tuple[Array, Array]:
    support = tp + fn
    return support * (np.arange(support.shape[-1]) == support.argmax(-1)[..., None]), support


@proportion(
    "largest class / rows",
    table=Pooled(_largest_class, np.divide),
    monotone=False,
    symmetric=True,
    describes_data=True,
    abstention_is="wrong",
)
def baseline_accuracy(tp: Array, fp: Array, fn: Array, tn: Array) -> Any:
    """The accuracy of always giving the commonest answer. Trap: It describes the data, not the model."""
    return np.maximum(tp + fn, fp + tn), tp + fp + fn + tn


@proportion("tp / (tp + fp)", chance="prevalence", aliases=("ppv",), abstention_is="cleared")
def precision(tp: Array, fp: Array, fn: Array, tn: Array) -> Any:
    """The share of alarms that are real. Trap: It falls when positives get rarer.

    By class: Of the rows taken for a class, the share that are in it.
    """
    return tp, tp + fp


@proportion(
    "tp / (tp + fn)", prevalence_free=True, limits_misses=True, aliases=("sensitivity", "tpr"), abstention_is="wrong"
)
def recall(tp: Array, fp: Array, fn: Array, tn: Array) -> Any:
    """The share of positives found. Trap: Flagging everybody scores 1.

    By class: Of a class's rows, the share taken for it.
    """
    return tp, tp + fn


@proportion("tn / (tn + fp)", prevalence_free=True, aliases=("tnr",), abstention_is="wrong")
def specificity(tp: Array, fp: Array, fn: Array, tn: Array) -> Any:
    """The share of negatives cleared. Trap: With rare positives, 0.99 can still mean mostly false alarms.

    By class: Of the rows outside a class, the share not taken for it.
    """
    return tn, tn + fp


@proportion("tn / (tn + fn)", limits_misses=True, abstention_is="flagged")
def npv(tp: Array, fp: Array, fn: Array, tn: Array) -> Any:
    """The share of all-clears that are right. Trap: It is near 1 whenever positives are rare.

    By class: Of the rows not taken for a class, the share that are outside it.
    """
    return tn, tn + fn


@proportion(
    "fp / (fp + tn)",
    higher_is_better=False,
    prevalence_free=True,
    aliases=("fallout", "false_positive_rate"),
    abstention_is="cleared",
)
def fpr(tp: Array, fp: Array, fn: Array, tn: Array) -> Any:
    """The share of negatives flagged. Trap: It is not the share of alarms that are false: that is fdr.

    By class: Of the rows outside a class, the share taken for it.
    """
    return fp, fp + tn


@proportion(
    "fn / (fn + tp)",
    higher_is_better=False,
    prevalence_free=True,
    limits_misses=True,
    aliases=("miss_rate", "false_negative_rate"),
    abstention_is="wrong",
)
def fnr(tp: Array, fp: Array, fn: Array, tn: Array) -> Any:
    """The share of positives missed. Trap: Flagging everybody scores 0.

    By class: Of a class's rows, the share not taken for it.
    """
    return fn, fn + tp


@proportion("fp / (fp + tp)", higher_is_better=False, aliases=("false_discovery_rate",), abstention_is="cleared")
def fdr(tp: Array, fp: Array, fn: Array, tn: Array) -> Any:
    """The share of alarms that are false. Trap: It rises when positives get rarer.

    By class: Of the rows taken for a class, the share that are outside it.
    """
    return fp, fp + tp


@proportion("fn / (fn + tn)", higher_is_better=False, aliases=("for",), abstention_is="flagged")
def false_omission_rate(tp: Array, fp: Array, fn: Array, tn: Array) -> Any:
    """The share of all-clears that are wrong. Trap: It is near 0 whenever positives are rare.

    By class: Of the rows not taken for a class, the share that are in it.
    """
    return fn, fn + tn


@proportion("(tp + fn) / rows", monotone=False, describes_data=True, abstention_is="wrong")
def prevalence(tp: Array, fp: Array, fn: Array, tn: Array) -> Any:
    """The share of rows that are positive. Trap: A test set's may not be the population's.

    By class: The share of rows in a class.
    """
    return tp + fn, tp + fp + fn + tn


@proportion(
    "(tp + fp) / rows",
    higher_is_better=False,
    monotone=False,
    share_flagged=True,
    aliases=("flagged", "alert_rate"),
    abstention_is="cleared",
)
def flag_rate(tp: Array, fp: Array, fn: Array, tn: Array) -> Any:
    """The share of rows flagged: the load on whoever reviews them. Trap: It says nothing of being right.

    By class: The share of rows taken for a class.
    """
    return tp + fp, tp + fp + fn + tn


@proportion("tp / (tp + fp + fn)", abstains=False, aliases=("iou",), abstention_is="cleared")
def jaccard(tp: Array, fp: Array, fn: Array, tn: Array) -> Any:
    """The overlap of the flagged and the positive rows. Trap: It ranks models exactly as f1 does.

    By class: The overlap of a class's rows and those taken for it.
    """
    return tp, tp + fp + fn


@counts(
    "(1 + b²) tp / ((1 + b²) tp + b² fn + fp)",
    parameters={"beta": BETA},
    abstains=False,
    aliases=("f_beta",),
    abstention_is="cleared",
)
def fbeta(tp: Array, fp: Array, fn: Array, tn: Array, beta: float) -> Any:
    """Like f1, with recall counting beta times as much. Trap: A miss weighs beta², not beta, false alarms."""
    hits = (1 + beta**2) * tp
    return hits / (hits + beta**2 * fn + fp)


@counts(
    "2 tp / (2 tp + fp + fn)",
    abstains=False,
    proportion=jaccard.proportion,
    link=lambda j: 2 * j / (1 + j),
    aliases=("dice",),
    abstention_is="cleared",
)
def f1(tp: Array, fp: Array, fn: Array, tn: Array) -> Any:
    """The harmonic mean of precision and recall: high only if both are. Trap: It ignores true negatives."""
    return fbeta.formula(tp, fp, fn, tn, beta=1)


@counts("(precision + recall) / 2", abstention_is="cleared")
def pr_mean(*cells: Array) -> Any:
    """The plain mean of precision and recall. Trap: Flagging everybody scores over 0.5."""
    return (precision.raw(*cells) + recall.raw(*cells)) / 2


@counts("min(precision, recall)", abstention_is="cleared")
def pr_min(*cells: Array) -> Any:
    """The worse of precision and recall. Trap: It is blind to gains in the better one."""
    return np.minimum(precision.raw(*cells), recall.raw(*cells))


@counts("sqrt(precision × recall)", abstention_is="cleared")
def fowlkes_mallows(*cells: Array) -> Any:
    """The geometric mean of precision and recall. Trap: It is not the clustering index of that name."""
    return np.sqrt(precision.raw(*cells) * recall.raw(*cells))


@counts("sqrt(recall × specificity)", prevalence_free=True, aliases=("gmean",), abstention_is="wrong")
def g_mean(*cells: Array) -> Any:
    """High only if both classes are recognised. Trap: It ignores how rare the positives are.

    By class: High only if both a class and the rest are recognised.
    """
    return np.sqrt(recall.raw(*cells) * specificity.raw(*cells))


@counts(
    "mean recall of the classes",
    table=Pooled(lambda *c: average_terms(recall.raw(*c), None), np.divide),
    symmetric=True,
    prevalence_free=True,
    chance=0.5,
    abstention_is="wrong",
)
def balanced_accuracy(*cells: Array) -> Any:
    """Accuracy if the classes were equally common. Trap: It can be high while most alarms are false."""
    return (recall.raw(*cells) + specificity.raw(*cells)) / 2


@counts(
    "recall + specificity − 1",
    low=-1.0,
    chance=0.0,
    prevalence_free=True,
    aliases=("informedness", "youden_j"),
    abstention_is="wrong",
)
def youden(*cells: Array) -> Any:
    """How far the ROC point lies above chance. Trap: Its best threshold prices errors by class size."""
    return recall.raw(*cells) - fpr.raw(*cells)


@counts("precision + npv − 1", low=-1.0, monotone=False)
def markedness(*cells: Array) -> Any:
    """How much an answer changes the chance of a positive. Trap: It moves with prevalence.

    By class: How much being taken for a class changes the chance of being in it.
    """
    return precision.raw(*cells) - false_omission_rate.raw(*cells)


def _covariances(tp: Array, fp: Array, fn: Array, tn: Array) -> tuple[Array, Array, Array]:
    """Of truth with prediction, and of each with itself, times rows squared."""
    return tp * tn - fp * fn, (tp + fn) * (fp + tn), (tp + fp) * (fn + tn)


# Dividing before multiplying keeps the product in range, and a perfect model at exactly 1.
_CORRELATION = Pooled(_covariances, lambda both, truth, predicted: both / (truth * np.sqrt(predicted / truth)))


@counts(
    "(tp tn − fp fn) / sqrt(product of the margins)",
    low=-1.0,
    table=_CORRELATION,
    symmetric=True,
    chance=0.0,
    aliases=("matthews", "phi"),
    abstention_is="own_class",
)
def mcc(*cells: Array) -> Any:
    """The correlation of prediction and truth; 0 is chance. Trap: It still moves with prevalence."""
    return _CORRELATION.finish(*_CORRELATION.terms(*cells))


def _disagreements(tp: Array, fp: Array, fn: Array, tn: Array) -> tuple[Array, Array]:
    """Avoided, and expected by chance, times rows squared."""
    return 2 * (tp * tn - fp * fn), (tp + fn) * (fn + tn) + (fp + tn) * (tp + fp)


@counts(
    "(accuracy − chance) / (1 − chance)",
    low=-1.0,
    table=Pooled(_disagreements, np.divide),
    symmetric=True,
    abstains=False,
    monotone=False,
    chance=0.0,
    aliases=("cohen_kappa",),
    abstention_is="own_class",
)
def kappa(*cells: Array) -> Any:
    """Agreement beyond chance. Trap: It does not compare across data sets of different prevalence."""
    return np.divide(*_disagreements(*cells))


@counts("recall / fpr", high=inf, odds=True, prevalence_free=True, aliases=("lr_plus", "lr+"), abstention_is="cleared")
def positive_likelihood_ratio(tp: Array, fp: Array, fn: Array, tn: Array) -> Any:
    """How much an alarm multiplies the odds of a positive. Trap: It is infinite without false alarms.

    By class: How much being taken for a class multiplies the odds of being in it.
    """
    return tp * (fp + tn) / (fp * (tp + fn))


@counts(
    "fnr / specificity",
    high=inf,
    odds=True,
    higher_is_better=False,
    prevalence_free=True,
    aliases=("lr_minus", "lr-"),
    abstention_is="wrong",
)
def negative_likelihood_ratio(tp: Array, fp: Array, fn: Array, tn: Array) -> Any:
    """How much an all-clear multiplies the odds of a positive. Trap: Lower is better, and 1 is useless.

    By class: How much not being taken for a class multiplies the odds of being in it.
    """
    return fn * (fp + tn) / (tn * (tp + fn))


@counts("tp tn / (fp fn)", high=inf, odds=True, prevalence_free=True, aliases=("dor",))
def diagnostic_odds_ratio(tp: Array, fp: Array, fn: Array, tn: Array) -> Any:
    """Both likelihood ratios in one number. Trap: It hides which kind of error the model makes."""
    return tp * tn / (fp * fn)


@counts("precision / prevalence", high=inf, abstention_is="cleared")
def lift(tp: Array, fp: Array, fn: Array, tn: Array) -> Any:
    """How many times richer in positives the flagged rows are. Trap: It cannot pass 1 / prevalence.

    By class: How many times commoner a class is among the rows taken for it.
    """
    return tp * (tp + fp + fn + tn) / ((tp + fp) * (tp + fn))


_PRICED: dict[str, Any] = {"parameters": {"cost_fp": PRICE, "cost_fn": PRICE}, "high": inf, "higher_is_better": False}


@counts("(cost_fp fp + cost_fn fn) / rows", cost_of="model", baseline="baseline_cost", **_PRICED)
def cost(tp: Array, fp: Array, fn: Array, tn: Array, cost_fp: float, cost_fn: float) -> Any:
    """The mean price of the errors, for each row. Trap: It holds only at this prevalence."""
    return (cost_fp * fp + cost_fn * fn) / (tp + fp + fn + tn)


@counts("cost of the cheapest constant answer", monotone=False, cost_of="constant", describes_data=True, **_PRICED)
def baseline_cost(tp: Array, fp: Array, fn: Array, tn: Array, cost_fp: float, cost_fn: float) -> Any:
    """What doing without the model would cost. Trap: It describes the data, not the model."""
    return np.minimum(cost_fp * (fp + tn), cost_fn * (tp + fn)) / (tp + fp + fn + tn)

"""Metrics that are the mean of a value that each row has."""

from math import inf, log
from typing import Any

import numpy as np

import fourfold.messages as messages
from fourfold.errors import InputError
from fourfold.inputs.logits import softplus
from fourfold.inputs.rows import ANSWERED, Rows
from fourfold.metrics.kinds import Caveat, RowMetric
from fourfold.metrics.metric import define, whole_number
from fourfold.summaries.confusion import count_indicators
from fourfold.summaries.score_counts import dot
from fourfold.types import Array

# The least probability that log loss will charge for, as in scikit-learn and yardstick.
SMALLEST_PROBABILITY = 2.0**-52


def _of_truth(scores: Array, rows: Rows) -> Array:
    """The score of each row's true class, among many."""
    return np.asarray(scores[np.arange(len(rows)), rows.truth])


def _log_odds_of_truth(log_odds: Array, rows: Rows) -> Array:
    return _of_truth(log_odds, rows) if rows.task == "multiclass" else log_odds * (rows.outcomes() * 2.0 - 1)


def probability_of_truth(rows: Rows) -> Array:
    if rows.task == "multiclass":
        return _of_truth(rows.known_scores, rows).astype(float, copy=False)
    return np.asarray(abs(np.subtract(rows.known_scores, ~rows.outcomes(), dtype=float)))


def _mean_over_labels(values: Array) -> Array:
    return values if values.ndim == 1 else values.mean(1)


@define(
    RowMetric,
    "mean (probability − outcome)²",
    reads="probabilities",
    higher_is_better=False,
    high=2.0,
    binary_high=1.0,
    symmetric=True,
)
def brier(rows: Rows) -> Any:
    """The squared error of the probabilities; summed over classes if there are more than two.

    Trap: It is small whenever positives are rare.
    """
    errors = np.subtract(rows.known_scores, rows.outcomes(), dtype=float)
    return dot(errors, errors) if rows.task == "multiclass" else _mean_over_labels(errors * errors)


def _nearly_impossible(rows: Rows) -> Array:
    if rows.log_odds is not None:
        return _mean_over_labels(_log_odds_of_truth(rows.log_odds, rows) == -inf)
    return _mean_over_labels(probability_of_truth(rows) < SMALLEST_PROBABILITY)


@define(
    RowMetric,
    "mean −ln(probability of the truth)",
    reads="probabilities",
    higher_is_better=False,
    high=inf,
    caveat=Caveat(_nearly_impossible, -log(SMALLEST_PROBABILITY), messages.log_loss_clipped()),
    symmetric=True,
    aliases=("cross_entropy",),
)
def log_loss(rows: Rows) -> Any:
    """How surprised the model is by the truth, in nats. Trap: A few confident errors can rule it."""
    if rows.log_odds is not None:  # exact, so only a probability of 0 itself is clipped
        losses = softplus(-_log_odds_of_truth(rows.log_odds, rows))
        losses[losses == inf] = -log(SMALLEST_PROBABILITY)
        return _mean_over_labels(losses)
    return _mean_over_labels(0.0 - np.log(np.maximum(probability_of_truth(rows), SMALLEST_PROBABILITY)))


@define(
    RowMetric,
    "share with the truth among the k highest",
    reads="scores",
    parameters={"k": whole_number(2)},
    needs_class_scores=True,
    of_constant=lambda sizes, k: float(np.sort(sizes)[-int(k) :].sum()),
)
def top_k_accuracy(rows: Rows, k: float) -> Any:
    """Accuracy when k guesses are allowed; ties share the last places. Trap: It is 1 once k covers the classes."""
    if rows.task != "multiclass":
        raise InputError("top_k_accuracy needs one true class a row, and a column of scores for each class.")
    scores, own = rows.ranked_scores, _of_truth(rows.ranked_scores, rows)[:, None]
    higher, tied = (np.einsum("ij->i", each, dtype=np.int32) for each in (scores > own, scores == own))
    return ((k - higher) / tied).clip(0, 1)


def _wrong_labels(rows: Rows) -> Array:
    if rows.task != "multilabel":
        return np.asarray(rows.truth != rows.predicted, float)
    counts = count_indicators(rows.truth, rows.predicted, axis=1)
    return np.asarray(counts.fp + counts.fn)


@define(
    RowMetric,
    "share of rows with every label right",
    symmetric=True,
    share_correct=True,
    abstention_is="wrong",
    aliases=("exact_match",),
)
def subset_accuracy(rows: Rows) -> Any:
    """Accuracy for multilabel rows. Trap: It gives no credit for getting most labels right."""
    return (_wrong_labels(rows) == 0).astype(float)


@define(RowMetric, "share of labels that are wrong", higher_is_better=False, abstention_is="wrong", symmetric=True)
def hamming_loss(rows: Rows) -> Any:
    """The error rate over all rows and labels. Trap: With rare labels, predicting none scores nearly 0."""
    return _wrong_labels(rows) / (len(rows.classes.labels) if rows.task == "multilabel" else 1)


@define(RowMetric, "share of rows with an answer", symmetric=True, abstention_is="only_error")
def answer_rate(rows: Rows) -> Any:
    """How often the model does not abstain. Trap: It is 1 unless `abstain` names the labels that are no answer."""
    return np.asarray(rows.side.get(ANSWERED, np.ones(len(rows))), float)

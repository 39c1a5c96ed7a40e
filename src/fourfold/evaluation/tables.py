"""A summary's counts as a report shows them: in the classes' order, and in the user's own weights."""

from typing import Any

import numpy as np

from fourfold.evaluation.findings import Mistake
from fourfold.summaries.aggregate import add_up
from fourfold.summaries.summary import Summary
from fourfold.types import Array

MOST_CLASSES_IN_A_MATRIX = 2_000
_MOST_MISTAKES = 100


def is_by_weight(summary: Summary) -> bool:
    """Whether counts are sums of weights. They are for equal weights too, which are no part of the design."""
    return "weights" in summary.design.terms or summary.unit != 1


def as_given(mass: Any, summary: Summary) -> Array:
    """Return masses as the user would count them: whole numbers of rows, or sums of their weights."""
    return np.asarray(mass * summary.unit if is_by_weight(summary) else np.rint(mass).astype(np.int64))


def prevalence_of(summary: Summary) -> Any:
    """The share of positives, or one for each stacked segment. None with more than two classes."""
    if summary.task != "binary":
        return None
    shares = summary.support / summary.sizes.total
    return shares if summary.stacked else shares.item()


def confusion_table(summary: Summary) -> Array | None:
    """The confusion matrix with the truth in rows, if there is one and it is small enough to hold."""
    if not summary.has_labels or summary.task == "multilabel" or len(summary.classes.labels) > MOST_CLASSES_IN_A_MATRIX:
        return None
    if summary.is_graded:
        return None
    if summary.has_abstentions:
        return as_given(summary.with_abstentions_as("own_class").confusion.dense()[:-1, :-1], summary)
    if summary.task == "multiclass":
        return as_given(summary.confusion.dense(), summary)
    tp, fp, fn, tn = summary.counts
    transposed = np.array([[tn, fn], [fp, tp]] if summary.classes.positive else [[tp, fp], [fn, tn]])
    return as_given(transposed.T.copy(), summary)  # which brings the axis of stacked segments to the front


def abstentions_of(summary: Summary) -> Array | None:
    """The rows of each true class that have no answer, and so are not in the confusion matrix."""
    if not summary.has_abstentions or summary.is_graded:
        return None
    table, classes = summary.with_abstentions_as("own_class").confusion, len(summary.classes.labels)
    return as_given(add_up(table.truth, table.size, table.mass * (table.predicted == classes))[:classes], summary)


def commonest_mistakes(summary: Summary) -> list[Mistake]:
    """The largest cells off the diagonal, for many classes."""
    if not summary.has_labels or summary.task != "multiclass" or summary.is_graded:
        return []
    labels = summary.classes.labels
    table = (summary.with_abstentions_as("own_class") if summary.has_abstentions else summary).confusion
    wrong = ((table.truth != table.predicted) & (table.predicted < len(labels))).nonzero()[0]
    worst = wrong[np.argsort(-table.mass[wrong], kind="stable")[:_MOST_MISTAKES]]
    cells = zip(table.truth[worst], table.predicted[worst], as_given(table.mass[worst], summary).tolist(), strict=True)
    return [Mistake(labels[truth], labels[predicted], rows) for truth, predicted, rows in cells]

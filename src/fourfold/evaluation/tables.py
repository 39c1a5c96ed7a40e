"""A summary's counts as a report shows them: in the classes' order, and in the user's own weights."""

from typing import Any

import numpy as np

from fourfold.evaluation.findings import Mistake
from fourfold.summaries.summary import Summary
from fourfold.types import Array

MOST_CLASSES_IN_A_MATRIX = 2_000
_MOST_MISTAKES = 100


def as_given(mass: Any, summary: Summary) -> Array:
    """Whole numbers of rows, or sums of weights."""
    return np.asarray(mass * summary.unit if summary.weighted or summary.unit != 1 else np.rint(mass).astype(np.int64))


def prevalence_of(summary: Summary) -> float | None:
    return float(summary.support[0] / summary.sizes.total) if summary.task == "binary" else None


def confusion_table(summary: Summary) -> Array | None:
    if not summary.has_labels or summary.task == "multilabel" or len(summary.classes.labels) > MOST_CLASSES_IN_A_MATRIX:
        return None
    if summary.task == "multiclass":
        return as_given(summary.confusion.dense(), summary)
    tp, fp, fn, tn = summary.counts
    return as_given(np.array([[tn, fp], [fn, tp]] if summary.classes.positive else [[tp, fn], [fp, tn]]), summary)


def commonest_mistakes(summary: Summary) -> list[Mistake]:
    if not summary.has_labels or summary.task != "multiclass":
        return []
    table, labels = summary.confusion, summary.classes.labels
    wrong = (table.truth != table.predicted).nonzero()[0]
    worst = wrong[np.argsort(-table.mass[wrong], kind="stable")[:_MOST_MISTAKES]]
    cells = zip(table.truth[worst], table.predicted[worst], as_given(table.mass[worst], summary).tolist(), strict=True)
    return [Mistake(labels[truth], labels[predicted], rows) for truth, predicted, rows in cells]

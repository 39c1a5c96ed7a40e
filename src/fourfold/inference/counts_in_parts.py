"""Each row's influence on a count metric over many classes or labels, for rows that are in parts."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fourfold.inference import influence
from fourfold.inference.influence import Moments, moments
from fourfold.metrics.kinds import CountMetric
from fourfold.summaries.aggregate import rows_of_cells
from fourfold.summaries.confusion import Counts
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.summaries.score_counts import dot
from fourfold.summaries.summary import PerRow, Summary
from fourfold.types import Array


def of_counts(metric: CountMetric, summary: Summary, correction: float) -> tuple[Moments, Callable[[], PerRow]]:
    """Like `influence.of_counts`, wherever the rows are."""
    if isinstance(summary, InMemorySummary) or (summary.task != "multilabel" and summary.design.rows_are_units):
        return influence.of_counts(metric, summary, correction)
    if summary.task == "multilabel":
        slopes = influence._gradient(metric, summary)
        mean = sum(map(dot, slopes, summary.counts)) / summary.sizes.total - slopes.tn.sum()
        each = summary.by_row(partial(_of_labels, slopes, mean, np.sqrt(correction)))
    else:
        # A row's influence is that of its cell, so a row for each cell gives them all.
        table = summary.confusion
        cells = rows_of_cells(summary.classes, table.truth, table.mass, table.squares, predicted=table.predicted)
        by_cell = influence.of_counts(metric, InMemorySummary(cells), correction)[1]()
        each = summary.by_row(lambda part: by_cell.take(table.cell_of(part.rows.truth, part.rows.predicted)))
    return moments(summary, each), lambda: each


def _of_labels(slopes: Counts, mean: float, scale: float, part: InMemorySummary) -> Array:
    """Each multilabel row's influence. It is summed as a change from a row with no label, and so is the `mean`."""
    rows, (tp, fp, fn, tn) = part.rows, slopes
    each = rows.truth @ (fn - tn) + rows.predicted @ (fp - tn) + rows.both() @ (tp - fp - fn + tn)
    return np.asarray((each - mean) * scale)

"""A report's calibration, which is measured only when it is asked for."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import replace
from functools import partial
from math import inf

import numpy as np

from fourfold.decisions.calibration import Calibration, measure_calibration
from fourfold.evaluation.plan import Plan
from fourfold.inputs.rows import Rows
from fourfold.metrics.calibration import scaled_brier
from fourfold.metrics.losses import brier
from fourfold.metrics.recalibration import forecasts_in
from fourfold.results import Estimate
from fourfold.summaries.grid import ThresholdGrid, threshold_grid
from fourfold.summaries.groups import SplitsByGroup
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.summaries.summary import Summary

# Up to this many rows, a report's calibration fits see every distinct score.
_UNPOOLED_ROWS = 50_000
# With many classes, these metrics are not those of the highest probability.
_OF_ALL_CLASSES = brier.name, scaled_brier.name


def calibration_later(plan: Plan, known: Mapping[str, Estimate]) -> Callable[[], Calibration] | None:
    """A function that measures the calibration. It holds copies of what it needs, so the rows may change or go.

    With many classes, it is that of the highest probability against whether it was right. `known` has the report's
    own estimates, which it does not compute again.
    """
    summary, confidence = plan.summary, plan.settings.confidence
    if not (plan.probabilities or summary.has_confidences) or summary.task == "multilabel":
        return None
    if confidence.interval != "none":
        confidence = confidence._replace(interval="auto")
    # A mean over folds or groups is not the value of all rows together.
    reusable = plan.standard if summary.design.grouping is None else ()
    known = {name: known[name] for name in reusable if summary.task == "binary" or name not in _OF_ALL_CLASSES}
    viewed = summary if summary.task == "binary" else summary.top_label
    measure = partial(measure_calibration, confidence=confidence, known=known, of_top_label=viewed is not summary)
    if summary.design.rows_are_units:
        grid = viewed.grids[0]
        if not grid.whole and summary.count <= _UNPOOLED_ROWS:
            grid = threshold_grid(viewed.rankings()[0], whole=inf)
        return partial(_of_grid, measure, grid, summary.unit)
    if isinstance(viewed, SplitsByGroup):  # rows in parts
        return partial(replace, measure(viewed.pooled()))
    rows = viewed.in_memory().rows
    copy = deepcopy(Rows(rows.classes, rows.truth, None, rows.scores, rows.weights, rows.cluster))
    return partial(_of_rows, measure, copy, viewed.threshold)


def _of_rows(measure: Callable[[Summary], Calibration], rows: Rows, threshold: float | None = None) -> Calibration:
    summary = InMemorySummary(rows)
    summary.threshold = threshold  # the grid keeps it, as that of rows in parts does
    return measure(summary)


def _of_grid(measure: Callable[[Summary], Calibration], grid: ThresholdGrid, unit: float) -> Calibration:
    with np.errstate(all="ignore"):
        rows = forecasts_in(grid).as_rows()
    assert rows.weights is not None
    found = _of_rows(measure, replace(rows, weights=replace(rows.weights, unit=unit)))
    return replace(found, pooled=not grid.whole)

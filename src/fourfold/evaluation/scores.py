"""What a report shows of the scores themselves: curves with their bands, and calibration."""

from math import inf, isfinite

import numpy as np

import fourfold.messages as messages
from fourfold.decisions.calibration import better_cut
from fourfold.evaluation.findings import Curves
from fourfold.evaluation.plan import Plan
from fourfold.inference.bands import BandInputs
from fourfold.inference.effects import design_effect, fewest_df
from fourfold.inference.limits import t_quantile
from fourfold.metrics.curves import sweep_of
from fourfold.results import Note
from fourfold.summaries.score_counts import reaching
from fourfold.summaries.summary import MOST_CLASSES_WITH_CURVES, Summary
from fourfold.words import shortest_between

_MOST_DIGITS_TYPED = 8


def curves_of(plan: Plan, index: int = 0) -> Curves | None:
    """The curves of the positive class, or of one of many against the rest. None if they cannot be drawn."""
    summary, confidence = plan.summary, plan.settings.confidence
    if not summary.has_scores or len(summary.classes.labels) > MOST_CLASSES_WITH_CURVES:
        return None
    sweep, whole = sweep_of(summary.grid_counts[index]), summary.grid_is_complete(index)
    if not (sweep.tp[-1] and sweep.fp[-1]):
        return None
    sweep = sweep._replace(tp=sweep.tp * summary.unit, fp=sweep.fp * summary.unit)
    if summary.task != "binary":
        return _in_users_units(Curves(sweep, whole), plan)
    band_inputs = None
    if confidence.interval != "none" and (df := fewest_df(summary)):
        positives, negatives = np.array(summary.sizes.rows)[:, 0] / design_effect(summary)
        band_inputs = BandInputs(positives, negatives, float(t_quantile(confidence.z, df)), plan.settings.prevalence)
    return _in_users_units(Curves(sweep, whole, band_inputs, None if whole else summary.grids[0].highest), plan)


def _in_users_units(curves: Curves, plan: Plan) -> Curves:
    return curves.negated() if plan.settings.class_spec.lower_is_positive else curves


def short_threshold(plan: Plan) -> float | None:
    """The shortest decimal that gives the same counts as the threshold. One that a person typed is left as it is."""
    summary, threshold = plan.summary, plan.summary.threshold
    if summary.task != "binary" or threshold is None or not isfinite(threshold):
        return threshold
    if plan.goal is None and float(f"{threshold:.{_MOST_DIGITS_TYPED}g}") == threshold:
        return threshold
    grid = summary.grids[0]
    (flagged,) = reaching(grid.thresholds, threshold)
    lowest = grid.thresholds[flagged - 1].item() if flagged else inf
    below = grid.highest[flagged].item() if flagged < len(grid.highest) else -inf
    candidates = (shortest_between(below, top) for top in (threshold, lowest) if isfinite(top))
    return min(candidates, key=lambda each: len(repr(each)))


def miscalibration_notes(summary: Summary) -> list[Note]:
    """A note if another threshold makes clearly fewer errors than the default of 0.5."""
    cut = better_cut(summary.grids[0], 0.5, design_effect(summary))
    return [] if cut is None else [messages.miscalibrated(better_threshold=cut)]

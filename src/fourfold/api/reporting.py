"""The public names that `fourfold` loads on first use."""

from fourfold.api.accumulator import Accumulator
from fourfold.api.calls import check, choose_threshold, compare, diagnose, evaluate, from_counts
from fourfold.api.cross_predict import cross_predict
from fourfold.api.curves import (
    calibration,
    confusion_matrix,
    cost_curve,
    decision_curve,
    det_curve,
    gain_curve,
    lift_curve,
    metric_curve,
    pr_curve,
    roc_curve,
    roc_hull,
)
from fourfold.api.opening import load
from fourfold.api.planning import plan
from fourfold.api.plots import plot_f_levels
from fourfold.api.saved_reports import compare_reports
from fourfold.decisions.calibration import Calibration
from fourfold.evaluation.check import Check
from fourfold.evaluation.compare import Comparison
from fourfold.evaluation.diagnosis import Diagnosis, WeakSegment
from fourfold.evaluation.differences import Difference
from fourfold.evaluation.gaps import Gap
from fourfold.evaluation.report import Report
from fourfold.evaluation.sample_size import SampleSize
from fourfold.metrics.curves import Curve
from fourfold.subgroups.features import Range

__all__ = [
    "Accumulator",
    "Calibration",
    "Check",
    "Comparison",
    "Curve",
    "Diagnosis",
    "Difference",
    "Gap",
    "Range",
    "Report",
    "SampleSize",
    "WeakSegment",
    "calibration",
    "check",
    "choose_threshold",
    "compare",
    "compare_reports",
    "confusion_matrix",
    "cost_curve",
    "cross_predict",
    "decision_curve",
    "det_curve",
    "diagnose",
    "evaluate",
    "from_counts",
    "gain_curve",
    "lift_curve",
    "load",
    "metric_curve",
    "plan",
    "plot_f_levels",
    "pr_curve",
    "roc_curve",
    "roc_hull",
]

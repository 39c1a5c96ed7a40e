"""Slow, obvious versions of the metrics in exact fractions. They share nothing with the library."""

from fractions import Fraction
from itertools import pairwise
from math import inf, nan, sqrt

from hypothesis import strategies as st


def cells(truth, flagged, weights=None):
    """tp, fp, fn, tn."""
    rows = list(zip(truth, flagged, weights or [1] * len(truth), strict=True))
    order = ((True, True), (False, True), (True, False), (False, False))
    return [sum((Fraction(w) for t, f, w in rows if (bool(t), bool(f)) == cell), Fraction(0)) for cell in order]


def count_metrics(tp, fp, fn, tn):
    """By the textbook's route, for tables without an empty cell."""
    rows = tp + fp + fn + tn
    precision, recall, specificity, npv = tp / (tp + fp), tp / (tp + fn), tn / (tn + fp), tn / (tn + fn)
    accuracy, prevalence, flagged = (tp + tn) / rows, (tp + fn) / rows, (tp + fp) / rows
    chance = prevalence * flagged + (1 - prevalence) * (1 - flagged)
    kappa, f1 = (accuracy - chance) / (1 - chance), 2 * precision * recall / (precision + recall)
    return {
        "accuracy": accuracy,
        "subset_accuracy": accuracy,
        "hamming_loss": 1 - accuracy,
        "cost": 1 - accuracy,
        "baseline_accuracy": max(prevalence, 1 - prevalence),
        "baseline_cost": min(prevalence, 1 - prevalence),
        "balanced_accuracy": (recall + specificity) / 2,
        "precision": precision,
        "recall": recall,
        "specificity": specificity,
        "npv": npv,
        "fpr": 1 - specificity,
        "fnr": 1 - recall,
        "fdr": 1 - precision,
        "false_omission_rate": 1 - npv,
        "prevalence": prevalence,
        "flag_rate": flagged,
        "jaccard": f1 / (2 - f1),
        "f1": f1,
        "fbeta": f1,
        "pr_mean": (precision + recall) / 2,
        "pr_min": min(precision, recall),
        "fowlkes_mallows": sqrt(precision * recall),
        "g_mean": sqrt(recall * specificity),
        "youden": recall + specificity - 1,
        "markedness": precision + npv - 1,
        "mcc": (tp * tn - fp * fn) / sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
        "kappa": kappa,
        "kappa_linear": kappa,
        "kappa_quadratic": kappa,
        "positive_likelihood_ratio": recall / (1 - specificity),
        "negative_likelihood_ratio": (1 - recall) / specificity,
        "diagnostic_odds_ratio": (tp / fn) / (fp / tn),
        "lift": precision / prevalence,
    }


def operating_points(truth, scores, weights=None):
    """(threshold, tp, fp, fn, tn) for flagging nobody, and then at each distinct score."""
    nobody = (inf, *cells(truth, [False] * len(truth), weights))
    at = [(t, *cells(truth, [s >= t for s in scores], weights)) for t in sorted(set(scores), reverse=True)]
    return [nobody, *at]


def roc_auc(truth, scores, weights=None):
    rows = list(zip(truth, scores, map(Fraction, weights or [1] * len(truth)), strict=True))
    pairs = [(w * v, (a > b) + Fraction(a == b, 2)) for t, a, w in rows if t for u, b, v in rows if not u]
    return sum(weight * won for weight, won in pairs) / sum(weight for weight, _ in pairs) if pairs else nan


def ranking_metrics(truth, scores, weights=None):
    """For rows with both classes. Parameters are those of `RANKING_ARGUMENTS`."""
    points = operating_points(truth, scores, weights)
    roc = [(fp / (fp + tn), tp / (tp + fn)) for _, tp, fp, fn, tn in points]
    precise = [(tp / (tp + fn), tp / (tp + fp)) for _, tp, fp, fn, _ in points[1:]]
    auc, limit = roc_auc(truth, scores, weights), Fraction(1, 4)
    early, late = _area(roc, limit), _area([(1 - y, 1 - x) for x, y in reversed(roc)], limit)
    (x0, y0), (x1, y1) = next(pair for pair in pairwise(roc) if sum(pair[1]) >= 1)
    return {
        "roc_auc": auc,
        "roc_auc_ovo": auc,
        "gini": 2 * auc - 1,
        "average_precision": sum((r - before) * p for (r, p), (_, before) in zip(precise, roc, strict=False)),
        "ks": max(abs(y - x) for x, y in roc),
        "equal_error_rate": x0 + (x1 - x0) * (1 - x0 - y0) / (x1 + y1 - x0 - y0),
        "partial_auc": early,
        "partial_auc_recall": late,
        "partial_auc_mcclish": (1 + (early - limit**2 / 2) / (limit - limit**2 / 2)) / 2,
        "partial_auc_recall_mcclish": (1 + (late - limit**2 / 2) / (limit - limit**2 / 2)) / 2,
        "recall_at_fpr": max(y for x, y in roc if x <= limit),
        "recall_at_precision": max((r for r, p in precise if p >= 1 - limit), default=0),
        "precision_at_recall": max(p for r, p in precise if r >= 1 - limit),
    }


RANKING_ARGUMENTS = {
    "partial_auc": {"max_fpr": 0.25},
    "partial_auc_mcclish": {"max_fpr": 0.25},
    "partial_auc_recall": {"min_recall": 0.75},
    "partial_auc_recall_mcclish": {"min_recall": 0.75},
    "recall_at_fpr": {"fpr": 0.25},
    "recall_at_precision": {"precision": 0.75},
    "precision_at_recall": {"recall": 0.75},
}


def _area(curve, limit):
    area = 0
    for (x0, y0), (x1, y1) in pairwise(curve):
        if x0 < (end := min(x1, limit)):
            area += (end - x0) * (y0 + (y1 - y0) * (end - x0) / (x1 - x0) / 2)
    return area


AWKWARD_SCORES = st.one_of(
    st.sampled_from([0.0, -0.0, 5e-324, -5e-324, 0.7, 0.7000000000000001, 1.0, -1.0, 1e308, -1e308, inf, -inf]),
    st.floats(allow_nan=False),
)


@st.composite
def scored_rows(draw, scores=AWKWARD_SCORES, most=14):
    """(truth, scores, weights or None), with both classes."""
    truth = [0, 1, *draw(st.lists(st.integers(0, 1), max_size=most))]
    each = {"min_size": len(truth), "max_size": len(truth)}
    weights = st.none() | st.lists(st.sampled_from([0.25, 1.0, 2.0, 7.0]), **each)
    return truth, draw(st.lists(scores, **each)), draw(weights)

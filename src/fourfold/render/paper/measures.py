"""Which of a report's estimates a paper shows, under what names, and the counts behind each share."""

from collections.abc import Iterable, Mapping
from math import isclose

import numpy as np

from fourfold.evaluation.report import Report
from fourfold.metrics.catalogue import CATALOGUE
from fourfold.metrics.kinds import CountMetric
from fourfold.render.selection import main_and_minor, minor_in_paper
from fourfold.results import Estimate
from fourfold.summaries.confusion import Counts
from fourfold.types import Array

# The usual order, and the names that journals use. Other metrics keep their own.
_TITLES = {
    "recall": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Positive predictive value",
    "npv": "Negative predictive value",
    "accuracy": "Accuracy",
    "positive_likelihood_ratio": "Positive likelihood ratio",
    "negative_likelihood_ratio": "Negative likelihood ratio",
    "diagnostic_odds_ratio": "Diagnostic odds ratio",
    "balanced_accuracy": "Balanced accuracy",
    "f1": "F1 score",
    "mcc": "Matthews correlation",
    "kappa": "Cohen's kappa",
    "roc_auc": "AUC",
    "average_precision": "Average precision",
    "brier": "Brier score",
    "scaled_brier": "Scaled Brier score",
    "log_loss": "Log loss",
    "calibration_slope": "Calibration slope",
    "calibration_in_the_large": "Calibration-in-the-large",
    "oe_ratio": "Observed/expected ratio",
    "ici": "Integrated calibration index",
    "ece": "Expected calibration error",
    "net_benefit": "Net benefit",
}


def title_of(report: Report, name: str) -> str:
    """A metric's name in a paper. A user's own formula keeps the name it was given."""
    if name in report.about and report.about[name].custom:
        return name
    stem, _, number = name.partition("@")
    if stem not in _TITLES:
        return name
    if stem == "net_benefit":
        return f"{_TITLES[stem]} at {number or report.threshold}"
    return _TITLES[stem]


def in_sentence(report: Report, names: Iterable[str]) -> list[str]:
    """The titles, without a capital that only starts them."""
    titles = [title_of(report, name) for name in names]
    keeps = ("AUC", "F1", "Brier", "Cohen", "Matthews", *report.about)
    return [each if each.startswith(keeps) else each[0].lower() + each[1:] for each in titles]


def measures_of(report: Report) -> dict[str, Estimate]:
    """The metrics that were named; or else the main ones of the usual list, with calibration."""
    main, minor = main_and_minor(report)
    if not minor:
        return {name: report.metrics[name] for name in main}
    shown = {name: report.metrics[name] for name in (*main, *minor_in_paper(minor))}
    if report.calibration is not None and report.task == "binary" and report.averaging is None:
        shown = report.calibration.metrics | shown
    return {name: shown[name] for name in (*_TITLES, *shown) if name in shown}


def cells_in(report: Report, confusion: Array | None) -> Counts | None:
    """Each class's four counts against the rest, if the estimates rest on plain counts of rows."""
    if confusion is None or report.by_weight or report.averaging is not None:
        return None
    tp, truly, said = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
    return Counts(tp, said - tp, truly - tp, confusion.sum() - truly - said + tp)


def fraction(
    report: Report, name: str, estimates: Mapping[str, Estimate], cells: Counts | None, index: int | None
) -> str:
    """The hits and the rows behind a share, as 34/41: for the class at `index`, or else over all classes.

    It is empty unless the fraction is the estimate itself, which an average or a function of a share is not.
    """
    metric = CATALOGUE.get(name)
    if cells is None or not isinstance(metric, CountMetric) or metric.proportion is None or report.about[name].custom:
        return ""
    if index is not None:
        hits, rows = metric.proportion(*(cell[index] for cell in cells))
    elif metric.table is not None:
        hits, rows = (term.sum() for term in metric.table.terms(*cells))
    else:
        return ""
    is_share = metric.link is np.positive and (not rows or isclose(hits / rows, estimates[name].value))
    return f"{hits:,.0f}/{rows:,.0f}" if is_share else ""

"""Whose curves a chart shows: one model, several, or each class against the rest."""

from collections.abc import Mapping
from typing import NamedTuple

from fourfold.decisions.prevalence import restate
from fourfold.errors import InputError, listed, quoted
from fourfold.evaluation.compare import Comparison
from fourfold.evaluation.findings import Curves
from fourfold.evaluation.report import Report, holds_standard
from fourfold.keywords import option
from fourfold.metrics.curves import Sweep
from fourfold.render.charts.marks import COLOURS
from fourfold.render.selection import weakest_first
from fourfold.results import Estimate
from fourfold.summaries.confusion import Counts
from fourfold.types import Label
from fourfold.words import number

Plotted = Report | Comparison
UNNAMED = "this model"


class NothingToPlot(InputError):
    """The result does not hold what a chart is made from."""


class PlottedModel(NamedTuple):
    """One curve of a chart: a model, or a class against the rest. Without a `colour` it is background."""

    name: str
    colour: int | None
    curves: Curves
    metrics: Mapping[str, Estimate]
    report: Report

    @property
    def sweep(self) -> Sweep:
        """The curve's counts in rows, whatever the weights' scale, and at the stated prevalence if there is one."""
        own, rows = self.curves.sweep, self.report.rows
        shares = own.at_prevalence(self.report.decision.prevalence or own.prevalence)
        return shares._replace(tp=shares.tp * rows, fp=shares.fp * rows)

    @property
    def counts(self) -> Counts | None:
        """The counts of the predictions made, in the same terms as the sweep."""
        if (counts := self.report.counts) is None or self.report.abstentions is not None:
            return None
        in_rows = Counts(*(cell / sum(counts) * self.report.rows for cell in counts))
        return restate(in_rows, self.report.decision.prevalence)

    def label(self, metric: str = "", short: str = "") -> str:
        """The entry in the legend, with the value of `metric` under its `short` name if the report has it."""
        if self.colour is None:
            return "other classes"
        figure = (
            f"{short} {number(self.metrics[metric].value)}"
            if metric in self.metrics and holds_standard(self.report, metric)
            else ""
        )
        return f"{self.name} ({figure})" if self.name and figure else self.name or figure or UNNAMED


def reports_of(result: Plotted) -> Mapping[str, Report]:
    return result.reports if isinstance(result, Comparison) else {"": result}


def series_of(result: Plotted, label: Label | None = None) -> list[PlottedModel]:
    """The curves to draw. Of many classes, `label` picks one; without it a report shows all, the weakest in colour."""
    found: list[PlottedModel] = []
    for index, (name, report) in enumerate(reports_of(result).items()):
        if label is not None and label not in report.classes:
            remedy = f"Give one of {listed(report.classes)}." if report.classes else "Leave it out for two classes."
            raise InputError(f"label is {quoted(label)}. {remedy}")
        if report.task == "binary":
            if report.curves:
                found.append(PlottedModel(name, index, report.curves, report.expected or report.metrics, report))
        elif label is not None:
            if curves := report.classes[label].curves:
                found.append(PlottedModel(name or str(label), index, curves, report.classes[label].metrics, report))
        elif isinstance(result, Comparison) and report.classes:
            raise NothingToPlot(f"Models are overlaid for one class at a time. Give label: {listed(report.classes)}.")
        elif report.classes:
            found += _classes(report)
    if not found:
        raise NothingToPlot(
            f"There are no curves to draw. They need scores ({option('y_score')} or {option('y_proba')}), "
            "rows both in and out of the class, and at most 30 classes. "
            f"A saved result has them only if it was saved with {option('curves', True)}."
        )
    return found


def _classes(report: Report) -> list[PlottedModel]:
    drawn = [(label, curves) for label in weakest_first(report)[1] if (curves := report.classes[label].curves)]
    coloured = len(drawn) if len(drawn) <= len(COLOURS) else len(COLOURS) - 1
    return [
        PlottedModel(str(label), index if index < coloured else None, curves, report.classes[label].metrics, report)
        for index, (label, curves) in enumerate(drawn)
    ]

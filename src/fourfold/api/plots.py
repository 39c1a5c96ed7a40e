"""Figures of reports and comparisons. Matplotlib loads when the first is drawn."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal, cast

import numpy as np

from fourfold.errors import InputError, listed, quoted
from fourfold.evaluation.comparison import Compared
from fourfold.evaluation.findings import Findings
from fourfold.evaluation.settings import several
from fourfold.metrics import counting
from fourfold.metrics.catalogue import MetricLike
from fourfold.output import PathName
from fourfold.summaries.confusion import Counts

if TYPE_CHECKING:
    from pathlib import Path

    from matplotlib.axes import Axes

_MOST_SEGMENTS = 40


def _plot(drawable: Any, ax: Axes | None) -> Axes:
    from fourfold.render.figures.canvas import plot

    return plot(drawable, ax)


def _plot_curves(name: str, result: Any, ax: Axes | None, *options: Any) -> Axes:
    from fourfold.render.charts import curves

    return _plot(getattr(curves, f"{name}_chart")(result, *options), ax)


def _model(result: Compared, model: str | None, among: Sequence[str]) -> str:
    if model is not None and model not in among:
        raise InputError(f"model is {quoted(model)}. Give one of {listed(among)}.")
    return list(result.reports)[-1] if model is None else model


def _heat(result: Any, model: str | None) -> Any:
    from fourfold.render.charts.heat import heat_map

    if not isinstance(result, Compared):
        if model is not None:
            raise InputError("model picks one of a comparison's models. Leave it out for a report.")
        return heat_map(result)
    name = _model(result, model, list(result.reports))
    heat = heat_map(result.reports[name])
    return heat._replace(title=f"{heat.title}: {name}")


class Plots:
    """Each plot draws on `ax`, or on a new figure, and returns the axes.

    With many classes, a report draws each against the rest; `label` picks one, as a comparison must.
    """

    def plot_roc(self, ax: Axes | None = None, *, label: Any = None) -> Axes:
        """Recall against the false positive rate, with the chance line, the band and the threshold in use.

        >>> import fourfold as ff
        >>> ff.evaluate([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9]).plot_roc().get_title()
        'ROC curve'
        """
        return _plot_curves("roc", self, ax, label)

    def plot_pr(self, ax: Axes | None = None, *, label: Any = None) -> Axes:
        """Precision against recall, with the prevalence and the level lines of F1.

        >>> import fourfold as ff
        >>> ff.evaluate([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9]).plot_pr().get_ylabel()
        'Precision'
        """
        return _plot_curves("pr", self, ax, label)

    def plot_det(self, ax: Axes | None = None, *, label: Any = None) -> Axes:
        """The two error rates against each other, in normal deviates.

        >>> import fourfold as ff
        >>> ff.evaluate([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9]).plot_det().get_ylabel()
        'False negative rate'
        """
        return _plot_curves("det", self, ax, label)

    def plot_gain(self, ax: Axes | None = None, *, label: Any = None) -> Axes:
        """Recall against the share of cases flagged.

        >>> import fourfold as ff
        >>> ff.evaluate([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9]).plot_gain().get_xlabel()
        'Share of cases flagged'
        """
        return _plot_curves("gain", self, ax, label)

    def plot_cost(self, ax: Axes | None = None, *, label: Any = None) -> Axes:
        """The least cost at every price of a miss, beside that of the best constant answer.

        >>> import fourfold as ff
        >>> ff.evaluate([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9]).plot_cost().get_title()
        'Cost'
        """
        return _plot_curves("cost", self, ax, label)

    def plot_thresholds(
        self, ax: Axes | None = None, *, metrics: MetricLike | Sequence[MetricLike] | None = None, label: Any = None
    ) -> Axes:
        """Count metrics at every threshold: recall, precision and F1, or F1 alone for several curves.

        >>> import fourfold as ff
        >>> ff.evaluate([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9]).plot_thresholds(metrics="mcc").get_ylabel()
        'mcc'
        """
        return _plot_curves("thresholds", self, ax, label, several(metrics))

    def plot_calibration(self, ax: Axes | None = None) -> Axes:
        """The share of positives against the predicted probability, in ten ranges.

        >>> import fourfold as ff
        >>> ff.evaluate([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9]).plot_calibration().get_xlabel()
        'Predicted probability'
        """
        return _plot_curves("calibration", self, ax)

    def plot_confusion(self, ax: Axes | None = None, *, model: str | None = None) -> Axes:
        """The confusion matrix as a heat map. A comparison draws that of `model`, by default its last.

        >>> import fourfold as ff
        >>> ff.from_counts(tp=20, fp=50, fn=5, tn=1000).plot_confusion().get_ylabel()
        'Truth'
        """
        return _plot(_heat(self, model), ax)

    def plot_groups(self, ax: Axes | None = None, *, metric: MetricLike | None = None) -> Axes:
        """A metric with its interval in each segment, or its change there in a comparison. At most 40 are drawn.

        >>> import fourfold as ff
        >>> report = ff.evaluate([0, 1, 0, 1], [0, 1, 1, 1], by=["a", "a", "b", "b"])
        >>> report.plot_groups(metric="f1").get_title()
        'f1 by segment'
        """
        from fourfold.render.charts.ranges import group_ranges

        return _plot(group_ranges(cast(Any, self), _MOST_SEGMENTS, metric), ax)

    def save_plots(self, directory: PathName, *, format: Literal["png", "svg", "pdf"] = "png") -> list[Path]:
        """Write every figure that these results allow into a folder, which is made if need be.

        >>> import tempfile, fourfold as ff
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     [path.name for path in ff.from_counts(tp=20, fp=50, fn=5, tn=1000).save_plots(folder)]
        ['confusion.png', 'f_levels.png']
        """
        from fourfold.render.figures.canvas import save_figures

        return save_figures(_figures(self), directory, format, cast(Findings, self).source.paths)


class ComparisonPlots(Plots):
    def plot_differences(self, ax: Axes | None = None, *, model: str | None = None) -> Axes:
        """Each metric's change from the baseline, for `model` or the last. Only shares are drawn beside shares.

        >>> import fourfold as ff
        >>> ff.compare([0, 1] * 9, y_pred={"old": [0] * 18, "new": [0, 1] * 9}).plot_differences().get_title()
        'new against old'
        """
        from fourfold.render.charts.ranges import difference_ranges

        result = cast(Compared, self)
        return _plot(difference_ranges(result, _model(result, model, list(result.reports)[1:])), ax)


def _figures(result: Any) -> dict[str, Any]:
    """By file name. Models are numbered, since their own names may not suit a file."""
    from fourfold.render.charts import curves, levels, ranges
    from fourfold.render.charts.models import NothingToPlot, reports_of

    names = ("roc", "pr", "det", "gain", "cost", "thresholds", "calibration")
    makers: dict[str, Callable[[], Any]] = {name: partial(getattr(curves, f"{name}_chart"), result) for name in names}
    makers["groups"] = partial(ranges.group_ranges, result, _MOST_SEGMENTS)
    if isinstance(result, Compared):
        for place, model in enumerate(result.reports, 1):
            makers[f"confusion_{place}"] = partial(_heat, result, model)
            if model != result.baseline:
                makers[f"differences_{place}"] = partial(ranges.difference_ranges, result, model)
    else:
        makers["confusion"] = partial(_heat, result, None)
    if all(report.counts and report.prevalence for report in reports_of(result).values()):
        makers["f_levels"] = lambda: levels.level_charts(_points(result))
    figures = {}
    for name, make in makers.items():
        with suppress(NothingToPlot):
            figures[name] = make()
    return figures


def plot_f_levels(models: Any = None, ax: Sequence[Axes] | None = None) -> list[Axes]:
    """Why F1 is a harmonic mean: level lines of the plain mean, the minimum and F1, with models as points.

    `models` is a report, a comparison, or a mapping of names to reports or (precision, recall) pairs.
    `ax` holds three axes, and three are returned.

    >>> import fourfold as ff
    >>> [ax.get_title() for ax in ff.plot_f_levels({"always yes": (0.05, 1), "balanced": (0.525, 0.525)})]
    ['Arithmetic mean', 'Minimum', 'Harmonic mean: F1']
    """
    from fourfold.render.charts.levels import level_charts
    from fourfold.render.figures.canvas import plot_row

    return plot_row(level_charts(_points({} if models is None else models)), ax)


def _points(models: Any) -> dict[str, tuple[float, float]]:
    if isinstance(models, Findings | Compared):
        models = models.reports if isinstance(models, Compared) else {"this model": models}
    if not isinstance(models, Mapping):
        raise InputError("Give a report, a comparison, or names with pairs, as in {'new': (precision, recall)}.")
    return {str(name): _point(name, model) for name, model in models.items()}


def _point(name: Any, model: Any) -> tuple[float, float]:
    pair = several(model) if not isinstance(model, Findings) else _precision_and_recall(model)
    if len(pair) != 2 or not all(isinstance(each, Real) and 0 <= float(each) <= 1 for each in pair):
        raise InputError(
            f"{quoted(name)} has no precision and recall to draw. Give a pair of shares, as in (0.6, 0.9)."
        )
    return float(pair[0]), float(pair[1])


def _precision_and_recall(report: Findings) -> list[Any]:
    """From the outcomes where there are any, since `metrics` may have left these two out."""
    metrics = counting.precision, counting.recall
    if (outcomes := report.decision.outcomes) is None:
        return [report[metric.name].value for metric in metrics if metric.name in report]
    with np.errstate(all="ignore"):
        return [metric.guarded(Counts(*np.array(outcomes)))[0] for metric in metrics]

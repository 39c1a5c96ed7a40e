"""The plot methods of reports and comparisons. The charts and Matplotlib load when the first is drawn."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, cast

if TYPE_CHECKING:
    from pathlib import Path

    from matplotlib.axes import Axes

    from fourfold.evaluation.compare import Comparison
    from fourfold.metrics.catalogue import MetricLike
    from fourfold.output import PathName
    from fourfold.render.charts.models import Plotted
    from fourfold.render.figures.drawing import Drawable
    from fourfold.types import Label


def _plot(drawable: Drawable, ax: Axes | None) -> Axes:
    from fourfold.render.figures.canvas import plot

    return plot(drawable, ax)


def _plot_curves(name: str, result: Plots, ax: Axes | None, *options: object) -> Axes:
    from fourfold.render.charts import curves

    return _plot(getattr(curves, f"{name}_chart")(result, *options), ax)


class Plots:
    """The figures that reports and comparisons share. Each method returns the axes that it drew on."""

    def plot_roc(self, ax: Axes | None = None, *, label: Label | None = None) -> Axes:
        """Draw recall against the false positive rate, with the chance line, the band and the threshold in use.

        `ax` is the Matplotlib axes to draw on; by default, those of a new figure.
        With many classes, `label` picks the one to draw against the rest; a report draws them all without it.

        >>> import fourfold as ff
        >>> ff.evaluate([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9]).plot_roc().get_title()
        'ROC curve'
        """
        return _plot_curves("roc", self, ax, label)

    def plot_pr(self, ax: Axes | None = None, *, label: Label | None = None) -> Axes:
        """Draw precision against recall, with the prevalence and the level lines of F1.

        `ax` is the Matplotlib axes to draw on; by default, those of a new figure.
        With many classes, `label` picks the one to draw against the rest; a report draws them all without it.

        >>> import fourfold as ff
        >>> ff.evaluate([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9]).plot_pr().get_ylabel()
        'Precision'
        """
        return _plot_curves("pr", self, ax, label)

    def plot_det(self, ax: Axes | None = None, *, label: Label | None = None) -> Axes:
        """Draw the two error rates against each other, in normal deviates.

        `ax` is the Matplotlib axes to draw on; by default, those of a new figure.
        With many classes, `label` picks the one to draw against the rest; a report draws them all without it.

        >>> import fourfold as ff
        >>> ff.evaluate([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9]).plot_det().get_ylabel()
        'False negative rate'
        """
        return _plot_curves("det", self, ax, label)

    def plot_gain(self, ax: Axes | None = None, *, label: Label | None = None) -> Axes:
        """Draw recall against the share of cases flagged.

        `ax` is the Matplotlib axes to draw on; by default, those of a new figure.
        With many classes, `label` picks the one to draw against the rest; a report draws them all without it.

        >>> import fourfold as ff
        >>> ff.evaluate([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9]).plot_gain().get_xlabel()
        'Share of cases flagged'
        """
        return _plot_curves("gain", self, ax, label)

    def plot_cost(self, ax: Axes | None = None, *, label: Label | None = None) -> Axes:
        """Draw the least cost at every price of a miss, beside that of the best constant answer.

        `ax` is the Matplotlib axes to draw on; by default, those of a new figure.
        With many classes, `label` picks the one to draw against the rest; a report draws them all without it.

        >>> import fourfold as ff
        >>> ff.evaluate([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9]).plot_cost().get_title()
        'Cost'
        """
        return _plot_curves("cost", self, ax, label)

    def plot_thresholds(
        self,
        ax: Axes | None = None,
        *,
        metrics: MetricLike | Iterable[MetricLike] | None = None,
        label: Label | None = None,
    ) -> Axes:
        """Draw `metrics` at every threshold: by default recall, precision and F1, or F1 alone for several curves.

        `ax` is the Matplotlib axes to draw on; by default, those of a new figure.
        With many classes, `label` picks the one to draw against the rest; a report draws them all without it.

        >>> import fourfold as ff
        >>> ff.evaluate([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9]).plot_thresholds(metrics="mcc").get_ylabel()
        'mcc'
        """
        wanted = [metrics] if isinstance(metrics, str) or not isinstance(metrics, Iterable) else list(metrics)
        return _plot_curves("thresholds", self, ax, label, [] if metrics is None else wanted)

    def plot_calibration(self, ax: Axes | None = None) -> Axes:
        """Draw the share of positives against the predicted probability, in ten ranges.

        `ax` is the Matplotlib axes to draw on; by default, those of a new figure.

        >>> import fourfold as ff
        >>> ff.evaluate([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9]).plot_calibration().get_xlabel()
        'Predicted probability'
        """
        return _plot_curves("calibration", self, ax)

    def plot_decision_curve(self, ax: Axes | None = None) -> Axes:
        """Draw the net benefit at each threshold probability, beside that of treating all and of treating none.

        `ax` is the Matplotlib axes to draw on; by default, those of a new figure.

        >>> import fourfold as ff
        >>> ff.evaluate([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9]).plot_decision_curve().get_ylabel()
        'Net benefit'
        """
        return _plot_curves("decision_curve", self, ax)

    def plot_confusion(self, ax: Axes | None = None, *, model: str | None = None) -> Axes:
        """Draw the confusion matrix as a heat map. A comparison draws that of `model`, by default its last.

        `ax` is the Matplotlib axes to draw on; by default, those of a new figure.

        >>> import fourfold as ff
        >>> ff.from_counts(tp=20, fp=50, fn=5, tn=1000).plot_confusion().get_ylabel()
        'Truth'
        """
        from fourfold.render.charts.gallery import confusion_of

        return _plot(confusion_of(cast("Plotted", self), model), ax)

    def plot_groups(self, ax: Axes | None = None, *, metric: MetricLike | None = None) -> Axes:
        """Draw `metric`, by default the lead, in up to 40 segments. A comparison draws its change in each.

        A report draws ordered segments, such as bins, as a trend with its band.

        `ax` is the Matplotlib axes to draw on; by default, those of a new figure.

        >>> import fourfold as ff
        >>> report = ff.evaluate([0, 1, 0, 1], [0, 1, 1, 1], by=["a", "a", "b", "b"])
        >>> report.plot_groups(metric="f1").get_title()
        'f1 by segment'
        """
        from fourfold.render.charts.gallery import segments_figure

        return _plot(segments_figure(cast("Plotted", self), metric), ax)

    def save_plots(self, directory: PathName, *, format: Literal["png", "svg", "pdf"] = "png") -> list[Path]:
        """Write every figure that these results allow into a folder, and return their paths.

        `directory` is made if need be. `format` is the kind of file.

        >>> import tempfile, fourfold as ff
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     [path.name for path in ff.from_counts(tp=20, fp=50, fn=5, tn=1000).save_plots(folder)]
        ['confusion.png', 'f_levels.png']
        """
        from fourfold.render.charts.gallery import figures_of
        from fourfold.render.figures.canvas import save_figures

        result = cast("Plotted", self)
        return save_figures(figures_of(result), directory, format, result.source.paths)


class ComparisonPlots(Plots):
    """The figures of a comparison."""

    def plot_ranking(self, ax: Axes | None = None) -> Axes:
        """Draw each model's lead metric with its interval, best first, with the contenders marked.

        `ax` is the Matplotlib axes to draw on; by default, those of a new figure.

        >>> import fourfold as ff
        >>> ff.compare([0, 1] * 9, y_pred={"old": [0] * 18, "new": [0, 1] * 9}).plot_ranking().get_title()
        'Models by accuracy'
        """
        from fourfold.render.charts.ranges import ranking_ranges

        result = cast("Comparison", self)
        return _plot(ranking_ranges(result, len(result.ranking)), ax)

    def plot_differences(self, ax: Axes | None = None, *, model: str | None = None) -> Axes:
        """Draw each metric's change from the baseline, for `model` or the last. Shares have one axis.

        `ax` is the Matplotlib axes to draw on; by default, those of a new figure.

        >>> import fourfold as ff
        >>> ff.compare([0, 1] * 9, y_pred={"old": [0] * 18, "new": [0, 1] * 9}).plot_differences().get_title()
        'new against old'
        """
        from fourfold.render.charts.gallery import pick_model
        from fourfold.render.charts.ranges import difference_ranges

        result = cast("Comparison", self)
        return _plot(difference_ranges(result, pick_model(model, list(result.reports)[1:])), ax)

"""The figure that belongs to no single result. Matplotlib loads when it is drawn."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fourfold.evaluation.compare import Comparison
    from fourfold.evaluation.report import Report


def plot_f_levels(
    models: Report | Comparison | Mapping[str, Report | Sequence[float]] | None = None, ax: Sequence[Axes] | None = None
) -> list[Axes]:
    """Draw level lines of the plain mean, the minimum and F1 of precision and recall, with models as points.

    `models` is a report, a comparison, or a mapping of names to reports or (precision, recall) pairs.
    `ax` holds three axes, and three are returned.

    >>> import fourfold as ff
    >>> [ax.get_title() for ax in ff.plot_f_levels({"always yes": (0.05, 1), "balanced": (0.525, 0.525)})]
    ['Arithmetic mean', 'Minimum', 'Harmonic mean: F1']
    """
    from fourfold.render.charts.gallery import level_points
    from fourfold.render.charts.levels import level_charts
    from fourfold.render.figures.canvas import plot_row

    return plot_row(level_charts(level_points({} if models is None else models)), ax)

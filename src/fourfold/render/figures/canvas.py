"""Where figures are drawn: on the caller's axes, on new ones from pyplot, or straight into files."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from fourfold.errors import InputError, listed, quoted
from fourfold.keywords import option
from fourfold.output import PathName, writing_whole
from fourfold.render.charts.marks import Chart

try:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
except ImportError as missing:
    raise InputError("Figures need Matplotlib. Run: pip install matplotlib") from missing

from fourfold.render.figures.drawing import Drawable, add_legend, draw, draw_chart, size_of

_FORMATS = ("png", "svg", "pdf")
_ROW_SIZE = 10.5, 4.2


def _shown_figure(size: tuple[float, float]) -> Figure:
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="constrained")


def plot(drawable: Drawable, ax: Any) -> Axes:
    if ax is not None and not isinstance(ax, Axes):
        raise InputError(f"ax is a {type(ax).__name__}. Give one Matplotlib Axes, or leave it out for a new figure.")
    return draw(drawable, ax or _shown_figure(size_of(drawable)).subplots())


def plot_row(charts: Sequence[Chart], ax: Any) -> list[Axes]:
    """Charts side by side, with the legend that they share."""
    if ax is None:
        return _draw_row(charts, _shown_figure(_ROW_SIZE))
    axes = list(ax) if isinstance(ax, Iterable) else [ax]
    if len(axes) != len(charts) or not all(isinstance(each, Axes) for each in axes):
        raise InputError(f"ax must hold {len(charts)} Matplotlib Axes, as from plt.subplots(1, {len(charts)}).")
    *_, entries = map(draw_chart, charts, axes)
    if entries:
        add_legend(axes[-1], entries, loc="best")
    return axes


def _draw_row(charts: Sequence[Chart], figure: Figure) -> list[Axes]:
    axes = list(figure.subplots(1, len(charts)))
    *_, entries = map(draw_chart, charts, axes)
    if entries:
        add_legend(figure, entries, loc="outside lower center", ncols=min(len(entries), 4))
    return axes


def save_figures(
    figures: dict[str, Drawable | list[Chart]], directory: PathName, format: str, inputs: Sequence[str]
) -> list[Path]:
    """Write each figure to a file. Pyplot is not used, so no window opens and no figure stays behind."""
    if format not in _FORMATS:
        raise InputError(f"format is {quoted(format)}. Give one of {listed(_FORMATS)}.")
    if not figures:
        raise InputError(
            "These results have no figures. "
            f"Give scores ({option('y_score')}, {option('y_proba')}) or segments ({option('by')})."
        )
    folder = Path(os.path.expanduser(directory))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {directory}: {error.strerror}. Name another.") from error
    paths = [folder / f"{name}.{format}" for name in figures]
    for path, content in zip(paths, figures.values(), strict=True):
        if isinstance(content, list):
            _draw_row(content, figure := Figure(_ROW_SIZE, layout="constrained"))
        else:
            draw(content, (figure := Figure(size_of(content), layout="constrained")).subplots())
        with writing_whole(path, inputs=inputs) as stream:
            figure.savefig(stream, format=format, dpi=200)
    return paths

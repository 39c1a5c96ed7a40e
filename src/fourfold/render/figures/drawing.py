"""Drawing each kind of chart on Matplotlib axes. No global setting is changed."""

from collections.abc import Sequence
from math import isnan
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from fourfold.render.charts.axes import Axis
from fourfold.render.charts.heat import Heat
from fourfold.render.charts.marks import COLOURS, Area, Chart, Dot, Line, Tag
from fourfold.render.charts.ranges import Ranges
from fourfold.render.figures.lettering import as_text, wrapped
from fourfold.words import amount, percent

Drawable = Chart | Heat | Ranges

_GREY, _PALE = "#6f7a86", "#b4bbc3"
_DASHES = ("-", "--", ":", "-.")
_SHAPES = "osD^vP"
_TONES = {"bad": COLOURS[1][0], "faint": _GREY}


def size_of(drawable: Drawable) -> tuple[float, float]:
    """The figure's width and height in inches, with room for the names."""
    if isinstance(drawable, Chart):
        return 4.8, 4.6
    if isinstance(drawable, Ranges):
        lines = max(_row_name(row.name).count("\n") for row in drawable.rows) + 1
        return 6.8, 1.5 + (0.14 + 0.17 * lines) * len(drawable.rows)
    longest = min(max(map(len, drawable.labels)), 18)
    side = max(3.6, 1.2 + (0.55 if longest == 18 else 0.4) * len(drawable.labels)) + 0.08 * longest
    return side, side


def draw(drawable: Drawable, ax: Axes) -> Axes:
    """Draw a chart, a heat map or a set of intervals on the axes, and return them."""
    if isinstance(drawable, Chart):
        add_legend(ax, draw_chart(drawable, ax), loc="best", framealpha=0.85)
    elif isinstance(drawable, Heat):
        _heat(drawable, ax)
    else:
        _ranges(drawable, ax)
    return ax


def _colour(index: int | None) -> str:
    return _PALE if index is None else COLOURS[index % len(COLOURS)][0]


def _style(mark: Line | Area | Dot) -> dict[str, Any]:
    colour = _colour(mark.colour)
    if isinstance(mark, Area):
        return {"color": colour, "alpha": 0.18, "linewidth": 0}
    if isinstance(mark, Dot):
        if mark.kind == "crossing":
            return {"color": "black", "marker": "x", "markersize": 6, "linestyle": "", "zorder": 5}
        shape = {"marker": _SHAPES[(mark.colour or 0) % len(_SHAPES)], "markersize": 5 if mark.kind == "bin" else 8}
        return {"color": colour, "markeredgecolor": "white", "linestyle": "", "zorder": 4, **shape}
    if mark.kind == "guide":
        return {"color": _GREY, "linewidth": 0.9, "linestyle": (0, (4, 4)), "zorder": 2}
    if mark.kind == "level":
        return {"color": _PALE, "linewidth": 0.8, "linestyle": ":", "zorder": 1}
    width, height = (0.9, 2) if mark.colour is None else (1.8, 3 - mark.colour / 1000)
    return {"color": colour, "linewidth": width, "linestyle": _DASHES[mark.dash % len(_DASHES)], "zorder": height}


def _tag_style(tag: Tag) -> dict[str, Any]:
    if tag.colour is None:
        return {"xytext": (-2, -3), "ha": "right", "va": "top", "color": _GREY, "fontsize": "x-small"}
    # A model's own figure stands above its point, on the side that has room.
    side = {"xytext": (-2, 6), "ha": "right"} if tag.x > 0.9 else {"xytext": (4, 6), "ha": "left"}
    below = {"xytext": (4, -14)} if tag.y > 0.93 else {}
    return {**side, **below, "color": _colour(tag.colour), "fontsize": "small", "fontweight": "bold", "zorder": 6}


def _frame(ax: Axes, title: str, x: str, y: str) -> None:
    title, x, y = (wrapped(text, 48) for text in (title, x, y))
    ax.set_title(title, **as_text([title]))
    ax.set_xlabel(x, **as_text([x]))
    ax.set_ylabel(y, **as_text([y]))
    ax.spines[["top", "right"]].set_visible(False)


def _scale(ax: Axes, side: str, axis: Axis) -> None:
    """Set an axis's range and ticks, with a margin so that a curve along an edge is not hidden by the frame."""
    margin = (axis.high - axis.low) * 0.02
    getattr(ax, f"set_{side}ticks")(*zip(*axis.ticks, strict=True))
    getattr(ax, f"set_{side}lim")(axis.low - margin, axis.high + margin)


def draw_chart(chart: Chart, ax: Axes) -> dict[str, Artist]:
    """Draw a chart's marks, and return the entries for its legend."""
    for area in chart.areas:
        ax.fill_between(area.x, area.low, area.high, **_style(area))
    for line in chart.lines:
        ax.plot(*line.corners(), label=line.label, **_style(line))
    for dot in chart.dots:
        if not isnan(dot.low):
            ax.vlines(dot.x, dot.low, dot.high, color=_colour(dot.colour), alpha=0.4)
        x, y = np.clip(dot.x, chart.x.low, chart.x.high), np.clip(dot.y, chart.y.low, chart.y.high)
        ax.plot(x, y, clip_on=False, **_style(dot))
    for tag in chart.tags:
        ax.annotate(tag.text, (tag.x, tag.y), textcoords="offset points", **_tag_style(tag))
    _frame(ax, chart.title, chart.x.label, chart.y.label)
    _scale(ax, "x", chart.x)
    _scale(ax, "y", chart.y)
    ax.set_box_aspect(1)
    return {
        mark.label: Patch(**_style(mark)) if isinstance(mark, Area) else Line2D([], [], **_style(mark))
        for mark in chart.legend
    }


def add_legend(owner: Any, entries: dict[str, Artist], **placing: Any) -> None:
    """Add a legend to axes or a figure. Names go in afterwards, since some versions skip those that start with _."""
    names = [wrapped(name, 36) for name in entries]
    legend = owner.legend(entries.values(), ["name"] * len(names), fontsize="small", edgecolor="none", **placing)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **as_text(names))


def _names(ax: Axes, side: str, names: Sequence[str], **style: Any) -> None:
    getattr(ax, f"set_{side}ticks")(range(len(names)), names, **as_text(names), **style)
    ax.tick_params(side, length=0)  # type: ignore[arg-type]


def _heat(heat: Heat, ax: Axes) -> None:
    size = len(heat.labels)
    hues = np.where(np.eye(size, dtype=bool)[..., None], to_rgb(COLOURS[0][0]), to_rgb(COLOURS[1][0]))
    ax.pcolormesh(range(size), range(size), 0.97 + heat.depth[..., None] * (hues - 0.97), edgecolors="white", lw=1)
    for (row, column), count in np.ndenumerate(heat.counts):
        if count or size <= 4:
            text = amount(count.item()) + f"\n{percent(heat.shares.item(row, column))}" * (size <= 4)
            colour = "white" if row == column and heat.depth[row, column] > 0.7 else "black"
            points = 11 if size <= 4 else min(9, 38 / len(text))
            ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=points)
    names = [wrapped(label, 18) for label in heat.labels]
    crowded = size > 2 and max(map(len, names)) > (8 if size <= 4 else 3)
    _names(ax, "x", names, **({"rotation": 90} if crowded else {}))
    _names(ax, "y", names)
    _frame(ax, heat.title, "Predicted", "Truth")
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.set(aspect="equal", ylim=(size - 0.5, -0.5))


def _row_name(name: str) -> str:
    return wrapped(name, 32)


def _ranges(ranges: Ranges, ax: Axes) -> None:
    """Draw a table of intervals. Rows with an axis of their own cannot share this one, and are left out."""
    rows, axis = [row for row in ranges.rows if row.axis is None], ranges.axis
    for place, row in enumerate(rows):
        colour = _TONES.get(row.tone, COLOURS[0][0])
        value, low, high = np.clip(row.estimate[:3], axis.low, axis.high)
        ax.plot([low, high], [place, place], color=colour, linewidth=2, solid_capstyle="butt")
        ax.plot(value, place, "o", color=colour, markeredgecolor="white", markersize=8)
        words = f"{row.cells[0]}  {row.cells[-1]}"
        ax.text(1.02, place, words, transform=ax.get_yaxis_transform(), va="center", fontsize="small")
    ax.axvline(rows[0].reference, **_style(Line((), (), kind="guide")))
    _names(ax, "y", [_row_name(row.name) for row in rows])
    shown = f" ({len(rows)} of {len(rows) + ranges.left_out:,})" * bool(ranges.left_out)
    key = f"{ranges.header[2]}s; " * any(row.cells[1] for row in rows) + f"dashed: {ranges.reference}"
    _frame(ax, ranges.title + shown, axis.label, "")
    ax.set_xlabel(f"{ax.get_xlabel()}\n({key})", **as_text([axis.label]))
    _scale(ax, "x", axis)
    ax.spines["left"].set_visible(False)
    ax.set_ylim(len(rows) - 0.4, -0.6)

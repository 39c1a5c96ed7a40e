"""Curves as short SVG paths."""

import numpy as np

from fourfold.render.charts.marks import Area, Chart, Line
from fourfold.types import Array

# A chart's plotting area is this many units wide and high, and at most 350 pixels.
GRID = 2000


def thinned(x: Array, y: Array, tolerance: float) -> Array:
    """Which points to keep so that none dropped lies over `tolerance` from the line: Douglas and Peucker's rule."""
    points, kept = x + 1j * y, np.unique([0, len(x) - 1])
    open_ = np.arange(1, len(x) - 1)
    while len(open_):
        piece = kept.searchsorted(open_)
        start = points[kept[piece - 1]]
        chord, offset = points[kept[piece]] - start, points[open_] - start
        along = ((offset * chord.conj()).real / np.maximum(abs(chord) ** 2, 1e-18)).clip(0, 1)
        gap = abs(offset - along * chord)
        # Every piece that strays is cut at once, at its farthest point.
        order = np.lexsort((gap, piece))
        farthest = order[np.append(np.diff(piece) > 0, True)]
        cuts = farthest[gap[farthest] > tolerance]
        kept = np.union1d(kept, open_[cuts])
        unsettled = np.isin(piece, piece[cuts])
        unsettled[cuts] = False
        open_ = open_[unsettled]
    return kept


def _path(chart: Chart, x: Array, y: Array) -> str:
    if not len(x):
        return ""
    across, down = GRID * chart.x.share(x), GRID * (1 - chart.y.share(y))
    kept = thinned(across, down, 1.0)
    points = np.rint([across[kept], down[kept]]).astype(int).T
    return f"M{points[0, 0]} {points[0, 1]}l" + (" ".join(map(str, np.diff(points, axis=0).ravel())) or "0 0")


def line_path(line: Line, chart: Chart) -> str:
    return _path(chart, *line.corners())


def area_path(area: Area, chart: Chart) -> str:
    return _path(chart, *Line(np.append(area.x, area.x[::-1]), np.append(area.low, area.high[::-1])).corners())

"""The confusion matrix as a heat map."""

from typing import NamedTuple

import numpy as np

from fourfold.evaluation.report import Report
from fourfold.render.charts.models import NothingToPlot
from fourfold.types import Array

MOST_CLASSES = 30


class Heat(NamedTuple):
    """A heat map. `shares` are of each true class; `depth` is the strength of colour, with its own scale for errors."""

    title: str
    labels: list[str]
    counts: Array
    shares: Array
    depth: Array


def heat_map(report: Report) -> Heat:
    """Make the heat map of a report. Of very many classes, it shows those in the commonest confusions."""
    if (table := report.confusion) is None:
        raise NothingToPlot(
            "There is no confusion matrix to draw. It needs predictions or a threshold, one class a row, "
            "and at most 2,000 classes."
        )
    support = table.sum(1)
    confused = [
        report.labels.index(label) for mistake in report.mistakes for label in (mistake.truth, mistake.predicted)
    ]
    shown = sorted(list(dict.fromkeys([*confused, *range(len(table))]))[:MOST_CLASSES])
    counts = table[np.ix_(shown, shown)]
    shares = counts / np.where(support[shown] > 0, support[shown], 1)[:, None]
    right = np.eye(len(shown), dtype=bool)
    # A few rare errors should be visible, without looking as grave as common ones.
    depth = np.where(right, shares, np.sqrt(shares / max(shares[~right].max(initial=0), 0.5)) * 0.7)
    title = "Confusion matrix"
    if len(shown) < len(table):
        title = f"The {len(shown)} most confused of {len(table):,} classes"
    return Heat(title, [str(report.labels[index]) for index in shown], counts, shares, depth)

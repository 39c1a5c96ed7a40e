"""The confusion matrix as a heat map."""

from math import ceil
from typing import NamedTuple

import numpy as np

from fourfold.evaluation.report import Report
from fourfold.render.charts.models import NothingToPlot
from fourfold.types import Array
from fourfold.words import amount

MOST_CLASSES = 30
# About this many digits of 9 points fit across a sheet of paper, beside the names of the rows.
_PRINTED_DIGITS = 80
# The tint of the rarest error and of the commonest, and the least share of its row that the latter stands for.
_FAINTEST, _DEEPEST, _LEAST_GRAVE = 0.15, 0.9, 0.05


class Heat(NamedTuple):
    """A heat map. `shares` are of each true class; `depth` is the strength of colour, with its own scale for errors."""

    title: str
    labels: list[str]
    counts: Array
    shares: Array
    depth: Array

    @property
    def printed_columns(self) -> list[list[int]]:
        """The columns in as few equal bands as will each fit across a sheet of paper."""
        widest = max(2, *(len(amount(count)) for count in self.counts.ravel().tolist()))
        bands = ceil(len(self.labels) / (_PRINTED_DIGITS // (widest + 1)))
        return [band.tolist() for band in np.array_split(np.arange(len(self.labels)), bands)]


def heat_map(report: Report) -> Heat:
    """Make the heat map of a report. Of very many classes, it shows those in the commonest confusions."""
    if (table := report.confusion) is None:
        raise NothingToPlot(
            "There is no confusion matrix to draw. It needs predictions or a threshold, one class a row, "
            "and at most 2,000 classes."
        )
    support = table.sum(1) + (0 if report.abstentions is None else report.abstentions)
    confused = [
        report.labels.index(label) for mistake in report.mistakes for label in (mistake.truth, mistake.predicted)
    ]
    shown = sorted(list(dict.fromkeys([*confused, *range(len(table))]))[:MOST_CLASSES])
    counts = table[np.ix_(shown, shown)]
    shares = counts / np.where(support[shown] > 0, support[shown], 1)[:, None]
    right = np.eye(len(shown), dtype=bool)
    gravity = np.sqrt(shares / max(shares[~right].max(initial=0), _LEAST_GRAVE))
    depth = np.where(right, shares, (shares > 0) * (_FAINTEST + (_DEEPEST - _FAINTEST) * gravity))
    title = "Confusion matrix"
    if len(shown) < len(table):
        title = f"The {len(shown)} most confused of {len(table):,} classes"
    return Heat(title, [str(report.labels[index]) for index in shown], counts, shares, depth)

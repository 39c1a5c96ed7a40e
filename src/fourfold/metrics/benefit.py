"""Net benefit (Vickers and Elkin): at one threshold probability as a metric, and at any as a formula of the counts."""

from math import inf
from typing import Any

import numpy as np

from fourfold.errors import InputError
from fourfold.inputs.rows import Rows
from fourfold.metrics.kinds import RowMetric
from fourfold.metrics.metric import Parameter, define
from fourfold.summaries.confusion import Counts, binary_cell
from fourfold.summaries.score_counts import at_least

THRESHOLD_PROBABILITY = Parameter(0.5, lambda value: 0 <= value < 1, "a probability from 0 to below 1")


def net_benefit_of(counts: Counts, threshold: Any) -> Any:
    """Positives found for each row, less false alarms priced at the odds of the threshold."""
    return (counts.tp - counts.fp * threshold / (1 - threshold)) / sum(counts)


@define(
    RowMetric,
    "(tp − fp t / (1 − t)) / rows, flagging from probability t",
    reads="probabilities",
    parameters={"threshold": THRESHOLD_PROBABILITY},
    low=-inf,
    floor=lambda threshold: net_benefit_of(Counts(0, 1, 0, 0), threshold),
    untested=True,
)
def net_benefit(rows: Rows, threshold: float) -> Any:
    """The true positives gained for each row, net of the harm of false alarms; treating none scores 0.

    Trap: The threshold must come from the harms and gains of acting, not from the data.
    """
    if rows.task != "binary":
        raise InputError("net_benefit is for two classes. Pass one class's truth and probabilities at a time.")
    of_each_cell = net_benefit_of(Counts(*np.eye(4)), threshold)
    return of_each_cell.take(binary_cell(rows.truth, at_least(rows.known_scores, threshold)))

"""Rows that the model did not answer, in each of the ways that a metric may have to count them.

An abstention is wrong for its true class and a prediction of no class. With two classes no one table of four cells
says both, so each metric reads the table in which its own formula comes out right.
"""

from dataclasses import replace
from typing import Literal

import numpy as np

from fourfold.inputs.classes import ZERO_AND_ONE, Classes
from fourfold.inputs.rows import ANSWERED, Rows

# As the negative class, as the positive class, as a class of its own after the others, or as the one kind of error.
# The rows themselves hold an abstention as a wrong answer.
Counting = Literal["cleared", "flagged", "own_class", "only_error"]
NO_ANSWER = "no answer"


def with_abstentions_as(rows: Rows, counting: Counting) -> Rows:
    """Rows of labels alone, in which every row has an answer."""
    side = dict(rows.side)
    answered, classes, truth, predicted = side.pop(ANSWERED), rows.classes, rows.truth, rows.predicted
    assert predicted is not None
    if counting == "only_error":
        classes, truth, predicted = ZERO_AND_ONE, np.ones(len(rows), bool), answered
    elif counting == "own_class":
        if (positive := classes.positive) is not None:
            truth, predicted = (np.where(each, positive, 1 - positive) for each in (truth, predicted))
        predicted = np.where(answered, predicted, np.intp(len(classes.labels)))
        classes = Classes((*classes.labels, NO_ANSWER))
    else:
        predicted = np.where(answered, predicted, counting == "flagged")
    return replace(rows, classes=classes, truth=truth, predicted=predicted, scores=None, log_odds=None, side=side)

"""The pseudo-observation: a wrong unit that the sample may lack. This module says how much it weighs."""

import numpy as np

from fourfold.inference.limits import FEW, Uncertainty
from fourfold.inputs.rows import Rows
from fourfold.summaries.sizes import Numbers, kish
from fourfold.types import Array

#: A ranking's pseudo-observation is no more extreme than one in this many. As a negative, it ranks no higher than
#: the top fortieth of the positives. As a cluster of unlike rows, it is no more than a fortieth of its class.
RANK_SHARE = 40


def row_weights(mass: Array, squares: Array) -> Array:
    """What one more row would weigh in each of the cells tp, fp, fn and tn, which lie along the first axis.

    Rows may have been sampled by class, by score or by both. So a thin cell is expected to weigh what the other
    three imply if those two effects multiply, and at least what its class does.
    """
    rows, own = kish(mass, squares), np.nan_to_num(np.log(squares / mass))
    of_class = np.log((squares + squares[[2, 3, 0, 1]]) / (mass + mass[[2, 3, 0, 1]]))
    of_class = np.where(of_class == of_class, of_class, np.log(squares.sum(0) / mass.sum(0)))
    tp, fp, fn, tn = (rows * own + of_class) / (rows + 1)
    implied = np.maximum([fn + fp - tn, tn + tp - fn, tp + tn - fp, fp + fn - tp], of_class)
    return np.asarray(np.exp((rows * own + FEW * implied) / (rows + FEW)))


def unlike(clusters: Numbers, effective_rows: Numbers) -> Numbers:
    """How many clusters to reckon with, where scores show that a few of them hold many unlike rows."""
    return np.maximum(clusters, np.minimum(effective_rows, RANK_SHARE))


def with_unseen_cluster(uncertainty: Uncertainty, fall: Numbers, rise: Numbers) -> Uncertainty:
    """Let the pseudo-observation be a cluster, which would move the value this far, if that is more than a row does.

    It shrinks as the sample shows errors, and is gone once they amount to a few whole clusters.
    """
    above, below = uncertainty.high - uncertainty.value, uncertainty.value - uncertainty.low
    return uncertainty._replace(
        fall=np.maximum(uncertainty.fall, np.fmax(fall - above / FEW, 0)),
        rise=np.maximum(uncertainty.rise, np.fmax(rise - below / FEW, 0)),
    )


def step_of(moved: Numbers, room: Numbers) -> Numbers:
    """The first-order size of a move, from how far it went: moves flatten out towards the end of the range."""
    return moved / (1 - moved / room)


def wrong_labels(*models: Rows) -> Array:
    """A wrong label for each row: the other one or, of many classes, the wrong one that these models find likeliest."""
    first = models[0]
    if first.task != "multiclass":
        return ~first.outcomes()
    return np.asarray(np.where(first.outcomes(), -np.inf, sum(each.known_scores for each in models)).argmax(1))

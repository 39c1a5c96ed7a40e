"""How many rows it would take to settle a question that these rows leave open."""

from collections.abc import Callable
from math import ceil, floor, isnan, log10, nan

import numpy as np

from fourfold.inference.limits import Uncertainty, normal_quantile
from fourfold.summaries.sizes import Numbers
from fourfold.types import Array

# The normal quantile for the customary 80% chance of settling it.
_POWER = 0.8416
# How many times the rows are tried: first the last of each line, and then the line that holds the answer.
_FACTORS = np.geomspace(1, 1e12, 700).reshape(28, 25)


def rows_needed(with_more_rows: Callable[[Array], Uncertainty], rows: int, bound: float, level: float) -> int | None:
    """The rows with which the interval would probably clear `bound`, if the truth is as observed. To two digits.

    `with_more_rows` gives the uncertainty on so many times these `rows`. None means that no number would do.
    """
    return more_rows(rows, factors_needed(with_more_rows, bound, normal_quantile(level)).item())


def factors_needed(with_more_rows: Callable[[Array], Uncertainty], bound: float, z: Numbers) -> Array:
    """How many times the rows that would take, or NaN. The uncertainty may have a line for each of many questions."""

    def clears(factors: Array) -> Array:
        ahead = with_more_rows(factors)
        towards = np.where(bound > ahead.value, 1.0, -1.0)
        unlucky = ahead._replace(value=ahead.value + towards * _POWER * ahead.standard_error)
        return np.asarray(towards * (bound - unlucky.limit(towards, z)) > 0)

    coarse = clears(_FACTORS[:, -1])
    line = coarse.argmax(-1)
    return np.where(coarse.any(-1), _FACTORS[line, clears(_FACTORS[line]).argmax(-1)], nan)


def more_rows(rows: int, factor: float) -> int | None:
    """So many times the rows, rounded up to two digits. None if the factor is NaN."""
    if isnan(factor):
        return None
    exact = max(rows * factor, rows + 1)
    step = 10 ** max(floor(log10(exact)) - 1, 0)
    return int(ceil(exact / step) * step)

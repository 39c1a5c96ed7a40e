"""How many rows it would take to settle a question that these rows leave open."""

from collections.abc import Callable
from math import ceil, floor, log10

import numpy as np

from fourfold.inference.limits import Uncertainty, normal_quantile
from fourfold.types import Array

# The normal quantile for the customary 80% chance of settling it.
_POWER = 0.8416
_FACTORS = np.geomspace(1, 1e12, 700)


def rows_needed(with_more_rows: Callable[[Array], Uncertainty], rows: int, bound: float, level: float) -> int | None:
    """The rows with which the interval would probably clear `bound`, if the truth is as observed. To two digits.

    `with_more_rows` gives the uncertainty on so many times these `rows`. None means that no number would do.
    """
    ahead = with_more_rows(_FACTORS)
    towards = 1 if bound > ahead.value else -1
    unlucky = ahead._replace(value=ahead.value + towards * _POWER * ahead.standard_error)
    limit = unlucky.limit(towards, normal_quantile(level))
    clear = towards * (bound - limit) > 0
    if not clear.any():
        return None
    exact = max(rows * _FACTORS[clear.argmax()], rows + 1)
    step = 10 ** max(floor(log10(exact)) - 1, 0)
    return int(ceil(exact / step) * step)

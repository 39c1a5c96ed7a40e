"""The few formulas behind every default interval. All broadcast, and take z, the normal quantile."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fourfold.types import Array

Limits = tuple[Any, Any]

# With fewer events than this, a score interval reaches too little towards zero (Brown, Cai and DasGupta, 2001).
FEW = 4.5


def normal_quantile(confidence_level: float) -> float:
    from statistics import NormalDist

    return -NormalDist().inv_cdf((1 - confidence_level) / 2)


def t_quantile(z: Any, freedom: Any) -> Any:
    """Student's quantile from the normal one, by the Cornish-Fisher series; z itself for infinite freedom.

    With none, it is so large that any interval spans its metric's range.
    """
    step, zz = 1 / np.maximum(freedom, 2), z * z
    third = (((3 * zz + 19) * zz + 17) * zz - 15) / 384
    return z * (
        1 + step * ((zz + 1) / 4 + step * (((5 * zz + 16) * zz + 3) / 96 + step * third)) + 1e9 * (freedom == 0)
    )


def _few(events: Any, z: Any) -> Any:
    """A one-sided Poisson lower limit, by Wilson and Hilferty's cube."""
    events = np.maximum(events, 1e-12)
    return events * np.maximum(1 - 1 / (9 * events) - 0.84 * z / (3 * np.sqrt(events)), 0) ** 3


def poisson(events: Array, z: Any) -> Limits:
    """Score limits for a count."""
    centre, half = events + z * z / 2, z * np.sqrt(events + z * z / 4)
    return np.where(events < FEW, _few(events, z), centre - half), centre + half


def wilson(share: Any, rows: Any, z: Any) -> Limits:
    """Wilson's score interval."""
    pull = z * z / rows
    centre, half = share + pull / 2, np.sqrt(pull * (share * (1 - share) + pull / 4))
    return (centre - half) / (1 + pull), (centre + half) / (1 + pull)


def guarded_wilson(share: Any, rows: Any, z: Any) -> Limits:
    """Wilson's interval, reaching further out where hits or misses are few."""
    low, high = wilson(share, rows, z)
    hits, misses = share * rows, (1 - share) * rows
    if not np.any((hits < FEW) | (misses < FEW)):
        return low, high
    return (
        np.where(hits < FEW, np.minimum(low, _few(hits, z) / rows), low),
        np.where(misses < FEW, np.maximum(high, 1 - _few(misses, z) / rows), high),
    )


def clopper_pearson(hits: Any, rows: Any, z: float) -> Limits:
    from scipy.special import betaincinv, ndtr

    tail, misses = ndtr(-z), rows - hits
    return (
        np.where(hits > 0, betaincinv(hits, misses + 1, tail), 0.0),
        np.where(misses > 0, 1 - betaincinv(misses, hits + 1, tail), 1.0),
    )


def plenty(rows: Any) -> Any:
    """From 0 to 1: how far a ranking's smaller class is large enough to show its own tails."""
    return 1 - 1 / (1 + (rows / 250) ** 3)


def doubt(share: Any, size: Any, rows: Any) -> Any:
    """How little an observed variance can be trusted: 1 when no error was seen, falling as errors add up."""
    scarce = np.maximum(1 - plenty(rows), 1e-15)
    return scarce / (scarce + 2 * size * share * (1 - share))


def bounded(share: Any, variance: Any, size: Any, rows: Any, z: Any) -> Limits:
    """For a statistic from 0 to 1 that one row can move by about 1 / size.

    This is Wilson's interval on the number of rows that would give the variance, once the observed
    variance has been blended with the largest possible, by `doubt`.
    """
    weight = doubt(share, size, rows)
    per_row = (1 - weight) * variance / np.maximum(share * (1 - share), 1e-12) + weight / size
    return guarded_wilson(share, 1 / per_row, z)


def square_and_add(formula: Callable[..., Any], value: Any, cells: Array, units: Any, z: Any) -> Limits:
    """For any formula of a few cells, along the first axis. `units` is what one row of each cell weighs.

    Move each cell in turn to its Poisson limits, then add the formula's rises, and its falls, in quadrature.
    """
    moved = units * np.stack(poisson(cells / units, z))
    one_at_a_time = np.eye(len(cells), dtype=bool).reshape(len(cells), 1, len(cells), *[1] * (cells.ndim - 1))
    changes = formula(*(np.where(which, moved, cell) for which, cell in zip(one_at_a_time, cells, strict=True))) - value
    fall, rise = np.fmin(np.fmin(*changes), 0), np.fmax(np.fmax(*changes), 0)
    return value - np.sqrt((fall * fall).sum(0)), value + np.sqrt((rise * rise).sum(0))

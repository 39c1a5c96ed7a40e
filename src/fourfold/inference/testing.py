"""P-values: exact binomial tails, tests that agree with an interval, and Holm's correction."""

from collections.abc import Callable, Sequence
from math import erfc, exp, lgamma, log, log1p, sqrt

import numpy as np

from fourfold.inference.limits import Limits
from fourfold.types import Array

_STEPS = np.linspace(0, 1, 65)


def two_sided(z: float) -> float:
    return erfc(abs(z) / sqrt(2))


def binomial_tail(hits: int, rows: int, chance: float) -> float:
    """P(at least `hits` of `rows`). SciPy has it, but takes longer to import than a small report to run."""
    if hits <= 0 or chance >= 1:
        return float(hits <= rows)
    if hits > rows or chance <= 0:
        return 0.0
    mean, spread = rows * chance, sqrt(rows * chance * (1 - chance))
    if rows > 10**8:  # the logarithms below would lose their digits
        from scipy.special import betainc

        return float(betainc(hits, rows - hits + 1, chance))
    if hits < mean - 1:
        return 1 - binomial_tail(rows - hits + 1, rows, 1 - chance)
    ways = lgamma(rows + 1) - lgamma(hits + 1) - lgamma(rows - hits + 1)
    later = np.arange(hits, min(rows, hits + int(10 * spread) + 50))
    ratios = (rows - later) / (later + 1) * (chance / (1 - chance))
    return min(1.0, exp(ways + hits * log(chance) + (rows - hits) * log1p(-chance)) * float(1 + ratios.cumprod().sum()))


def mid_p(won: int, lost: int) -> float:
    """One-sided: the chance that a fair coin wins more often, plus half the chance that it wins as often."""
    return (binomial_tail(won, won + lost, 0.5) + binomial_tail(won + 1, won + lost, 0.5)) / 2


def mcnemar(only_first: int, only_second: int, *, exact: bool) -> float:
    """Two-sided, on the rows where just one model is right. Mid-p unless `exact`."""
    fewer, more = sorted((only_first, only_second))
    tail = binomial_tail(more, more + fewer, 0.5) if exact else mid_p(more, fewer)
    return 1.0 if fewer == more else min(1.0, 2 * tail)


def invert(limits: Callable[[Array], Limits]) -> float:
    """The p-value at which an interval just reaches zero. `limits` takes an array of quantiles."""
    outside, inside = 0.0, 38.0
    for _ in range(2):
        z = outside + (inside - outside) * _STEPS
        low, high = limits(z)
        gap = np.maximum(low, -high)
        first = max(int((gap <= 0).argmax()), 1) if gap[-1] <= 0 else len(z) - 1
        outside, inside = z[first - 1], z[first]
    if not outside:  # limits may jump at 0
        return 1.0
    before, after = gap[first - 1], gap[first]
    return two_sided(outside + (inside - outside) * (before / (before - after) if before > 0 >= after else 0.0))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjustment. A NaN is no test: it stays NaN and does not count."""
    raw = np.array(p_values, float)
    order = raw.argsort()[: np.count_nonzero(raw == raw)]
    raw[order] = np.minimum(np.maximum.accumulate(raw[order] * np.arange(len(order), 0, -1)), 1)
    return list(raw.tolist())

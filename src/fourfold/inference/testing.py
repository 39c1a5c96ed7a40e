"""P-values: exact binomial tails, McNemar's test and Holm's correction."""

from collections.abc import Sequence
from math import exp, lgamma, log, log1p, sqrt

import numpy as np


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


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjustment. A NaN is no test: it stays NaN and does not count."""
    if len(p_values) < 2:
        return list(p_values)
    raw = np.array(p_values, float)
    order = raw.argsort()[: np.count_nonzero(raw == raw)]
    raw[order] = np.minimum(np.maximum.accumulate(raw[order] * np.arange(len(order), 0, -1)), 1)
    return list(raw.tolist())


def holm_levels(p_adjusted: Sequence[float], level: float) -> list[float]:
    """For each test, the confidence level at which its interval excludes 0 just when Holm's procedure rejects.

    That is Bonferroni's level at the step where the procedure stopped, or at the one before for those it rejected.
    """
    left = sum(each >= 1 - level for each in p_adjusted)
    tests = [left + (each < 1 - level) for each in p_adjusted]
    return [level if count <= 1 else 1 - (1 - level) / count for count in tests]

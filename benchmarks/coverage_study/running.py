"""Running one cell of the grid: draw samples until each of its questions is settled."""

from collections.abc import Callable
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

COVERAGE, SIZE = 0.93, 0.065


class Outcomes(NamedTuple):
    """An entry for each sample. `held` is 1 where the claim was true, and NaN where none was made.

    The `usual_` fields are the textbook method's.
    """

    held: Any
    usual_held: Any = np.nan
    width: Any = np.nan
    usual_width: Any = np.nan
    error: Any = np.nan
    usual_error: Any = np.nan
    variance: Any = np.nan


class Case(NamedTuple):
    """`draw(random, count, wanted)` gives the outcomes of `count` samples for each of the wanted questions.

    `large` says that each class has 1,000 rows. `targets` holds each question's least share of true claims.
    An `exact` case enumerates its samples, and its outcomes are their means.
    """

    family: str
    label: str
    targets: dict[str, float]
    draw: Callable[[np.random.Generator, int, list[str]], dict[str, Outcomes]]
    large: bool = False
    batch: int = 100
    most: int = 4000
    exact: bool = False


class Result(NamedTuple):
    """One question in one cell. `width` is over the textbook's, and `variance` over the true sampling variance."""

    family: str
    label: str
    question: str
    target: float
    large: bool
    samples: int
    held: float
    usual_held: float
    width: float
    bias: float
    bias_error: float
    usual_bias: float
    variance: float


@np.errstate(all="ignore")
def run(case: Case, seed: int, effort: float = 1) -> list[Result]:
    """Samples go to the questions still in doubt: those not yet two standard errors above their target."""
    random = np.random.default_rng([seed, crc32(f"{case.family} {case.label}".encode())])
    tables = {question: np.empty((len(Outcomes._fields), 0)) for question in case.targets}
    wanted, drawn = list(case.targets), 0
    while wanted:
        outcomes = case.draw(random, case.batch, wanted)
        for question in wanted:
            table = np.array(np.broadcast_arrays(*outcomes[question]), float).reshape(len(Outcomes._fields), -1)
            tables[question] = np.hstack([tables[question], table[:, ~np.isnan(table[0])]])
        drawn += case.batch
        if case.exact or drawn >= case.most * effort:
            break
        if drawn >= case.batch * effort:
            wanted = [each for each in wanted if not _settled(tables[each][0], case.targets[each])]
    return [_result(case, question, Outcomes(*table)) for question, table in tables.items() if table.size]


def _settled(held, target):
    return len(held) > 0 and held.mean() - target > 2 * np.sqrt(target * (1 - target) / len(held))


def _result(case, question, outcomes):
    mean, samples = Outcomes(*(each.mean().item() for each in outcomes)), len(outcomes.held)
    return Result(
        case.family,
        case.label,
        question,
        case.targets[question],
        case.large,
        0 if case.exact else samples,
        mean.held,
        mean.usual_held,
        np.divide(mean.width, mean.usual_width).item(),
        mean.error,
        np.sqrt(outcomes.error.var() / samples).item(),
        mean.usual_error,
        (mean.variance / outcomes.error.var()).item(),
    )

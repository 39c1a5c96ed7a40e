"""The difference between two models in one metric, and its verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import nan
from typing import Literal, NamedTuple

import numpy as np

from fourfold.evaluation.findings import MetricInfo
from fourfold.inference.limits import normal_quantile
from fourfold.inference.paired import Paired, estimates_of, together
from fourfold.inference.power import factors_needed, more_rows

Verdict = Literal["better", "worse", "inconclusive", "untested"]
# So many tests, each tried at a few dozen sizes, fit the processor's cache.
_AT_ONCE = 512


@dataclass(frozen=True)
class Difference:
    """A model's value less the baseline's. `rows_needed` is roughly how many would settle an inconclusive one.

    For a metric with an `ideal` value, such as a calibration slope of 1, it is the change in the distance from that.

    Where Holm's correction adjusts the p-value, the interval is adjusted with it, so that the two agree.
    `moves_with_prevalence` marks one between reports whose shares of positives differ, which alone would move it.

    >>> import fourfold as ff
    >>> truth = [0, 1] * 20
    >>> ff.compare(truth, y_pred={"old": [0] * 40, "new": truth}).difference("accuracy", "new").verdict
    'better'
    """

    model: str
    baseline: str
    metric: str
    of_baseline: float
    of_model: float
    value: float
    low: float
    high: float
    p_value: float
    p_adjusted: float
    method: str
    verdict: Verdict
    rows_needed: int | None = None
    reason: str | None = None
    moves_with_prevalence: bool = False
    ideal: float | None = None

    def reversed(self) -> "Difference":
        """The baseline's value less the model's.

        >>> import fourfold as ff
        >>> ff.compare([0, 1] * 20, y_pred={"old": [0] * 40, "new": [0, 1] * 20}).difference("recall").reversed().value
        -1.0
        """
        opposite: dict[Verdict, Verdict] = {"better": "worse", "worse": "better"}
        return replace(
            self,
            model=self.baseline,
            baseline=self.model,
            of_baseline=self.of_model,
            of_model=self.of_baseline,
            value=-self.value,
            low=-self.high,
            high=-self.low,
            verdict=opposite.get(self.verdict, self.verdict),
        )


def verdict_of(about: MetricInfo, value: float, low: float, high: float) -> Verdict:
    """Judge a difference by whether its interval leaves out 0, and by which direction is better."""
    if about.untested:
        return "untested"
    if low > 0 or high < 0:
        return "better" if (value > 0) == about.higher_is_better else "worse"
    return "inconclusive"


class Contrast(NamedTuple):
    """A test of one model against another, with its p-value before and after Holm's correction.

    `level` is that of its interval, once adjusted.
    """

    model: str
    baseline: str
    metric: str
    about: MetricInfo
    rows: int
    test: Paired
    p_value: float
    p_adjusted: float
    level: float


def judge(contrasts: Sequence[Contrast]) -> list[Difference]:
    """Give each test its verdict, or the number of rows that would settle it."""
    estimates = estimates_of([each.test for each in contrasts], [each.level for each in contrasts])
    verdicts = [
        verdict_of(each.about, own.value, own.low, own.high) for each, own in zip(contrasts, estimates, strict=True)
    ]
    unsettled = {
        at: each
        for at, each in enumerate(contrasts)
        if verdicts[at] == "inconclusive" and abs(estimates[at].value) > 1e-12 and each.test.sampling
    }
    needed = dict(zip(unsettled, _rows_needed(list(unsettled.values())), strict=True))
    return [
        Difference(
            each.model,
            each.baseline,
            each.metric,
            *each.test.values,
            own.value,
            own.low,
            own.high,
            *((nan, nan) if verdict == "untested" else (each.p_value, each.p_adjusted)),
            own.method,
            verdict,
            needed.get(at),
            own.reason,
            ideal=each.about.ideal,
        )
        for at, (each, own, verdict) in enumerate(zip(contrasts, estimates, verdicts, strict=True))
    ]


def _rows_needed(contrasts: Sequence[Contrast]) -> Iterator[int | None]:
    for start in range(0, len(contrasts), _AT_ONCE):
        block = contrasts[start : start + _AT_ONCE]
        z = np.array([[normal_quantile(each.level)] for each in block])
        factors = factors_needed(together([each.test for each in block]), 0.0, z)
        yield from map(more_rows, (each.rows for each in block), factors.tolist())

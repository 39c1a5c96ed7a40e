"""The difference between two models in one metric, and its verdict."""

from dataclasses import dataclass, replace
from math import nan
from typing import Literal

from fourfold.evaluation.findings import MetricInfo
from fourfold.inference.paired import Paired
from fourfold.inference.power import rows_needed

Verdict = Literal["better", "worse", "inconclusive", "untested"]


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


def judge(
    model: str,
    baseline: str,
    metric: str,
    about: MetricInfo,
    rows: int,
    test: Paired,
    adjusted: float,
    level: float,
) -> Difference:
    """Give a test its verdict, or the number of rows that would settle it. `level` is the interval's, once adjusted."""
    value, low, high, method, reason = test.estimate(level)
    verdict, needed = verdict_of(about, value, low, high), None
    if verdict == "untested":
        test, adjusted = test._replace(p_value=nan), nan
    elif verdict == "inconclusive" and abs(value) > 1e-12 and test.sampling is not None:
        needed = rows_needed(test.uncertainty, rows, 0.0, level)
    return Difference(
        model,
        baseline,
        metric,
        *test.values,
        value,
        low,
        high,
        test.p_value,
        adjusted,
        method,
        verdict,
        needed,
        reason,
        ideal=about.ideal,
    )

"""What a comparison of models found, as plain data."""

from dataclasses import dataclass
from typing import Literal

from fourfold.decisions.dominance import Dominance
from fourfold.errors import InputError, listed, quoted
from fourfold.evaluation.findings import Findings, Source, shown_name
from fourfold.metrics.catalogue import MetricLike
from fourfold.results import Note
from fourfold.types import Label

Verdict = Literal["better", "worse", "inconclusive"]


@dataclass(frozen=True)
class Difference:
    """A model's value less the baseline's. `rows_needed` is roughly how many would settle an inconclusive one.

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


@dataclass(frozen=True, repr=False)
class Differences:
    """Every model against the baseline, on all rows or on those of the segment `by`."""

    by: dict[str, Label]
    rows: int
    differences: list[Difference]
    dominance: list[Dominance]

    def difference(self, metric: MetricLike, model: str | None = None) -> Difference:
        """`model` may be left out when there is only one besides the baseline."""
        models = list(dict.fromkeys(each.model for each in self.differences))
        if model not in models and (model is not None or len(models) > 1):
            raise InputError(f"model is {quoted(model)}. Name one of those set against the baseline: {listed(models)}.")
        own = {each.metric: each for each in self.differences if model in (None, each.model)}
        return own[shown_name(metric, own)]


@dataclass(frozen=True, kw_only=True, repr=False)
class Compared(Differences):
    """`verdict` is in words, and goes by the metric `lead`. `family` says what Holm's correction covered."""

    baseline: str
    lead: str
    verdict: str
    family: str
    confidence_level: float
    reports: dict[str, Findings]
    groups: list[Differences]
    notes: list[Note]
    source: Source

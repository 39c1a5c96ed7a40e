"""The uncertainty behind a gate's bounds on one model, from which follow the rows that would settle them."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from fourfold.decisions.prevalence import at_prevalence
from fourfold.evaluation.job import Job
from fourfold.evaluation.plan import Plan
from fourfold.inference.estimates import can_batch, uncertainty_of
from fourfold.inference.limits import Uncertainty
from fourfold.metrics.metric import Metric
from fourfold.summaries.summary import Summary
from fourfold.types import Label


def uncertainties(job: Job, plan: Plan, name: str) -> dict[tuple[Label, ...], Uncertainty]:
    """One metric's uncertainty on all the rows, under the key (), and in each segment, under its values."""
    metric, confidence = next(each for each in plan.metrics if each.name == name), plan.settings.confidence
    metric = at_prevalence(metric, plan.settings.prevalence) or metric
    of_parts, stacked = partial(_each, metric, confidence.seed), can_batch([metric], plan.summary, confidence)
    found = of_parts([plan.summary]) + job.map_segments(of_parts, plan.summary, stacked=stacked)
    return {tuple(by.values()): own for by, own in zip([{}, *job.segments], found, strict=True)}


def _each(metric: Metric, seed: int, summaries: Sequence[Summary]) -> list[Uncertainty]:
    return list(
        map(Uncertainty._make, zip(*np.broadcast_arrays(*uncertainty_of(metric, summaries, seed)), strict=True))
    )

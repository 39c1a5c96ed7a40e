"""Testing candidates on rows that took no part in the search."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf, isnan, nan
from typing import NamedTuple

import numpy as np

from fourfold.inference.estimates import Confidence, estimate, uncertainty_of
from fourfold.inference.independent import Family, intervals_of
from fourfold.inference.paired import paired
from fourfold.inputs.rows import Rows, Weights, amounts_of
from fourfold.metrics.metric import Metric
from fourfold.results import Estimate
from fourfold.subgroups.halves import units_of
from fourfold.subgroups.residuals import judges_calibration, residuals_of
from fourfold.summaries.aggregate import add_up, factorize
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.summaries.pair import Pair
from fourfold.threads import lazy
from fourfold.types import Array

# A weakness is found and confirmed four times in five if it is this many standard errors of the held-out rows.
_DETECTABLE_Z = 5.0
_DETECTABLE_SHARES = (0.05, 0.1, 0.25)


class Finding(NamedTuple):
    """A confirmed candidate, by its `number`: the model `inside` it, and the `reference` that it fell below."""

    number: int
    inside: InMemorySummary
    reference: InMemorySummary
    gap: Estimate
    p_adjusted: float


class Detectable(NamedTuple):
    """The smallest `gap` that would probably have been found in a segment with this `share` of the rows."""

    share: float
    gap: float


@dataclass(frozen=True)
class HeldOut:
    """The model on the held-out rows, after its baseline if it has one. `classes` has each row's true class."""

    metric: Metric
    models: Sequence[InMemorySummary]
    classes: Array
    confidence: Confidence

    def confirm(self, candidates: Sequence[Array]) -> list[Finding]:
        """Test each mask of rows, with Bonferroni's correction. One that earlier findings explain is dropped."""
        error = (1 - self.confidence.level) / max(len(candidates), 1)
        strata = explained = self._strata()
        findings: list[Finding] = []
        for number, inside in enumerate(candidates):
            gap, p_value = self._test(inside, strata, 1 - error)
            if p_value >= error or (findings and self._test(inside, explained, 1 - error)[1] >= error):
                continue
            *baseline, model = self._on(inside)
            reference = baseline[0] if baseline else self._rest(inside, strata)[0]
            findings.append(Finding(number, model, reference, gap, p_value * len(candidates)))
            finer = 2 * explained.astype(np.intp) + inside
            explained = factorize(finer, int(finer.max()) + 1)[1]
        return findings

    def detectable(self) -> list[Detectable]:
        """How large a weakness could have been missed, in segments of a few sizes."""
        if any(isnan(self.metric.measure(each).value) for each in self.models):
            return []
        if len(self.models) == 1:
            whole = uncertainty_of(self.metric, self.models, self.confidence.seed)
        else:
            whole = paired(self.metric, Pair(*self.models), self.confidence).uncertainty()
        shares, worse = np.array(_DETECTABLE_SHARES), int(not self.metric.higher_is_better)
        gaps = whole.with_more_rows(shares * (1 - shares)).limits(_DETECTABLE_Z)[worse] - whole.value
        return list(map(Detectable, shares.tolist(), gaps.tolist()))

    def _strata(self) -> Array:
        """The groups whose shares the rest must have as the segment does. A prevalence-free metric needs none."""
        free = self.metric.prevalence_free and self.models[0].task == "binary"
        return np.zeros(len(self.classes), np.uint8) if free or judges_calibration(self.metric) else self.classes

    def _test(self, inside: Array, strata: Array, level: float) -> tuple[Estimate, float]:
        """The segment's gap, and the p-value for its being worse than the rest.

        With a baseline, the gap is the change from it. That must be a loss, and a greater one than the rest's.
        """
        if inside.all() or not inside.any():
            return Estimate(nan), 1.0
        metric, confidence = self.metric, self.confidence._replace(level=level)
        parts, sign = (self._on(inside), self._rest(inside, strata)), 1 if metric.higher_is_better else -1
        if len(self.models) == 1:
            here, rest = (
                estimate([metric], part, confidence, by_class=False)[0].metrics[metric.name] for part in parts
            )
            gap, p_value = self._difference([here, rest], inside, level, metric.low, metric.high)
            is_worse = sign * metric.compared(here.value) < sign * metric.compared(rest.value)
        else:
            changes, span = [paired(metric, Pair(*part), confidence) for part in parts], metric.high - metric.low
            gap, rest = (each.estimate(level) for each in changes)
            beyond, p_value = self._difference([gap, rest], inside, level, -span, span)
            is_worse, p_value = sign * gap.value < 0 > sign * beyond.value, np.maximum(p_value, changes[0].p_value)
        return gap, float(p_value) if is_worse and not isnan(p_value) else 1.0

    def _difference(self, both: list[Estimate], inside: Array, level: float, *ends: float) -> tuple[Estimate, float]:
        """The segment's estimate less the rest's, and its p-value. `ends` are those of their range."""
        intervals = intervals_of(both, [inf, inf], level, *ends)._replace(factor=self._variance_factor(inside))
        family, here, rest = Family(1, level), intervals.take([0]), intervals.take([1])
        value, low, high = (each.item() for each in family.reaches(here).minus(family.reaches(rest)))
        return Estimate(value, low, high, "mover"), family.p_adjusted(here, rest).item()

    def _variance_factor(self, inside: Array) -> float:
        """Clusters that move the segment and the rest apart, with correlation -r, raise the gap's variance by 1 + r."""
        if (units := units_of(self.models[0])) is None:
            return 1.0
        here, elsewhere = (
            add_up(units[part], int(units.max()) + 1, self._residuals[part] - self._residuals[part].mean())
            for part in (inside, ~inside)
        )
        return float(np.fmax(1, 1 - here @ elsewhere / np.sqrt((here @ here) * (elsewhere @ elsewhere))))

    @lazy
    def _residuals(self) -> Array:
        return residuals_of(self.metric, self.models, self.classes).values

    def _on(self, mask: Array, factors: Array | None = None) -> list[InMemorySummary]:
        """Each model on some of the rows, perhaps with their weights multiplied."""
        positions = mask.nonzero()[0]
        parts = [each.rows.take(positions) for each in self.models]
        if factors is not None:
            parts = [_reweighted(rows, factors[positions]) for rows in parts]
        return [model.like(rows) for model, rows in zip(self.models, parts, strict=True)]

    def _rest(self, inside: Array, strata: Array) -> list[InMemorySummary]:
        """Each model on the other rows, weighted to have the segment's mix of strata: direct standardisation.

        A stratum that only the segment has stands in for itself, and so adds nothing to the gap.
        """
        if (size := int(strata.max()) + 1) == 1:
            return self._on(~inside)
        cell = 2 * strata.astype(np.intp) + inside
        others, own = add_up(cell, 2 * size, amounts_of(self.models[0].rows.weights)).reshape(size, 2).T
        factors = np.column_stack([np.where(others > 0, own / others, 0), others == 0]).ravel()[cell]
        return self._on(factors > 0, factors)


def _reweighted(rows: Rows, factors: Array) -> Rows:
    weights = rows.weights or Weights()
    weight = factors if weights.weight is None else factors * weights.weight
    return replace(rows, weights=Weights(weights.count, weight, unit=weights.unit)).evened()

"""Many models on the same rows: any pair's difference, and which models may be the best.

The contenders are Gupta's subset, as in Hsu's multiple comparisons with the best. A model is ruled out if some other
beats it by more than its largest lead would be by chance. That threshold is simulated from the covariance of the
models' values, so models that err alike count as fewer rivals than Bonferroni's or Holm's correction would make them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isnan, nan

import numpy as np

from fourfold.inference import grouped
from fourfold.inference.estimates import Confidence, influence_by_unit, uncertainty_of
from fourfold.inference.fitting import RowCache, is_resampled
from fourfold.inference.limits import Uncertainty, normal_quantile
from fourfold.inference.paired import Paired, paired
from fourfold.metrics.grouped import group_values, mean_of
from fourfold.metrics.metric import Metric
from fourfold.summaries.pair import Pair
from fourfold.summaries.summary import Summary
from fourfold.types import Array

# Normal draws behind a threshold. With so many, its level is off by about 0.002.
_DRAWS = 10_000
# Rows whose influences on all models stay in the processor's cache.
_BLOCK = 1 << 12


@dataclass(frozen=True)
class JointEstimate:
    """One metric's value for each model, and the variance and degrees of freedom of each pair's difference.

    `steps` is how far a pseudo-observation would move each model's difference from one of them. `df` may be 1 by 1.
    With an `ideal`, differences are those of the distances from it.
    """

    values: Array
    variances: Array
    steps: Array
    df: Array
    ideal: float | None = None

    def difference(self, model: int | Array, other: int) -> Uncertainty:
        """The uncertainty of one model's value less another's. An array of models gives an entry for each."""
        step = np.maximum(self.steps[model], self.steps[other])
        df = np.broadcast_to(self.df, self.variances.shape)[model, other]
        compared = self.values if self.ideal is None else abs(self.values - self.ideal)
        value, variance = compared[model] - compared[other], self.variances[model, other]
        return Uncertainty(value, variance, fall=step, rise=step, df=df)

    def paired(self, model: int, other: int) -> Paired:
        """The test of one model's value less another's."""
        found, values = self.difference(model, other), (float(self.values[other]), float(self.values[model]))
        if not found.variance >= 0:
            return Paired(float(found.value), values)
        return Paired(float(found.value), values, "score", found)

    def corrected(self, values: Array) -> "JointEstimate":
        """With these values, which are the models' less the optimism of a chosen threshold. That adds noise."""
        noise = (values - self.values) ** 2
        return replace(self, values=values, variances=self.variances + (noise[:, None] + noise) * _off_diagonal(noise))


def joint_estimate(
    metric: Metric, models: Sequence[Summary], tests: Sequence[Paired], confidence: Confidence, cache: RowCache
) -> JointEstimate:
    """Estimate a metric on models that answered the same rows. `tests` set each later model against the first."""
    joint = _of_values(metric, models, tests, confidence, cache)
    if confidence.interval != "none" and _poor_anchor(joint):
        anchor = _middle_rival(joint.values)
        pairs = [Pair(models[anchor], each) for at, each in enumerate(models) if at != anchor]
        tests = [paired(metric, pair, confidence, cache=cache) for pair in pairs]
        joint = _of_values(metric, models, tests, confidence, cache, anchor)
    if metric.ideal is None:
        return joint
    # Unless two values clearly lie on one side of the ideal, their distances differ with the variance of their sum.
    errors, gaps = uncertainty_of(metric, models).standard_error, joint.values - metric.ideal
    of_sum = errors[:, None] + errors
    one_side = (gaps[:, None] * gaps > 0) & (abs(gaps[:, None] + gaps) > confidence.z * of_sum)
    variances = np.where(one_side, joint.variances, np.maximum(of_sum**2 * _off_diagonal(gaps), joint.variances))
    return replace(joint, variances=variances, ideal=metric.ideal)


def _of_values(
    metric: Metric,
    models: Sequence[Summary],
    tests: Sequence[Paired],
    confidence: Confidence,
    cache: RowCache,
    anchor: int = 0,
) -> JointEstimate:
    """`tests` set each other model against the `anchor`. A model that has no test gets no variances."""
    own = next((test.values[0] for test in tests if not isnan(test.values[0])), nan)
    values = np.insert([test.values[1] for test in tests], anchor, own)
    samplings = [test.sampling for test in tests]
    steps = np.insert([0.0 if each is None else each.fall for each in samplings], anchor, 0)
    df = min((each.df for each in samplings if each is not None), default=0)
    joint = JointEstimate(values, np.full((len(models),) * 2, nan), steps, np.array([[df]]))
    tested = np.flatnonzero(np.insert([each is not None for each in samplings], anchor, True))
    answers, grouping = list(map(metric.answers_in, models)), models[0].design.grouping
    if confidence.interval != "none" and len(tested) > 1:
        with_rows = grouping is None or confidence.for_pooled(grouping).interval != "none"
        kept = [answers[at] for at in tested]
        joint.variances[np.ix_(tested, tested)] = with_rows and _variances_by_rows(metric, kept, confidence.seed, cache)
    return joint if grouping is None else _over_groups(metric, answers, joint, confidence.z)


def _poor_anchor(joint: JointEstimate) -> bool:
    """Whether the first model blurs the differences between the others, as one that flags nobody does in precision.

    That is so if it has no test, or if every step against it is large beside the others' standard errors.
    """
    among_rivals, tested = joint.variances[1:, 1:], ~np.isnan(joint.variances[0, 1:])
    if not tested.any():
        return True
    variances = among_rivals[among_rivals > 0]
    return bool(len(variances) and joint.steps[1:][tested].min() ** 2 > np.median(variances) / 4)


def _middle_rival(values: Array) -> int:
    """The model after the first whose value is the median of those that are defined."""
    return 1 + int(values[1:].argsort()[np.count_nonzero(~np.isnan(values[1:])) // 2])


@np.errstate(all="ignore")
def contenders(joint: JointEstimate, level: float, seed: int, *, higher_is_better: bool) -> list[bool]:
    """For each model, whether it may be the best. The true best is kept with a chance of `level` or more."""
    count, sign = len(joint.values), 1 if higher_is_better else -1
    # Every threshold lies between these two, so most models need no simulation.
    lenient, strict = (normal_quantile(1 - 2 * (1 - level) / rivals) for rivals in (1, count - 1))
    draws: list[Array] = []

    def beaten(model: int, z: float) -> bool:
        low, high = joint.difference(np.arange(count), model).limits(z)
        return bool(np.any(low > 0 if higher_is_better else high < 0))

    def threshold(model: int) -> float:
        if not draws:
            draws.append(_normal_draws(joint.variances, seed))
        errors = joint.difference(np.arange(count), model).standard_error
        scales = np.where(errors > 0, sign / errors, 0).astype(np.float32)
        leads = ((draws[0] - draws[0][model]) * scales[:, None]).max(0)
        return float(np.clip(np.quantile(leads, level), lenient, strict))

    return [
        not (beaten(model, lenient) and (beaten(model, strict) or beaten(model, threshold(model))))
        for model in range(count)
    ]


def _variances_by_rows(metric: Metric, models: Sequence[Summary], seed: int, cache: RowCache) -> Array:
    influences = [influence_by_unit(metric, summary, seed, cache) for summary in models]
    if is_resampled(metric):  # these are replicates, which are in memory wherever the rows are
        covariance = _products(models[0], *influences)
    else:
        covariance = metric.view(models[0]).reduce(_products, sum, *influences)
    own = covariance.diagonal()
    return np.asarray(np.maximum(own[:, None] + own - 2 * covariance, 0) * _off_diagonal(own))


def _products(_: Summary, *influences: Array) -> Array:
    """The sums of products of the influences, less the first's: what all models share would only cost precision."""
    total = np.zeros((len(influences),) * 2)
    for start in range(0, len(influences[0]), _BLOCK):
        table = np.array([each[start : start + _BLOCK] for each in influences], float)
        table -= table[0].copy()
        total += table @ table.T
    return total


def _over_groups(metric: Metric, models: Sequence[Summary], by_rows: JointEstimate, z: float) -> JointEstimate:
    """The same for means over folds or groups, from the differences within each."""
    each = [group_values(metric, summary).usable[0] for summary in models]
    defined = [own for own in each if own is not None]
    if defined:  # a model without a value must not make the others fall back on their pooled rows
        blank = np.full_like(defined[0], nan)
        each = [blank if own is None and isnan(value) else own for own, value in zip(each, by_rows.values, strict=True)]
    table = None if any(own is None for own in each) else np.hstack([own for own in each if own is not None])
    variances, df = np.empty((2, len(models), len(models)))
    for model in range(len(models)):
        changes = None if table is None else table - table[:, [model]]
        pooled = by_rows.difference(np.arange(len(models)), model)
        found = grouped.of_mean(metric, models[0], changes, pooled, z, change=True)
        variances[model], df[model] = found.variance, found.df
    variances[np.isnan(by_rows.variances)] = nan
    values = by_rows.values if table is None else mean_of(table)  # each over the groups where it has a value
    return JointEstimate(values, variances, by_rows.steps, df)


def _off_diagonal(vector: Array) -> Array:
    return ~np.eye(len(vector), dtype=bool)


def _normal_draws(variances: Array, seed: int) -> Array:
    """A row of draws for each model, whose differences have these variances. Zeros for a model without any."""
    known = ~np.isnan(variances).all(0)
    halves = np.nan_to_num(variances[np.ix_(known, known)], posinf=0) / -2
    sizes, axes = np.linalg.eigh(halves - halves.mean(0) - halves.mean(1)[:, None] + halves.mean())
    root = np.zeros(variances.shape)
    root[np.ix_(known, known)] = (axes * np.sqrt(sizes.clip(0))) @ axes.T
    return np.asarray(root @ np.random.default_rng(seed).standard_normal((len(root), _DRAWS)), np.float32)

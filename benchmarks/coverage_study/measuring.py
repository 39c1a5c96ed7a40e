"""Coverage, width and power of one setting, through the library's own code, beside the textbook's."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import expit, logit

from coverage_study.populations import Population
from fourfold.decisions.costs import costs_by_row, costs_by_table
from fourfold.inference.estimates import Confidence, can_batch, capabilities_needed, estimate, uncertainty_of
from fourfold.inference.limits import side_by_side
from fourfold.inference.paired import paired
from fourfold.inputs.classes import Classes
from fourfold.inputs.rows import Rows, Weights
from fourfold.metrics.applying import for_summary
from fourfold.metrics.catalogue import find_metric
from fourfold.summaries.batched import stack_segments
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.summaries.pair import Pair
from fourfold.summaries.summary import Capability

LEVELS = (0.9, 0.95, 0.99)
# For three classes: missing the first costs 20.
_TABLE = np.array([[0.0, 20, 20], [1, 0, 1], [1, 1, 0]])


class Setting(NamedTuple):
    """`question` is "value" for one model, "difference" for two, or "gate" for a drop of at most `margin`."""

    family: str
    population: Population
    rows: int
    metrics: tuple[str, ...]
    samples: int
    question: str = "value"
    margin: float = 0.01


class Result(NamedTuple):
    """One metric in one setting at one level. Widths are means, over the central range of the estimate itself.

    `power` is how often the interval excludes 0, or how often the gate passes. `given` is the share of samples that
    got an interval; the other figures are among those.
    """

    family: str
    question: str
    population: str
    rows: int
    metric: str
    level: float
    samples: int
    truth: float
    given: float
    coverage: float
    width: float = np.nan
    power: float = np.nan
    textbook_coverage: float = np.nan
    textbook_width: float = np.nan
    textbook_power: float = np.nan


def summary_of(sample, model="old"):
    scores = getattr(sample, model)
    if scores.ndim == 1:
        classes, predicted = Classes((0, 1), 1), scores >= 0.5
    else:
        classes = Classes(tuple(range(scores.shape[1])))
        predicted = scores >= 0.5 if sample.truth.ndim == 2 else scores.argmax(1)
    weights = None if sample.weight is None else Weights(weight=sample.weight)
    side = {} if sample.price is None else {"cost_fn": sample.price}
    return InMemorySummary(Rows(classes, sample.truth, predicted, scores, weights, sample.cluster, side))


def metric_of(name, summary):
    if name == "table_cost":
        return replace(costs_by_table(summary, _TABLE, probabilities=False)[0], name=name)
    if name == "row_cost":
        return replace(costs_by_row(summary, 0.1, 1.0)[0], name=name)
    return for_summary(find_metric(name), summary, ordered=True)


@cache
def _true_values(population, names, model):
    summary = summary_of(population.everybody(np.random.default_rng(0)), model)
    return [float(metric_of(name, summary).measure(summary).value) for name in names]


@np.errstate(all="ignore")
def measure(setting, seed, levels=LEVELS):
    """A `Result` for each metric and level."""
    random, population = np.random.default_rng(seed), setting.population
    samples = [population.draw(random, setting.rows) for _ in range(setting.samples)]
    metrics = [metric_of(name, summary_of(samples[0])) for name in setting.metrics]
    truths = _true_values(population, setting.metrics, "old")
    if setting.question == "value":
        found = _values(metrics, samples, levels)
    else:
        truths = np.subtract(_true_values(population, setting.metrics, "new"), truths)
        truths *= not population.equally_good
        found = _differences(metrics, samples, levels, gate=setting.question == "gate")
    return [
        _result(setting, name, level, truths[index], *found[metrics[index].name, level])
        for index, name in enumerate(setting.metrics)
        for level in levels
    ]


def _values(metrics, samples, levels):
    batches, singles, found = _batches(samples), [summary_of(each) for each in samples], {}
    for metric in metrics:
        summaries = batches if batches and can_batch([metric], batches[-1], Confidence()) else singles
        own = uncertainty_of(metric, summaries)
        resampled = Capability.GRID_RESAMPLING in capabilities_needed(metric, Confidence(), binary=True)
        for level in levels:
            if resampled:  # one set of replicates serves every level
                value, ours = own.value, own.limits(Confidence(level).z)
            else:
                results = estimate([metric], summaries, Confidence(level), by_class=False)
                value, *ours = np.array([each.metrics[metric.name][:3] for each in results]).T
            low, high = _textbook(metric, own, level)  # where it has no limit, it gets the range's
            found[metric.name, level] = value, ours, (np.fmax(low, metric.low), np.fmin(high, metric.high))
    return found


def _batches(samples):
    """Samples of two classes without clusters go through the code for small segments, many at a time."""
    first = samples[0]
    if first.old.ndim > 1 or first.cluster is not None:
        return None
    joined = type(first)(*(None if each[0] is None else np.concatenate(each) for each in zip(*samples, strict=True)))
    starts = np.cumsum([0, *(len(each.truth) for each in samples)])
    return stack_segments(summary_of(joined), np.arange(starts[-1]), starts)[0]


def _textbook(metric, own, level):
    """Wilson's interval for a share, the logit's for other bounded metrics, the logarithm's for ratios, else Wald's.

    All are on the same variance as ours, and take Student's quantile under clusters.
    """
    z, span = stats.t.isf((1 - level) / 2, np.minimum(own.df, 1e9)), own.high - own.low
    if not np.isfinite(span).all():
        if getattr(metric, "odds", False):
            return [own.value * np.exp(side * z * own.standard_error / own.value) for side in (-1, 1)]
        return own.value - z * own.standard_error, own.value + z * own.standard_error
    share, error = (own.value - own.low) / span, own.standard_error / span
    if getattr(metric, "proportion", None) and metric.link is np.positive:
        pull = z * z * np.where(error > 0, error**2 / (share * (1 - share)), np.fmax(own.fall, own.rise))
        half = np.sqrt(pull * (share * (1 - share) + pull / 4))
        return [(share + pull / 2 + side * half) / (1 + pull) for side in (-1, 1)]
    half = z * error / (share * (1 - share))
    return [np.where(error > 0, own.low + span * expit(logit(share) + side * half), own.value) for side in (-1, 1)]


def _differences(metrics, samples, levels, *, gate):
    """The textbook is the jackknife's Wald interval: paired DeLong for the AUC, and the paired t for a mean."""
    pairs, found = [Pair(summary_of(each), summary_of(each, "new")) for each in samples], {}
    for metric in metrics:
        results = [paired(metric, pair, Confidence(), gate=gate) for pair in pairs]
        results = [each for each in results if each.sampling is not None]
        own = side_by_side([each.sampling for each in results])
        for level in levels:
            ours = np.array([each.estimate(level)[1:3] for each in results]).T
            half = stats.t.isf((1 - level) / 2, np.minimum(own.df, 1e9)) * own.standard_error
            found[metric.name, level] = own.value, ours, (own.value - half, own.value + half)
    return found


def _result(setting, name, level, truth, value, ours, textbook):
    defined = ~np.isnan(value)
    given = defined & ~np.isnan(ours[0])
    spread = np.ptp(np.quantile(value[defined], [(1 - level) / 2, (1 + level) / 2], method="inverted_cdf"))

    def figures(low, high):
        low, high = low[given], high[given]
        power = low >= -setting.margin if setting.question == "gate" else (low > 0) | (high < 0)
        return (
            np.sum((low <= truth + 1e-12) & (high >= truth - 1e-12)) / len(low),
            np.sum(high - low) / len(low) / spread if np.isfinite(spread) else np.nan,
            np.nan if setting.question == "value" else power.sum() / len(low),
        )

    about = setting.family, setting.question, str(setting.population), setting.rows, name, level, int(defined.sum())
    return Result(*about, truth, given.sum() / defined.sum(), *figures(*ours), *figures(*textbook))

"""The records that a report is made of: its source, decision, curves, classes and segments."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from math import nan
from typing import Literal, NamedTuple

from fourfold.errors import InputError, listed
from fourfold.evaluation.scalars import as_scalars
from fourfold.inference import bands
from fourfold.inference.bands import Band, BandInputs
from fourfold.inputs.direction import negated
from fourfold.keywords import option
from fourfold.metrics.catalogue import MetricLike, find_metric
from fourfold.metrics.curves import Sweep
from fourfold.metrics.custom import ANONYMOUS
from fourfold.metrics.metric import Average, Metric
from fourfold.results import Estimate, Note
from fourfold.summaries.confusion import Counts
from fourfold.threads import lazy
from fourfold.types import Array, Label

# A decision's outcomes are given for this many new cases.
CASES = 10_000


class NotComputed(InputError, KeyError):
    """A metric was looked up in a report that does not hold it."""

    __str__ = InputError.__str__


def shown_name(wanted: MetricLike, names: Collection[str]) -> str:
    """Return the key under which results hold a metric, given any of its names or its function."""
    if isinstance(wanted, str) and wanted in names:
        return wanted
    try:
        metric = find_metric(wanted)
    except InputError as unknown:
        raise NotComputed(str(unknown)) from None
    if metric.anonymous and f"{ANONYMOUS}_2" in names:
        raise NotComputed(f"These results hold several formulas without names. Ask by name: {listed(names, 30)}.")
    for key in (metric.name, metric.name.replace("_macro", "")):
        if key in names:
            return key
    raise NotComputed(
        f"{metric.name} is not among these results: {listed(names, 30)}. Ask for it with {option('metrics')}."
    )


class ByMetric(dict[str, Estimate]):
    """Estimates by metric name. Aliases and metric functions work as keys too."""

    def __missing__(self, wanted: MetricLike) -> Estimate:
        return self[shown_name(wanted, self)]


class Scored(Mapping[str, Estimate]):
    """Makes a record with `metrics` a mapping from their names, in which an alias or a function finds one too."""

    metrics: ByMetric
    # Records with equal metrics may differ in much else.
    __eq__, __hash__ = object.__eq__, object.__hash__

    def __getitem__(self, metric: MetricLike) -> Estimate:
        return self.metrics[metric]  # type: ignore[index]

    def __iter__(self) -> Iterator[str]:
        return map(self.title, self.metrics)

    def __len__(self) -> int:
        return len(self.metrics)

    def __bool__(self) -> bool:
        return True

    def title(self, name: str) -> str:
        """Return the name to show for the metric held under this `name`.

        >>> import fourfold as ff
        >>> ff.from_counts(tp=20, fp=50, fn=5, tn=1000, metrics="sensitivity").title("recall")
        'sensitivity'
        """
        return name

    def to_scalars(self, prefix: str = "") -> dict[str, float]:
        """Return each metric's value under a name that MLflow, W&B and TensorBoard accept. `prefix` starts each name.

        >>> import fourfold as ff
        >>> ff.from_counts(tp=20, fp=20, fn=20, tn=100, metrics=["ppv", "fbeta@1"]).to_scalars(prefix="val/")
        {'val/ppv': 0.5, 'val/fbeta_at_1': 0.5}
        """
        return as_scalars(zip(self, self.metrics.values(), strict=True), prefix)


class MetricInfo(NamedTuple):
    """What showing a metric takes, as plain data. The fields are those of `Metric`.

    `custom` marks a user's own formula, whose name may be any. `baseline` is set only if the report holds it.
    """

    meaning: str
    low: float
    high: float
    higher_is_better: bool
    custom: bool = False
    average: Average | None = None
    chance: float | Literal["prevalence"] | None = None
    baseline: str | None = None
    asked_as: str | None = None
    describes_data: bool = False
    share_flagged: bool = False
    prevalence_free: bool = False
    ideal: float | None = None
    untested: bool = False

    def side(self, differs: Literal["better", "worse"]) -> str:
        """The word for a segment's `differs`. A share flagged, or a fact about the data, is only higher or lower."""
        if not (self.share_flagged or self.describes_data):
            return differs
        return "higher" if (differs == "better") == self.higher_is_better else "lower"


def metric_info(metric: Metric, standard: Collection[str], task: str) -> MetricInfo:
    """Describe a metric. `standard` names the catalogue's metrics that the same report holds."""
    return MetricInfo(
        metric.use if task == "binary" else metric.use_by_class or metric.use,
        metric.low,
        metric.high,
        metric.higher_is_better,
        custom=metric.source is not None,
        average=metric.average,
        chance=metric.chance,
        baseline=metric.baseline if metric.baseline in standard else None,
        asked_as=metric.asked_as,
        ideal=metric.ideal,
        untested=metric.untested,
        describes_data=metric.describes_data,
        share_flagged=metric.share_flagged,
        # Those averages weigh each class by its share of the rows.
        prevalence_free=metric.prevalence_free and metric.average in (None, "macro"),
    )


@dataclass(frozen=True)
class Source:
    """What was read. `columns` gives the name behind each keyword, and `guessed` those that nobody named.

    `categories` lists the values of each `by` column that came as an ordered categorical.
    """

    description: str = ""
    columns: dict[str, str] = field(default_factory=dict)
    guessed: tuple[str, ...] = ()
    dropped: int = 0
    unmatched: int = 0
    ignored: int = 0
    paths: tuple[str, ...] = ()
    command: str = ""
    # Signs that rows are repeated. A result has them among its notes.
    cautions: tuple[Note, ...] = field(default=(), compare=False)
    categories: dict[str, list[Label]] = field(default_factory=dict)


@dataclass(frozen=True)
class Decision:
    """The threshold's purpose, and what it will do on new rows.

    `goal` is None unless the threshold was chosen; then `threshold_low` to `threshold_high` is how far it
    moves under resampling. `outcomes` are for 10,000 new cases, at `prevalence` if one was given. With that
    or a chosen threshold, `outcomes_low` and `outcomes_high` are the limits of each count.

    `short_threshold` is the shortest decimal that gives the same counts as the threshold. `mean_prices` has the mean
    `cost_fp` and `cost_fn` where rows have prices of their own.
    """

    goal: str | None = None
    threshold_low: float = nan
    threshold_high: float = nan
    prevalence: float | None = None
    cost_fp: float | None = None
    cost_fn: float | None = None
    outcomes: Counts | None = None
    outcomes_low: Counts | None = None
    outcomes_high: Counts | None = None
    short_threshold: float | None = None
    mean_prices: dict[str, float] | None = None


@dataclass(frozen=True)
class Curves:
    """Exact counts at a few thousand thresholds at most, the one in use among them. `complete` if that is all.

    Between kept thresholds a curve moves by less than 0.002 in recall and in FPR. `precision_band` is
    at the stated prevalence, if there is one. Unless it is `complete`, `next_scores` has the score that would
    be flagged next, after each threshold but the last.
    """

    sweep: Sweep
    complete: bool
    band_inputs: BandInputs | None = None
    next_scores: Array | None = None

    def negated(self) -> "Curves":
        """The same curves for scores of the opposite sign."""
        following = None if self.next_scores is None else negated(self.next_scores)
        return replace(self, sweep=self.sweep.negated(), next_scores=following)

    @lazy
    def roc_band(self) -> Band | None:
        return self.band_inputs and bands.roc_band(self.sweep, self.band_inputs)

    @lazy
    def precision_band(self) -> Band | None:
        return self.band_inputs and bands.precision_band(self.sweep, self.band_inputs)


@dataclass(frozen=True)
class ClassResult(Scored):
    """One class against the rest. `support` is its rows, or their weight."""

    support: float
    metrics: ByMetric
    curves: Curves | None = None


class Mistake(NamedTuple):
    """One cell of the confusion matrix off its diagonal."""

    truth: Label
    predicted: Label
    rows: float


@dataclass
class Segment(Scored):
    """One segment. `too_small` marks one that cannot be judged, and `differs` one unlike the rest beyond chance.

    With weights or clusters, its intervals have at least `df` degrees of freedom. Its tests multiply their variance
    by `variance_factor`, which is above 1 if it shares clusters with the reference that move the two apart.
    """

    by: dict[str, Label]
    rows: int
    prevalence: float | None
    metrics: ByMetric
    expected: ByMetric
    confusion: Array | None
    notes: list[Note]
    too_small: bool
    differs: Literal["better", "worse"] | None = None
    p_adjusted: float = nan
    df: float | None = None
    variance_factor: float = 1.0

    def on_new_rows(self, name: str) -> Estimate:
        """A metric as expected on new rows, where that differs from these; otherwise as observed."""
        return self.expected.get(name) or self.metrics[name]

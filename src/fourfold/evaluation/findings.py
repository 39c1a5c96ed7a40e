"""What an evaluation found, as plain data. `fourfold.Report` adds the ways to show it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import nan
from typing import Any, Literal, NamedTuple

from fourfold.decisions.calibration import Calibration
from fourfold.errors import InputError, listed
from fourfold.inference import bands
from fourfold.inference.bands import Band, BandInputs
from fourfold.metrics.catalogue import MetricLike, find_metric
from fourfold.metrics.curves import Sweep
from fourfold.results import Estimate, Note
from fourfold.summaries.confusion import Counts
from fourfold.threads import lazy
from fourfold.types import Array, Label


class NotComputed(InputError, KeyError):
    """A metric was looked up in a report that does not hold it."""

    __str__ = InputError.__str__


def shown_name(wanted: MetricLike, names: Mapping[str, Any]) -> str:
    """The key under which results hold a metric, given any of its names."""
    if isinstance(wanted, str) and wanted in names:
        return wanted
    try:
        name = find_metric(wanted).name
    except InputError as unknown:
        raise NotComputed(str(unknown)) from None
    for key in (name, name.replace("_macro", "")):
        if key in names:
            return key
    raise NotComputed(f"{name} is not among these results: {listed(names, 30)}. Ask for it with metrics=.")


class Estimates(dict[str, Estimate]):
    """Estimates by metric name. Aliases work too."""

    def __missing__(self, wanted: MetricLike) -> Estimate:
        return self[shown_name(wanted, self)]


class About(NamedTuple):
    """What a reader needs to know of a metric."""

    meaning: str
    low: float
    high: float
    higher_is_better: bool


@dataclass(frozen=True)
class Source:
    """What was read. `columns` gives the name behind each keyword, and `guessed` those that nobody named."""

    description: str = ""
    columns: dict[str, str] = field(default_factory=dict)
    guessed: tuple[str, ...] = ()
    dropped: int = 0
    unmatched: int = 0
    paths: tuple[str, ...] = ()
    command: str = ""


@dataclass(frozen=True)
class Decision:
    """The threshold's purpose, and what it will do on new rows.

    `goal` is None unless the threshold was chosen; then `threshold_low` to `threshold_high` is how far it
    moves under resampling. `outcomes` are for 10,000 new cases, at `prevalence` if one was given.
    """

    goal: str | None = None
    threshold_low: float = nan
    threshold_high: float = nan
    prevalence: float | None = None
    cost_fp: float | None = None
    cost_fn: float | None = None
    outcomes: Counts | None = None


@dataclass(frozen=True)
class Curves:
    """Exact counts at a few thousand thresholds at most, the one in use among them. `complete` if that is all.

    Between kept thresholds a curve moves by less than 0.002 in recall and in FPR. `precision_band` is
    at the stated prevalence, if there is one.
    """

    sweep: Sweep
    complete: bool
    doubt: BandInputs | None = None

    @lazy
    def roc_band(self) -> Band | None:
        return self.doubt and bands.roc_band(self.sweep, self.doubt)

    @lazy
    def precision_band(self) -> Band | None:
        return self.doubt and bands.precision_band(self.sweep, self.doubt)


@dataclass(frozen=True)
class ClassResult:
    """One class against the rest. `support` is its rows, or their weight."""

    support: float
    metrics: Estimates
    curves: Curves | None = None

    def __getitem__(self, metric: MetricLike) -> Estimate:
        return self.metrics[metric]  # type: ignore[index]


class Mistake(NamedTuple):
    truth: Label
    predicted: Label
    rows: float


@dataclass
class Group:
    """One segment. `too_small` marks one that cannot be judged, and `differs` one unlike the rest beyond chance."""

    by: dict[str, Label]
    rows: int
    prevalence: float | None
    metrics: Estimates
    expected: Estimates
    confusion: Array | None
    notes: list[Note]
    too_small: bool
    differs: Literal["better", "worse"] | None = None
    p_adjusted: float = nan

    def __getitem__(self, metric: MetricLike) -> Estimate:
        return self.metrics[metric]  # type: ignore[index]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Findings:
    """One model's results.

    `confusion` has the truth in rows and both axes in the order of `labels`. It is None without
    predictions, for multilabel rows, and beyond 2,000 classes; `mistakes` lists its largest errors.
    `baselines` is what the best constant answer scores. `groups` are sorted by `lead`, worst first.
    `by_weight` says that the counts are sums of weights, as they are even for equal weights, which are no `design`.
    """

    task: Literal["binary", "multiclass", "multilabel"]
    rows: int
    labels: tuple[Label, ...]
    positive: Label | None
    prevalence: float | None
    threshold: float | None
    confidence_level: float
    design: tuple[str, ...]
    by_weight: bool
    verdict: str
    lead: str
    metrics: Estimates
    expected: Estimates
    baselines: dict[str, float]
    baseline_p_value: float | None
    binomial_p_value: float | None
    about: dict[str, About]
    confusion: Array | None
    mistakes: list[Mistake]
    classes: dict[Label, ClassResult]
    groups: list[Group]
    decision: Decision
    curves: Curves | None
    calibration: Calibration | None
    notes: list[Note]
    source: Source

    def __getitem__(self, metric: MetricLike) -> Estimate:
        return self.metrics[metric]  # type: ignore[index]

    def __contains__(self, metric: str) -> bool:
        return metric in self.metrics

    @property
    def counts(self) -> Counts | None:
        """The cells of a two-class confusion matrix by name."""
        if self.confusion is None or self.positive is None:
            return None
        yes = self.labels.index(self.positive)
        table = self.confusion.tolist()
        return Counts(table[yes][yes], table[1 - yes][yes], table[yes][1 - yes], table[1 - yes][1 - yes])


def ahead(part: Findings | Group, name: str) -> Estimate:
    """A metric on new rows, where that differs from these."""
    return part.expected.get(name) or part.metrics[name]

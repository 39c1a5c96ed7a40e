"""A job's options as the user spelt them: the form in which they are stored, compared and overridden."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from fourfold.errors import InputError, quoted
from fourfold.evaluation.naming import SegmentLike, spelling_of
from fourfold.inputs.arrays import library_of
from fourfold.inputs.bins import BinsLike, parse_bins
from fourfold.inputs.classes import check_named_labels, read_label
from fourfold.inputs.encoding import plain_label
from fourfold.inputs.options import InputOptions, Task, abstentions, label_list, label_pairs, parse_input_options
from fourfold.keywords import option
from fourfold.metrics.catalogue import MetricLike, find_metric
from fourfold.types import ArrayLike, Label

Interval = Literal["auto", "wilson", "exact", "delong", "bootstrap", "none"]
OnMissing = Literal["refuse", "drop"]
Threshold: TypeAlias = float | Mapping[Any, float | Mapping[Any, float] | Sequence[float]] | Sequence[float]
Labels: TypeAlias = Label | Collection[Label]
Renames: TypeAlias = Mapping[Any, Label] | Sequence[Sequence[Label]]
Metrics: TypeAlias = MetricLike | Sequence[MetricLike]
ConstraintLike: TypeAlias = str | tuple[MetricLike, str, float]
Constraints: TypeAlias = ConstraintLike | Sequence[ConstraintLike]

_DEFAULTS = {
    "cautious": False,
    "lower_is_positive": False,
    "confidence_level": 0.95,
    "interval": "auto",
    "missing": "refuse",
}
# Giving one of these sets aside the stored options that would contradict it.
_CONTRADICTS = {
    "threshold": ("maximize", "subject_to", "cautious"),
    "maximize": ("threshold",),
    "subject_to": ("threshold",),
    "costs": ("cost_fp", "cost_fn"),
    "cost_fp": ("costs",),
    "cost_fn": ("costs",),
}


@dataclass(frozen=True, kw_only=True)
class Options:
    """Every keyword that says what to compute from the rows. None means that it was not given.

    `settings.parse_settings` checks them and turns them into `Settings`.
    """

    pos_label: Label | None = None
    labels: Sequence[Label] | None = None
    threshold: Threshold | None = None
    lower_is_positive: bool | None = None
    metrics: Metrics | None = None
    beta: float | None = None
    cost_fp: float | None = None
    cost_fn: float | None = None
    costs: ArrayLike = None
    maximize: MetricLike | None = None
    subject_to: Constraints | None = None
    cautious: bool | None = None
    prevalence: float | None = None
    confidence_level: float | None = None
    interval: Interval | None = None
    resamples: int | None = None
    random_state: int | None = None
    background: Labels | None = None
    keep: Literal["labels"] | None = None
    task: Task | None = None
    class_axis: int | None = None
    bins: BinsLike | None = None
    reference: SegmentLike | None = None
    ignore: Labels | None = None
    abstain: Labels | None = None
    recode: Renames | None = None
    label_separator: str | None = None
    missing: OnMissing | None = None

    def for_inputs(self, *, from_text: bool = False) -> InputOptions:
        """Those that say how to read the rows, checked."""
        return parse_input_options(vars(self), from_text=from_text)

    def to_dict(self) -> dict[str, Any]:
        """Those that were given, by keyword."""
        return {name: value for name, value in vars(self).items() if value is not None}

    def without(self, *names: str) -> Self:
        given = [name for name in names if getattr(self, name) is not None]
        return replace(self, **dict.fromkeys(given)) if given else self

    def overridden_by(self, other: "Options") -> Self:
        """These options with the other's in their place, and without those that the other's contradict."""
        if not (given := other.to_dict()):
            return self
        aside = [name for each in given for name in _CONTRADICTS.get(each, ())]
        aside += ["resamples"] * (other.interval not in (None, "bootstrap"))
        return replace(self.without(*aside), **given)

    def as_plain_data(self) -> Self:
        """A copy in built-in types, without the options that have their default value."""
        plain: dict[str, Any] = {name: _plain(value) for name, value in self.without("costs").to_dict().items()}
        if self.pos_label is not None:
            plain["pos_label"] = plain_label(self.pos_label)
        if self.labels is not None:
            plain["labels"] = check_named_labels(self.labels)
        plain["background"] = list(label_list("background", self.background)) or None
        plain["ignore"] = list(label_list("ignore", self.ignore)) or None
        plain["reference"] = None if self.reference is None else spelling_of(self.reference)
        plain["bins"] = parse_bins(self.bins) or None
        plain["abstain"] = list(abstentions(self.abstain)) or None
        plain["recode"] = list(map(list, label_pairs(self.recode))) or None
        if isinstance(self.metrics, Iterator):
            plain["metrics"] = list(self.metrics)
        if self.costs is not None:
            plain["costs"] = _plain_table(self.costs)
        return type(self)(
            **{name: value for name, value in plain.items() if name not in _DEFAULTS or value != _DEFAULTS[name]}
        )

    def with_labels_like(self, labels: Sequence[Label]) -> Self:
        """Read labels typed on a command line as the same sort of value as the data's."""
        return replace(
            self,
            pos_label=self.pos_label and read_label(str(self.pos_label), labels),
            labels=self.labels and [read_label(str(each), labels) for each in self.labels],
            background=[read_label(str(each), labels) for each in label_list("background", self.background)] or None,
            ignore=[read_label(str(each), labels) for each in label_list("ignore", self.ignore)] or None,
        )

    def check_same(self, other: "Options") -> None:
        """Refuse options that differ. Missing values were dealt with as the rows came, so `missing` may."""
        for name in sorted(OPTION_NAMES - {"missing"}):
            values = getattr(self, name), getattr(other, name)
            if _meant(name, values[0]) != _meant(name, values[1]):
                first, second = ("not set" if each is None else quoted(each) for each in values)
                raise InputError(
                    f"The set-ups differ: {option(name)} is {first} in one and {second} in the other. Set it alike."
                )


OPTION_NAMES = frozenset(field.name for field in fields(Options))


def _meant(keyword: str, value: object) -> object:
    """An option's value with each metric under its own name, since an alias changes only how it is shown."""
    if keyword not in ("metrics", "maximize"):
        return value
    if isinstance(value, list):
        return [_meant(keyword, each) for each in value]
    return find_metric(value).name if isinstance(value, str) and "=" not in value else value


def _plain(value: object) -> object:
    return (
        value.item()
        if isinstance(value, np.generic)
        else float(value)
        if isinstance(value, Decimal | Fraction)
        else value
    )


def _plain_table(costs: ArrayLike) -> object:
    """Keys become text, which is how a table of costs is matched to the classes anyway."""
    if library_of(costs) == "pandas" and costs.ndim == 2:
        costs = costs.to_dict("index")
    if isinstance(costs, Mapping):
        return {str(plain_label(key)): _plain_table(value) for key, value in costs.items()}
    try:
        return np.asarray(costs, float).tolist()
    except (TypeError, ValueError):
        raise InputError(f"{option('costs')} must be a table of numbers, with the true classes in rows.") from None

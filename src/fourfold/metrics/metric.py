"""What a metric is: a formula with a name, a range, a direction and traits."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from math import isfinite, nan
from numbers import Real
from typing import Any, Literal, NamedTuple, Self, TypeVar

import numpy as np

import fourfold.messages as messages
from fourfold.errors import InputError, quoted
from fourfold.results import Note
from fourfold.summaries.abstentions import Counting
from fourfold.summaries.summary import Summary
from fourfold.threads import lazy
from fourfold.types import Array

Average = Literal["macro", "weighted", "micro", "samples"]


class Parameter(NamedTuple):
    """A number that a formula takes. `wanted` describes the values that are `valid`."""

    default: float
    valid: Callable[[float], bool]
    wanted: str

    def check(self, name: str, value: object) -> float:
        """Return the value as a float, or refuse it under this `name`."""
        try:
            number = float(value) if isinstance(value, Real | Decimal) and not isinstance(value, bool) else nan
        except (OverflowError, ValueError):  # a huge integer, or a signalling NaN
            number = nan
        if not (isfinite(number) and self.valid(number)):
            raise InputError(f"{name} is {quoted(value)}. Give {self.wanted}, such as {self.default:g}.")
        return number


def share(default: float) -> Parameter:
    """A parameter from 0 to 1."""
    return Parameter(default, lambda value: 0 <= value <= 1, "a share from 0 to 1")


def whole_number(default: int) -> Parameter:
    """A parameter that counts from 1."""
    return Parameter(default, lambda value: value >= 1 and value.is_integer(), "a whole number from 1 up")


class Measured(NamedTuple):
    """A metric's value. With many classes, `each` has theirs and `weights` their shares in the average.

    `abstained` marks where the model emptied a denominator, so that the value was set to 0.
    """

    value: Any
    abstained: Any = False
    each: Array | None = None
    weights: Array | None = None


@dataclass(frozen=True, kw_only=True)
class Metric:
    """A formula with its name, range, direction and traits. Subclasses say what the formula reads.

    Code asks a metric's traits, never its name or formula: a user's own metric may have any name.
    """

    name: str
    formula: Callable[..., Any] = field(hash=False)
    definition: str = ""
    use: str = ""
    trap: str = ""
    #: Its use with many classes, where that of two would speak of positives and alarms.
    use_by_class: str = ""
    low: float = 0.0
    high: float = 1.0
    higher_is_better: bool = True
    aliases: tuple[str, ...] = ()
    parameters: Mapping[str, Parameter] = field(default_factory=dict, hash=False)
    arguments: Mapping[str, float] = field(default_factory=dict, hash=False)
    average: Average | None = None
    #: Average over the classes in the truth, whatever else is predicted, so that models can be compared.
    true_classes_only: bool = False
    #: For each class, whether the average counts it; empty if it counts them all.
    counted: tuple[bool, ...] = ()
    #: How it counts the abstentions of the rows that it was applied to, unless as wrong answers.
    counting: Counting | None = None

    #: Its best value, if that is neither end of its range. A difference between models is then one in the distance
    #: from it, so `higher_is_better` is off.
    ideal: float | None = None
    #: A difference in it gets an interval, but no test and no verdict.
    untested: bool = False
    #: The user's function or text that defines it; None for a metric of the catalogue.
    source: Callable[..., object] | str | None = field(default=None, hash=False)
    #: The alias that the user asked for it by, such as sensitivity for recall.
    asked_as: str | None = field(default=None, compare=False)
    #: The user gave it no name, so a job may number it.
    anonymous: bool = False
    #: Its name gives its parameter, as in fbeta@2, so the job's own value does not apply.
    pinned: bool = False
    #: With two classes, its value is the same whichever is called positive.
    symmetric: bool = False
    #: With two classes, what an abstention must count as for the formula to come out right; None if nothing will do.
    abstention_is: Counting | Literal["wrong"] | None = None
    #: It depends on the truth alone, so models cannot be compared by it.
    describes_data: bool = False
    #: It is the share of rows that are answered entirely rightly.
    share_correct: bool = False
    #: It is the share of rows flagged: a workload, which says nothing of being right.
    share_flagged: bool = False
    #: It is the same whatever the share of positives.
    prevalence_free: bool = False
    #: A bound on it limits the misses.
    limits_misses: bool = False
    #: It is a mean cost: of the model's answers, of the cheapest constant one, or of the cheapest by probability.
    cost_of: Literal["model", "constant", "probabilities"] | None = None
    #: What a useless model scores at any prevalence, or "prevalence" if it scores that; None if neither.
    chance: float | Literal["prevalence"] | None = None
    #: The name of the metric that gives its value for the best constant answer.
    baseline: str | None = None
    #: It needs a column of scores for each class, even with two classes.
    needs_class_scores: bool = False
    #: Its formula may divide by zero, so NumPy's warnings must be off. That takes a tenth of a small call.
    needs_errstate: bool = True
    #: The top of its range unless the rows are multiclass, where that differs from `high`.
    binary_high: float | None = None

    @property
    def title(self) -> str:
        """The name to show: the one that the user asked for it by."""
        return self.asked_as or self.name

    @property
    def needs(self) -> Literal["labels", "scores", "probabilities"]:
        """The model's output that the formula reads."""
        return "labels"

    def compared(self, values: Any) -> Any:
        """What models are compared by: the values, or their distances from the `ideal`."""
        return values if self.ideal is None else abs(values - self.ideal)

    def class_values(self, summary: Summary, each: Array | None) -> Array | None:
        """Each class's own value, if a report should list them. `each` is what the average was made of."""
        return None

    def measure(self, summary: Summary) -> Measured:
        """Compute the value on these rows. Call it with NumPy's warnings for division off."""
        raise NotImplementedError

    def answers_in(self, summary: Summary) -> Summary:
        """The summary with any abstentions counted as this metric counts them."""
        return summary.with_abstentions_as(self.counting) if self.counting and summary.has_abstentions else summary

    def view(self, summary: Summary) -> Summary:
        """The form of the rows that this metric reads."""
        return summary

    def class_weights(self, support: Array) -> Array | None:
        """What each class weighs in the average, or None if they all weigh the same."""
        if not self.counted:
            return support if self.average == "weighted" else None
        return np.multiply(self.counted, support if self.average == "weighted" else 1.0)

    def given(self, **arguments: Any) -> Self:
        """This metric with some of its parameters set."""
        checked = {name: self.parameters[name].check(name, value) for name, value in arguments.items()}
        return replace(self, arguments={**self.arguments, **checked})

    def averaged(self, average: Average) -> "Metric":
        """This metric computed for each class, or each row, and averaged."""
        raise InputError(f"{self.name} describes all classes at once, so it has no {average} average.")

    @lazy
    def with_binary_high(self) -> Self:
        """This metric with the range that it has unless the rows are multiclass."""
        return replace(self, high=self.binary_high or self.high)

    @lazy
    def why_undefined(self) -> str:
        """The reason given for a value of NaN."""
        return messages.one_class()

    def explain_each(self, summary: Summary, measured: Measured) -> list[tuple[int, Note]]:
        """Like `explain`, with each note's index among the values, if there is one for each of many segments."""
        values = measured.value
        if not isinstance(values, np.ndarray):
            return [(0, note) for note in self.explain(summary, measured)]
        cases = (measured.abstained, Measured(0.0, True)), (values != values, Measured(np.nan))
        return [
            (index, note)
            for where, case in cases
            if where is not False and where.any()
            for note in Metric.explain(self, summary, case)
            for index in where.nonzero()[0].tolist()
        ]

    def explain(self, summary: Summary, measured: Measured) -> list[Note]:
        """Return the notes on zero over zero in this value."""
        if measured.weights is None and not measured.abstained and measured.value == measured.value:
            return []
        notes, labels = [], self.view(summary).classes.labels
        if np.any(measured.abstained):
            where = [labels[k] for k in measured.abstained.nonzero()[0]] if np.ndim(measured.abstained) else []
            notes.append(messages.zero_division(metrics=[self.title], labels=where))
        if measured.value != measured.value:
            notes.append(messages.undefined(metrics=[self.title], reason=self.why_undefined))
        elif measured.weights is not None and self.average != "weighted" and not measured.weights.all():
            left_out = ((measured.weights == 0) & (self.counted or True)).nonzero()[0]
            if not len(left_out):
                return notes
            named = [labels[k] for k in left_out]
            if self.true_classes_only and not self.view(summary).support[left_out].any():
                notes.append(messages.absent_classes_left_out(labels=named))
            else:
                notes.append(messages.undefined_classes_left_out(metric=self.title, labels=named))
        return notes


def average_terms(each: Array, support: Array | None) -> tuple[Array, Array]:
    """What each class adds to the top and the bottom of an average. Undefined values add nothing."""
    weight = ~np.isnan(each) * (1.0 if support is None else support)
    return np.where(weight > 0, each, 0) * weight, weight


def average_of(each: Array, support: Array | None, abstained: Any = False) -> Measured:
    """The plain mean over classes, or the mean by `support`."""
    top, weight = average_terms(each, support)
    total = weight.sum(-1)
    return Measured(top.sum(-1) / total, abstained, each, weight / total[..., None])


Kind = TypeVar("Kind", bound=Metric)


def define(kind: type[Kind], definition: str, **facts: Any) -> Callable[[Callable[..., Any]], Kind]:
    """Turn a formula into a metric named after it. Its docstring gives the use, the trap and the use by class."""

    def enter(formula: Callable[..., Any]) -> Kind:
        text, _, use_by_class = " ".join((formula.__doc__ or "").split()).partition(" By class: ")
        use, _, trap = text.partition(" Trap: ")
        defaults = {name: parameter.default for name, parameter in facts.get("parameters", {}).items()}
        metric = kind(
            name=formula.__name__,
            formula=formula,
            definition=definition,
            use=use,
            trap=trap,
            use_by_class=use_by_class,
            arguments=defaults,
            **facts,
        )
        # The function's name now holds the metric, so tell pickle where to find the function.
        formula.__qualname__ += ".formula"
        return metric

    return enter

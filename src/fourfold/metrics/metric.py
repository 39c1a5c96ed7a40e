"""What a metric is, and the catalogue in which each is entered."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from math import isfinite
from numbers import Real
from typing import Any, Literal, NamedTuple, Self, TypeVar

import numpy as np

from fourfold.errors import InputError, listed, quoted
from fourfold.results import Note
from fourfold.summaries.summary import Summary
from fourfold.threads import lazy
from fourfold.types import Array

Average = Literal["macro", "weighted", "micro", "samples"]


class Parameter(NamedTuple):
    """A number that a formula takes. `wanted` describes the values that are `valid`."""

    default: float
    valid: Callable[[float], bool]
    wanted: str

    def check(self, name: str, value: Any) -> float:
        if (
            isinstance(value, bool)
            or not isinstance(value, Real)
            or not isfinite(value)
            or not self.valid(float(value))
        ):
            raise InputError(f"{name} is {quoted(value)}. Give {self.wanted}, such as {self.default:g}.")
        return float(value)


def share(default: float) -> Parameter:
    return Parameter(default, lambda value: 0 <= value <= 1, "a share from 0 to 1")


def whole_number(default: int) -> Parameter:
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
    """A formula with its name, range and direction. Subclasses say what the formula reads."""

    name: str
    formula: Callable[..., Any]
    definition: str = ""
    use: str = ""
    trap: str = ""
    low: float = 0.0
    high: float = 1.0
    higher_is_better: bool = True
    aliases: tuple[str, ...] = ()
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    arguments: Mapping[str, float] = field(default_factory=dict)
    average: Average | None = None

    @property
    def needs(self) -> Literal["labels", "scores", "probabilities"]:
        return "labels"

    def class_values(self, summary: Summary, each: Array | None) -> Array | None:
        """Each class's own value, if a report should list them. `each` is what the average was made of."""
        return None

    def measure(self, summary: Summary) -> Measured:
        """Call with NumPy's warnings for division off."""
        raise NotImplementedError

    def view(self, summary: Summary) -> Summary:
        """The form of the rows that this metric reads."""
        return summary

    def given(self, **arguments: Any) -> Self:
        """This metric with some of its parameters set."""
        checked = {name: self.parameters[name].check(name, value) for name, value in arguments.items()}
        return replace(self, arguments={**self.arguments, **checked})

    def averaged(self, average: Average) -> "Metric":
        raise InputError(f"{self.name} describes all classes at once, so it has no {average} average.")

    @lazy
    def why_undefined(self) -> str:
        return "the rows hold only one class"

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
        """What a reader must be told about zero over zero in this value."""
        if measured.weights is None and not measured.abstained and measured.value == measured.value:
            return []
        notes, labels = [], self.view(summary).classes.labels
        if np.any(measured.abstained):
            where = ""
            if np.ndim(measured.abstained):
                where = f" for {listed(labels[k] for k in measured.abstained.nonzero()[0])}"
            why = "the predictions leave a denominator empty"
            notes.append(Note("zero_division", f"{self.name} is set to 0{where}: {why}."))
        if measured.value != measured.value:
            notes.append(Note("undefined", f"{self.name} is undefined: {self.why_undefined}."))
        elif measured.weights is not None and self.average != "weighted" and not measured.weights.all():
            left_out = listed(labels[k] for k in (measured.weights == 0).nonzero()[0])
            notes.append(Note("left_out", f"The average of {self.name} leaves out {left_out}, where it is undefined."))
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


CATALOGUE: dict[str, Metric] = {}
Kind = TypeVar("Kind", bound=Metric)


def define(kind: type[Kind], definition: str, **facts: Any) -> Callable[[Callable[..., Any]], Kind]:
    """Enter a formula in the catalogue under its function's name. Its docstring is its use, then its trap."""

    def enter(formula: Callable[..., Any]) -> Kind:
        use, _, trap = " ".join((formula.__doc__ or "").split()).partition(" Trap: ")
        defaults = {name: parameter.default for name, parameter in facts.get("parameters", {}).items()}
        metric = kind(
            name=formula.__name__,
            formula=formula,
            definition=definition,
            use=use,
            trap=trap,
            arguments=defaults,
            **facts,
        )
        CATALOGUE[metric.name] = metric
        # Its name now holds the metric. Pickle must find this very function, since formulas are compared.
        formula.__qualname__ += ".formula"
        return metric

    return enter

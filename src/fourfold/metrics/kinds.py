"""The kinds of metric, by the summary their formula reads, and how each extends to many classes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

import fourfold.messages as messages
from fourfold.errors import InputError
from fourfold.inputs.rows import Rows
from fourfold.metrics.metric import Average, Measured, Metric, average_of, average_terms
from fourfold.results import Note
from fourfold.summaries.confusion import Counts, count_indicators
from fourfold.summaries.ranking import Ranking, rank_each_row
from fourfold.summaries.score_counts import ScoreCounts, Steps
from fourfold.summaries.summary import Summary
from fourfold.summaries.sums import Sums
from fourfold.threads import lazy, parallel_map
from fourfold.types import Array


def _any(flags: Any) -> Any:
    """`np.any`, in a fraction of its time on a few flags."""
    return np.count_nonzero(flags) if isinstance(flags, np.ndarray) else flags


class Pooled(NamedTuple):
    """One value for many classes: add up some `terms` of each class's counts, then `finish` the sums."""

    terms: Callable[..., tuple[Any, ...]]
    finish: Callable[..., Any]

    def __call__(self, counts: Counts) -> Any:
        return self.finish(*(term.sum(-1) for term in self.terms(*counts)))


@dataclass(frozen=True, kw_only=True)
class CountMetric(Metric):
    """A formula over tp, fp, fn and tn. It broadcasts over classes, thresholds, segments and replicates.

    `table` is its own form for many classes, if it has one. `proportion` gives the (hits, rows) behind
    it, and `link` turns that proportion into the metric. `monotone` promises that it never gets worse
    when a miss is found or a false alarm is cleared. `abstains` is off where 0/0 is no fault of the model.
    `odds` marks a ratio that runs to infinity.
    """

    table: Pooled | None = None
    proportion: Callable[..., tuple[Any, Any]] | None = None
    link: Callable[[Any], Any] = np.positive
    monotone: bool = True
    abstains: bool = True
    odds: bool = False

    def class_values(self, summary: Summary, each: Array | None) -> Array | None:
        return None if each is None or self.average else self.guarded(summary.counts)[0]

    def raw(self, *counts: Any) -> Any:
        """The formula as it stands: NaN at zero over zero."""
        return self.formula(*counts, **self.arguments)

    def guarded(self, counts: Counts) -> tuple[Any, Any]:
        """The values, 0 where the model emptied a denominator, and where that was.

        The model is to blame if an ordinary model has a value on the same truth. Otherwise it stays NaN.
        """
        values = self.raw(*counts)
        empty = values != values
        if not (self.abstains and _any(empty)):
            return values, False
        positives, negatives = counts.tp + counts.fn, counts.fp + counts.tn
        ordinary = self.raw(0.75 * positives, 0.125 * negatives, 0.25 * positives, 0.875 * negatives)
        abstained = empty & (ordinary == ordinary)
        return np.where(abstained, 0.0, values)[()], abstained

    def view(self, summary: Summary) -> Summary:
        return summary.both_classes if self.average and summary.task == "binary" else summary

    def for_choosing(self, *counts: Any) -> Any:
        """The values by which to choose a threshold. Zero over zero is 0, or NaN where 0 would be the best value."""
        values = self.raw(*counts)
        if self.abstains and self.higher_is_better and _any(empty := values != values):
            return np.where(empty, 0.0, values)
        return values

    def has_table(self, summary: Summary) -> bool:
        """Whether these rows use the formula's own form for many classes, rather than an average."""
        return self.table is not None and self.average is None and summary.task == "multiclass"

    def pooled(self, summary: Summary) -> Pooled:
        """How the classes of this summary make one value."""
        if self.table is not None and self.has_table(summary):
            return self.table
        if self.average == "micro":
            return Pooled(self._of_counted, lambda *sums: self.guarded(Counts(*sums))[0])
        return Pooled(lambda *counts: average_terms(*self._for_average(Counts(*counts))[:2]), np.divide)

    def measure(self, summary: Summary) -> Measured:
        summary = self.view(summary if self.counting is None else self.answers_in(summary))
        counts = summary.counts
        if summary.task == "binary":
            return Measured(*self.guarded(counts))
        if self.average == "micro":
            return Measured(*self.guarded(Counts(*(cell.sum(-1) for cell in self._of_counted(*counts)))))
        if not self.has_table(summary):
            return average_of(*self._for_average(counts))
        value = self.pooled(summary)(counts)
        abstained = (value != value) & (np.count_nonzero(counts.tp + counts.fn, axis=-1) > 1)
        return Measured(np.where(abstained, 0.0, value)[()], abstained)

    def averaged(self, average: Average) -> Metric:
        if average != "samples":
            return self._over_classes[average]

        def of_each_row(rows: Rows) -> Array:
            return np.asarray(self.guarded(count_indicators(rows.truth, rows.predicted, axis=1))[0])

        return _by_sample(self, of_each_row)

    @lazy
    def _over_classes(self) -> dict[Average, Metric]:
        """Its averages over classes, made once: copying a metric takes a tenth of a small call."""
        averages: tuple[Average, ...] = ("macro", "weighted", "micro")
        return {each: replace(self, average=each, share_correct=False, baseline=None) for each in averages}

    @lazy
    def why_undefined(self) -> str:
        with np.errstate(all="ignore"):
            if np.isnan(self.raw(*np.array([3.0, 0, 1, 0]))) or not np.isnan(self.raw(*np.array([0.0, 1, 0, 3]))):
                return messages.one_class()
        return messages.no_positives()

    def _of_counted(self, *cells: Array) -> tuple[Array, ...]:
        """The cells, with 0 for the classes that the average leaves out."""
        return tuple(cell * self.counted for cell in cells) if self.counted else cells

    def _for_average(self, counts: Counts) -> tuple[Array, Array | None, Any]:
        """Each class's value, weight and abstention. A class that is neither present nor predicted has no value."""
        values, abstained = self.guarded(counts)
        seen = counts.tp + counts.fn + (0 if self.true_classes_only else counts.fp) > 0
        if self.counted:
            abstained = abstained & np.array(self.counted)
        return np.where(seen, values, np.nan), self.class_weights(counts.tp + counts.fn), abstained & seen


@dataclass(frozen=True, kw_only=True)
class ConfusionMetric(Metric):
    """A formula over a whole confusion table, in which the order of the classes matters."""

    symmetric: bool = True

    def measure(self, summary: Summary) -> Measured:
        if summary.task == "multilabel":
            raise InputError(f"{self.name} needs one class a row, and these rows are multilabel.")
        return Measured(self.formula(summary.confusion))


@dataclass(frozen=True, kw_only=True)
class RankingMetric(Metric):
    """A formula over a ranking. With many classes, each is ranked against the rest.

    `influence` gives how much one more positive, or negative, at each level would change the value.
    If one slab cannot tell that alone, `cumulative_influence` gives what each level adds to it, there and at every
    level above. `balanced` gives all classes the same mass first.
    """

    influence: Callable[[ScoreCounts, Ranking, Any], tuple[Array, Array]] | None = None
    cumulative_influence: Callable[[Steps, Ranking], tuple[Array, Array]] | None = None
    balanced: bool = False
    prevalence_free: bool = True
    #: It is a mean of precisions, which one highly ranked negative can move far.
    averages_precision: bool = False
    #: Gives the most that a perfect model can score from the metric's arguments, where that is less than `high`.
    ceiling: Callable[..., float] | None = None

    @property
    def attainable(self) -> float:
        """The value of a perfect model, such as max_fpr for a partial AUC."""
        return self.high if self.ceiling is None else self.ceiling(**self.arguments)

    @property
    def restated(self) -> bool:
        """Whether it is restated at another prevalence, which `arguments` then holds."""
        return "prevalence" in self.arguments

    @property
    def needs(self) -> Literal["scores"]:
        return "scores"

    def class_values(self, summary: Summary, each: Array | None) -> Array | None:
        return None if self.balanced or self.average else each

    def of(self, ranking: Ranking) -> Any:
        """The value on one ranking."""
        return ranking.apply(self.formula, self.arguments)

    def view(self, summary: Summary) -> Summary:
        summary = summary.unsaturated
        return summary.flattened if self.average == "micro" and summary.task != "binary" else summary

    def measure(self, summary: Summary) -> Measured:
        summary = self.view(summary)
        rankings = summary.rankings(self.balanced)
        if summary.task == "binary":
            return Measured(self.of(rankings[0]))
        each = np.stack(parallel_map(self.of, rankings, summary.size), -1)
        return average_of(each, self.class_weights(summary.support))

    def averaged(self, average: Average) -> Metric:
        if self.balanced and average != "macro":
            return super().averaged(average)
        if average != "samples":
            return replace(self, average=average)
        return _by_sample(self, lambda rows: np.asarray(self.of(rank_each_row(rows.ranked_scores, rows.outcomes()))))


class Caveat(NamedTuple):
    """A `note` for the reader if a formula finds any row that it `concerns`. No value below `least` can be one."""

    concerns: Callable[[Rows], Array]
    least: float
    note: Note


@dataclass(frozen=True, kw_only=True)
class RowMetric(Metric):
    """The mean of a value that each row has."""

    reads: Literal["labels", "scores", "probabilities"] = "labels"
    caveat: Caveat | None = field(default=None, hash=False)
    #: Gives the best constant answer's sum over the rows, from the classes' sizes and the metric's arguments.
    of_constant: Callable[..., float] | None = None
    #: Gives the least that a row can have from the metric's arguments, where that is more than `low`.
    floor: Callable[..., float] | None = None
    #: For a cost with a price for each row: gives what each row costs if it is answered wrongly.
    error_prices: Callable[[Rows], Array] | None = None
    #: For the cost of the cheapest constant answer: gives the costs of those that may be cheapest on other rows.
    candidates: Callable[[Summary], list[Metric]] | None = None

    @property
    def needs(self) -> Literal["labels", "scores", "probabilities"]:
        return self.reads

    def values(self, rows: Rows) -> Array:
        return np.asarray(self.formula(rows, **self.arguments))

    def sums(self, summary: Summary) -> Sums:
        return summary.sums((self.formula, *self.arguments.values()), self.values)

    def measure(self, summary: Summary) -> Measured:
        if self.average == "samples" and summary.task != "multilabel":
            raise InputError("The samples average is for multilabel rows. Use 'macro', 'weighted' or 'micro'.")
        return Measured(self.sums(summary).mean)

    @lazy
    def why_undefined(self) -> str:
        return messages.no_row_has_a_value()

    def explain_each(self, summary: Summary, measured: Measured) -> list[tuple[int, Note]]:
        notes = super().explain_each(summary, measured)
        if self.caveat and summary.stacked:
            concerned = np.flatnonzero(self._concerned(self.caveat, summary))
            notes += [(index, self.caveat.note) for index in concerned.tolist()]
        return notes

    def explain(self, summary: Summary, measured: Measured) -> list[Note]:
        notes = super().explain(summary, measured)
        if self.average == "samples" and self.sums(summary).mass < summary.sizes.total * (1 - 1e-12):
            notes.append(messages.undefined_rows_left_out(metric=self.name))
        if self.caveat and self._concerned(self.caveat, summary):
            notes.append(self.caveat.note)
        return notes

    def _concerned(self, caveat: Caveat, summary: Summary) -> Any:
        """The weight of the rows that the caveat concerns. A multilabel row's value is a mean over its labels."""
        labels = len(summary.classes.labels) if summary.task == "multilabel" else 1
        possible = _any(self.sums(summary).largest * labels >= caveat.least * (1 - 1e-6))
        return summary.sums(caveat.concerns, caveat.concerns).total if possible else 0


def _by_sample(metric: Metric, formula: Callable[[Rows], Array]) -> RowMetric:
    """The metric as a mean over multilabel rows, where `formula` gives each row's value."""
    kept = "name definition use low high higher_is_better source describes_data share_flagged cost_of"
    facts = {name: getattr(metric, name) for name in kept.split()}
    return RowMetric(formula=formula, average="samples", reads=metric.needs, **facts)

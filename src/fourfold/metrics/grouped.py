"""A metric's value in each group. The mean over folds and the mean within groups both come from here."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

import fourfold.messages as messages
from fourfold.errors import InputError
from fourfold.inputs.grouping import for_values, group_of
from fourfold.inputs.rows import Grouping
from fourfold.metrics.kinds import ConfusionMetric, CountMetric, RankingMetric, RowMetric
from fourfold.metrics.metric import Measured, Metric
from fourfold.results import Note
from fourfold.summaries.aggregate import factorize
from fourfold.summaries.groups import GroupBatch, SplitsByGroup, classes_seen, group_batches
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.summaries.summary import Summary
from fourfold.types import Array

# Beyond so many values of groups by classes, only the averages over classes are kept.
MOST_CLASS_VALUES = 1 << 24


class GroupValues(NamedTuple):
    """A value for each group that has rows, and with many classes a line of theirs; NaN where it is undefined.

    `abstained` counts the groups where a value was set to 0. `too_small` says that folds cannot show this metric.
    """

    values: Array
    classes: Array | None
    abstained: int
    too_small: bool
    over: str

    @property
    def left_out(self) -> int:
        return 0 if self.too_small else int(np.count_nonzero(np.isnan(self.values)))

    @property
    def usable(self) -> tuple[Array | None, Array | None]:
        """The values as one column, and the classes'. None if the folds are too small, and so must be pooled."""
        return (None, None) if self.too_small else (self.values[:, None], self.classes)

    def notes(self, metric: Metric) -> Iterator[Note]:
        """The notes on the groups that were pooled, set to 0 or left out."""
        names, groups = [metric.name], len(self.values)
        if self.too_small:
            yield messages.pooled_folds(metrics=names)
        elif self.abstained:
            yield messages.zero_in_groups(metrics=names, count=self.abstained, groups=groups, over=self.over)
        if left_out := self.left_out:
            yield messages.groups_left_out(metrics=names, count=left_out, groups=groups, reason=metric.why_undefined)


def mean_of(values: Array) -> Array:
    """The mean along the first axis, without the undefined values."""
    defined = values == values
    return np.asarray(np.add.reduce(values, where=defined) / np.count_nonzero(defined, axis=0))


def group_values(metric: Metric, summary: Summary) -> GroupValues:
    """Compute a metric in each of the summary's groups, once. Call it with NumPy's warnings for division off."""
    summary = metric.answers_in(summary)
    return summary.remember((group_values, metric), lambda: _measure(metric, summary))


def mean_over_groups(metric: Metric, summary: Summary, *, by_class: bool) -> tuple[Measured, list[Note]]:
    """The mean over the summary's groups, with each class's if asked for, and the notes on it."""
    found = group_values(metric, summary)
    if by_class and found.classes is None and summary.task != "binary":
        raise InputError(f"The groups times the classes are more than {MOST_CLASS_VALUES:,}. Name an average.")
    each = None if found.classes is None or not by_class else mean_of(found.classes)
    return Measured(mean_of(found.values), each=each), list(found.notes(metric))


def groups_of(summary: InMemorySummary) -> tuple[Array, int]:
    """Each row's group, numbered among those that have rows here, and how many there are."""
    grouping, group = summary.rows.grouping, group_of(summary.rows)
    assert grouping is not None
    if summary.size == grouping.size:
        return group, grouping.groups
    present, own = summary.remember(groups_of, lambda: factorize(group, int(group.max()) + 1))
    return own, len(present)


class _Some(NamedTuple):
    """The same of some of the groups. `seen` says which classes each has, if that matters."""

    values: Array
    classes: Array | None
    abstained: int
    seen: Array | None


def _measure(metric: Metric, summary: Summary) -> GroupValues:
    grouping = summary.design.grouping
    assert grouping is not None
    if grouping.over != "groups" and isinstance(summary, SplitsByGroup):
        folds = summary.remember(SplitsByGroup, summary.split_by_group)
        found = [_some(metric, each, metric.measure(each), grouping) for each in folds]
    else:  # no group spans two parts
        found = summary.reduce(partial(_of_whole_groups, metric), lambda parts: list(chain.from_iterable(parts)))
    values = np.concatenate([each.values for each in found], dtype=float)
    classes, seen = (
        [own for each in found if (own := getattr(each, name)) is not None] for name in ("classes", "seen")
    )
    lacking = bool(seen) and np.ptp(np.concatenate(seen).view(np.uint8), axis=0).any()
    too_small = grouping.over != "groups" and bool(lacking or len(values) < 2 or not np.isfinite(values).all())
    abstained = sum(each.abstained for each in found)
    return GroupValues(values, np.concatenate(classes) if classes else None, abstained, too_small, grouping.over)


@np.errstate(all="ignore")
def _of_whole_groups(metric: Metric, summary: InMemorySummary) -> list[_Some]:
    grouping, (group, groups) = summary.rows.grouping, groups_of(summary)
    assert grouping is not None
    width = len(summary.classes.labels) ** (2 if isinstance(metric, ConfusionMetric) else 1)
    batches = group_batches(
        summary.remember(for_values, lambda: summary.like(for_values(summary.rows))), group, groups, width
    )
    if groups * width <= MOST_CLASS_VALUES:  # then they are kept for the other metrics, with their rankings
        batches = iter(summary.remember((group_batches, width), lambda: list(batches)))
    return [_some(metric, batch, _in_each(metric, batch), grouping) for batch in batches]


def _some(metric: Metric, summary: Summary, measured: Measured, grouping: Grouping) -> _Some:
    """Put what was measured on a batch of groups, or on one group alone, into lines."""
    groups, classes = summary.stacked or 1, None
    if measured.each is not None and grouping.groups * len(summary.classes.labels) <= MOST_CLASS_VALUES:
        classes = _of_each_class(metric, summary, measured.each).reshape(groups, -1)
    abstained = np.any(measured.abstained) and np.count_nonzero(np.reshape(measured.abstained, (groups, -1)).any(1))
    # A mean over rows needs no class to be present. Anything else would change its meaning in a fold that lacks one.
    needs_classes = grouping.over != "groups" and not (isinstance(metric, RowMetric) or metric.share_correct)
    seen = classes_seen(summary) if needs_classes else None
    return _Some(np.broadcast_to(measured.value, groups), classes, int(abstained), seen)


def _in_each(metric: Metric, batch: GroupBatch) -> Measured:
    """All at once if the formula broadcasts over groups, and otherwise one group at a time."""
    if isinstance(metric, CountMetric | ConfusionMetric | RankingMetric | RowMetric):
        return metric.measure(batch)
    return Measured(np.array([metric.measure(each).value for each in batch.each_alone()], float))


def _of_each_class(metric: Metric, batch: Summary, averaged: Array) -> Array:
    """Each class's own value. Unlike those that are `averaged`, it is kept where a class does not occur."""
    return metric.guarded(metric.view(batch).counts)[0] if isinstance(metric, CountMetric) else averaged

"""What a report says about the folds, repeats or groups that its metrics are averaged over."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

import fourfold.messages as messages
from fourfold.evaluation.plan import Plan
from fourfold.inference.fitting import measure
from fourfold.metrics.grouped import group_values
from fourfold.metrics.kinds import RankingMetric
from fourfold.metrics.ranked import roc_auc
from fourfold.results import Note
from fourfold.types import Label

# A smaller gap between two AUCs is not worth a note, however many rows confirm it.
_VISIBLE_GAP = 0.005


@dataclass(frozen=True)
class Averaging:
    """What every metric of a report is the mean `over`: so many `groups`, which are folds in all `repeats` together.

    By metric, `pooled` has the value of all rows together, and `left_out` the number of groups without a value.
    Folds and repeats are listed in `keys`, and `values` has each metric in each. A metric that the folds were too
    small for is not among the `values`: the report has its pooled value.
    """

    over: Literal["folds", "repeats", "groups"]
    groups: int
    repeats: int
    pooled: dict[str, float]
    left_out: dict[str, int]
    keys: list[dict[str, Label]]
    values: dict[str, list[float]]

    @property
    def meaning(self) -> str:
        """What the values and their intervals stand for, in words."""
        return messages.averaging(over=self.over, groups=self.groups, repeats=self.repeats)


def averaging_of(plan: Plan) -> Averaging | None:
    """Describe the plan's groups, if it has any."""
    summary, grouping = plan.summary, plan.summary.design.grouping
    if grouping is None:
        return None
    found = {metric.name: group_values(metric, summary) for metric in plan.metrics}
    return Averaging(
        grouping.over,
        grouping.groups,
        grouping.repeats,
        pooled={metric.name: float(measure(metric, summary).value) for metric in plan.metrics},
        left_out={name: own.left_out for name, own in found.items()},
        keys=list(grouping.keys),
        values={name: own.values.tolist() for name, own in found.items() if grouping.keys and not own.too_small},
    )


def averaging_notes(plan: Plan) -> Iterator[Note]:
    """A note if the pooled AUC lies further from the folds' mean than that mean's standard error in one repeat."""
    summary, grouping = plan.summary, plan.summary.design.grouping
    if grouping is None or grouping.over == "groups" or not any(isinstance(m, RankingMetric) for m in plan.metrics):
        return
    if not (found := group_values(roc_auc, summary)).too_small:
        mean, pooled = float(found.values.mean()), float(measure(roc_auc, summary).value)
        error = found.values.std(ddof=1) * np.sqrt(grouping.copies / grouping.groups)
        if abs(mean - pooled) > max(error, _VISIBLE_GAP):
            yield messages.scales_differ(over=grouping.over, mean=mean, pooled=pooled)


def rows_in_one_repeat(rows: int, averaging: Averaging | None) -> int:
    """How many distinct rows there are among these. More of those would narrow an interval; more repeats would not."""
    return rows if averaging is None else rows // averaging.repeats

"""The signatures of the plain metric functions, for type checkers and editors. A test holds them to the real ones.

With `average=None` a function gives an array of each class's value, and otherwise a float.
"""

from collections.abc import Mapping
from typing import Any, Literal, Protocol, TypedDict, Unpack, overload

from fourfold.evaluation.options import Labels
from fourfold.inputs.options import Task
from fourfold.metrics.metric import Average
from fourfold.types import Array, ArrayLike, Label

OneValue = Average | Literal["auto", "binary"]


class OfLabels(TypedDict, total=False):
    """The keywords of every metric."""

    y_logits: ArrayLike
    pos_label: Label | None
    labels: ArrayLike
    sample_weight: ArrayLike
    count: ArrayLike
    within: ArrayLike
    background: Labels | None
    abstain: Labels | None
    recode: Mapping[Any, Label] | None
    label_separator: str | None
    ignore: Labels | None
    task: Task | None
    class_axis: int | None


class OfScores(OfLabels, total=False):
    """The keywords of every metric of scores."""

    y_proba: ArrayLike
    lower_is_positive: bool | None


class LabelMetric(Protocol):
    """A metric of predicted labels."""

    @overload
    def __call__(
        self, y_true: ArrayLike, y_pred: ArrayLike = ..., *, average: OneValue = ..., **keywords: Unpack[OfLabels]
    ) -> float: ...
    @overload
    def __call__(
        self, y_true: ArrayLike, y_pred: ArrayLike = ..., *, average: None, **keywords: Unpack[OfLabels]
    ) -> Array: ...


class FBetaMetric(Protocol):
    """A metric of predicted labels that takes `beta`."""

    @overload
    def __call__(
        self,
        y_true: ArrayLike,
        y_pred: ArrayLike = ...,
        *,
        beta: float = ...,
        average: OneValue = ...,
        **keywords: Unpack[OfLabels],
    ) -> float: ...
    @overload
    def __call__(
        self,
        y_true: ArrayLike,
        y_pred: ArrayLike = ...,
        *,
        beta: float = ...,
        average: None,
        **keywords: Unpack[OfLabels],
    ) -> Array: ...


class CostMetric(Protocol):
    """A metric of predicted labels that takes `cost_fp` and `cost_fn`."""

    @overload
    def __call__(
        self,
        y_true: ArrayLike,
        y_pred: ArrayLike = ...,
        *,
        cost_fp: float = ...,
        cost_fn: float = ...,
        average: OneValue = ...,
        **keywords: Unpack[OfLabels],
    ) -> float: ...
    @overload
    def __call__(
        self,
        y_true: ArrayLike,
        y_pred: ArrayLike = ...,
        *,
        cost_fp: float = ...,
        cost_fn: float = ...,
        average: None,
        **keywords: Unpack[OfLabels],
    ) -> Array: ...


class ScoreMetric(Protocol):
    """A metric of scores or probabilities."""

    @overload
    def __call__(
        self, y_true: ArrayLike, y_score: ArrayLike = ..., *, average: OneValue = ..., **keywords: Unpack[OfScores]
    ) -> float: ...
    @overload
    def __call__(
        self, y_true: ArrayLike, y_score: ArrayLike = ..., *, average: None, **keywords: Unpack[OfScores]
    ) -> Array: ...


class MaxFprMetric(Protocol):
    """A metric of scores that takes `max_fpr`."""

    @overload
    def __call__(
        self,
        y_true: ArrayLike,
        y_score: ArrayLike = ...,
        *,
        max_fpr: float = ...,
        average: OneValue = ...,
        **keywords: Unpack[OfScores],
    ) -> float: ...
    @overload
    def __call__(
        self,
        y_true: ArrayLike,
        y_score: ArrayLike = ...,
        *,
        max_fpr: float = ...,
        average: None,
        **keywords: Unpack[OfScores],
    ) -> Array: ...


class MinRecallMetric(Protocol):
    """A metric of scores that takes `min_recall`."""

    @overload
    def __call__(
        self,
        y_true: ArrayLike,
        y_score: ArrayLike = ...,
        *,
        min_recall: float = ...,
        average: OneValue = ...,
        **keywords: Unpack[OfScores],
    ) -> float: ...
    @overload
    def __call__(
        self,
        y_true: ArrayLike,
        y_score: ArrayLike = ...,
        *,
        min_recall: float = ...,
        average: None,
        **keywords: Unpack[OfScores],
    ) -> Array: ...


class AtFprMetric(Protocol):
    """A metric of scores that takes `fpr`."""

    @overload
    def __call__(
        self,
        y_true: ArrayLike,
        y_score: ArrayLike = ...,
        *,
        fpr: float = ...,
        average: OneValue = ...,
        **keywords: Unpack[OfScores],
    ) -> float: ...
    @overload
    def __call__(
        self,
        y_true: ArrayLike,
        y_score: ArrayLike = ...,
        *,
        fpr: float = ...,
        average: None,
        **keywords: Unpack[OfScores],
    ) -> Array: ...


class AtPrecisionMetric(Protocol):
    """A metric of scores that takes `precision`."""

    @overload
    def __call__(
        self,
        y_true: ArrayLike,
        y_score: ArrayLike = ...,
        *,
        precision: float = ...,
        average: OneValue = ...,
        **keywords: Unpack[OfScores],
    ) -> float: ...
    @overload
    def __call__(
        self,
        y_true: ArrayLike,
        y_score: ArrayLike = ...,
        *,
        precision: float = ...,
        average: None,
        **keywords: Unpack[OfScores],
    ) -> Array: ...


class AtRecallMetric(Protocol):
    """A metric of scores that takes `recall`."""

    @overload
    def __call__(
        self,
        y_true: ArrayLike,
        y_score: ArrayLike = ...,
        *,
        recall: float = ...,
        average: OneValue = ...,
        **keywords: Unpack[OfScores],
    ) -> float: ...
    @overload
    def __call__(
        self,
        y_true: ArrayLike,
        y_score: ArrayLike = ...,
        *,
        recall: float = ...,
        average: None,
        **keywords: Unpack[OfScores],
    ) -> Array: ...


class TopKMetric(Protocol):
    """A metric of scores that takes `k`."""

    @overload
    def __call__(
        self,
        y_true: ArrayLike,
        y_score: ArrayLike = ...,
        *,
        k: float = ...,
        average: OneValue = ...,
        **keywords: Unpack[OfScores],
    ) -> float: ...
    @overload
    def __call__(
        self,
        y_true: ArrayLike,
        y_score: ArrayLike = ...,
        *,
        k: float = ...,
        average: None,
        **keywords: Unpack[OfScores],
    ) -> Array: ...


class AtThresholdMetric(Protocol):
    """A metric of scores that takes `threshold`."""

    @overload
    def __call__(
        self,
        y_true: ArrayLike,
        y_score: ArrayLike = ...,
        *,
        threshold: float = ...,
        average: OneValue = ...,
        **keywords: Unpack[OfScores],
    ) -> float: ...
    @overload
    def __call__(
        self,
        y_true: ArrayLike,
        y_score: ArrayLike = ...,
        *,
        threshold: float = ...,
        average: None,
        **keywords: Unpack[OfScores],
    ) -> Array: ...

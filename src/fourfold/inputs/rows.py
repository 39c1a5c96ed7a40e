"""Rows: one model's outputs beside the truth, with the classes settled. The upper layers see nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import frexp, ulp
from typing import Any, Literal, overload

import numpy as np

from fourfold.inputs.classes import Classes
from fourfold.inputs.encoding import look_up
from fourfold.inputs.options import Task
from fourfold.threads import lazy
from fourfold.types import Array, Label

# The entry of `Rows.side` that says which rows the model answered, where it may abstain.
ANSWERED = "answered"


@dataclass(frozen=True)
class Weights:
    """How much each row counts for: a repeat count, a sampling weight, or both.

    Weights are divided by `unit`, a power of two that is 1 unless their products could overflow.
    """

    count: Array | None = None
    weight: Array | None = None
    pooled_squares: Array | None = None
    unit: float = 1.0

    @lazy
    def total(self) -> Array:
        """Each row's weight times its count."""
        if self.weight is None or self.count is None:
            return self.count if self.weight is None else self.weight  # type: ignore[return-value]
        return np.asarray(self.weight * self.count)

    @lazy
    def squares(self) -> Array:
        """The variance of `total` when rows are drawn independently."""
        if self.pooled_squares is not None:
            return self.pooled_squares
        return self.total if self.weight is None else np.asarray(self.total * self.weight)

    def evened(self) -> "Weights":
        """Drop sampling weights that are all equal, so that the rows count as they would without them."""
        weight, squares = self.weight, self.pooled_squares
        if weight is None or not np.allclose(weight[:8], weight[0], 1e-13, 0) or np.ptp(weight) > 1e-13 * weight[0]:
            return self
        if squares is not None and not np.allclose(squares, self.total * weight, 1e-12, 0):
            return self
        return self.unweighted(self.unit * float(weight[0]))

    def unweighted(self, unit: float) -> "Weights":
        """The same rows, each weighing `unit`."""
        return Weights(np.ones(len(self.total), int) if self.count is None else self.count, unit=unit)

    def take(self, rows: Array | slice) -> "Weights":
        count, weight, squares = (take(part, rows) for part in (self.count, self.weight, self.pooled_squares))
        return Weights(count, weight, squares, self.unit)


def scaled_weights(count: Array | None, weight: Array | None, rms_weight: Array | None = None) -> Weights | None:
    """Make `Weights` in a unit in which their squares fit a float; None if there are neither counts nor weights.

    Pooled rows come with the root mean square of the weights behind each.
    """
    if weight is None:
        return None if count is None else Weights(count)
    unit = 2.0 ** min(256 * round(frexp(weight.max())[1] / 256), 1023)
    squares = None if rms_weight is None or count is None else (rms_weight / unit) ** 2 * count
    return Weights(count, weight if unit == 1 else np.maximum(weight / unit, ulp(0)), squares, unit)


def amounts_of(weights: Weights | None) -> Array | None:
    """What each row counts for, or None if each counts once."""
    return None if weights is None else weights.total


@dataclass(frozen=True, eq=False)
class Grouping:
    """The groups that every metric is averaged over. It describes the whole job, even on the rows of one segment.

    `size` is how many rows the job holds, and `weighted` whether the user gave them weights. `copies` is how often
    a row occurs, on average. Folds and repeats have their values in `keys`, and their repeat's number in `repeat_of`.
    """

    over: Literal["folds", "repeats", "groups"]
    groups: int
    size: int
    weighted: bool
    repeats: int = 1
    copies: float = 1
    keys: Sequence[dict[str, Label]] = ()
    repeat_of: Sequence[int] = ()


@dataclass(frozen=True)
class Rows:
    """Checked rows.

    `truth` and `predicted` hold booleans (is it positive?) for two classes, indexes into the classes
    for many, and a boolean matrix for multilabel. `scores` has a column a class unless there are two.
    `side` holds the job's other columns by the name of their role: numbers as they are, and keys as codes.
    Where logits were given, `scores` are probabilities, and `log_odds` has each one's, which never saturate.
    """

    classes: Classes
    truth: Array
    predicted: Array | None = None
    scores: Array | None = None
    weights: Weights | None = None
    cluster: Array | None = None
    side: Mapping[str, Array] | Any = field(default_factory=dict)
    log_odds: Array | None = None
    grouping: Grouping | None = None

    def __len__(self) -> int:
        return int(self.truth.shape[0])

    @property
    def cost_fp(self) -> Array | None:
        return self.side.get("cost_fp")

    @property
    def cost_fn(self) -> Array | None:
        return self.side.get("cost_fn")

    @property
    def task(self) -> Task:
        if self.truth.ndim == 2:
            return "multilabel"
        return "multiclass" if self.classes.positive is None else "binary"

    @property
    def known_scores(self) -> Array:
        """The scores, for callers that are reached only when there are some."""
        assert self.scores is not None
        return self.scores

    @property
    def ranked_scores(self) -> Array:
        """What orders the rows and the classes without loss: the log-odds if there are any, else the scores."""
        return self.known_scores if self.log_odds is None else self.log_odds

    @property
    def count(self) -> int:
        """How many rows these stand for."""
        return len(self) if self.weights is None or self.weights.count is None else int(self.weights.count.sum())

    @lazy
    def clusters(self) -> int:
        """How many codes the clusters have."""
        assert self.cluster is not None
        return int(self.cluster.max()) + 1

    def evened(self) -> "Rows":
        """These rows without their sampling weights, if those are all equal."""
        return self if self.weights is None else replace(self, weights=self.weights.evened())

    def take(self, rows: Array | slice) -> "Rows":
        """The rows at these positions."""
        if type(rows) is slice and self.weights is None and self.cluster is self.log_odds is None and not self.side:
            predicted, scores = self.predicted, self.scores  # the usual case, met once for each segment and block
            return Rows(
                self.classes,
                self.truth[rows],
                None if predicted is None else predicted[rows],
                None if scores is None else scores[rows],
            )
        return Rows(
            self.classes,
            take(self.truth, rows),
            take(self.predicted, rows),
            take(self.scores, rows),
            self.weights and self.weights.take(rows),
            take(self.cluster, rows),
            {role: take(values, rows) for role, values in self.side.items()},
            take(self.log_odds, rows),
            grouping=self.grouping,
        )

    def outcomes(self) -> Array:
        """The truth as booleans, in the shape of the scores."""
        if self.task == "multiclass":
            return np.asarray(self.truth[:, None] == np.arange(len(self.classes.labels)))
        return self.truth if isinstance(self.truth, np.ndarray) else self.truth.toarray()

    def both(self) -> Array:
        """The labels that are both true and predicted, in multilabel rows."""
        return self.truth * self.predicted

    def is_class(self, index: int) -> Array:
        """Whether each row truly has this class or label."""
        if self.truth.ndim == 1:
            return np.asarray(self.truth == index)
        column = self.truth[:, [index]]
        return np.ravel(column if isinstance(column, np.ndarray) else column.toarray())


@overload
def take(array: Array, rows: Array | slice) -> Array: ...
@overload
def take(array: None, rows: Array | slice) -> None: ...
def take(array: Array | None, rows: Array | slice) -> Array | None:
    """``array[rows]``, by the quickest way."""
    if array is None:
        return None
    if (
        type(rows) is type(array) is np.ndarray
        and rows.dtype.kind == "i"
        and rows.ndim == 1
        and array.flags.c_contiguous
    ):
        return look_up(array, rows)
    return array[rows]

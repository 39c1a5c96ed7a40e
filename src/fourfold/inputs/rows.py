"""Rows: one model's outputs beside the truth, with the classes settled. All that the upper layers see."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import frexp
from operator import lt
from typing import Any, Literal, NamedTuple

import numpy as np

from fourfold.errors import InputError, listed
from fourfold.inputs import classes as settle
from fourfold.inputs.batch import CLUSTER, COST_FN, COST_FP, COUNT, SQUARES, TRUTH, WEIGHT, Batch, Role
from fourfold.inputs.classes import Classes
from fourfold.inputs.encoding import flags_of, look_up, recode, union
from fourfold.inputs.table import Coded, Column, Matrix
from fourfold.threads import lazy
from fourfold.types import Array, Label


@dataclass(frozen=True)
class Mass:
    """How much each row counts for: a repeat count, a sampling weight, or both.

    Weights are divided by `unit`, a power of two that is 1 unless their products could overflow.
    """

    count: Array | None = None
    weight: Array | None = None
    pooled_squares: Array | None = None
    unit: float = 1.0

    @lazy
    def total(self) -> Array:
        if self.weight is None or self.count is None:
            return self.count if self.weight is None else self.weight  # type: ignore[return-value]
        return np.asarray(self.weight * self.count)

    @lazy
    def squares(self) -> Array:
        """The variance of `total` when rows are drawn independently."""
        if self.pooled_squares is not None:
            return self.pooled_squares
        return self.total if self.weight is None else np.asarray(self.total * self.weight)

    def evened(self) -> "Mass":
        """Weights that are all alike are no design: the rows then count as they would without them."""
        weight, squares = self.weight, self.pooled_squares
        if weight is None or not np.allclose(weight[:8], weight[0], 1e-13, 0) or np.ptp(weight) > 1e-13 * weight[0]:
            return self
        if squares is not None and not np.allclose(squares, self.total * weight, 1e-12, 0):
            return self
        return self.unweighted(self.unit * float(weight[0]))

    def unweighted(self, unit: float) -> "Mass":
        """The same rows, each weighing `unit`."""
        return Mass(np.ones(len(self.total), int) if self.count is None else self.count, unit=unit)

    def take(self, rows: Array | slice) -> "Mass":
        count, weight, squares = (_take(part, rows) for part in (self.count, self.weight, self.pooled_squares))
        return Mass(count, weight, squares, self.unit)


def amounts_of(mass: Mass | None) -> Array | None:
    """What each row counts for, or None if each counts once."""
    return None if mass is None else mass.total


@dataclass(frozen=True)
class Rows:
    """Checked rows.

    `truth` and `predicted` hold booleans (is it positive?) for two classes, indexes into the classes
    for many, and a boolean matrix for multilabel. `scores` has a column a class unless there are two.
    """

    classes: Classes
    truth: Array
    predicted: Array | None = None
    scores: Array | None = None
    mass: Mass | None = None
    cluster: Array | None = None
    cost_fp: Array | None = None
    cost_fn: Array | None = None

    def __len__(self) -> int:
        return int(self.truth.shape[0])

    @property
    def task(self) -> Literal["binary", "multiclass", "multilabel"]:
        if self.truth.ndim == 2:
            return "multilabel"
        return "multiclass" if self.classes.positive is None else "binary"

    @property
    def known_scores(self) -> Array:
        """The scores, for callers that are reached only when there are some."""
        assert self.scores is not None
        return self.scores

    @property
    def count(self) -> int:
        """How many rows these stand for."""
        return len(self) if self.mass is None or self.mass.count is None else int(self.mass.count.sum())

    def evened(self) -> "Rows":
        return self if self.mass is None else replace(self, mass=self.mass.evened())

    def take(self, rows: Array | slice) -> "Rows":
        if type(rows) is slice and self.mass is None and self.cluster is self.cost_fp is self.cost_fn is None:
            predicted, scores = self.predicted, self.scores  # the usual case, met once for each segment and block
            return Rows(
                self.classes,
                self.truth[rows],
                None if predicted is None else predicted[rows],
                None if scores is None else scores[rows],
            )
        return Rows(
            self.classes,
            _take(self.truth, rows),  # type: ignore[arg-type]
            _take(self.predicted, rows),
            _take(self.scores, rows),
            self.mass and self.mass.take(rows),
            _take(self.cluster, rows),
            _take(self.cost_fp, rows),
            _take(self.cost_fn, rows),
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


class Naming(NamedTuple):
    """What the user said about the classes.

    `two` insists on two classes, or on treating any number as many; None lets the data decide.
    `typed` marks labels from a command line, which are text whatever the data holds.
    `symmetric` says that it does not matter which of two classes is positive.
    """

    pos_label: Any = None
    labels: Sequence[Any] | None = None
    two: bool | None = None
    typed: bool = False
    symmetric: bool = False


def model_names(batch: Batch) -> list[str]:
    return list(dict.fromkeys(role.name for role in batch.columns if role.part in ("pred", "score", "proba")))


def find_classes(batch: Batch, naming: Naming) -> Classes:
    """Settle the classes of a job, from a batch in which each of its labels occurs."""
    if not batch.columns:
        gone = f": all {batch.dropped:,} had gaps" if batch.dropped else " (rows of weight 0 do not count)"
        raise InputError(f"There are no rows to evaluate{gone}. Give at least one.")
    truth = batch.columns[TRUTH]
    if isinstance(truth.values, Matrix):
        return _multilabel_classes(truth, naming)
    columns = [column for role, column in batch.columns.items() if role.part in ("truth", "pred")]
    scores = [column for role, column in batch.columns.items() if role.part in ("score", "proba")]
    for column in columns:
        if isinstance(column.values, Matrix):
            raise InputError(f"{column.name} has several columns but {truth.name} has one. Give both the same form.")
    positive, named = naming.pos_label, naming.labels
    if naming.typed:
        positive = positive and settle.read_label(positive, truth.values.values)
        named = named and [settle.read_label(label, truth.values.values) for label in named]
    labels = settle.find_labels(columns, None if named is None else settle.check_named_labels(named))
    if naming.two is None and named is None:
        if COUNT not in batch.columns:
            settle.refuse_id_column(columns)
        settle.refuse_unrelated(truth, [column for column in columns if column is not truth])
    matrices = [column for column in scores if isinstance(column.values, Matrix)]
    if matrices and named is None:
        labels = union([_column_classes(matrices[0], labels, named=False)])
    if naming.symmetric and positive is None and len(labels) <= 2:
        positive = labels[-1]
    if len(matrices) < len(scores):
        otherwise = "A single score ranks two classes; for more, give a column a class as y_proba (--proba)."
    elif positive is not None:
        otherwise = "Correct it, or leave out the positive class to evaluate every class."
    elif naming.two or (naming.two is None and len(labels) <= 2):
        otherwise = "Correct it, or say how to average the classes, for example average='macro'."
    else:
        if naming.two is None and named is None:
            settle.refuse_stray_spelling(columns, labels)
        return Classes(tuple(labels))
    return settle.two_classes(columns, labels, positive, ordered=named is not None, otherwise=otherwise)


def bind_rows(batch: Batch, classes: Classes, model: str = "", *, ordered: bool = False) -> Rows:
    """One model's rows. Unnamed score columns follow the classes: as `ordered` by the user, else sorted."""
    columns = batch.columns
    truth, predicted = columns[TRUTH], columns.get(Role("pred", model))
    scores = columns.get(Role("score", model)) or columns.get(Role("proba", model))
    if isinstance(truth.values, Matrix):
        bound = (
            truth.values.data,
            predicted and _beside_truth(predicted, truth),
            scores and _beside_truth(scores, truth),
        )
    else:
        bound = (
            _bind_labels(truth.values, classes),
            None if predicted is None else _bind_labels(predicted.values, classes),
            None if scores is None else _bind_scores(scores, classes, ordered),
        )
    cluster = _cluster_codes(columns[CLUSTER].values) if CLUSTER in columns else None
    return Rows(classes, *bound, _mass(batch), cluster, _values(batch, COST_FP), _values(batch, COST_FN))


def _values(batch: Batch, role: Role) -> Any:
    return batch.columns[role].values if role in batch.columns else None


def _take(array: Array | None, rows: Array | slice) -> Array | None:
    if array is None:
        return None
    if isinstance(rows, np.ndarray) and rows.dtype.kind == "i" and array.ndim == 1 and array.flags.c_contiguous:
        return look_up(array, rows)
    return array[rows]


def _mass(batch: Batch) -> Mass | None:
    count, weight, squares = _values(batch, COUNT), _values(batch, WEIGHT), _values(batch, SQUARES)
    if weight is None:
        return None if count is None else Mass(count)
    unit = 2.0 ** min(256 * round(frexp(weight.max())[1] / 256), 1023)
    if unit != 1:
        weight, squares = weight / unit, None if squares is None else squares / unit / unit
    return Mass(count, weight, squares, unit)


def _cluster_codes(ids: Coded) -> Array:
    """In the order of the ids, so that resampling does not depend on the order of the rows."""
    with suppress(TypeError):  # numbers beside text
        if all(map(lt, ids.values, ids.values[1:])):
            return ids.codes
    return recode(ids, union([ids.values]))


def _bind_labels(coded: Coded, classes: Classes) -> Array:
    if classes.positive is None:
        return recode(coded, classes.labels)
    return flags_of(coded, classes.labels[classes.positive])


def _column_classes(column: Column, labels: Sequence[Label], named: bool) -> list[Label]:
    return settle.column_classes(column.name, column.values.names, column.values.data.shape[1], labels, named)


def _bind_scores(column: Column, classes: Classes, ordered: bool) -> Array:
    if not isinstance(column.values, Matrix):
        return np.asarray(column.values)
    bound = _column_classes(column, classes.labels if ordered else union([classes.labels]), named=True)
    position = {label: index for index, label in enumerate(bound)}
    order = [position[label] for label in classes.labels]
    matrix: Array = column.values.data
    if classes.positive is not None:
        return matrix[:, order[classes.positive]]
    return matrix if order == sorted(order) else matrix[:, order]


def _multilabel_classes(truth: Column, naming: Naming) -> Classes:
    data, names = truth.values
    if naming.pos_label is not None or naming.two:
        raise InputError(
            f"{truth.name} has several columns, so this is a multilabel job, in which 1 is positive. "
            "Leave out the positive class, and in a plain function name an average such as 'macro'."
        )
    labels = settle.check_named_labels(naming.labels if naming.labels is not None else names or range(data.shape[1]))
    if len(labels) != data.shape[1] or (names and list(names) != list(range(len(names))) and list(names) != labels):
        raise InputError(f"labels must name the {data.shape[1]} columns of {truth.name}, in order.")
    return Classes(tuple(labels))


def _beside_truth(column: Column, truth: Column) -> Any:
    """Multilabel outputs, their columns in the order of the truth's."""
    width, wanted = truth.values.data.shape[1], truth.values.names
    if not isinstance(column.values, Matrix) or column.values.data.shape[1] != width:
        raise InputError(f"{truth.name} has {width} columns, one a label. Give {column.name} as many.")
    data, names = column.values
    if names is None or wanted is None or names == wanted:
        return data
    own, theirs = settle.stems(names), settle.stems(wanted)
    if set(own) != set(theirs):
        raise InputError(
            f"The columns of {column.name} ({listed(names)}) do not pair with those of {truth.name} "
            f"({listed(wanted)}). Name them alike; a shared prefix or suffix, as in true_cat and p_cat, is fine."
        )
    return data[:, [own.index(stem) for stem in theirs]]

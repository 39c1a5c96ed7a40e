"""From a batch to rows: settling the classes, and binding each column to them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from operator import lt
from typing import Any, NamedTuple

import numpy as np

from fourfold.errors import InputError, listed
from fourfold.inputs import classes as settle
from fourfold.inputs.batch import CLUSTER, COST_FN, COST_FP, COUNT, RMS_WEIGHT, TRUTH, WEIGHT, Batch, Role
from fourfold.inputs.classes import Classes
from fourfold.inputs.encoding import flags_of, recode, union
from fourfold.inputs.rows import Rows, scaled_mass
from fourfold.inputs.table import Coded, Column, Matrix
from fourfold.inputs.values import first_off_one
from fourfold.types import Array, Label


class Naming(NamedTuple):
    """What the user said about the classes.

    `two` insists on two classes, or on treating any number as many; None lets the data decide.
    `typed` marks labels from a command line, which are text whatever the data holds.
    `symmetric` says that it does not matter which of two classes is positive.
    `wary` refuses labels that are valid, but in a report most likely a mistake.
    """

    pos_label: Any = None
    labels: Sequence[Any] | None = None
    two: bool | None = None
    typed: bool = False
    symmetric: bool = False
    wary: bool = False


def model_names(batch: Batch) -> list[str]:
    return list(dict.fromkeys(role.name for role in batch.columns if role.part in ("pred", "score", "proba")))


def find_classes(batch: Batch, naming: Naming, counted: Mapping[Role, Counter[Label]] | None = None) -> Classes:
    """Settle the classes of a job, from a batch in which each of its labels occurs.

    If the batch only stands in for the job's rows, `counted` says how often each label really occurs.
    """
    if not batch.columns:
        gone = f": all {batch.dropped:,} had gaps" if batch.dropped else " (rows of weight 0 do not count)"
        raise InputError(f"There are no rows to evaluate{gone}. Give at least one.")
    truth = batch.columns[TRUTH]
    if isinstance(truth.values, Matrix):
        return _multilabel_classes(truth, naming)
    roles = [role for role in batch.columns if role.part in ("truth", "pred")]
    columns = [batch.columns[role] for role in roles]
    scores = [column for role, column in batch.columns.items() if role.part in ("score", "proba")]
    for column in columns:
        if isinstance(column.values, Matrix):
            raise InputError(f"{column.name} has several columns but {truth.name} has one. Give both the same form.")
    positive, named = naming.pos_label, naming.labels
    if naming.typed:
        positive = positive and settle.read_label(positive, truth.values.values)
        named = named and [settle.read_label(label, truth.values.values) for label in named]
    labels = settle.find_labels(columns, None if named is None else settle.check_named_labels(named))
    if naming.wary and named is None:
        if COUNT not in batch.columns:
            settle.refuse_id_column(columns)
        if not scores:
            count = _values(batch, COUNT)
            settle.refuse_totals(
                columns, lambda at: counted[roles[at]] if counted else settle.count_labels(columns[at], count)
            )
        settle.refuse_unrelated(truth, [column for column in columns if column is not truth])
    matrices = [column for column in scores if isinstance(column.values, Matrix)]
    if matrices and named is None:
        labels = union([_column_classes(matrices[0], labels, named=False)])
    if naming.symmetric and positive is None and len(labels) <= 2:
        positive = None if len(labels) == 2 and settle.has_standard_labels(labels) else labels[-1]
    if len(matrices) < len(scores):
        otherwise = "A single score ranks two classes; for more, give a column a class as y_proba (--proba)."
    elif positive is not None:
        otherwise = "If there are really more than two, leave out the positive class to evaluate them all."
    elif naming.two or (len(labels) <= 2 and (naming.two is None or naming.symmetric)):
        otherwise = "If there are really more than two, say how to average them, for example average='macro'."
    else:
        if naming.wary and named is None:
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
    mass = scaled_mass(_values(batch, COUNT), _values(batch, WEIGHT), _values(batch, RMS_WEIGHT))
    return Rows(classes, *bound, mass, cluster, _values(batch, COST_FP), _values(batch, COST_FN))


def _values(batch: Batch, role: Role) -> Any:
    return batch.columns[role].values if role in batch.columns else None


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
        if (row := first_off_one(matrix)) is not None:
            remedy = "Of two logits, pass the positive one less the other, or their softmax."
            raise column.refuse(row, "has two columns, which do not add up to 1,", remedy)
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

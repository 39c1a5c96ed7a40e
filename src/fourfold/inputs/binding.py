"""From a batch to rows: settling the classes, and binding each column to them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from operator import lt
from typing import Any, NamedTuple

import numpy as np

from fourfold.errors import InputError, listed
from fourfold.inputs import classes as settle
from fourfold.inputs.batch import CLUSTER, COST_FN, COST_FP, COUNT, RMS_WEIGHT, TRUTH, WEIGHT, Batch, Slot
from fourfold.inputs.classes import Classes
from fourfold.inputs.encoding import flags_of, recode, union
from fourfold.inputs.rows import Rows, scaled_weights
from fourfold.inputs.table import Categorical, Column, Matrix
from fourfold.inputs.validation import first_off_one
from fourfold.types import Array, Label


class ClassSpec(NamedTuple):
    """What the user said about the classes.

    `binary` insists on two classes, or on treating any number as many; None lets the data decide.
    `from_text` marks labels from a command line, which are text whatever the data holds.
    `symmetric` says that it does not matter which of two classes is positive.
    `strict` refuses labels that are valid, but in a report most likely a mistake.
    """

    pos_label: Any = None
    labels: Sequence[Any] | None = None
    binary: bool | None = None
    from_text: bool = False
    symmetric: bool = False
    strict: bool = False


def model_names(batch: Batch) -> list[str]:
    return list(dict.fromkeys(slot.name for slot in batch.columns if slot.role in ("pred", "score", "proba")))


def find_classes(batch: Batch, class_spec: ClassSpec, counted: Mapping[Slot, Counter[Label]] | None = None) -> Classes:
    """Settle the classes of a job, from a batch in which each of its labels occurs.

    If the batch only stands in for the job's rows, `counted` says how often each label really occurs.
    """
    if not batch.columns:
        gone = f": all {batch.dropped:,} had gaps" if batch.dropped else " (rows of weight 0 do not count)"
        raise InputError(f"There are no rows to evaluate{gone}. Give at least one.")
    truth = batch.columns[TRUTH]
    if isinstance(truth.values, Matrix):
        return _multilabel_classes(truth, class_spec)
    slots = [slot for slot in batch.columns if slot.role in ("truth", "pred")]
    columns = [batch.columns[slot] for slot in slots]
    scores = [column for slot, column in batch.columns.items() if slot.role in ("score", "proba")]
    for column in columns:
        if isinstance(column.values, Matrix):
            raise InputError(f"{column.name} has several columns but {truth.name} has one. Give both the same form.")
    positive, named = class_spec.pos_label, class_spec.labels
    if class_spec.from_text:
        positive = positive and settle.read_label(positive, truth.values.values)
        named = named and [settle.read_label(label, truth.values.values) for label in named]
    labels = settle.find_labels(columns, None if named is None else settle.check_named_labels(named))
    if class_spec.strict and named is None:
        if COUNT not in batch.columns:
            settle.refuse_id_column(columns)
        if not scores:
            count = _values(batch, COUNT)
            settle.refuse_totals(
                columns, lambda at: counted[slots[at]] if counted else settle.count_labels(columns[at], count)
            )
        settle.refuse_unrelated(truth, [column for column in columns if column is not truth])
    matrices = [column for column in scores if isinstance(column.values, Matrix)]
    if matrices and named is None:
        labels = union([_column_classes(matrices[0], labels, named=False)])
    if class_spec.symmetric and positive is None and len(labels) <= 2:
        positive = None if len(labels) == 2 and settle.has_standard_labels(labels) else labels[-1]
    if len(matrices) < len(scores):
        otherwise = "A single score ranks two classes; for more, give a column a class as y_proba (--proba)."
    elif positive is not None:
        otherwise = "If there are really more than two, leave out the positive class to evaluate them all."
    elif class_spec.binary or (len(labels) <= 2 and (class_spec.binary is None or class_spec.symmetric)):
        otherwise = "If there are really more than two, say how to average them, for example average='macro'."
    else:
        if class_spec.strict and named is None:
            settle.refuse_stray_spelling(columns, labels)
        return Classes(tuple(labels))
    return settle.two_classes(columns, labels, positive, ordered=named is not None, otherwise=otherwise)


def bind_rows(batch: Batch, classes: Classes, model: str = "", *, ordered: bool = False) -> Rows:
    """One model's rows. Unnamed score columns follow the classes: as `ordered` by the user, else sorted."""
    columns = batch.columns
    truth, predicted = columns[TRUTH], columns.get(Slot("pred", model))
    scores = columns.get(Slot("score", model)) or columns.get(Slot("proba", model))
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
    mass = scaled_weights(_values(batch, COUNT), _values(batch, WEIGHT), _values(batch, RMS_WEIGHT))
    return Rows(classes, *bound, mass, cluster, _values(batch, COST_FP), _values(batch, COST_FN))


def _values(batch: Batch, slot: Slot) -> Any:
    return batch.columns[slot].values if slot in batch.columns else None


def _cluster_codes(ids: Categorical) -> Array:
    """In the order of the ids, so that resampling does not depend on the order of the rows."""
    with suppress(TypeError):  # numbers beside text
        if all(map(lt, ids.values, ids.values[1:])):
            return ids.codes
    return recode(ids, union([ids.values]))


def _bind_labels(coded: Categorical, classes: Classes) -> Array:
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


def _multilabel_classes(truth: Column, class_spec: ClassSpec) -> Classes:
    data, names = truth.values
    if class_spec.pos_label is not None or class_spec.binary:
        raise InputError(
            f"{truth.name} has several columns, so this is a multilabel job, in which 1 is positive. "
            "Leave out the positive class, and in a plain function name an average such as 'macro'."
        )
    labels = settle.check_named_labels(
        class_spec.labels if class_spec.labels is not None else names or range(data.shape[1])
    )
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

"""From a batch to rows: binding each column to the job's classes."""

from contextlib import suppress
from dataclasses import replace
from operator import lt

import numpy as np

from fourfold.inputs import classes as settle
from fourfold.inputs import tags
from fourfold.inputs.batch import CLUSTER, COUNT, RMS_WEIGHT, TRUTH, WEIGHT, Batch, Slot
from fourfold.inputs.class_spec import ClassSpec
from fourfold.inputs.classes import GRADES, Classes, Grades, OneHotClasses
from fourfold.inputs.direction import with_negated_scores
from fourfold.inputs.encoding import flags_of, recode, union
from fourfold.inputs.indicators import beside_truth, from_one_hot
from fourfold.inputs.logits import sigmoid, softmax
from fourfold.inputs.rows import ANSWERED, Rows, scaled_weights
from fourfold.inputs.table import Categorical, Column, LabelColumn, Matrix, MatrixColumn, array_of
from fourfold.inputs.validation import first_off_one
from fourfold.keywords import option
from fourfold.types import Array

# `Rows` has a field for each of these. Any other column of the job travels in `Rows.side`.
_OWN_FIELDS = frozenset({TRUTH, WEIGHT, COUNT, RMS_WEIGHT, CLUSTER})


def model_names(batch: Batch) -> list[str]:
    """The names of the batch's models, in the order given."""
    return list(dict.fromkeys(slot.name for slot in batch.columns if slot.scope == "model"))


def bind_rows(batch: Batch, classes: Classes, model: str = "", *, ordered: bool = False) -> Rows:
    """One model's rows. Unnamed score columns follow the classes: as `ordered` by the user, else sorted."""
    truth, predicted, scores = batch.columns[TRUTH], batch.predictions_of(model), batch.scores_of(model)
    confidence = batch.values_of(Slot("confidence", model))
    if confidence is not None:
        scores = None
    if tags.holds_tags(truth):
        truth, predicted = (
            tags.indicators(truth, classes.labels),
            predicted and tags.indicators(predicted, classes.labels),
        )
        if scores is not None and isinstance(scores.values, Matrix):
            scores = scores.holding(Matrix(_bind_scores(scores, classes, ordered)))
    elif isinstance(classes, Grades):
        truth, predicted = _as_grades(truth), predicted and _as_grades(predicted)
    if isinstance(truth.values, Matrix):
        predicted, scores = predicted and beside_truth(predicted, truth), scores and beside_truth(scores, truth)
    if isinstance(classes, OneHotClasses):
        truth, ordered = from_one_hot(truth, classes.labels), True
        predicted = predicted and from_one_hot(predicted, classes.labels)
    log_odds = None
    if scores is not None and Slot("logits", model) in batch.columns:
        scores, log_odds = _from_logits(scores, classes, ordered, multilabel=isinstance(truth.values, Matrix))
    if isinstance(truth.values, Matrix):
        bound = truth.values.data, predicted and predicted.values.data, scores and scores.values.data
    else:
        bound = (
            _bind_labels(truth.values, classes),
            None if predicted is None else _bind_labels(predicted.values, classes),
            None if scores is None else _bind_scores(scores, classes, ordered),
        )
    weights = scaled_weights(batch.values_of(COUNT), batch.values_of(WEIGHT), batch.values_of(RMS_WEIGHT))
    cluster = _key_codes(batch.columns[CLUSTER].values) if CLUSTER in batch.columns else None
    side = {
        slot.role: _key_codes(column.values) if isinstance(column.values, Categorical) else column.values
        for slot, column in batch.columns.items()
        if slot not in _OWN_FIELDS and slot.scope == "job" and slot.content != "values"
    }
    rows = Rows(classes, *bound, weights, cluster, side, log_odds)
    if (answered := batch.values_of(Slot(ANSWERED, model))) is not None:
        rows = _with_abstentions(rows, answered.astype(bool))
    return rows if confidence is None else _with_confidence(rows, confidence)


def bind_model(batch: Batch, classes: Classes, class_spec: ClassSpec, model: str = "") -> Rows:
    """One model's rows as the user described them, with a higher score always meaning positive."""
    rows = bind_rows(batch, classes, model, ordered=class_spec.labels is not None)
    return with_negated_scores(rows) if class_spec.lower_is_positive else rows


def _with_abstentions(rows: Rows, answered: Array) -> Rows:
    """Mark the rows without an answer, and predict a wrong class for each: whatever overlooks the mark errs safely."""
    wrong = ~rows.truth if rows.task == "binary" else (rows.truth == 0).astype(rows.truth.dtype)
    assert rows.predicted is not None
    return replace(rows, predicted=np.where(answered, rows.predicted, wrong), side={**rows.side, ANSWERED: answered})


def _with_confidence(rows: Rows, confidence: Array) -> Rows:
    """Of two classes, a confidence gives the positive one's probability. Of more, it is kept for the calibration."""
    assert rows.predicted is not None
    if rows.task != "binary":
        return replace(rows, side={**rows.side, "confidence": confidence})
    return replace(rows, scores=np.where(rows.predicted, confidence, np.subtract(1, confidence, dtype=float)))


def _as_grades(column: LabelColumn) -> LabelColumn:
    codes, flags = column.values
    return column.holding(Categorical(codes, [GRADES.labels[int(flag)] for flag in flags]))


def _key_codes(keys: Categorical) -> Array:
    """Number the keys in sorted order, so that resampling does not depend on the order of the rows."""
    with suppress(TypeError):  # numbers beside text
        if all(map(lt, keys.values, keys.values[1:])):
            return keys.codes
    return recode(keys, union([keys.values]))


def _bind_labels(coded: Categorical, classes: Classes) -> Array:
    if classes.positive is None:
        return recode(coded, classes.labels)
    return flags_of(coded, classes.labels[classes.positive])


def _bind_scores(column: Column, classes: Classes, ordered: bool) -> Array:
    """The positive class's scores, or a column for each class in the classes' order."""
    if not isinstance(column.values, Matrix):
        return np.asarray(column.values)
    matrix: Array = column.values.data
    wanted = _columns_of_classes(column, classes, ordered)
    if classes.positive is not None and (row := first_off_one(matrix)) is not None:
        remedy = f"Pass logits or log-probabilities as {option('y_logits')}, or give their softmax."
        raise column.refuse(row, "has two columns, which do not add up to 1,", remedy)
    return matrix[:, wanted]


def _columns_of_classes(column: MatrixColumn, classes: Classes, ordered: bool) -> int | slice | list[int]:
    """The index of the positive class's column, or of each class's in the classes' order."""
    bound = settle.column_classes(column, classes.labels if ordered else union([classes.labels]), named=True)
    position = {label: index for index, label in enumerate(bound)}
    order = [position[label] for label in classes.labels]
    if classes.positive is not None:
        return order[classes.positive]
    return slice(None) if order == sorted(order) else order


def _from_logits(logits: Column, classes: Classes, ordered: bool, *, multilabel: bool) -> tuple[Column, Array]:
    """A column of probabilities in the logits' place, and the log-odds as `Rows` holds them."""
    if multilabel or not isinstance(logits.values, Matrix):
        probabilities, log_odds = sigmoid(array_of(logits.values))
        return logits.holding(Matrix(probabilities) if multilabel else probabilities), log_odds
    probabilities, log_odds = softmax(logits.values.data)
    wanted = _columns_of_classes(logits, classes, ordered)
    return logits.holding(Matrix(probabilities, logits.values.names)), log_odds[:, wanted]

"""From a batch to rows: settling the classes of a job, and binding each column to them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from operator import lt
from typing import Any, NamedTuple

import numpy as np

from fourfold.errors import InputError, listed
from fourfold.inputs import classes as settle
from fourfold.inputs import misreadings, tags
from fourfold.inputs.batch import CLUSTER, COUNT, RMS_WEIGHT, TRUTH, WEIGHT, Batch, Slot
from fourfold.inputs.classes import GRADES, Classes, Grades, OneHotClasses
from fourfold.inputs.direction import check_can_negate, with_negated_scores
from fourfold.inputs.encoding import flags_of, recode, union
from fourfold.inputs.logits import are_log_probabilities, sigmoid, softmax
from fourfold.inputs.misreadings import BatchTallies, Tallies
from fourfold.inputs.options import Task
from fourfold.inputs.rows import ANSWERED, Rows, scaled_weights
from fourfold.inputs.table import Categorical, Column, LabelColumn, Matrix, MatrixColumn, array_of
from fourfold.inputs.validation import all_within, first_off_one
from fourfold.keywords import option
from fourfold.types import Array, Label

# `Rows` has a field for each of these. Any other column of the job travels in `Rows.side`.
_OWN_FIELDS = frozenset({TRUTH, WEIGHT, COUNT, RMS_WEIGHT, CLUSTER})


class ClassSpec(NamedTuple):
    """What the user said about the classes, and how strictly to read the data.

    `binary` insists on two classes, or on treating any number as many; None lets the data decide.
    `from_text` marks labels from a command line, which are text whatever the data holds.
    `symmetric` says that it does not matter which of two classes is positive.
    `strict` also refuses what in a report is most likely the wrong column or a stray spelling.
    `provisional` says that more rows may come, so the checks for misread outputs must wait.
    `task` is the kind of job that the user named, which the rows must then be.
    """

    pos_label: Any = None
    labels: Sequence[Any] | None = None
    binary: bool | None = None
    from_text: bool = False
    symmetric: bool = False
    strict: bool = False
    provisional: bool = False
    lower_is_positive: bool = False
    task: Task | None = None


def model_names(batch: Batch) -> list[str]:
    """The names of the batch's models, in the order given."""
    return list(dict.fromkeys(slot.name for slot in batch.columns if slot.scope == "model"))


def find_classes(batch: Batch, class_spec: ClassSpec, tallies: Tallies | None = None) -> Classes:
    """Settle the classes of a job, from a batch in which each of its labels occurs.

    If the batch only stands in for the job's rows, `tallies` describes the real ones.
    """
    if not batch.columns:
        dropped, ignored = batch.excluded.dropped, batch.excluded.ignored
        gone = f": all {dropped:,} had missing values" if dropped else " (rows of weight 0 do not count)"
        gone = f": {ignored:,} were ignored" + f" and {dropped:,} dropped" * bool(dropped) if ignored else gone
        raise InputError(f"There are no rows to evaluate{gone}. Give at least one.")
    if class_spec.lower_is_positive:
        check_can_negate(batch)
    truth = batch.columns[TRUTH]
    if isinstance(truth.values, Matrix):
        return _classes_of_matrix(batch, class_spec)
    columns = list(batch.label_columns.values())
    scores = [column for slot, column in batch.score_columns.items() if slot.role != "confidence"]
    if batch.is_graded:
        return _classes_of_grades(class_spec)
    if tags.holds_tags(truth):
        _refuse_positive_class(truth, class_spec)
        return Classes(tuple(tags.find_tags(columns, scores, class_spec.labels)))
    if class_spec.task == "multilabel":
        raise InputError(
            f"{truth.name} has one label a row, so this is not {option('task', 'multilabel')}. "
            f"Give a column of 0 and 1 for each label, lists of tags or a {option('label_separator')}."
        )
    for column in columns:
        if isinstance(column.values, Matrix):
            raise InputError(f"{column.name} has several columns but {truth.name} has one. Give both the same form.")
    if class_spec.from_text:
        class_spec = _read_typed(class_spec, truth.values.values)
    named, tallies = class_spec.labels, tallies or BatchTallies(batch)
    labels = settle.find_labels(columns, None if named is None else settle.check_named_labels(named))
    matrices = [column for column in scores if isinstance(column.values, Matrix)]
    unnamed = [column for column in matrices if not column.values.is_named]
    if named is None and not class_spec.provisional:
        if class_spec.strict:
            misreadings.refuse_wrong_columns(batch, tallies)
        misreadings.refuse_misread_labels(batch, labels, class_spec.pos_label, tallies)
        for column in unnamed:
            settle.refuse_unclear_order(labels, f"the columns of {column.name}")
    elif named is None and unnamed and misreadings.IGNORE_INDEX in labels:  # no later batch can give it a column
        misreadings.refuse_ignore_index(truth, [], labels, class_spec.pos_label)
    if matrices and named is None:
        labels = union([settle.column_classes(matrices[0], labels, named=False)])
    classes = _classes_of_labels(columns, labels, class_spec, single_score=len(matrices) < len(scores))
    may_be_confidence = scores and len(columns) > 1 and not (class_spec.provisional or class_spec.lower_is_positive)
    if classes.positive is not None and not class_spec.provisional and len(batch.score_columns) > len(scores):
        misreadings.refuse_score_as_confidence(batch, classes.labels[classes.positive], tallies)
    if may_be_confidence and classes.positive is not None:
        misreadings.refuse_confidence_as_score(batch, classes.labels[classes.positive], tallies)
    return classes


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
        predicted, scores = predicted and _beside_truth(predicted, truth), scores and _beside_truth(scores, truth)
    if isinstance(classes, OneHotClasses):
        truth, ordered = _from_one_hot(truth, classes.labels), True
        predicted = predicted and _from_one_hot(predicted, classes.labels)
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


def _classes_of_grades(class_spec: ClassSpec) -> Classes:
    for keyword in ("pos_label", "labels", "task"):
        if getattr(class_spec, keyword) is not None:
            raise InputError(f"Rows of {option('correct')} have no classes. Leave out {option(keyword)}.")
    return GRADES


def _as_grades(column: LabelColumn) -> LabelColumn:
    codes, flags = column.values
    return column.holding(Categorical(codes, [GRADES.labels[int(flag)] for flag in flags]))


def _refuse_positive_class(truth: Column, class_spec: ClassSpec) -> None:
    if class_spec.pos_label is not None or class_spec.binary:
        raise InputError(
            f"{truth.name} has several columns, or tags, so this is a multilabel job, in which 1 is positive. "
            "Leave out the positive class, and in a plain function name an average such as 'macro'."
        )


def _read_typed(class_spec: ClassSpec, like: Sequence[Label]) -> ClassSpec:
    """Read the labels typed on a command line as the same sort of value as those in the data."""
    positive, named = class_spec.pos_label, class_spec.labels
    return class_spec._replace(
        pos_label=positive and settle.read_label(positive, like),
        labels=named and [settle.read_label(label, like) for label in named],
    )


def _classes_of_labels(
    columns: Sequence[LabelColumn], labels: Sequence[Label], class_spec: ClassSpec, *, single_score: bool = False
) -> Classes:
    """Decide between two classes, one of them positive, and many."""
    positive, ordered = class_spec.pos_label, class_spec.labels is not None
    if class_spec.task == "binary" and len(labels) > 2:
        settle.refuse_third_class(columns, labels, f"For more than two, say {option('task', 'multiclass')}.")
    if class_spec.task == "multiclass":
        if len(labels) <= 2 and (single_score or positive is not None or class_spec.binary):
            raise InputError(
                f"{option('task', 'multiclass')} singles out no class, so it takes a score for each, an average in a "
                f"plain function, and no {option('pos_label')}. For two classes, say {option('task', 'binary')}."
            )
        class_spec = class_spec._replace(binary=bool(class_spec.binary), symmetric=False)
    if class_spec.symmetric and positive is None and len(labels) <= 2:
        positive = None if len(labels) == 2 and settle.has_standard_labels(labels) else labels[-1]
    two_by_default = len(labels) <= 2 and (class_spec.binary is None or class_spec.symmetric)
    if not (single_score or positive is not None or class_spec.binary or two_by_default):
        if class_spec.strict and not ordered:
            settle.refuse_stray_spelling(columns, labels)
        return Classes(tuple(labels))
    if len(labels) > 2:
        settle.refuse_third_class(columns, labels, _remedy_for_many(single_score, positive))
    return settle.two_classes(columns, labels, positive, ordered=ordered)


def _remedy_for_many(single_score: bool, positive: object) -> str:
    if single_score:
        return (
            f"A single score ranks two classes; for more, give a column a class as {option('y_proba')}, "
            f"or the probability of the predicted class as {option('y_confidence')}."
        )
    if positive is not None:
        return (
            f"Rename it with {option('recode')}, or name it in {option('abstain')} if it is no answer. "
            "If there are really more than two, leave out the positive class to evaluate them all."
        )
    return "If there are really more than two, say how to average them, for example average='macro'."


def _classes_of_matrix(batch: Batch, class_spec: ClassSpec) -> Classes:
    """The classes of a truth with a column for each: a multilabel job, or one-hot classes."""
    truth = batch.columns[TRUTH]
    names, width = truth.values.names, truth.values.width
    labels = settle.check_named_labels(class_spec.labels if class_spec.labels is not None else names or range(width))
    if len(labels) != width or (truth.values.is_named and list(names) != labels):
        raise InputError(f"{option('labels')} must name the {width} columns of {truth.name}, in order.")
    if class_spec.labels is None and class_spec.task is None and not class_spec.provisional:
        misreadings.refuse_one_row_matrix(truth, batch.values_of(COUNT))
    if _is_one_hot(batch, class_spec):
        if class_spec.from_text:
            class_spec = _read_typed(class_spec, labels)
        columns = [_from_one_hot(truth, labels)]
        return OneHotClasses(*_classes_of_labels(columns, labels, class_spec._replace(labels=labels)))
    _refuse_positive_class(truth, class_spec)
    return Classes(tuple(labels))


def _is_one_hot(batch: Batch, class_spec: ClassSpec) -> bool:
    """Whether the labels are classes: the task says so, or each row has one, and probabilities that add up to 1."""
    truth, scores = batch.columns[TRUTH], [column.values for column in batch.score_columns.values()]
    if class_spec.task == "multilabel":
        return False
    if class_spec.task is not None:
        for column in batch.label_columns.values():
            if (row := first_not_one_hot(_beside_truth(column, truth).values.data)) is not None:
                remedy = f"Give one-hot rows or a single column of labels, or say {option('task', 'multilabel')}."
                raise column.refuse(row, "does not mark exactly one class", remedy)
        return True
    if not scores or not all(isinstance(each, Matrix) and each.width == truth.values.width for each in scores):
        return False
    outputs = batch.score_columns.items()
    # The first rows rule out nearly every multilabel job, without a pass over the rest.
    for rows in (slice(64), slice(None)):
        if first_not_one_hot(truth.values.data[rows]) is not None:
            return False
        if not all(slot.content == "logits" or _add_to_one(each.values.data[rows]) for slot, each in outputs):
            return False
    for slot, column in outputs:
        if slot.content == "logits" and not are_log_probabilities(column.values.data):
            if class_spec.provisional:
                return False
            raise InputError(
                f"Each row of {truth.name} has one label, so {column.name} could be for a softmax or a sigmoid. "
                f"Say which with {option('task', 'multiclass')} or {option('task', 'multilabel')}."
            )
    for column in batch.label_columns.values():
        if column is not truth and (row := first_not_one_hot(_beside_truth(column, truth).values.data)) is not None:
            if class_spec.provisional:
                return False
            remedy = (
                f"{truth.name} is one-hot and the probabilities add up to 1, so each row has one class. "
                f"Leave out {option('y_pred')} to predict the most probable, or pass {option('task', 'multilabel')}."
            )
            raise column.refuse(row, "does not predict exactly one class", remedy)
    return True


def _add_to_one(scores: Array) -> bool:
    return first_off_one(scores) is None and all_within(scores, 0, 1)


def first_not_one_hot(indicators: Array) -> int | None:
    """The first row that does not mark exactly one column."""
    wrong = np.ravel(indicators.sum(axis=1)) != 1
    return int(wrong.argmax()) if wrong.any() else None


def _from_one_hot(column: MatrixColumn, labels: Sequence[Label]) -> LabelColumn:
    return column.holding(Categorical(np.ravel(column.values.data.argmax(axis=1)), labels))


def _beside_truth(column: Column, truth: MatrixColumn) -> MatrixColumn:
    """Outputs with a column for each of the truth's, put in the truth's order."""
    width, wanted = truth.values.width, truth.values.names
    if not isinstance(column.values, Matrix) or column.values.width != width:
        raise InputError(f"{truth.name} has {width} columns, one a label. Give {column.name} as many.")
    data, names = column.values
    if names is None or wanted is None or names == wanted:
        return column.holding(Matrix(data))
    own, theirs = settle.stems(names), settle.stems(wanted)
    if set(own) != set(theirs):
        raise InputError(
            f"The columns of {column.name} ({listed(names)}) do not pair with those of {truth.name} "
            f"({listed(wanted)}). Name them alike; a shared prefix or suffix, as in true_cat and p_cat, is fine."
        )
    return column.holding(Matrix(data[:, [own.index(stem) for stem in theirs]]))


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

"""Settling the classes of a job, from its rows and from what the user said about them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from fourfold.errors import InputError
from fourfold.inputs import classes as settle
from fourfold.inputs import misreadings, tags
from fourfold.inputs.batch import COUNT, TRUTH, Batch, Excluded
from fourfold.inputs.classes import GRADES, Classes, OneHotClasses
from fourfold.inputs.direction import check_can_negate
from fourfold.inputs.encoding import union
from fourfold.inputs.indicators import from_one_hot, is_one_hot
from fourfold.inputs.misreadings import BatchTallies, Tallies
from fourfold.inputs.options import Task
from fourfold.inputs.table import Column, LabelColumn, Matrix
from fourfold.keywords import option
from fourfold.types import Label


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


def find_classes(batch: Batch, class_spec: ClassSpec, tallies: Tallies | None = None) -> Classes:
    """Settle the classes of a job, from a batch in which each of its labels occurs.

    If the batch only stands in for the job's rows, `tallies` describes the real ones.
    """
    if not batch.columns:
        raise _no_rows(batch.excluded)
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
    if classes.positive is None or class_spec.provisional:
        return classes
    if len(batch.score_columns) > len(scores):
        misreadings.refuse_score_as_confidence(batch, classes.labels[classes.positive], tallies)
    if scores and len(columns) > 1 and not class_spec.lower_is_positive:
        misreadings.refuse_confidence_as_score(batch, classes.labels[classes.positive], tallies)
    return classes


def _no_rows(excluded: Excluded) -> InputError:
    dropped, ignored = excluded.dropped, excluded.ignored
    gone = f": all {dropped:,} had missing values" if dropped else " (rows of weight 0 do not count)"
    gone = f": {ignored:,} were ignored" + f" and {dropped:,} dropped" * bool(dropped) if ignored else gone
    return InputError(f"There are no rows to evaluate{gone}. Give at least one.")


def _classes_of_grades(class_spec: ClassSpec) -> Classes:
    for keyword in ("pos_label", "labels", "task"):
        if getattr(class_spec, keyword) is not None:
            raise InputError(f"Rows of {option('correct')} have no classes. Leave out {option(keyword)}.")
    return GRADES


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
    if is_one_hot(batch, class_spec.task, provisional=class_spec.provisional):
        if class_spec.from_text:
            class_spec = _read_typed(class_spec, labels)
        columns = [from_one_hot(truth, labels)]
        return OneHotClasses(*_classes_of_labels(columns, labels, class_spec._replace(labels=labels)))
    _refuse_positive_class(truth, class_spec)
    return Classes(tuple(labels))

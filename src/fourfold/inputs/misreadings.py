"""Refusing outputs that are valid as given, but most likely mean something else.

Each check looks at a whole job, since one batch may lack a label by chance. Naming the classes with `labels`
settles every doubt about labels.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from fourfold.errors import InputError, listed, quoted
from fourfold.inputs.batch import COUNT, TRUTH, Batch, Slot
from fourfold.inputs.classes import count_labels, read_label, refuse_first
from fourfold.inputs.encoding import look_up
from fourfold.inputs.table import Categorical, Column, LabelColumn, Matrix
from fourfold.inputs.validation import all_within
from fourfold.keywords import option
from fourfold.types import Array, Label

# The truth of rows to be skipped: in PyTorch's losses, and in segmentation masks.
IGNORE_INDEX, _VOID_PIXEL = -100, 255
# With fewer rows, a class may well be absent from one side by chance.
_ROWS_THAT_SHOW_EVERY_CLASS = 20
_SEPARATORS, _AMBIGUOUS_SEPARATORS = "|;,", " /+"
_ITEMS = r"""\s*(?:[-\d'"].*)?"""
_LIST = rf"(?s)\[{_ITEMS}\]|\({_ITEMS}\)|(?:frozenset\()?\{{{_ITEMS}\}}\)?"
_INTERVAL = r".\s*(-?\d+(?:\.\d+)?)\s*(?:[,;-]|to)\s*(-?\d+(?:\.\d+)?)\s*."

# The lowest and the highest score of the rows with each predicted label.
ScoreRanges = dict[Label, tuple[float, float]]


class Tallies(Protocol):
    """What the checks need to know about a job's rows. A row counts as often as its count says."""

    def label_counts(self, slot: Slot) -> Counter[Label]:
        """How often each label occurs in a column."""

    def score_ranges(self, model: str) -> ScoreRanges:
        """The range of a model's scores under each predicted label, where the scores could be confidences."""

    def offset_counts(self, model: str) -> Counter[int]:
        """How often a model's predicted number is 1 below the truth (-1), equal to it (0) or 1 above it (1)."""


class BatchTallies(NamedTuple):
    """The `Tallies` of rows in memory, computed when asked for."""

    batch: Batch

    def label_counts(self, slot: Slot) -> Counter[Label]:
        return count_labels(self.batch.columns[slot], self.batch.values_of(COUNT))

    def score_ranges(self, model: str) -> ScoreRanges:
        predicted, scores = self.batch.predictions_of(model), self.batch.scores_of(model)
        if predicted is None or scores is None or len(predicted.values.values) > 2:
            return {}
        if Slot("confidence", model) not in self.batch.columns and not _may_be_confidence(scores):
            return {}
        codes, labels = predicted.values
        groups = {label: scores.values[codes == code] for code, label in enumerate(labels)}
        return {label: (float(own.min()), float(own.max())) for label, own in groups.items()}

    def offset_counts(self, model: str) -> Counter[int]:
        truth, predicted = self.batch.columns[TRUTH], self.batch.predictions_of(model)
        if predicted is None or not _are_indexes(truth.values.values) or not _are_indexes(predicted.values.values):
            return Counter()
        if 0 in truth.values.values and 0 in predicted.values.values:  # both count from 0, so nobody will ask
            return Counter()
        offsets, count = _indexes(predicted.values) - _indexes(truth.values), self.batch.values_of(COUNT)
        found = {offset: offsets == offset for offset in (-1, 0, 1)}
        return Counter(
            {at: int(np.count_nonzero(rows) if count is None else count[rows].sum()) for at, rows in found.items()}
        )


def refuse_misread_labels(batch: Batch, labels: Sequence[Label], positive: object, tallies: Tallies) -> None:
    """Refuse labels that are not classes, and predictions that are coded differently from the truth."""
    if len(labels) <= 2 and labels[0] in (0, -1):  # the commonest job by far, and small calls are all overhead
        return
    truth = batch.columns[TRUTH]
    predictions = {slot.name: column for slot, column in batch.label_columns.items() if slot != TRUTH}
    refuse_ignore_index(truth, list(predictions.values()), labels, positive)
    if isinstance(labels[0], str):
        columns, text = [truth, *predictions.values()], "".join(map(str, labels))
        _refuse_lists(columns)
        for separator in filter(text.__contains__, _SEPARATORS + _AMBIGUOUS_SEPARATORS):
            _refuse_joined_labels(columns, {str(label) for label in labels}, separator)
        for predicted in predictions.values() if ":" in text else ():
            _refuse_numbered_labels(truth, predicted)
    elif len(labels) > 2:
        for model, predicted in predictions.items():
            _refuse_signs_against_flags(truth, predicted)
            _refuse_off_by_one(truth, predicted, model, tallies)
        if labels[0] == -1 and labels[1] == 0 and positive != -1 and _has_no_place(batch, labels, tallies):
            _refuse_marker(truth, -1)


def refuse_ignore_index(
    truth: LabelColumn, predictions: Sequence[LabelColumn], labels: Sequence[Label], positive: object
) -> None:
    """Refuse a truth that marks rows to skip with -100 or 255. `labels` are all that occur, sorted."""
    marker: Label | None = None
    if isinstance(labels[0], str):
        marker = str(IGNORE_INDEX)
    elif labels[0] == IGNORE_INDEX:
        # On a scale such as -100, -50, 0 or -100, 0, 100, it is a grade like the others.
        on_a_scale = any(float(label) < -1 for label in labels[1:2]) or {*labels, 0} == {-100, 0, 100}
        marker = None if on_a_scale else IGNORE_INDEX
    elif len(labels) > 2 and labels[-1] == _VOID_PIXEL:
        # A void pixel stands far above the classes and is never predicted. 127 and 128 are a trimap's grey.
        apart = float(labels[-2]) < 200 and labels[-2] not in (127, 128)
        marker = _VOID_PIXEL if apart and not any(_VOID_PIXEL in each.values.values for each in predictions) else None
    if marker in truth.values.values and str(marker) != str(positive):
        _refuse_marker(truth, marker)


def _refuse_marker(truth: LabelColumn, marker: object) -> None:
    remedy = f"Leave those rows out, or pass {option('ignore', marker)}. {_unless_named()}"
    refuse_first([truth], lambda label: label == marker, "which usually marks rows to ignore,", remedy)


def _has_no_place(batch: Batch, labels: Sequence[Label], tallies: Tallies) -> bool:
    """Whether the lowest label is never predicted, though others are, and the scores have no column for it."""
    predictions = (column for slot, column in batch.label_columns.items() if slot != TRUTH)
    predicted = {label for column in predictions for label in column.values.values}
    widths = [column.values.width for column in batch.score_columns.values() if isinstance(column.values, Matrix)]
    if labels[0] in predicted:
        return False
    if widths:
        return max(widths) < len(labels)
    return len(predicted) > 1 and tallies.label_counts(TRUTH).total() >= _ROWS_THAT_SHOW_EVERY_CLASS


def refuse_wrong_columns(batch: Batch, tallies: Tallies) -> None:
    """Refuse an id column, rows of totals, and predictions that share no label with the truth."""
    columns = batch.label_columns
    if COUNT not in batch.columns:
        _refuse_id_column(list(columns.values()))
    if not batch.score_columns:
        _refuse_totals(columns, tallies)
    for slot, column in columns.items():
        if slot != TRUTH:
            _refuse_unrelated(columns[TRUTH], column)


def refuse_confidence_as_score(batch: Batch, positive: Label, tallies: Tallies) -> None:
    """Refuse scores that give the probability of the predicted class, as Hugging Face and PyCaret write them.

    The sign: both labels are predicted, no score is under a half, and no threshold gives the predictions.
    """
    for slot, scores in batch.score_columns.items():
        predicted = batch.predictions_of(slot.name)
        if slot.content == "logits" or predicted is None or len(predicted.values.values) != 2:
            continue
        if slot.role == "confidence" or not _may_be_confidence(scores):
            continue
        ranges = dict(tallies.score_ranges(slot.name))
        (lowest, highest), (lowest_negative, highest_negative) = ranges.pop(positive), *ranges.values()
        # Rounding can put rows from both sides of a threshold on one score.
        if highest_negative < lowest or lowest_negative < highest_negative == lowest < highest:
            continue
        raise InputError(
            f"{scores.name} looks like the confidence in each predicted label, not a score for {quoted(positive)}: "
            f"it is never under a half, and no threshold on it gives the predictions. Pass it as "
            f"{option('y_confidence')}. If it is a score for {quoted(positive)}, leave out {option('y_pred')}."
        )


def refuse_score_as_confidence(batch: Batch, positive: Label, tallies: Tallies) -> None:
    """Refuse confidences that are the positive class's probability: under a half for just the negative predictions."""
    for slot, column in batch.score_columns.items():
        ranges = dict(tallies.score_ranges(slot.name)) if slot.role == "confidence" else {}
        if len(ranges) == 2:
            (lowest, _), (lowest_negative, highest_negative) = ranges.pop(positive), *ranges.values()
            if lowest_negative < 0.5 and highest_negative <= 0.5 <= lowest:
                raise InputError(
                    f"{column.name} looks like the probability of {quoted(positive)}, not of each predicted label: it "
                    f"is at most a half wherever the other class is predicted. Pass it as {option('y_score')}."
                )


def refuse_one_row_matrix(truth: Column, count: Array | None) -> None:
    """Refuse a truth of shape (1, n), which is far more often n rows than one multilabel row."""
    data, names = truth.values
    if data.shape[0] == 1 and names is None and (count is None or count[0] == 1):
        raise InputError(
            f"{truth.name} has shape {data.shape}, which could be {data.shape[1]} rows or one row of "
            f"{data.shape[1]} labels. Flatten it, or say which with {option('task', 'binary')}; for one "
            f"multilabel row, name its columns with {option('labels')}."
        )


def _unless_named() -> str:
    return f"If these really are the classes, name them all with {option('labels')}."


def _may_be_confidence(scores: Column) -> bool:
    """Whether there is one score a row, always from a half to 1, or from 50 to 100 percent."""
    values = scores.values
    if not isinstance(values, np.ndarray) or values[0] < 0.5:
        return False
    return all_within(values, 0.5, 1) if values[0] <= 1 else all_within(values, 50, 100)


def _are_indexes(labels: Sequence[Label]) -> bool:
    return all(isinstance(label, int) and 0 <= label < 2**31 for label in labels)


def _indexes(coded: Categorical) -> Array:
    return look_up(np.array(coded.values, np.int32), coded.codes)


def _refuse_lists(columns: Sequence[LabelColumn]) -> None:
    """Refuse a column in which every label is a list, tuple or set, or the text of one."""
    for column in columns:
        labels = column.values.values
        if str(labels[0]).endswith(("]", ")", "}")) and all(re.fullmatch(_LIST, str(label)) for label in labels):
            remedy = (
                f"For several labels a row, pass {option('task', 'multilabel')}, or join them and pass "
                f"{option('label_separator')}. {_unless_named()}"
            )
            refuse_first([column], _holds_several, "which is a list and not a label,", remedy)


def _holds_several(label: Label) -> bool:
    if ends := re.fullmatch(_INTERVAL, str(label)):
        return float(ends[1]) >= float(ends[2])  # otherwise it may name a bin, such as [0, 10]
    return re.search(r"[\d'\"](?:\s*,\s*|\s+)[-\d'\"]", str(label)) is not None


def _refuse_joined_labels(columns: Sequence[LabelColumn], labels: set[str], separator: str) -> None:
    """Refuse a|b beside b|a, or beside a and b. A separator that also occurs inside names needs both signs."""
    parts = {label: tuple(sorted(map(str.strip, label.split(separator)))) for label in labels if separator in label}
    orders, signs = Counter(parts.values()), any if separator in _SEPARATORS else all
    joined = {label for label, own in parts.items() if all(own) and signs((orders[own] > 1, labels.issuperset(own)))}
    if joined:
        remedy = f"For a multilabel job, pass {option('label_separator', separator)}. {_unless_named()}"
        refuse_first(columns, joined.__contains__, "which looks like several labels in one cell,", remedy)


def _refuse_numbered_labels(truth: LabelColumn, predicted: LabelColumn) -> None:
    """Refuse Weka's 2:green on one side against green on the other."""
    for column, other in ((predicted, truth), (truth, predicted)):
        numbered = (str(label).partition(":") for label in column.values.values if ":" in str(label))
        if names := {f"{number}:{name}": name for number, _, name in numbered if number.isdecimal()}:
            known = set(other.values.values)
            if renames := {label: name for label, name in names.items() if name in known and label not in known}:
                raise _coded_differently(truth, predicted, "one side puts a number before each name", renames)


def _refuse_signs_against_flags(truth: LabelColumn, predicted: LabelColumn) -> None:
    known, own = truth.values.values, predicted.values.values
    if len(known) <= 2 and ({*known} - {1}, {*own} - {1}) in (({0}, {-1}), ({-1}, {0})):
        raise _coded_differently(truth, predicted, "one side has 0 where the other has -1", {-1: 0})


def _refuse_off_by_one(truth: LabelColumn, predicted: LabelColumn, model: str, tallies: Tallies) -> None:
    """Refuse classes counted from 1 on one side and from 0 on the other."""
    known, own = truth.values.values, predicted.values.values
    if (0 in known) == (0 in own) or min(len(known), len(own)) < 2 or not _are_indexes([*known, *own]):
        return
    offset, from_zero, from_one = (1, known, own) if 0 in known else (-1, own, known)
    rows, total = tallies.offset_counts(model), tallies.label_counts(TRUTH).total()
    is_shifted, are_many = rows[offset] > 2 * rows[0] + 2, total >= _ROWS_THAT_SHOW_EVERY_CLASS
    if max(map(int, from_one)) > max(map(int, from_zero)):
        complete = {*from_zero} == {int(label) - 1 for label in from_one} == {*range(len(from_zero))}
        is_miscoded = is_shifted or (complete and are_many)
    else:  # the top class may only be absent from one side, so most rows must show the shift
        is_miscoded = is_shifted and are_many and 2 * rows[offset] > total
    if is_miscoded:
        raise _coded_differently(truth, predicted, "one side counts the classes from 0 and the other from 1")


def _coded_differently(truth: LabelColumn, predicted: LabelColumn, how: str, renames: object = None) -> InputError:
    recode = f", or pass {option('recode', renames)}" if renames else ""
    return InputError(
        f"{truth.name} ({listed(sorted(truth.values.values), 4)}) and {predicted.name} "
        f"({listed(sorted(predicted.values.values), 4)}) look coded differently: {how}. "
        f"Write both the same way{recode}. {_unless_named()}"
    )


def _refuse_unrelated(truth: LabelColumn, predicted: LabelColumn) -> None:
    """Refuse predictions that share no label with the truth: they are coded another way, or are scores."""
    known, own = truth.values.values, predicted.values.values
    if min(len(known), len(own)) > 1 and set(known).isdisjoint(own):
        scores = any(isinstance(label, str) and isinstance(read_label(label, [0]), float) for label in own[:99])
        alike = f"Write both the same way, or rename them with {option('recode')}."
        raise InputError(
            f"{predicted.name} ({listed(own, 4)}) shares no label with {truth.name} ({listed(known, 4)}). "
            + (f"It looks like a score: pass it as {option('y_score')}." if scores else alike)
        )


def _refuse_id_column(columns: Sequence[LabelColumn]) -> None:
    """Refuse a column with a new label in every row, beside one with few."""
    fewest = min(len(column.values.values) for column in columns)
    for column in columns:
        rows, distinct = len(column.values.codes), len(column.values.values)
        if distinct == rows >= 100 and distinct > 10 * fewest:
            raise InputError(
                f"{column.name} holds a different label in each of its {rows:,} rows, so it looks like "
                "an id column. Choose the column that holds the classes."
            )


def _refuse_totals(columns: dict[Slot, LabelColumn], tallies: Tallies) -> None:
    """Refuse columns of 0 and 1 with their sum in one row, and perhaps subtotals in others."""
    for slot, column in columns.items():
        labels = column.values.values
        if isinstance(labels[0], str) or len(labels) < 3 or 2 in labels or not {0, 1} <= set(labels):
            return
        rows = tallies.label_counts(slot)
        others = sum(int(label) * rows[label] for label in labels if label != 1)
        if rows.total() < 8 or max(labels) != rows[1] or others not in (rows[1], 2 * rows[1]):
            return
    remedy = f"Delete such rows, or name all the classes with {option('labels')} if they are real."
    problem = "which looks like a total of its 0s and 1s,"
    refuse_first(list(columns.values()), lambda label: int(label) > 1, problem, remedy)

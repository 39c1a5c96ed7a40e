"""Reading a model's answers: renaming labels, setting abstentions aside, and logs that hold only right or wrong."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from fourfold.errors import InputError
from fourfold.inputs.classes import read_label, refuse_first
from fourfold.inputs.encoding import encode, look_up
from fourfold.inputs.table import Categorical, Column, LabelColumn, Matrix, Tags, Values
from fourfold.keywords import option
from fourfold.types import Array, Label

# Among the labels that are no answer, this one stands for an empty or missing prediction.
EMPTY = ""
# How logs say that an answer is right or wrong. C and I are for correct and incorrect.
_GRADES: dict[Any, bool] = {
    **dict.fromkeys([1, "1", "true", "right", "correct", "c", "yes", "pass", "passed"], True),
    **dict.fromkeys([0, "0", "false", "wrong", "incorrect", "i", "no", "fail", "failed"], False),
}


def encoded(column: Column[Values], null_mask: Array | None) -> LabelColumn:
    """The column's labels of any types, with None for each missing one."""
    assert not isinstance(column.values, Matrix)
    try:
        codes, labels = encode(column.values)
    except TypeError:
        raise InputError(f"{column.name} holds lists or other containers. Give one label for each row.") from None
    if null_mask is not None:
        codes = np.where(null_mask, len(labels), codes.astype(np.intp))
        codes, labels = encode(Categorical(codes, [*labels, None]))  # type: ignore[list-item]
    return column.holding(Categorical(codes, labels))


def mapped(column: LabelColumn, function: Callable[[Any], Any]) -> LabelColumn:
    """The column with `function` applied to each label. Labels that become equal are merged."""
    codes, labels = column.values
    return column.holding(encode(Categorical(codes, list(map(function, labels)))))


def renamer(renames: Mapping[Label, Label]) -> Callable[[Any], Any]:
    """The function that gives a label's new name. Every label is renamed once, so two may swap."""
    by_spelling = _by_spelling(renames)

    def rename(label: Any) -> Any:
        if type(label) is Tags:
            return Tags(map(rename, label))
        return renames[label] if label in renames else by_spelling.get(_spelt(label), label)

    return rename


def among(labels: Collection[Label]) -> Callable[[Any], bool]:
    """The function that says whether a label is one of these."""
    spellings = _by_spelling(dict.fromkeys(labels, True))
    return lambda label: label in labels or _spelt(label) in spellings


def typed_like(truth: Sequence[Any]) -> Callable[[Any], Any]:
    """The function that reads a file's label as a number if the truth holds only numbers, and else as text.

    One word among a column's numbers makes all of it text, even if that word is then renamed or set aside.
    """
    if any(isinstance(label, str) for label in truth):
        return lambda label: str(label) if isinstance(label, int) else label
    return lambda label: read_label(label, [0]) if isinstance(label, str) else label


def set_aside(
    predicted: LabelColumn, truth: LabelColumn | None, abstain: Collection[Label]
) -> tuple[LabelColumn, Array]:
    """The predictions without the labels that are no answer, and which rows were answered.

    An unanswered row is given a label that the job has anyway, so that it adds no class. A log of right and wrong
    answers has no `truth`.
    """
    is_abstention = among(abstain)
    remedy = f"{option('abstain')} is for labels that are no class. Leave it out, or {option('ignore')} such rows."
    refuse_first([truth] if truth else [], is_abstention, "which is named as no answer,", remedy)
    codes, labels = predicted.values
    answered = [not is_abstention(EMPTY if label is None else label) for label in labels]
    usual = [label for label, is_answer in zip(labels, answered, strict=True) if is_answer and label is not None]
    filler = (usual or (truth.values.values if truth else [False]))[0]
    kept = [label if is_answer else filler for label, is_answer in zip(labels, answered, strict=True)]
    return predicted.holding(encode(Categorical(codes, kept))), look_up(np.array(answered), codes)


def grades(column: LabelColumn) -> LabelColumn:
    """Whether each answer was right, as booleans."""

    def grade(label: Any) -> bool | None:
        return _GRADES.get(label.strip().casefold() if isinstance(label, str) else label)

    remedy = f"Give 1 or true for a right answer and 0 or false for a wrong one, or use {option('recode')}."
    problem = "which is neither right nor wrong,"
    refuse_first([column], lambda label: label is not None and grade(label) is None, problem, remedy)
    return mapped(column, grade)


def _spelt(label: object) -> str:
    return str(label).lower() if isinstance(label, bool) else str(label)


def _by_spelling(by_label: Mapping[Label, Any]) -> dict[str, Any]:
    """Options match by spelling too, since a command line gives -1 as text, and a file may hold it as text."""
    return {_spelt(label): value for label, value in by_label.items()}

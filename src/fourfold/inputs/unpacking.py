"""Two steps of `check_batch`: unpacking cells that hold containers, and then reading labels as the options say."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from fourfold.errors import InputError
from fourfold.inputs import answers, containers, tags
from fourfold.inputs.arrays import check_same_index, lists_as_matrix, to_plain
from fourfold.inputs.containers import Cells, container_cells, first_cell
from fourfold.inputs.nested import shape_of
from fourfold.inputs.options import InputOptions
from fourfold.inputs.rows import ANSWERED
from fourfold.inputs.table import Categorical, Column, LabelColumn, Matrix, array_of
from fourfold.keywords import option
from fourfold.types import Array

if TYPE_CHECKING:
    from fourfold.inputs.batch import Slot


def unpack(given: Mapping["Slot", Column], options: InputOptions) -> Mapping["Slot", Column]:
    """Turn mappings, pipeline results and lists of tags into plain columns. Other nested lists are left as they are."""
    truth = next(slot for slot in given if slot.role == "truth")
    for slot, column in given.items():
        if (
            slot.holds_scores
            and (matrix := lists_as_matrix(column.values)) is not None
            and len(_shape(given[truth])) == 1
        ):
            given = {**given, slot: column.holding(matrix)}
    found = {
        slot: cells
        for slot, column in given.items()
        if (type(column.values) is not np.ndarray or column.values.dtype.kind == "O")
        and (cells := container_cells(column.values)) is not None
    }
    if not found and options.task != "multilabel":
        return given
    check_same_index(given.values())
    columns = {slot: column.holding(found[slot]) if slot in found else column for slot, column in given.items()}
    for slot, cells in list(found.items()):
        if slot.content != "labels" and not slot.holds_scores:
            continue
        if containers.holds_mappings(cells):
            del found[slot]
            _add(columns, _from_mappings(slot, columns.pop(slot)))
        elif slot.holds_scores and _is_list_of_matrices(given[slot].values):
            matrix = containers.positive_columns(columns[slot], _shape(columns[truth]), options.task)
            if matrix is not None:
                del found[slot]
                columns[slot] = columns[slot].holding(matrix)
        elif slot.holds_scores:
            columns[slot] = columns[slot].holding(containers.with_missing_rows(cells))
    return columns | _tag_columns(columns, found, options)


def with_truth(given: Mapping["Slot", Column], truth: "Slot", options: InputOptions) -> dict["Slot", Column]:
    """Give a log of right and wrong answers its truth, which is that every answer should be right."""
    graded = next(column for slot, column in given.items() if slot.role == "correct")
    if options.ignore or options.label_separator:
        keyword = "ignore" if options.ignore else "label_separator"
        raise InputError(f"Rows of {option('correct')} have no truth. Leave out {option(keyword)}.")
    rows = array_of(to_plain(graded.values, graded.name).values).shape[0]
    return {truth: graded.holding(np.ones(rows, bool)), **given}


def relabel(columns: dict["Slot", Column], nulls: dict["Slot", Array], options: InputOptions) -> None:
    """Split, rename and grade the labels, and set abstentions aside. Both mappings are changed in place."""
    is_log = any(slot.role == "correct" for slot in columns)
    rename = answers.renamer(dict(options.recode))
    labelled: dict[Slot, LabelColumn] = {}
    for slot, column in columns.items():
        if isinstance(column.values, Matrix):
            _refuse_matrix(slot, column, options)
            data, names = column.values
            if names and column.values.is_named and (slot.content == "labels" or slot.holds_scores):
                columns[slot] = column.holding(Matrix(data, tuple(map(rename, names))))
        elif slot.content == "labels" and not (is_log and slot.role == "truth"):
            own = answers.encoded(column, nulls.pop(slot, None))
            if options.label_separator is not None:
                own = answers.mapped(own, tags.splitter(options.label_separator))
            labelled[slot] = answers.mapped(own, rename) if options.recode else own
    truth = next(slot for slot in columns if slot.role == "truth")
    if options.from_file and truth in labelled:
        classes = [label for label in labelled[truth].values.values if not answers.among(options.ignore)(label)]
        labelled = {slot: answers.mapped(own, answers.typed_like(classes)) for slot, own in labelled.items()}
    if options.abstain:
        _set_aside(columns, labelled, options)
    for slot, own in labelled.items():
        columns[slot] = own = answers.grades(own) if slot.role == "correct" else own
        if None in own.values.values:
            nulls[slot] = own.values.codes == own.values.values.index(None)


def _set_aside(columns: dict["Slot", Column], labelled: dict["Slot", LabelColumn], options: InputOptions) -> None:
    """Take the abstentions out of each model's predictions, and add a column that says which rows it answered."""
    models = [slot for slot in labelled if slot.scope == "model"]
    if not models or any(map(tags.holds_tags, labelled.values())):
        raise InputError(
            f"{option('abstain')} needs one predicted label a row. Give {option('y_pred')} so, or leave it out."
        )
    if any(slot.role == "confidence" for slot in columns):
        raise InputError(f"A row without an answer has no confidence. Give {option('abstain')} the labels alone.")
    truth = next((own for slot, own in labelled.items() if slot.role == "truth"), None)
    for slot in models:
        labelled[slot], answered = answers.set_aside(labelled[slot], truth, options.abstain)
        columns[slot._replace(role=ANSWERED)] = labelled[slot].holding(answered)


def _refuse_matrix(slot: "Slot", column: Column, options: InputOptions) -> None:
    if slot.role == "correct":
        raise InputError(f"{column.name} has {column.values.width} columns. Give one right or wrong for each row.")
    if slot.content == "labels" and options.label_separator is not None:
        raise InputError(f"{column.name} has a column for each label already. Leave out {option('label_separator')}.")


def _from_mappings(slot: "Slot", column: Column[Cells]) -> dict["Slot", Column]:
    """A pipeline's results take the roles that they call for, under whichever keyword they came."""
    first = containers.as_mapping(first_cell(column.values))
    if slot.scope == "model" and containers.is_answer(first):
        labels, confidences = containers.split_answers(column)
        return {slot._replace(role="pred"): labels, slot._replace(role="confidence"): confidences}
    if slot.role == "pred" and first is not first_cell(column.values):
        slot = slot._replace(role="proba")
    return {slot: column.holding(containers.matrix_of_mappings(column))}


def _add(columns: dict["Slot", Column], unpacked: Mapping["Slot", Column]) -> None:
    for slot, column in unpacked.items():
        for other, rival in columns.items():
            if other == slot or (other.name == slot.name and other.holds_scores and slot.holds_scores):
                raise InputError(f"{column.name} holds a pipeline's labels with their scores. Leave out {rival.name}.")
    columns.update(unpacked)


def _is_list_of_matrices(values: object) -> bool:
    return isinstance(values, list | tuple) and getattr(values[0], "ndim", 0) == 2


def _shape(column: Column) -> tuple[int, ...]:
    values = column.values
    if isinstance(values, Mapping):
        return len(next(iter(values.values()), ())), len(values)
    return shape_of(values)


def _tag_columns(
    columns: Mapping["Slot", Column], found: Mapping["Slot", Cells], options: InputOptions
) -> dict["Slot", Column]:
    """The label columns as sets of tags, if that is what they hold."""
    slots = sorted((slot for slot in columns if slot.role in ("truth", "pred")), key=lambda slot: slot.role != "truth")
    cells = {slot: found.get(slot) for slot in slots}
    if options.task == "multilabel" and options.label_separator is None:
        cells = {slot: own or _as_cells(columns[slot]) for slot, own in cells.items()}
    scores = [found.get(slot) for slot in columns if slot.holds_scores]
    if not tags.are_tags(list(cells.values()), scores, options.task):
        return {}
    if options.ignore:
        raise InputError(f"These rows hold tags, and {option('ignore')} needs one label a row. Leave it out.")
    return {
        slot: columns[slot].holding(tags.encode_tags(columns[slot].holding(own))) for slot, own in cells.items() if own
    }


def _as_cells(column: Column) -> Cells | None:
    """One label a row as cells, with any that spell a list read as one. None for a matrix."""
    if len(_shape(column)) > 1:
        return None
    values, null_mask = to_plain(column.values, column.name)
    if isinstance(values, Matrix) or not array_of(values).shape[0]:
        return None
    coded: Categorical = answers.encoded(column.holding(values), null_mask).values
    return list(map((tags.written_lists(coded.values) or coded.values).__getitem__, coded.codes.tolist()))

"""Signs that the same rows occur several times, as they do in the stacked predictions of repeated cross-validation."""

from math import sqrt

import numpy as np

import fourfold.messages as messages
from fourfold.inputs.batch import ROW_ID, Batch
from fourfold.inputs.encoding import encode
from fourfold.inputs.rows import Rows
from fourfold.inputs.table import Categorical, Matrix
from fourfold.results import Note
from fourfold.types import Array

# A few duplicates change no interval by much: this many rows for each id would narrow it by 5%.
_ROWS_AN_ID = 1.1
# A shorter cycle of labels is a way of writing a table, such as alternating classes.
_SHORTEST_COPY, _MOST_COPIES = 20, 100
# Labels that go up and down this often each are in no designed order.
_TURNS = 5
# Copies' outputs must be this many standard errors more alike than independent rows' would be.
_CLEARLY = 5
_SAMPLE = 64


def repetition_notes(rows: Rows, batch: Batch) -> list[Note]:
    """A note if the ids or the truth show copies of rows that the design does not allow for."""
    if rows.cluster is not None or (rows.grouping is not None and rows.grouping.copies > 1):
        return []
    ids = batch.carried.get(ROW_ID)  # without a name, they are only the rows' positions
    if rows.grouping is None and ids is not None and ids.name and not isinstance(ids.values, Matrix):
        return recurring_ids(ids.name, encode(ids.values))
    copies = _copies_of_truth(rows)
    return [messages.truth_repeats(copies=copies, rows=len(rows) // copies)] if copies > 1 else []


def recurring_ids(name: str, ids: Categorical) -> list[Note]:
    """A note if this column's ids recur. An id that is missing, or the same for all rows, says nothing."""
    if None in ids.values or len(ids.values) < 2 or len(ids.codes) < _ROWS_AN_ID * len(ids.values):
        return []
    return [messages.ids_recur(column=name, ids=len(ids.values), rows=len(ids.codes))]


def _copies_of_truth(rows: Rows) -> int:
    """How many times the truth repeats itself, unless that is only a pattern in which the classes were laid out."""
    truth, size = rows.truth, len(rows)
    if not isinstance(truth, np.ndarray):
        return 1
    step = size // _SAMPLE | 1
    for length in [size // each for each in range(min(size // _SHORTEST_COPY, _MOST_COPIES), 1, -1) if not size % each]:
        if truth[:-length:step].tobytes() != truth[length::step].tobytes():
            continue
        first = truth[:length].tobytes()
        length = (first + first).find(first, 1) * length // len(first)
        if length >= _SHORTEST_COPY and np.array_equal(truth[:-length], truth[length:]):
            return size // length if _is_shuffled(truth[:length]) or _outputs_agree(rows, length) else 1
    return 1


def _is_shuffled(truth: Array) -> bool:
    return all(np.count_nonzero(turns) >= _TURNS for turns in (truth[1:] > truth[:-1], truth[1:] < truth[:-1]))


def _outputs_agree(rows: Rows, length: int) -> bool:
    """Whether a row's output is like that of the row one copy later, beyond what their class explains."""
    outputs = rows.scores if rows.scores is not None else rows.predicted != rows.truth
    if rows.truth.ndim > 1 or not isinstance(outputs, np.ndarray):
        return False
    taken = slice(min(len(rows), length + 100_000))
    truth, own = rows.truth[taken].astype(np.intp), outputs[taken]
    own = np.nan_to_num(own if own.ndim == 1 else own[np.arange(len(own)), truth], posinf=0, neginf=0).astype(float)
    with np.errstate(all="ignore"):
        own -= (np.bincount(truth, own) / np.bincount(truth))[truth]
        products = own[:-length] * own[length:]
        return bool(products.sum() > _CLEARLY * sqrt((products * products).sum()))

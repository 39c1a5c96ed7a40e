"""A series of batches: whether the next one fits those before it, and the codes that they share."""

from collections.abc import Iterable, Mapping, Set
from itertools import islice
from typing import Any

import numpy as np

from fourfold.errors import InputError, listed
from fourfold.inputs.batch import COUNT, RMS_WEIGHT, TRUTH, Batch, Slot, join_batches
from fourfold.inputs.binding import ClassSpec, bind_rows, find_classes
from fourfold.inputs.classes import MAX_CLASSES, find_labels
from fourfold.inputs.encoding import code_type, look_up, plain_label, union
from fourfold.inputs.segments import check_segment_count
from fourfold.inputs.table import Categorical, Column, Matrix
from fourfold.types import Array, Label

LABELLED = (TRUTH, Slot("pred"))
_KEYWORDS = {"truth": "y_true", "pred": "y_pred", "score": "y_score", "proba": "y_proba", "weight": "sample_weight"}

Block = dict[Slot, Array]


def keyword_of(slot: Slot) -> str:
    return _KEYWORDS.get(slot.role, slot.role)


class Schema:
    """What the batches so far have in common. Blocks of bare arrays hold their rows.

    `shapes` gives each column's shape beyond the rows, `codes` the code of each label or key, `names`
    the names of a matrix's columns, and `extremes` a stand-in for each column of scores: its type and range.
    """

    def __init__(self) -> None:
        self.shapes: dict[Slot, tuple[int, ...]] = {}
        self.codes: dict[Slot, dict[Label, int]] = {}
        self.names: dict[Slot, tuple[Any, ...]] = {}
        self.extremes: Block = {}

    def admit(self, batch: Batch, class_spec: ClassSpec) -> Block:
        """A copy of the batch's rows in the shared codes and order. If it is refused, nothing has changed."""
        # A row without a count stands for itself, so these two may come and go.
        own = {slot: column for slot, column in batch.columns.items() if slot not in (COUNT, RMS_WEIGHT)}
        shapes = {slot: _array_of(column).shape[1:] for slot, column in own.items()}
        if self.shapes:
            self._check_shapes(shapes, own)
            own = self._in_order(own)
        fresh = {
            slot: [value for value in column.values.values if value not in self.codes.get(slot, ())]
            for slot, column in own.items()
            if isinstance(column.values, Categorical)
        }
        if not self.shapes or any(map(fresh.get, LABELLED)):
            self._check_classes(own, class_spec)
        for slot, values in fresh.items():
            if slot.role == "by":
                check_segment_count(len(self.codes.get(slot, ())) + len(values), [slot.name])
        extremes = {slot: self._extremes(slot, own[slot]) for slot in own if slot.role in ("score", "proba")}
        block = {slot: _copy(column) for slot, column in (batch.columns | own).items() if slot not in fresh}

        if not self.shapes:
            self.shapes = shapes
            self.names = {slot: names for slot, column in own.items() if (names := _names_of(column))}
        self.extremes = extremes
        for slot, values in fresh.items():
            codes, coded = self.codes.setdefault(slot, {}), own[slot].values
            codes.update({value: code for code, value in enumerate(values, len(codes))})
            block[slot] = look_up(np.array([codes[each] for each in coded.values], code_type(len(codes))), coded.codes)
        return block

    def foreseen(self, slot: Slot, class_spec: ClassSpec) -> Set[Label]:
        """The labels or keys that are sure to be admitted: those seen, those named, or one for each unnamed column."""
        seen = self.codes[slot].keys()
        if slot not in LABELLED:
            return seen
        if class_spec.labels is not None:
            return set(class_spec.labels)
        widths = [shape[0] for shape in self.shapes.values() if shape]
        if widths and not self.names and class_spec.pos_label is None and Slot("pred") not in self.codes:
            by_position = set(range(widths[0]))
            return by_position if by_position >= seen else seen
        return seen

    def batch(self, block: Block) -> Batch:
        """All the rows as a batch again."""
        columns = {}
        for slot in (*self.shapes, *(slot for slot in (COUNT, RMS_WEIGHT) if slot in block)):
            values: Any = block[slot].astype(np.int64) if slot == COUNT else block[slot]
            if slot in self.codes:
                values = Categorical(values, list(self.codes[slot]))
            elif values.ndim > 1:
                values = Matrix(values, self.names.get(slot))
            columns[slot] = Column(keyword_of(slot), values, _earlier)
        return Batch(columns)

    def _check_shapes(self, shapes: Mapping[Slot, tuple[int, ...]], columns: Mapping[Slot, Column]) -> None:
        if shapes.keys() != self.shapes.keys():
            weights = " Rows without weights can be given weights of 1." * (
                {slot.role for slot in shapes.keys() ^ self.shapes.keys()} == {"weight"}
            )
            raise InputError(
                f"These rows have {_in_words(shapes)}, but the earlier ones have {_in_words(self.shapes)}. "
                f"Give every batch the same inputs.{weights}"
            )
        for slot, shape in shapes.items():
            if shape != self.shapes[slot]:
                now, before = (f"{each[0]} columns" if each else "one column" for each in (shape, self.shapes[slot]))
                raise InputError(f"{columns[slot].name} has {now}, but had {before} before. Give every batch as many.")

    def _in_order(self, columns: dict[Slot, Column]) -> dict[Slot, Column]:
        """Matrices with their named columns in the order of the first batch."""
        orders: dict[Slot, list[int]] = {}
        for slot, shape in self.shapes.items():
            if not shape:
                continue
            now, before, positions = _names_of(columns[slot]), self.names.get(slot), tuple(range(shape[0]))
            if (now or positions) == (before or positions):
                # Unnamed multilabel outputs follow the columns of their own batch's truth.
                if now is None and TRUTH in orders:
                    orders[slot] = orders[TRUTH]
            elif now and before and set(now) == set(before):
                position = {name: index for index, name in enumerate(now)}
                orders[slot] = [position[name] for name in before]
            else:
                raise InputError(
                    f"The columns of {columns[slot].name} are {listed(now or ()) or 'unnamed'}, but were "
                    f"{listed(before or ()) or 'unnamed'} before. Name them alike in every batch."
                )
        return columns | {
            slot: columns[slot]._replace(values=Matrix(columns[slot].values.data[:, order], self.names.get(slot)))
            for slot, order in orders.items()
        }

    def _check_classes(self, columns: Mapping[Slot, Column], class_spec: ClassSpec) -> None:
        """Refuse what no later batch could put right. Which class is positive can wait for the report."""
        probe = {slot: column for slot, column in columns.items() if slot.role in ("truth", "pred", "score", "proba")}
        labelled = [slot for slot in LABELLED if slot in probe and isinstance(probe[slot].values, Categorical)]
        matrices = [slot for slot in probe if slot not in LABELLED and isinstance(probe[slot].values, Matrix)]
        if TRUTH in self.codes:
            earlier = {slot: self._earlier_labels(slot, probe[slot], every=bool(matrices)) for slot in labelled}
            find_labels([earlier[TRUTH], *(probe[slot] for slot in labelled)])
            probe |= join_batches([Batch({slot: probe[slot] for slot in labelled}), Batch(earlier)]).columns
        if TRUTH in labelled and matrices and class_spec.labels is None:
            (slot,), found = matrices, len(union(probe[each].values.values for each in labelled))
            width = probe[slot].values.data.shape[1]
            by_position = _names_of(probe[slot]) in (None, tuple(range(width)))
            if by_position and found < width and (class_spec.pos_label is None or width == 2):
                del probe[slot]  # its other classes may yet come
        classes = find_classes(Batch(probe), class_spec._replace(binary=False, symmetric=True, provisional=True))
        bind_rows(Batch(probe).take(np.arange(1)), classes, ordered=class_spec.labels is not None)

    def _earlier_labels(self, slot: Slot, now: Column, *, every: bool) -> Column:
        """Stand-ins for the earlier rows. Three labels tell that there are many, unless each needs a column."""
        codes = self.codes[slot]
        labels = list(islice(codes, None if every or len(codes) + len(now.values.values) > MAX_CLASSES else 3))
        # The rarest label is blamed for being a third class, and that must be one of the new rows'.
        repeats = 2 * len(now.values.codes) + 1 if len(labels) <= 2 else 1
        rows = np.arange(len(labels), dtype=code_type(len(labels))).repeat(repeats)
        return Column(f"The earlier {keyword_of(slot)}", Categorical(rows, labels), _earlier)

    def _extremes(self, slot: Slot, column: Column) -> Array:
        scores = _array_of(column)
        # Only integers can be too large for the type that they will share.
        ends = np.zeros(2, scores.dtype) if scores.dtype.kind == "f" else np.array([scores.min(), scores.max()])
        before = self.extremes.get(slot, ends)
        if before.dtype.kind == "f" and before.dtype == ends.dtype:
            return ends
        both = join_batches([Batch({slot: Column(column.name, each)}) for each in (before, ends)]).columns[slot].values
        return np.array([both.min(), both.max()])


def _earlier(_: int) -> str:
    return "a row added earlier"


def _array_of(column: Column) -> Any:
    values = column.values
    return values.codes if isinstance(values, Categorical) else values.data if isinstance(values, Matrix) else values


def _copy(column: Column) -> Array:
    array = _array_of(column)
    return np.array(array if isinstance(array, np.ndarray) else array.toarray(), order="C")


def _names_of(column: Column) -> tuple[Any, ...] | None:
    names = column.values.names if isinstance(column.values, Matrix) else None
    return names and tuple(map(plain_label, names))


def _in_words(slots: Iterable[Slot]) -> str:
    return ", ".join(keyword_of(slot) + f"[{slot.name!r}]" * (slot.name not in ("", "by")) for slot in slots)

"""The schema of an accumulator's batches: whether the next one fits those before it, and the codes that they share."""

from collections.abc import Hashable, Iterable, Mapping, Set
from itertools import compress, count, islice, repeat

import numpy as np

from fourfold.errors import InputError, listed
from fourfold.inputs.batch import COUNT, RMS_WEIGHT, TRUTH, WEIGHT, Batch, Slot, join_batches, join_numbers
from fourfold.inputs.binding import bind_rows
from fourfold.inputs.class_spec import ClassSpec, find_classes
from fourfold.inputs.classes import MAX_CLASSES, find_labels
from fourfold.inputs.encoding import code_type, look_up, plain_label, union
from fourfold.inputs.segments import check_segment_count
from fourfold.inputs.table import Categorical, Column, LabelColumn, Matrix, Tags, Values, array_of
from fourfold.inputs.tags import find_tags, holds_tags
from fourfold.keywords import option
from fourfold.types import Array, Label

# Some rows as bare arrays, which only their schema can read.
Block = dict[Slot, Array]
# A row without a count stands for itself, so a batch may have these columns or not.
_OPTIONAL = (COUNT, RMS_WEIGHT)


class Schema:
    """What the batches so far have in common.

    `shapes` gives each column's shape beyond the rows, `codes` the code of each label or key, `names`
    the names of a matrix's columns, and `extremes` a stand-in for each column of scores: its type and range.
    """

    def __init__(self) -> None:
        self.shapes: dict[Slot, tuple[int, ...]] = {}
        self.codes: dict[Slot, dict[Label, int]] = {}
        self.names: dict[Slot, tuple[Hashable, ...]] = {}
        self.extremes: Block = {}

    def admit(self, batch: Batch, class_spec: ClassSpec) -> Block:
        """Check that the batch fits, and copy it to the shared codes and order. A refusal changes nothing."""
        own = {slot: column for slot, column in batch.columns.items() if slot not in _OPTIONAL}
        shapes = {slot: array_of(column.values).shape[1:] for slot, column in own.items()}
        if self.shapes:
            self._check_shapes(shapes, own)
            own = self._in_order(own)
        shared = {
            slot: self._codes_of(slot, column.values)
            for slot, column in own.items()
            if isinstance(column.values, Categorical)
        }
        fresh = {slot: list(compress(own[slot].values.values, (codes < 0).tolist())) for slot, codes in shared.items()}
        if not self.shapes or any(values for slot, values in fresh.items() if slot.content == "labels"):
            self._check_classes(Batch(own), class_spec)
        for slot in batch.segment_columns:
            check_segment_count(len(self.codes.get(slot, ())) + len(fresh[slot]), [slot.name])
        extremes = {slot: self._extremes(slot, own[slot]) for slot in own if slot.holds_scores}
        block = {slot: _copy(column) for slot, column in (batch.columns | own).items() if slot not in fresh}

        if not self.shapes:
            self.shapes = shapes
            self.names = {slot: names for slot, column in own.items() if (names := _names_of(column))}
        self.extremes = extremes
        for slot, values in fresh.items():
            codes = self.codes.setdefault(slot, {})
            if values:
                shared[slot][shared[slot] < 0] = np.arange(len(codes), len(codes) + len(values))
                codes.update(zip(values, count(len(codes))))
            block[slot] = look_up(shared[slot].astype(code_type(len(codes))), own[slot].values.codes)
        return block

    def _codes_of(self, slot: Slot, coded: Categorical) -> Array:
        """The shared code of each of these values, or -1 for a new one."""
        return np.fromiter(map(self.codes.get(slot, {}).get, coded.values, repeat(-1)), np.intp, len(coded.values))

    def foreseen(self, slot: Slot, class_spec: ClassSpec) -> Set[Label]:
        """The labels or keys that are sure to be admitted: those seen, those named, or one for each unnamed column."""
        seen = self.codes[slot].keys()
        if slot.content != "labels":
            return seen
        if class_spec.labels is not None:
            return set(class_spec.labels)
        widths = [shape[0] for shape in self.shapes.values() if shape]
        only_truth = not any(each.scope == "model" for each in self.codes)
        if widths and only_truth and not self.names and class_spec.pos_label is None:
            by_position = set(range(widths[0]))
            return by_position if by_position >= seen else seen
        return seen

    def batch(self, block: Block) -> Batch:
        """Turn a block back into a batch."""
        columns = {}
        for slot in (*self.shapes, *(slot for slot in _OPTIONAL if slot in block)):
            array = block[slot].astype(np.int64) if slot == COUNT else block[slot]
            values: Values = array
            if slot in self.codes:
                values = Categorical(array, list(self.codes[slot]))
            elif array.ndim > 1:
                values = Matrix(array, self.names.get(slot))
            columns[slot] = Column(slot.keyword, values, _earlier)
        return Batch(columns)

    def _check_shapes(self, shapes: Mapping[Slot, tuple[int, ...]], columns: Mapping[Slot, Column]) -> None:
        if shapes.keys() != self.shapes.keys():
            weights = " Rows without weights can be given weights of 1." * (
                shapes.keys() ^ self.shapes.keys() == {WEIGHT}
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
        """Put the named columns of each matrix in the order of the first batch."""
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
            slot: columns[slot].holding(Matrix(columns[slot].values.data[:, order], self.names.get(slot)))
            for slot, order in orders.items()
        }

    def _check_classes(self, batch: Batch, class_spec: ClassSpec) -> None:
        """Refuse what no later batch could put right. Which class is positive can wait for the report."""
        probe = batch.label_columns | batch.score_columns
        if self._holds_tags(batch, class_spec):
            return
        labelled = [slot for slot, column in probe.items() if isinstance(column.values, Categorical)]
        matrices = [slot for slot, column in batch.score_columns.items() if isinstance(column.values, Matrix)]
        if TRUTH in self.codes:
            earlier = {slot: self._earlier_labels(slot, probe[slot], every=bool(matrices)) for slot in labelled}
            find_labels([earlier[TRUTH], *(probe[slot] for slot in labelled)])
            probe |= join_batches([Batch({slot: probe[slot] for slot in labelled}), Batch(earlier)]).columns
        if TRUTH in labelled and matrices and class_spec.labels is None:
            (slot,), found = matrices, len(union(probe[each].values.values for each in labelled))
            matrix = probe[slot].values
            if not matrix.is_named and found < matrix.width and (class_spec.pos_label is None or matrix.width == 2):
                del probe[slot]  # its other classes may yet come
        classes = find_classes(Batch(probe), class_spec._replace(binary=False, symmetric=True, provisional=True))
        bind_rows(Batch(probe).take(np.arange(1)), classes, ordered=class_spec.labels is not None)

    def _holds_tags(self, batch: Batch, class_spec: ClassSpec) -> bool:
        """Whether the rows are sets of tags, as the earlier ones must then be. Any tag may yet come, unless named."""
        truth = batch.columns[TRUTH]
        if TRUTH in self.codes and holds_tags(truth) != isinstance(next(iter(self.codes[TRUTH])), Tags):
            raise InputError(
                "Some batches hold sets of tags and others single labels. Give every row a set, or pass "
                f"{option('task', 'multilabel')}."
            )
        if holds_tags(truth) and class_spec.labels is not None:
            find_tags(list(batch.label_columns.values()), [], class_spec.labels)
        return holds_tags(truth)

    def _earlier_labels(self, slot: Slot, now: LabelColumn, *, every: bool) -> LabelColumn:
        """Stand-ins for the earlier rows. Three labels tell that there are many, unless each needs a column."""
        codes = self.codes[slot]
        labels = list(islice(codes, None if every or len(codes) + len(now.values.values) > MAX_CLASSES else 3))
        # The rarest label is blamed for being a third class, and that must be one of the new rows'.
        repeats = 2 * len(now.values.codes) + 1 if len(labels) <= 2 else 1
        rows = np.arange(len(labels), dtype=code_type(len(labels))).repeat(repeats)
        return Column(f"The earlier {slot.keyword}", Categorical(rows, labels), _earlier)

    def _extremes(self, slot: Slot, column: Column) -> Array:
        """The lowest and highest score so far, in the type that they share."""
        scores = array_of(column.values)
        # Only integers can be too large for the type that they will share.
        ends = np.zeros(2, scores.dtype) if scores.dtype.kind == "f" else np.array([scores.min(), scores.max()])
        before = self.extremes.get(slot, ends)
        if before.dtype.kind == "f" and before.dtype == ends.dtype:
            return ends
        both = join_numbers([before, ends], column.name)
        return np.array([both.min(), both.max()])


def _earlier(_: int) -> str:
    return "a row added earlier"


def _copy(column: Column) -> Array:
    array = array_of(column.values)
    if isinstance(array, np.ndarray):
        return np.array(array, order="C")
    sparse = array.copy()
    sparse.eliminate_zeros()  # a state file lists only the labels that a row has
    return sparse


def _names_of(column: Column) -> tuple[Hashable, ...] | None:
    names = column.values.names if isinstance(column.values, Matrix) else None
    return names and tuple(map(plain_label, names))


def _in_words(slots: Iterable[Slot]) -> str:
    return ", ".join(slot.keyword + f"[{slot.name!r}]" * (slot.name not in ("", slot.keyword)) for slot in slots)

"""A series of batches: whether the next one fits those before it, and the codes that they share."""

from collections.abc import Iterable, Mapping, Set
from itertools import islice
from typing import Any

import numpy as np

from fourfold.errors import InputError, listed
from fourfold.inputs.batch import COUNT, RMS_WEIGHT, TRUTH, Batch, Role, join_batches
from fourfold.inputs.binding import Naming, bind_rows, find_classes
from fourfold.inputs.classes import MAX_CLASSES, find_labels
from fourfold.inputs.encoding import code_type, look_up, plain_label, union
from fourfold.inputs.segments import check_segment_count
from fourfold.inputs.table import Coded, Column, Matrix
from fourfold.types import Array, Label

LABELLED = (TRUTH, Role("pred"))
_KEYWORDS = {"truth": "y_true", "pred": "y_pred", "score": "y_score", "proba": "y_proba", "weight": "sample_weight"}

Block = dict[Role, Array]


def keyword_of(role: Role) -> str:
    return _KEYWORDS.get(role.part, role.part)


class Series:
    """What the batches so far have in common. Blocks of bare arrays hold their rows.

    `shapes` gives each column's shape beyond the rows, `codes` the code of each label or key, `names`
    the names of a matrix's columns, and `extremes` a stand-in for each column of scores: its type and range.
    """

    def __init__(self) -> None:
        self.shapes: dict[Role, tuple[int, ...]] = {}
        self.codes: dict[Role, dict[Label, int]] = {}
        self.names: dict[Role, tuple[Any, ...]] = {}
        self.extremes: Block = {}

    def admit(self, batch: Batch, naming: Naming) -> Block:
        """A copy of the batch's rows in the shared codes and order. If it is refused, nothing has changed."""
        # A row without a count stands for itself, so these two may come and go.
        own = {role: column for role, column in batch.columns.items() if role not in (COUNT, RMS_WEIGHT)}
        shapes = {role: _array_of(column).shape[1:] for role, column in own.items()}
        if self.shapes:
            self._check_shapes(shapes, own)
            own = self._in_order(own)
        fresh = {
            role: [value for value in column.values.values if value not in self.codes.get(role, ())]
            for role, column in own.items()
            if isinstance(column.values, Coded)
        }
        if not self.shapes or any(map(fresh.get, LABELLED)):
            self._check_classes(own, naming)
        for role, values in fresh.items():
            if role.part == "by":
                check_segment_count(len(self.codes.get(role, ())) + len(values), [role.name])
        extremes = {role: self._extremes(role, own[role]) for role in own if role.part in ("score", "proba")}
        block = {role: _copy(column) for role, column in (batch.columns | own).items() if role not in fresh}

        if not self.shapes:
            self.shapes = shapes
            self.names = {role: names for role, column in own.items() if (names := _names_of(column))}
        self.extremes = extremes
        for role, values in fresh.items():
            codes, coded = self.codes.setdefault(role, {}), own[role].values
            codes.update({value: code for code, value in enumerate(values, len(codes))})
            block[role] = look_up(np.array([codes[each] for each in coded.values], code_type(len(codes))), coded.codes)
        return block

    def foreseen(self, role: Role, naming: Naming) -> Set[Label]:
        """The labels or keys that are sure to be admitted: those seen, those named, or one for each unnamed column."""
        seen = self.codes[role].keys()
        if role not in LABELLED:
            return seen
        if naming.labels is not None:
            return set(naming.labels)
        widths = [shape[0] for shape in self.shapes.values() if shape]
        if widths and not self.names and naming.pos_label is None and Role("pred") not in self.codes:
            by_position = set(range(widths[0]))
            return by_position if by_position >= seen else seen
        return seen

    def batch(self, block: Block) -> Batch:
        """All the rows as a batch again."""
        columns = {}
        for role in (*self.shapes, *(role for role in (COUNT, RMS_WEIGHT) if role in block)):
            values: Any = block[role].astype(np.int64) if role == COUNT else block[role]
            if role in self.codes:
                values = Coded(values, list(self.codes[role]))
            elif values.ndim > 1:
                values = Matrix(values, self.names.get(role))
            columns[role] = Column(keyword_of(role), values, _earlier)
        return Batch(columns)

    def _check_shapes(self, shapes: Mapping[Role, tuple[int, ...]], columns: Mapping[Role, Column]) -> None:
        if shapes.keys() != self.shapes.keys():
            weights = " Rows without weights can be given weights of 1." * (
                {role.part for role in shapes.keys() ^ self.shapes.keys()} == {"weight"}
            )
            raise InputError(
                f"These rows have {_in_words(shapes)}, but the earlier ones have {_in_words(self.shapes)}. "
                f"Give every batch the same inputs.{weights}"
            )
        for role, shape in shapes.items():
            if shape != self.shapes[role]:
                now, before = (f"{each[0]} columns" if each else "one column" for each in (shape, self.shapes[role]))
                raise InputError(f"{columns[role].name} has {now}, but had {before} before. Give every batch as many.")

    def _in_order(self, columns: dict[Role, Column]) -> dict[Role, Column]:
        """Matrices with their named columns in the order of the first batch."""
        orders: dict[Role, list[int]] = {}
        for role, shape in self.shapes.items():
            if not shape:
                continue
            now, before, positions = _names_of(columns[role]), self.names.get(role), tuple(range(shape[0]))
            if (now or positions) == (before or positions):
                # Unnamed multilabel outputs follow the columns of their own batch's truth.
                if now is None and TRUTH in orders:
                    orders[role] = orders[TRUTH]
            elif now and before and set(now) == set(before):
                position = {name: index for index, name in enumerate(now)}
                orders[role] = [position[name] for name in before]
            else:
                raise InputError(
                    f"The columns of {columns[role].name} are {listed(now or ()) or 'unnamed'}, but were "
                    f"{listed(before or ()) or 'unnamed'} before. Name them alike in every batch."
                )
        return columns | {
            role: columns[role]._replace(values=Matrix(columns[role].values.data[:, order], self.names.get(role)))
            for role, order in orders.items()
        }

    def _check_classes(self, columns: Mapping[Role, Column], naming: Naming) -> None:
        """Refuse what no later batch could put right. Which class is positive can wait for the report."""
        probe = {role: column for role, column in columns.items() if role.part in ("truth", "pred", "score", "proba")}
        labelled = [role for role in LABELLED if role in probe and isinstance(probe[role].values, Coded)]
        matrices = [role for role in probe if role not in LABELLED and isinstance(probe[role].values, Matrix)]
        if TRUTH in self.codes:
            earlier = {role: self._earlier_labels(role, probe[role], every=bool(matrices)) for role in labelled}
            find_labels([earlier[TRUTH], *(probe[role] for role in labelled)])
            probe |= join_batches([Batch({role: probe[role] for role in labelled}), Batch(earlier)]).columns
        if TRUTH in labelled and matrices and naming.labels is None:
            (role,), found = matrices, len(union(probe[each].values.values for each in labelled))
            width = probe[role].values.data.shape[1]
            by_position = _names_of(probe[role]) in (None, tuple(range(width)))
            if by_position and found < width and (naming.pos_label is None or width == 2):
                del probe[role]  # its other classes may yet come
        classes = find_classes(Batch(probe), naming._replace(two=False, symmetric=True))
        bind_rows(Batch(probe).take(np.arange(1)), classes, ordered=naming.labels is not None)

    def _earlier_labels(self, role: Role, now: Column, *, every: bool) -> Column:
        """Stand-ins for the earlier rows. Three labels tell that there are many, unless each needs a column."""
        codes = self.codes[role]
        labels = list(islice(codes, None if every or len(codes) + len(now.values.values) > MAX_CLASSES else 3))
        # The rarest label is blamed for being a third class, and that must be one of the new rows'.
        repeats = 2 * len(now.values.codes) + 1 if len(labels) <= 2 else 1
        rows = np.arange(len(labels), dtype=code_type(len(labels))).repeat(repeats)
        return Column(f"The earlier {keyword_of(role)}", Coded(rows, labels), _earlier)

    def _extremes(self, role: Role, column: Column) -> Array:
        scores = _array_of(column)
        # Only integers can be too large for the type that they will share.
        ends = np.zeros(2, scores.dtype) if scores.dtype.kind == "f" else np.array([scores.min(), scores.max()])
        before = self.extremes.get(role, ends)
        if before.dtype.kind == "f" and before.dtype == ends.dtype:
            return ends
        both = join_batches([Batch({role: Column(column.name, each)}) for each in (before, ends)]).columns[role].values
        return np.array([both.min(), both.max()])


def _earlier(_: int) -> str:
    return "a row added earlier"


def _array_of(column: Column) -> Any:
    values = column.values
    return values.codes if isinstance(values, Coded) else values.data if isinstance(values, Matrix) else values


def _copy(column: Column) -> Array:
    array = _array_of(column)
    return np.array(array if isinstance(array, np.ndarray) else array.toarray(), order="C")


def _names_of(column: Column) -> tuple[Any, ...] | None:
    names = column.values.names if isinstance(column.values, Matrix) else None
    return names and tuple(map(plain_label, names))


def _in_words(roles: Iterable[Role]) -> str:
    return ", ".join(keyword_of(role) + f"[{role.name!r}]" * (role.name not in ("", "by")) for role in roles)

"""Labels, accepted and refused as scikit-learn does."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import numpy as np

from fourfold.errors import InputError, listed, quoted
from fourfold.inputs.arrays import library_of
from fourfold.inputs.encoding import as_flags, encode, flags_of, number_objects, plain_label, recode
from fourfold.inputs.table import Categorical
from fourfold.sklearn.arrays import is_sparse, unwrapped
from fourfold.sklearn.options import ArgumentError, refusal
from fourfold.threads import BLOCK
from fourfold.types import Array, ArrayLike, Label


class Target(NamedTuple):
    """One label a row, as codes into `values`; `kind` is the NumPy kind that the labels came in.

    For multilabel rows `codes` is the matrix: of booleans, unless it holds numbers other than 0 and 1.
    """

    codes: Any
    values: Sequence[Any]
    kind: str = "i"

    @property
    def rows(self) -> int:
        return int(self.codes.shape[0])

    @property
    def multilabel(self) -> bool:
        return bool(self.codes.ndim == 2)

    def indicators(self) -> Any:
        return self.codes if self.codes.dtype.kind == "b" else self.codes != 0

    def flags(self, label: Any) -> Array:
        return flags_of(Categorical(self.codes, self.values), label)

    def among(self, classes: Sequence[Label]) -> Array:
        """Return each row's position in `classes`."""
        try:
            return recode(Categorical(self.codes, self.values), classes)
        except KeyError as missing:
            raise InputError(f"y_true holds {quoted(missing.args[0])}, which labels lacks. Add it.") from None


def read_target(values: ArrayLike, name: str = "y_true", *, sparse: bool = False) -> Target:
    """Check and encode labels, or a multilabel matrix, which may be `sparse`."""
    if sparse and is_sparse(values) and values.shape[-1] > 1 < values.ndim:
        return _sparse_indicators(values, name)
    if isinstance(values, list) and values and type(values[0]) is str:
        with suppress(TypeError):  # lists among the labels are refused below
            coded = number_objects(values)  # without the copy into an array, which takes half as long again
            if all(type(value) is str for value in coded.values):
                return Target(*coded, "U")
    found = unwrapped(values, name)
    if isinstance(found, Categorical):
        kind = np.asarray(found.values[:1]).dtype.kind
        return _checked(encode(found), name, _kind_as_read(values, kind) if kind == "b" else kind)
    if found.ndim == 2:
        return Target(_indicators(found, name), range(found.shape[1]))
    kind = found.dtype.kind
    if kind in "biu":
        return Target(*encode(found), kind if found is values else _kind_as_read(values, kind))
    if kind == "f":
        return Target(*encode(_whole(found, name)), kind)
    if kind == "c" or isinstance(found[0], bytes):
        raise ArgumentError(f"{name} holds {quoted(found[0])}. Give labels as text or as whole numbers.")
    try:
        coded = encode(found)
    except TypeError:
        raise InputError(f"{name} holds lists. For several labels a row, give a matrix of 0 and 1.") from None
    if kind == "O" and not all(isinstance(value, str) for value in coded.values):
        # A list takes the one type that NumPy finds for it.
        if isinstance(values, (list, tuple)) and (uniform := np.asarray(values)).dtype.kind != "O":
            return read_target(uniform, name)
        stray = next(value for value in coded.values if not isinstance(value, str))
        raise ArgumentError(f"{name} holds Python objects, and {quoted(stray)} is not text. Give it a single type.")
    return _checked(coded, name, kind)


def read_classes(values: ArrayLike, name: str = "y_true") -> Target:
    """Check and encode labels, of which each row must have one."""
    target = read_target(values, name)
    if target.multilabel:
        raise InputError(f"{name} has {len(target.values)} columns. This metric takes one label for each row.")
    return target


def read_labels(labels: ArrayLike) -> list[Any]:
    """Return the `labels` argument as a list, in the order given."""
    if (array := np.asarray(labels)).ndim == 0:
        raise refusal("labels", labels, "a list or an array")
    return list(map(plain_label, array.ravel().tolist() if array.dtype.kind in "biuU" else array.ravel()))


def column_classes(truth: Target, labels: ArrayLike, scores: Array, name: str) -> list[Any]:
    """Return the class of each column of scores: the labels given, else those found, in sorted order."""
    classes = sorted(truth.values) if labels is None else read_labels(labels)
    if labels is not None and classes != sorted(set(classes)):
        raise InputError(f"labels is {listed(classes)}. Give each label once, in sorted order, as the columns are.")
    check_columns(classes, scores, name)
    return classes


def check_columns(classes: Sequence[Label], scores: Array, name: str) -> None:
    """Refuse scores without a column for each class. A single column stands for two."""
    if len(classes) != (2 if scores.ndim == 1 else scores.shape[1]):
        raise InputError(
            f"{name} has shape {scores.shape}, which does not suit the classes {listed(classes)}. Give a column "
            "for each class, and name them all in labels if y_true lacks some."
        )


def unnamed_positive(values: Sequence[Any]) -> InputError:
    return InputError(f"y_true holds {listed(sorted(values))}. Say which is positive with pos_label.")


def _kind_as_read(values: ArrayLike, kind: str) -> str:
    """Return the kind that scikit-learn sees: it reads pandas' own integer and boolean types as floats."""
    return "f" if library_of(getattr(values, "dtype", None)) == "pandas" else kind


def _checked(coded: Categorical, name: str, kind: str) -> Target:
    text = isinstance(coded.values[0], str)
    for value in coded.values:
        if not isinstance(value, str if text else int):
            raise InputError(f"{name} holds {quoted(value)}. Give labels that are all text or all whole numbers.")
    return Target(*coded, kind)


def _whole(array: Array, name: str) -> Array:
    with np.errstate(invalid="ignore"):
        whole = array.astype(np.int64)
    if (wrong := whole != array).any():
        raise InputError(
            f"{name} holds {array[wrong][0]}, which is not a label. Give whole numbers or text; "
            "turn scores into labels with a threshold."
        )
    return whole


def _indicators(cells: Array, name: str) -> Array:
    if cells.dtype.kind in "biuf":
        order: Literal["C", "F"] = "F" if cells.flags.f_contiguous else "C"
        flat = cells.ravel(order)
        if (flags := as_flags(flat)) is not None:
            return flags.reshape(cells.shape, order=order)
        if len(encode(_whole(flat, name) if cells.dtype.kind == "f" else flat).values) <= 2:
            return cells
    raise InputError(f"{name} has several columns, so it must be multilabel. Give a matrix of 0 and 1.")


def _sparse_indicators(values: Any, name: str) -> Target:
    from scipy.sparse import csr_array

    rows, width = values.shape
    if rows * width <= BLOCK // 2:  # less work than SciPy's overhead
        return read_target(values.toarray(), name)
    matrix = csr_array(values)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    if matrix.nnz:
        cells = _indicators(matrix.data, name)
        if cells.dtype.kind != "b":
            _indicators(np.append(cells, 0), name)  # the cells left out hold one of the two values
        matrix = csr_array((cells, matrix.indices, matrix.indptr), matrix.shape)
    # Dense counting is much faster, and worth it while the copy takes about the memory of the original.
    return Target(matrix.toarray() if rows * width * matrix.dtype.itemsize <= 16 * matrix.nnz else matrix, range(width))

"""Lists, arrays, series and tensors to NumPy, without importing the libraries that made them."""

import struct
import sys
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from fourfold.errors import InputError
from fourfold.forks import polars_is_unsafe
from fourfold.inputs.encoding import clean_booleans
from fourfold.inputs.table import Categorical, Column, Matrix, Values
from fourfold.keywords import option
from fourfold.threads import BLOCK, map_blocks
from fourfold.types import Array, ArrayLike

_SAMPLE = 4096


class UnevenRows(InputError):
    """Nested lists differ in length, so they make no array."""


class Plain(NamedTuple):
    """Values free of their library. `null_mask` marks the rows that it held as null or masked."""

    values: Values
    null_mask: Array | None = None


def library_of(values: object) -> str:
    """The name of the package that defines the values' type."""
    return _library(type(values))  # type: ignore[arg-type]


@lru_cache(256)
def _library(kind: type) -> str:
    # A user's subclass of a frame still belongs to the frame's library.
    names = [base.__module__.partition(".")[0] for base in kind.__mro__]
    return next((name for name in names if name in _SERIES_READERS), names[0])


def is_frame(values: object) -> bool:
    """Whether this is a pandas, Polars or Arrow table."""
    return library_of(values) in _SERIES_READERS and len(getattr(values, "shape", ())) == 2


def to_plain(values: ArrayLike, name: str) -> Plain:
    """Convert one value a row to an array or to codes, and several values a row to a `Matrix`."""
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.isbuiltin == 1:
        return Plain(clean_booleans(values) if values.dtype.kind == "b" else values)
    if isinstance(values, (Categorical, Matrix)):
        return Plain(values)
    if isinstance(values, np.ma.MaskedArray):
        masked = np.ma.getmaskarray(values)
        return Plain(_shaped(values.data, name), masked if masked.ndim < 2 else np.asarray(masked.any(axis=1)))
    if isinstance(values, np.ndarray):
        return Plain(_shaped(np.asarray(values), name))
    if isinstance(values, Mapping):
        return _side_by_side(values, name)
    library = library_of(values)
    if library == "scipy":
        from scipy.sparse import csr_array

        return Plain(Matrix(csr_array(values)) if values.shape[-1] > 1 < values.ndim else values.toarray().ravel())
    if library in _SERIES_READERS:
        if is_frame(values):
            return _side_by_side(frame_columns(values), name)
        if not hasattr(values, "__len__"):
            raise InputError(f"{name} is a {type(values).__name__}, which holds no rows yet. Give a column of values.")
        if (matrix := lists_as_matrix(values)) is not None:
            return Plain(_shaped(matrix, name))
        plain = _SERIES_READERS[library](values, sys.modules[library])
        if plain is not None:
            own, null_mask = plain
            return Plain(_shaped(own, name), null_mask) if isinstance(own, np.ndarray) else plain
        values = values.to_pylist() if library == "pyarrow" else values.to_list()
    return Plain(_shaped(to_numpy(values, name), name))


def lists_as_matrix(series: ArrayLike) -> Array | None:
    """A Polars column of equally long lists of floats without nulls, as a matrix. None for anything else."""
    if library_of(series) != "polars" or not hasattr(getattr(series, "dtype", None), "inner") or polars_is_unsafe():
        return None
    if not series.dtype.inner.is_float() or not len(series) or series.null_count():
        return None
    if (width := getattr(series.dtype, "size", None)) is None:
        lengths = series.list.len()
        if (width := lengths.min()) != lengths.max():
            return None
    flat = series.reshape((-1,)) if width else None
    return None if flat is None or flat.null_count() else np.asarray(flat.to_numpy()).reshape(-1, width)


def frame_columns(frame: Any) -> dict[Any, ArrayLike]:
    """The columns of a pandas, Polars or Arrow table, by name."""
    import narwhals.stable.v2 as nw

    if type(frame).__name__ == "RecordBatch":
        frame = sys.modules["pyarrow"].table(frame)
    try:
        wrapped = nw.from_native(frame, eager_only=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"The data frame repeats a column name. Rename one. {error}") from None
    return {column.name: column.to_native() for column in wrapped.iter_columns()}


def check_same_index(columns: Iterable[Column]) -> None:
    """Refuse pandas inputs whose indexes differ, since rows pair by position."""
    indexed = [
        (column.name, part.index)
        for column in columns
        if type(column.values) is not np.ndarray
        for part in (column.values.values() if isinstance(column.values, Mapping) else [column.values])
        if library_of(part) == "pandas" and hasattr(part, "iloc")
    ]
    for name, index in indexed[1:]:
        if len(index) == len(indexed[0][1]) and not index.equals(indexed[0][1]):
            raise InputError(
                f"{indexed[0][0]} and {name} have different pandas indexes, so their rows may not pair up. "
                "Align them with .reindex(), or pass .to_numpy() to pair them by position."
            )


def to_numpy(values: ArrayLike, name: str) -> Array:
    """Convert a tensor, an array of another library or nested lists, whatever the shape."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        # NumPy has no bfloat16; float32 holds every narrower float exactly.
        return np.asarray((values.float() if values.is_floating_point() and values.itemsize < 4 else values).numpy())
    if library_of(values) == "cupy":
        return np.asarray(values.get())
    if hasattr(values, "__array__"):
        return np.asarray(values)
    if isinstance(values, str):
        raise InputError(f"{name} is the text {values!r}. To name a column, pass data= too.")
    if isinstance(values, Set | bytes) or not isinstance(values, Iterable):
        raise InputError(f"{name} is a {type(values).__name__}. Give a list or an array with a value for each row.")
    values = values if isinstance(values, list) else list(values)
    if values and (hasattr(values[0], "detach") or library_of(values[0]) == "cupy"):  # gathered one by one in a loop
        values = [to_numpy(each, name) if hasattr(each, "device") else each for each in values]
    if values and isinstance(values[0], str):
        return np.fromiter(values, object, len(values))
    try:
        array = _from_list(values)
    except ValueError:
        raise UnevenRows(
            f"The rows of {name} differ in length. Give each row the same number of values; flatten sequences of "
            f"labels, or say what they are with {option('task', 'multiclass')} or {option('task', 'multilabel')}."
        ) from None
    # NumPy would write numbers as text beside text, and round large integers beside floats.
    inexact = array.dtype.kind == "f" and array.size and np.fmax.reduce(abs(array), axis=None) >= 2**53
    return np.array(values, object) if array.dtype.kind in "US" or inexact else array


def _from_list(values: list[Any]) -> Array:
    """Convert a list. The standard library reads floats and small integers several times as fast as NumPy."""
    first = type(values[0]) if values else None
    with suppress(TypeError, ValueError, struct.error):
        if first is float:
            return _packed(values)
        if first is int or first is bool:
            small = np.frombuffer(bytearray(values), np.uint8)
            return small.view(bool) if first is bool and small.max() <= 1 else small
    return np.asarray(values)


def _packed(floats: list[Any]) -> Array:
    """Pack floats into an array, a block at a time because each call first copies its arguments."""
    if len(floats) <= BLOCK:
        return np.frombuffer(struct.Struct(f"{len(floats)}d").pack(*floats))
    array, step = np.empty(len(floats)), BLOCK // 8
    for start in range(0, len(floats), step):
        array[start : start + step] = _packed(floats[start : start + step])
    return array


def _shaped(array: Array, name: str) -> Array | Matrix:
    """The array in the machine's own representation, as a vector or a `Matrix`."""
    if array.dtype.kind == "b":
        array = clean_booleans(array)
    elif not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if array.dtype.type.__module__ == "ml_dtypes":  # JAX's bfloat16 and its kin
        array = array.astype(np.float32)
    if array.ndim == 1:
        return array
    if array.ndim != 2 or not array.shape[1]:
        raise InputError(f"{name} has shape {array.shape}. Give one value for each row, or one column a class.")
    return array[:, 0] if array.shape[1] == 1 else Matrix(array)


def _side_by_side(columns: Mapping[Any, ArrayLike], name: str) -> Plain:
    parts = [to_plain(values, f"{name}[{key!r}]") for key, values in columns.items()]
    if len(parts) == 1:
        return parts[0]
    arrays = [part.values.decoded() if isinstance(part.values, Categorical) else part.values for part in parts]
    flat = [array for array in arrays if isinstance(array, np.ndarray)]
    if len(flat) < len(arrays) or len({len(array) for array in flat}) != 1:
        raise InputError(f"{name} must hold columns of one length, with one value for each row.")
    null_mask = [part.null_mask for part in parts if part.null_mask is not None]
    return Plain(Matrix(np.stack(flat).T, tuple(columns)), np.any(null_mask, axis=0) if null_mask else None)


def _with_nulls(codes: Array, values: list[Any]) -> Plain:
    """Wrap a library's own codes, in which -1 marks a null."""
    if not len(codes) or codes.min() >= 0:
        return Plain(Categorical(codes, values))
    return Plain(Categorical(np.maximum(codes, 0), values or [0]), codes < 0)


def _from_pandas(series: Any, pandas: Any) -> Plain | None:
    dtype = series.dtype
    if isinstance(dtype, np.dtype | pandas.SparseDtype):
        array = series.to_numpy()
        return None if dtype.kind == "O" and len(array) and np.ndim(array[0]) else Plain(array)
    if isinstance(dtype, pandas.CategoricalDtype):
        return _with_nulls(getattr(series, "array", series).codes, dtype.categories.tolist())
    if dtype.type is list:
        return None
    if dtype.kind in "biuf":
        array = series.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return Plain(array, np.asarray(series.isna()))
    codes, values = series.factorize()
    return _with_nulls(codes, values.tolist())


def _from_polars(series: Any, polars: Any) -> Plain | None:
    dtype = series.dtype
    if str(dtype).endswith("Int128"):
        return None
    is_number = dtype.is_float() or dtype.is_integer() or dtype == polars.Boolean
    if (series.null_count() or not is_number) and polars_is_unsafe():
        return None  # it is read as a list, which needs none of the threads that the fork lost
    null_mask = series.is_null().to_numpy() if series.null_count() else None
    if is_number:
        return Plain((series if null_mask is None else series.fill_null(strategy="zero")).to_numpy(), null_mask)
    if dtype not in (polars.String, polars.Categorical, polars.Enum):
        return None
    # A sample nearly always shows every label, and finding them in all rows would take half as long again.
    sample = series.gather_every(len(series) // _SAMPLE) if len(series) > 4 * _SAMPLE else series
    if sample is not series and sample.n_unique() > _SAMPLE // 64:
        sample = series
    if (coded := _polars_codes(series, sample, polars)) is None:
        coded = _polars_codes(series, series, polars)
    assert coded is not None
    return Plain(coded, null_mask)


def _polars_codes(series: Any, sample: Any, polars: Any) -> Categorical | None:
    """Encode text by the values in a sample of it. None if it has others."""
    values = [each for each in sample.unique().to_list() if each is not None] or [""]
    known = polars.Enum(values)
    parts = map_blocks(lambda rows: series[rows].cast(known, strict=False).to_physical(), len(series))
    if sum(part.null_count() for part in parts) > series.null_count():
        return None
    return Categorical(
        np.concatenate([(part.fill_null(0) if part.null_count() else part).to_numpy() for part in parts]), values
    )


def _from_arrow(array: Any, arrow: Any) -> Plain | None:
    kind, types = array.type, arrow.types
    if types.is_nested(kind) or types.is_null(kind) or isinstance(kind, arrow.BaseExtensionType):
        return None
    if types.is_floating(kind) or types.is_integer(kind) or types.is_boolean(kind):
        if not array.null_count:
            return Plain(np.asarray(array))
        return Plain(np.asarray(array.fill_null(arrow.scalar(0).cast(kind))), np.asarray(array.is_null()))
    encoded = arrow.chunked_array(array if hasattr(array, "chunks") else [array]).dictionary_encode().combine_chunks()
    return _with_nulls(np.asarray(encoded.indices.cast("int32").fill_null(-1)), encoded.dictionary.to_pylist())


_SERIES_READERS = {"pandas": _from_pandas, "polars": _from_polars, "pyarrow": _from_arrow}

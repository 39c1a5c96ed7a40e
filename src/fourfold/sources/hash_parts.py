"""Partitioning a table's rows by the hash of their id, through a temporary file, so that each part fits in memory."""

import math
import pickle
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from fourfold.sources.spill import Spill
from fourfold.summaries.aggregate import split_rows
from fourfold.types import Array

_MOST_PARTS_A_SPLIT = 256


class _Numbers(NamedTuple):
    """Numbers without nulls. NumPy stores and joins the many small pieces far faster than Polars does.

    Wide integers are kept as their distance from `base`, in a narrower type.
    """

    values: Array
    base: int | None = None

    def restored(self) -> Array:
        return self.values if self.base is None else np.add(self.values, self.base, dtype=np.int64)


# Some rows of a table, by column.
_Piece = dict[str, _Numbers | pl.Series]


def hash_parts(frames: Iterator[pl.DataFrame], count: int, cells_a_split: int, spill: Spill) -> Iterator[pl.DataFrame]:
    """Yield at least `count` parts, which keep the rows' order. An id is in the same part of any table."""
    if count == 1:
        yield _concatenated(list(frames))
        return
    # Where each part's pieces begin in the one file.
    starts: list[list[int]] = [[] for _ in range(min(count, _MOST_PARTS_A_SPLIT))]
    with spill.new_file() as file:
        for frame in _regrouped(frames, cells_a_split):
            with spill.explained():
                for own, piece in zip(starts, _pieces(frame, len(starts), seed=count), strict=True):
                    own.append(file.tell())
                    pickle.dump(piece, file, 5)
                file.flush()
        for own in starts:
            if count == len(starts):
                yield _joined([_read(file, start) for start in own])
            else:
                again = (_joined([_read(file, start)]) for start in own)
                yield from hash_parts(again, math.ceil(count / len(starts)), cells_a_split, spill)


def without_zeros(ids: pl.Series) -> pl.Series:
    """The ids as text without leading zeros."""
    return ids.cast(pl.String).str.strip_chars_start("0")


def _hashed(ids: pl.Series, seed: int) -> pl.Series:
    """A hash that is the same for a number, its text, and that with leading zeros, which can so be noticed."""
    numbers = ids.cast(pl.Int64, strict=False)
    hashes = numbers.hash(seed)
    return hashes.zip_with(numbers.is_not_null(), without_zeros(ids).hash(seed)) if numbers.has_nulls() else hashes


def _pieces(frame: pl.DataFrame, count: int, seed: int) -> Iterator[_Piece]:
    hashes = _hashed(frame["id"], seed).to_numpy()
    order, starts = split_rows(hashes.astype(np.uint32) % np.uint32(count), count)
    columns = {column.name: _in_order(column, order) for column in frame}
    for start, end in pairwise(starts.tolist()):
        yield {
            name: own[start:end] if isinstance(own, pl.Series) else _Numbers(own.values[start:end], own.base)
            for name, own in columns.items()
        }


def _in_order(column: pl.Series, order: Array) -> _Numbers | pl.Series:
    if column.has_nulls() or not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        return column.gather(order)
    values, base = column.to_numpy(), None
    if values.dtype == np.int64 and len(values) and int(values.max()) - (low := int(values.min())) < 1 << 32:
        values, base = np.subtract(values, low, out=np.empty(len(values), np.uint32), casting="unsafe"), low
    return _Numbers(values.take(order, mode="wrap"), base)


def _read(file: IO[bytes], start: int) -> _Piece:
    file.seek(start)
    piece: _Piece = pickle.load(file)  # only what this job wrote
    return piece


def _joined(pieces: Sequence[_Piece]) -> pl.DataFrame:
    return pl.DataFrame({name: _joined_column([piece[name] for piece in pieces]) for name in pieces[0]})


def _joined_column(pieces: Sequence[_Numbers | pl.Series]) -> pl.Series:
    each = [own if isinstance(own, pl.Series) else own.restored() for own in pieces]
    if all(isinstance(own, np.ndarray) and own.dtype == each[0].dtype for own in each):
        return pl.Series(np.concatenate(each))
    return _concatenated([pl.DataFrame({"values": own}) for own in each]).to_series()


def _regrouped(frames: Iterator[pl.DataFrame], least_cells: int) -> Iterator[pl.DataFrame]:
    """Concatenate small frames, so that partitioning them does not give tiny ones."""
    group: list[pl.DataFrame] = []
    cells = 0
    for frame in frames:
        group.append(frame)
        if (cells := cells + frame.height * frame.width) >= least_cells:
            yield _concatenated(group)
            group, cells = [], 0
    if group:
        yield _concatenated(group)


def _concatenated(frames: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(frames, how="vertical_relaxed", rechunk=True)

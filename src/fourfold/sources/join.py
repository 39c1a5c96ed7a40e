"""Pairing the rows of two tables, by id or by position."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import IO

import numpy as np
import polars as pl

from fourfold.errors import InputError, listed, quoted
from fourfold.inputs.table import Wanted
from fourfold.keywords import option
from fourfold.sources import names
from fourfold.sources.labels import spelling
from fourfold.sources.spill import Spill
from fourfold.sources.stack import Advance, Piece, RawColumn, StackedFiles
from fourfold.summaries.sort import sort_with_rows

_DEFAULT_MEMORY = 1 << 30
# Generous: the part being joined has to leave most of the memory to the evaluation.
_BYTES_A_ROW, _BYTES_A_CELL = 1200, 50
_MOST_PARTS_A_SPLIT = 256
# So many cells are partitioned at a time: one for each so many bytes of the limit, within these bounds.
_LIMIT_A_CELL, _FEWEST_CELLS, _MOST_CELLS = 400, 1 << 19, 1 << 22
_EXAMPLES = 3


@dataclass
class _BadRows:
    """Counts the rows of one side that have one fault, and keeps the first few as (origin, id)."""

    count: int = 0
    examples: list[tuple[int, str]] = field(default_factory=list)

    def add(self, rows: pl.DataFrame) -> None:
        self.count += rows.height
        first = rows.bottom_k(_EXAMPLES, by="origin").select("origin", pl.col("id").cast(pl.String)).rows()
        self.examples = sorted(self.examples + first)[:_EXAMPLES]


@dataclass
class _Side:
    """One of the two tables. `stem` prefixes the columns that both have; `key` is its id column, if any."""

    rows: StackedFiles
    stem: str
    key: str = ""
    unmatched: int = 0

    def describe(self, fault: _BadRows, what: str) -> str:
        ids = listed(dict.fromkeys(id_ for _, id_ in fault.examples))
        first = self.rows.place(self.key, fault.examples[0][0])
        rows = "1 row has" if fault.count == 1 else f"{fault.count:,} rows have"
        return f"In {self.rows.name}, column {quoted(self.key)}, {rows} {what}: {ids} (first at {first})."

    def frames(self, wanted: Sequence[Wanted], advance: Advance) -> Iterator[pl.DataFrame]:
        """Yield frames of each row's id and origin, and the wanted columns named by position."""
        key: Wanted = (self.key, "label")
        is_empty = True
        for piece in self.rows.pieces(list(dict.fromkeys([key, *wanted])), advance):
            ids, origins = piece[key]
            # Whole numbers stay so, since they join several times as fast as their text.
            is_whole = ids.dtype.is_integer() and ids.dtype != pl.UInt64
            ids = spelling(ids) if ids.dtype == pl.String else ids.cast(pl.Int64 if is_whole else pl.String)
            if ids.has_nulls():
                place = self.rows.place(self.key, int(origins[ids.is_null().arg_true()[0]]))
                raise InputError(f"{place}, column {quoted(self.key)}: the id is missing. Give each row one.")
            if isinstance(origins, range):
                origins = np.arange(origins.start, origins.stop)
            cells = {str(at): piece[column].values for at, column in enumerate(wanted)}
            is_empty = False
            yield pl.DataFrame({"id": ids, "origin": origins, **cells})
        if is_empty:
            raise InputError(f"{self.rows.name} has no rows under its header.")


class _Join:
    """The columns of two tables side by side. One that both have is named stem.column."""

    def __init__(self, left: _Side, right: _Side, how: str) -> None:
        self._sides = left, right
        self.name = f"{left.rows.name} joined with {right.rows.name}"
        self.estimated_rows = left.rows.estimated_rows
        self.unmatched = 0
        self._how = how
        shared = {name.casefold() for name in left.rows.columns}
        shared &= {name.casefold() for name in right.rows.columns}
        has_one_key = left.key.casefold() == right.key.casefold()
        self._owners: dict[str, tuple[_Side, str]] = {}
        self._long_names: dict[str, str] = {}
        for side in self._sides:
            for column in side.rows.columns:
                long_name = f"{side.stem}.{column}"
                name = long_name if column.casefold() in shared else column
                if has_one_key and column == side.key:
                    name = left.key
                self._owners.setdefault(name, (side, column))
                self._long_names[long_name] = name
        self.columns: Sequence[str] = list(self._owners)

    @property
    def description(self) -> str:
        left, right = self._sides
        return f"{left.rows.description} joined with {right.rows.description} {self._how}"

    def resolve(self, name: str) -> str:
        if not names.matching(name, self.columns):
            if found := names.matching(name, list(self._long_names)):
                return self._long_names[found[0]]
            if all(names.matching(name, side.rows.columns) for side in self._sides):
                choices = " or ".join(quoted(f"{side.stem}.{name}") for side in self._sides)
                raise InputError(f"Both files have a column {quoted(name)}. Say which: {choices}.")
        return names.resolve(name, self.columns, self.name)

    def stores_text(self, column: str) -> bool:
        side, name = self._owners[column]
        return side.rows.stores_text(name)

    def holds_text(self, column: str) -> bool:
        side, name = self._owners[column]
        return side.rows.holds_text(name)

    def unmatched_beside(self, column: str) -> int:
        return self._owners[column][0].unmatched

    def place(self, column: str, origin: int) -> str:
        side, name = self._owners[column]
        return side.rows.place(name, origin)

    def _by_side(self, wanted: Sequence[Wanted]) -> list[dict[Wanted, Wanted]]:
        """Split the wanted columns by side, each mapped to what its own table calls it."""
        return [
            {(name, kind): (self._owners[name][1], kind) for name, kind in wanted if self._owners[name][0] is side}
            for side in self._sides
        ]


class JoinInOrder(_Join):
    """Pairs the first row with the first, and so on. The tables must be equally long."""

    def __init__(self, stacks: tuple[StackedFiles, StackedFiles], stems: tuple[str, str]) -> None:
        left, right = map(_Side, stacks, stems)
        super().__init__(left, right, "in order")

    def pieces(self, wanted: Sequence[Wanted], advance: Advance) -> Iterator[Piece]:
        by_side = self._by_side(wanted)
        # A side with no wanted column is read all the same, to count its rows.
        streams = [
            side.rows.pieces(list(own.values()) or [(side.rows.columns[0], "label")], lambda rows: advance(rows / 2))
            for side, own in zip(self._sides, by_side, strict=True)
        ]
        pending: list[Piece] = [{}, {}]
        paired = 0
        while True:
            pending = [rest if _length(rest) else next(more, {}) for rest, more in zip(pending, streams, strict=True)]
            if not (rows := min(map(_length, pending))):
                break
            heads = [_sliced(piece, slice(rows)) for piece in pending]
            yield {name: head[stored] for head, own in zip(heads, by_side, strict=True) for name, stored in own.items()}
            pending = [_sliced(piece, slice(rows, None)) for piece in pending]
            paired += rows
        left, right = (
            paired + sum(map(_length, chain([rest], more))) for rest, more in zip(pending, streams, strict=True)
        )
        if left != right:
            hint = " If only one has a header line, add one to the other." if abs(left - right) == 1 else ""
            raise InputError(
                f"{self._sides[0].rows.name} has {left:,} rows but {self._sides[1].rows.name} has {right:,}, "
                f"so they cannot be paired in order.{hint or ' Give both the same rows, or pair them by an id.'}"
            )


def _length(piece: Piece) -> int:
    return next((len(column.origins) for column in piece.values()), 0)


def _sliced(piece: Piece, rows: slice) -> Piece:
    return {name: RawColumn(column.values[rows], column.origins[rows]) for name, column in piece.items()}


class JoinOnId(_Join):
    """Pairs the rows that have the same id. Large tables are first partitioned by id into files on disk."""

    def __init__(
        self,
        stacks: tuple[StackedFiles, StackedFiles],
        stems: tuple[str, str],
        on: str,
        drop_unmatched: bool,
        spill: Spill,
        memory_limit: int | None,
    ) -> None:
        keys = (on, on) if names.matching(on, stacks[0].columns) or "=" not in on else on.split("=", 1)
        left, right = (
            _Side(rows, stem, rows.resolve(key)) for rows, stem, key in zip(stacks, stems, keys, strict=True)
        )
        super().__init__(left, right, "on " + " = ".join(map(quoted, dict.fromkeys([left.key, right.key]))))
        self._drop_unmatched = drop_unmatched
        self._spill = spill
        # Independent of the columns wanted, so that every pass gives the rows in one order.
        row_bytes = _BYTES_A_ROW + _BYTES_A_CELL * len(self.columns)
        longest = max(left.rows.estimated_rows, right.rows.estimated_rows, 1)
        limit = memory_limit or _DEFAULT_MEMORY
        self._part_count = math.ceil(longest * row_bytes / limit)
        self._cells_a_split = min(max(limit // _LIMIT_A_CELL, _FEWEST_CELLS), _MOST_CELLS)

    def pieces(self, wanted: Sequence[Wanted], advance: Advance) -> Iterator[Piece]:
        def advance_a_third(rows: float) -> None:
            """Count a third of the work: each row is read on the left, read on the right, and paired."""
            advance(rows / 3)

        by_side = self._by_side(wanted)
        parts = [
            self._parts(side.frames(list(own.values()), advance_a_third), self._part_count)
            for side, own in zip(self._sides, by_side, strict=True)
        ]
        repeated, unmatched = (_BadRows(), _BadRows()), (_BadRows(), _BadRows())
        zeros_differ = False
        matched = 0
        for frames in map(_with_ids_alike, *parts):
            if (pairs := _pairs_by_sorting(*(frame["id"] for frame in frames))) is None:
                for frame, fault in zip(frames, repeated, strict=True):
                    if frame["id"].n_unique() < frame.height:
                        fault.add(frame.filter(~pl.col("id").is_first_distinct()))
            if any(fault.count for fault in repeated):
                continue
            if pairs is None:
                left, right = (frame.select("id").with_row_index() for frame in frames)
                pairs = left.join(right, on="id", maintain_order="left")
            matched += pairs.height
            advance_a_third(pairs.height)
            if pairs.height < max(frame.height for frame in frames):
                alone = [frame.join(pairs.select("id"), on="id", how="anti") for frame in frames]
                for frame, fault in zip(alone, unmatched, strict=True):
                    fault.add(frame)
                bare_left, bare_right = (_without_zeros(frame["id"]) for frame in alone)
                zeros_differ |= bare_left.is_in(bare_right.implode()).any()
            # After a fault the remaining parts are read only to complete the counts.
            if pairs.height and (self._drop_unmatched or not any(fault.count for fault in unmatched)):
                kept = frames[0][pairs["index"]], frames[1][pairs["index_right"]]
                yield {
                    column: RawColumn(frame[str(at)], frame["origin"].to_numpy())
                    for frame, own in zip(kept, by_side, strict=True)
                    for at, column in enumerate(own)
                }
        self._refuse(repeated, "an id that an earlier row has", "Keep one row for each id.")
        self._settle_unmatched(unmatched, matched, zeros_differ=zeros_differ)

    def _settle_unmatched(self, unmatched: Sequence[_BadRows], matched: int, *, zeros_differ: bool) -> None:
        """Count the rows without a partner if they may be dropped, and otherwise refuse any, with the likely cause."""
        if zeros_differ:
            remedy = (
                "Some differ only in leading zeros, which spreadsheets remove. "
                "Write the ids the same way in both files."
            )
        elif not matched:
            remedy = f"No id is in both files. Check the columns given to {option('on')}."
        elif self._drop_unmatched:
            for side, fault in zip(self._sides, unmatched, strict=True):
                side.unmatched = fault.count
            self.unmatched = sum(fault.count for fault in unmatched)
            return
        else:
            remedy = f"Add the missing rows, or keep only the matched ones with {option('unmatched', 'drop')}."
        self._refuse(unmatched, "an id that the other file lacks", remedy)

    def _refuse(self, faults: Sequence[_BadRows], what: str, remedy: str) -> None:
        found = [side.describe(fault, what) for side, fault in zip(self._sides, faults, strict=True) if fault.count]
        if found:
            raise InputError(" ".join([*found, remedy]))

    def _parts(self, frames: Iterator[pl.DataFrame], count: int) -> Iterator[pl.DataFrame]:
        """Hash-partition the rows into at least `count` parts, so that an id is in the same part on either side."""
        if count == 1:
            yield _concatenated(list(frames))
            return
        # Where each part's pieces lie in the one file: their offsets and sizes.
        places: list[list[tuple[int, int]]] = [[] for _ in range(min(count, _MOST_PARTS_A_SPLIT))]
        with self._spill.new_file() as file:
            for frame in _regrouped(frames, self._cells_a_split):
                part_of_row = (_hashed(frame["id"], seed=count) % len(places)).cast(pl.UInt8)
                split = frame.with_columns(part=part_of_row).partition_by("part", as_dict=True, include_key=False)
                with self._spill.explained():
                    for part, own in enumerate(places):
                        content = split.get((part,), frame.clear()).write_ipc(None).getbuffer()
                        own.append((file.tell(), file.write(content)))
                    file.flush()
            for own in places:
                yield from self._parts(_read_back(file, own), math.ceil(count / len(places)))


def _read_back(file: IO[bytes], places: Sequence[tuple[int, int]]) -> Iterator[pl.DataFrame]:
    for offset, size in places:
        file.seek(offset)
        yield pl.read_ipc(file.read(size))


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


def _with_ids_alike(left: pl.DataFrame, right: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Both frames with their ids as text, if either has them so."""
    as_text = pl.col("id").cast(pl.String)
    alike = left["id"].dtype == right["id"].dtype
    return (left, right) if alike else (left.with_columns(as_text), right.with_columns(as_text))


def _pairs_by_sorting(left: pl.Series, right: pl.Series) -> pl.DataFrame | None:
    """The positions that pair up if both sides hold the same whole numbers once each, which sorting shows quickest."""
    if left.dtype != pl.Int64 or not 0 < len(left) == len(right):
        return None
    ids = left.to_numpy(), right.to_numpy()
    orders = list(map(sort_with_rows, ids))
    if any(piece.starts is not None for piece in orders[0]):
        return None
    first, second = (np.concatenate([piece.rows for piece in own]) for own in orders)
    partner = np.empty_like(first)
    partner[first] = second
    if not np.array_equal(ids[0], ids[1].take(partner)):
        return None
    return pl.DataFrame({"index": np.arange(len(partner)), "index_right": partner})


def _hashed(ids: pl.Series, seed: int) -> pl.Series:
    """A hash that is the same for a number, its text, and that with leading zeros, which can so be noticed."""
    numbers = ids.cast(pl.Int64, strict=False)
    hashes = numbers.hash(seed)
    return hashes.zip_with(numbers.is_not_null(), _without_zeros(ids).hash(seed)) if numbers.has_nulls() else hashes


def _without_zeros(ids: pl.Series) -> pl.Series:
    return ids.cast(pl.String).str.strip_chars_start("0")

"""Pairing the rows of two tables, by id or by position."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import polars as pl

from fourfold.errors import InputError, listed, quoted
from fourfold.inputs.table import Wanted
from fourfold.keywords import option
from fourfold.sources import names
from fourfold.sources.hash_parts import hash_parts, without_zeros
from fourfold.sources.labels import spelling
from fourfold.sources.spill import Spill
from fourfold.sources.stack import Advance, Piece, RawColumn, StackedFiles
from fourfold.summaries.sort import sort_with_rows
from fourfold.threads import parallel_map
from fourfold.types import Array

_DEFAULT_MEMORY = 1 << 30
# Generous: the part being joined has to leave most of the memory to the evaluation.
_BYTES_A_ROW, _BYTES_A_CELL = 1200, 50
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
            hash_parts(
                side.frames(list(own.values()), advance_a_third), self._part_count, self._cells_a_split, self._spill
            )
            for side, own in zip(self._sides, by_side, strict=True)
        ]
        repeated, unmatched = (_BadRows(), _BadRows()), (_BadRows(), _BadRows())
        zeros_differ = False
        matched = 0
        for frames in map(_with_ids_alike, *parts):
            if (partners := _partners_by_sorting(*(frame["id"] for frame in frames))) is None:
                for frame, fault in zip(frames, repeated, strict=True):
                    if frame["id"].n_unique() < frame.height:
                        fault.add(frame.filter(~pl.col("id").is_first_distinct()))
            if any(fault.count for fault in repeated):
                continue
            kept = _matched(*frames) if partners is None else (frames[0], frames[1].drop("id")[partners])
            matched += (pairs := kept[0].height)
            advance_a_third(pairs)
            if pairs < max(frame.height for frame in frames):
                alone = [frame.join(kept[0].select("id"), on="id", how="anti") for frame in frames]
                for frame, fault in zip(alone, unmatched, strict=True):
                    fault.add(frame)
                bare_left, bare_right = (without_zeros(frame["id"]) for frame in alone)
                zeros_differ |= bare_left.is_in(bare_right.implode()).any()
            # After a fault the remaining parts are read only to complete the counts.
            if pairs and (self._drop_unmatched or not any(fault.count for fault in unmatched)):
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


def _with_ids_alike(left: pl.DataFrame, right: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Both frames with their ids as text, if either has them so."""
    as_text = pl.col("id").cast(pl.String)
    alike = left["id"].dtype == right["id"].dtype
    return (left, right) if alike else (left.with_columns(as_text), right.with_columns(as_text))


def _matched(left: pl.DataFrame, right: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows of each side that have a partner, lined up in the order of the left."""
    first, second = (frame.select("id").with_row_index() for frame in (left, right))
    pairs = first.join(second, on="id", maintain_order="left")
    return left[pairs["index"]], right.drop("id")[pairs["index_right"]]


def _partners_by_sorting(left: pl.Series, right: pl.Series) -> Array | None:
    """Each left row's partner, if both sides hold the same whole numbers once each. Sorting shows that quickest."""
    if left.dtype != pl.Int64 or not 0 < len(left) == len(right):
        return None
    ids = left.to_numpy(), right.to_numpy()
    orders = parallel_map(sort_with_rows, ids, len(left))
    if any(piece.starts is not None for piece in orders[0]):
        return None
    first, second = (np.concatenate([piece.rows for piece in own]) for own in orders)
    partner = np.empty_like(first)
    partner[first] = second
    return partner if np.array_equal(ids[0], ids[1].take(partner)) else None

"""Pairing the rows of two tables by id. Large tables are split by id into parts on disk first."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from fourfold.errors import InputError, listed, quoted
from fourfold.inputs.table import Wanted
from fourfold.sources import names
from fourfold.sources.labels import spelling
from fourfold.sources.spill import Spill
from fourfold.sources.stack import Advance, Piece, RawColumn, StackedFiles

_DEFAULT_MEMORY = 1 << 30
# Generous: the part being joined has to leave most of the memory to the evaluation.
_BYTES_A_ROW, _BYTES_A_CELL = 4000, 100
_MOST_FILES_A_SPLIT = 64
_CELLS_A_SPLIT = 1 << 19
_EXAMPLES = 3


@dataclass
class _Fault:
    """Rows of one side with one thing wrong: how many, and the first few as (origin, id)."""

    count: int = 0
    examples: list[tuple[int, str]] = field(default_factory=list)

    def add(self, rows: pl.DataFrame) -> None:
        self.count += rows.height
        first = rows.bottom_k(_EXAMPLES, by="origin").select("origin", "id").rows()
        self.examples = sorted(self.examples + first)[:_EXAMPLES]


@dataclass
class _Side:
    rows: StackedFiles
    stem: str
    key: str

    def described(self, fault: _Fault, what: str) -> str:
        ids = listed(dict.fromkeys(id_ for _, id_ in fault.examples))
        first = self.rows.place(self.key, fault.examples[0][0])
        rows = "1 row has" if fault.count == 1 else f"{fault.count:,} rows have"
        return f"In {self.rows.name}, column {quoted(self.key)}, {rows} {what}: {ids} (first at {first})."

    def frames(self, wanted: Sequence[Wanted], advance: Advance) -> Iterator[pl.DataFrame]:
        """Rows as their id, their origin, and the wanted columns named by position."""
        key: Wanted = (self.key, "label")
        is_empty = True
        for piece in self.rows.pieces(list(dict.fromkeys([key, *wanted])), advance):
            ids, origins = piece[key]
            ids = spelling(ids) if ids.dtype == pl.String else ids.cast(pl.String)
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


class Join:
    def __init__(
        self,
        stacks: tuple[StackedFiles, StackedFiles],
        stems: tuple[str, str],
        on: str,
        drop_unmatched: bool,
        spill: Spill,
        memory_limit: int | None,
    ) -> None:
        left, right = stacks
        keys = (on, on) if names.matching(on, left.columns) or "=" not in on else on.split("=", 1)
        self._sides = [
            _Side(rows, stem, rows.resolve(key)) for rows, stem, key in zip(stacks, stems, keys, strict=True)
        ]
        self._drop_unmatched = drop_unmatched
        self._spill = spill
        self.name = f"{left.name} joined with {right.name}"
        self.estimated_rows = left.estimated_rows
        self.unmatched = 0
        self._name_columns()
        # Independent of the columns wanted, so that every pass gives the rows in one order.
        row_bytes = _BYTES_A_ROW + _BYTES_A_CELL * len(self.columns)
        longest = max(left.estimated_rows, right.estimated_rows, 1)
        self._part_count = math.ceil(longest * row_bytes / (memory_limit or _DEFAULT_MEMORY))

    def _name_columns(self) -> None:
        left, right = self._sides
        shared = {name.casefold() for name in left.rows.columns}
        shared &= {name.casefold() for name in right.rows.columns}
        has_one_key = left.key.casefold() == right.key.casefold()
        self._homes: dict[str, tuple[_Side, str]] = {}
        self._long_names: dict[str, str] = {}
        for side in self._sides:
            for column in side.rows.columns:
                long_name = f"{side.stem}.{column}"
                name = long_name if column.casefold() in shared else column
                if has_one_key and column == side.key:
                    name = left.key
                self._homes.setdefault(name, (side, column))
                self._long_names[long_name] = name
        self.columns: Sequence[str] = list(self._homes)

    @property
    def description(self) -> str:
        left, right = self._sides
        on = " = ".join(map(quoted, dict.fromkeys([left.key, right.key])))
        return f"{left.rows.description} joined with {right.rows.description} on {on}"

    def resolve(self, name: str) -> str:
        if not names.matching(name, self.columns):
            if found := names.matching(name, list(self._long_names)):
                return self._long_names[found[0]]
            if all(names.matching(name, side.rows.columns) for side in self._sides):
                choices = " or ".join(quoted(f"{side.stem}.{name}") for side in self._sides)
                raise InputError(f"Both files have a column {quoted(name)}. Say which: {choices}.")
        return names.resolve(name, self.columns, self.name)

    def holds_text(self, column: str) -> bool:
        side, name = self._homes[column]
        return side.rows.holds_text(name)

    def place(self, column: str, origin: int) -> str:
        side, name = self._homes[column]
        return side.rows.place(name, origin)

    def pieces(self, wanted: Sequence[Wanted], advance: Advance) -> Iterator[Piece]:
        def advance_a_third(rows: float) -> None:
            """Each row is read on the left, read on the right, and paired."""
            advance(rows / 3)

        shares = [[column for column in wanted if self._homes[column[0]][0] is side] for side in self._sides]
        parts = [
            self._parts(
                side.frames([(self._homes[name][1], kind) for name, kind in share], advance_a_third), self._part_count
            )
            for side, share in zip(self._sides, shares, strict=True)
        ]
        repeated, unmatched = (_Fault(), _Fault()), (_Fault(), _Fault())
        zeros_differ = False
        matched = 0
        for frames in zip(*parts, strict=True):
            for frame, fault in zip(frames, repeated, strict=True):
                if frame["id"].n_unique() < frame.height:
                    fault.add(frame.filter(~pl.col("id").is_first_distinct()))
            if any(fault.count for fault in repeated):
                continue
            left, right = (frame.select("id").with_row_index() for frame in frames)
            pairs = left.join(right, on="id", maintain_order="left")
            matched += pairs.height
            advance_a_third(pairs.height)
            if pairs.height < max(left.height, right.height):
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
                    for frame, share in zip(kept, shares, strict=True)
                    for at, column in enumerate(share)
                }
        self._refuse(repeated, "an id that an earlier row has", "Keep one row for each id.")
        if zeros_differ:
            remedy = (
                "Some differ only in leading zeros, which spreadsheets remove. "
                "Write the ids the same way in both files."
            )
        elif not matched:
            remedy = "No id is in both files. Check the columns given to --on."
        elif self._drop_unmatched:
            self.unmatched = sum(fault.count for fault in unmatched)
            return
        else:
            remedy = "Add the missing rows, or keep only the matched ones with --unmatched drop."
        self._refuse(unmatched, "an id that the other file lacks", remedy)

    def _refuse(self, faults: Sequence[_Fault], what: str, remedy: str) -> None:
        found = [side.described(fault, what) for side, fault in zip(self._sides, faults, strict=True) if fault.count]
        if found:
            raise InputError(" ".join([*found, remedy]))

    def _parts(self, frames: Iterator[pl.DataFrame], count: int) -> Iterator[pl.DataFrame]:
        """The rows in at least `count` parts, so that an id is in the same part on either side."""
        if count == 1:
            yield _stacked(list(frames))
            return
        paths = [self._spill.new_path() for _ in range(min(count, _MOST_FILES_A_SPLIT))]
        sizes: list[list[int]] = [[] for _ in paths]
        for frame in _regrouped(frames):
            # Ids that differ only in leading zeros go to one part, where that can be noticed.
            part_of_row = _without_zeros(frame["id"]).hash(seed=count) % len(paths)
            split = frame.with_columns(part=part_of_row).partition_by("part", as_dict=True, include_key=False)
            for part, path in enumerate(paths):
                rows = split.get((part,), frame.clear())
                content = rows.write_ipc(None, compat_level=pl.CompatLevel.oldest()).getbuffer()
                with self._spill.explained(), open(path, "ab") as stream:
                    sizes[part].append(stream.write(content))
        for path, part_sizes in zip(paths, sizes, strict=True):
            yield from self._parts(_read_once(path, part_sizes), math.ceil(count / len(paths)))


def _read_once(path: str, sizes: Sequence[int]) -> Iterator[pl.DataFrame]:
    with open(path, "rb") as stream:
        for size in sizes:
            yield pl.read_ipc(stream.read(size))
    os.unlink(path)


def _regrouped(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Small frames put together, so that splitting them does not give tiny ones."""
    group: list[pl.DataFrame] = []
    cells = 0
    for frame in frames:
        group.append(frame)
        if (cells := cells + frame.height * frame.width) >= _CELLS_A_SPLIT:
            yield _stacked(group)
            group, cells = [], 0
    if group:
        yield _stacked(group)


def _stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(frames, how="vertical_relaxed", rechunk=True)


def _without_zeros(ids: pl.Series) -> pl.Series:
    return ids.str.strip_chars_start("0")

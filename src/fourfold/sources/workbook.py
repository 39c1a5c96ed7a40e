"""Excel and OpenDocument workbooks."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, time

import numpy as np
import polars as pl
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from fourfold.errors import InputError, listed, nearest, quoted
from fourfold.inputs.table import Wanted
from fourfold.sources import layout
from fourfold.sources.limits import LARGEST_WORKBOOK, MEGABYTE
from fourfold.sources.names import column_names, matching, tidy
from fourfold.sources.numbers import uses_decimal_comma
from fourfold.sources.paths import File
from fourfold.sources.reader import RawRows


class Workbook:
    def __init__(self, file: File, sheet: str | None) -> None:
        if os.path.getsize(file.path) > LARGEST_WORKBOOK:
            raise InputError(
                f"{file.name} is larger than {LARGEST_WORKBOOK // MEGABYTE} MB, the limit for a workbook. "
                "Save the sheet as CSV."
            )
        try:
            with open(file.path, "rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
                chosen = _first_table(book, file.name) if sheet is None else _named(book, sheet, file.name)
                others = [name for name in book.sheet_names if name != chosen.name]
        except CalamineError as error:
            raise InputError(
                f"{file.name} cannot be read as a workbook ({error}). "
                "Open it in a spreadsheet program and save the table as CSV."
            ) from error
        self.name = f"{file.name}, sheet {quoted(chosen.name)}"
        self._rows = _cells(chosen)
        first = next((index for index, row in enumerate(self._rows) if any(cell != "" for cell in row)), 0)
        sample = _as_text(self._rows[first : first + layout.SAMPLE_ROWS])
        if all(map(layout.is_blank, sample)):
            raise InputError(f"{self.name} is empty.")
        header = layout.find_header(sample)
        self._body_start = first + header.row + 1
        self._margin = chosen.start[1] if chosen.start else 0
        self.columns: Sequence[str] = column_names(header.cells[self._margin :], self.place(self._body_start))
        self._first_rows = sample[header.row + 1 :]
        self.estimated_rows = len(self._rows) - self._body_start
        self.decimal_comma = uses_decimal_comma(self._first_rows)
        self.remarks = ["workbook", *["title skipped"] * header.has_title]
        if others and sheet is None:
            self.remarks.append(f"sheets not read: {listed(others, 3)}")

    def place(self, line: int) -> str:
        return f"{self.name}, row {line}"

    def holds_text(self, column: str) -> bool:
        return True

    def batches(self, wanted: Sequence[Wanted]) -> Iterator[RawRows]:
        kept = [
            index
            for index in range(self._body_start, len(self._rows))
            if any(not isinstance(cell, str) or cell.strip() for cell in self._rows[index])
        ]
        last = kept[-layout.SAMPLE_ROWS :]
        layout.refuse_totals(
            [row[self._margin :] for row in self._first_rows],
            _as_text([self._rows[index][self._margin :] for index in last]),
            self.columns,
            lambda index: self.place(last[index] + 1),
        )
        cells = {}
        for column in wanted:
            at = self._margin + self.columns.index(column[0])
            cells[column] = pl.Series([_spelt(self._rows[index][at]) for index in kept], dtype=pl.String)
        yield RawRows(cells, np.array(kept, np.int64) + 1)


def _spelt(cell: object) -> str:
    """The cell as text that reads back as the same value."""
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else repr(cell)
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(cell)


def _as_text(rows: Sequence[Sequence[object]]) -> list[layout.Row]:
    return [[_spelt(cell) for cell in row] for row in rows]


def _cells(sheet: CalamineSheet) -> list[list[object]]:
    """Every row from the first. A cell merged downwards, as a group's name often is, fills its rows."""
    rows: list[list[object]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)  # type: ignore[assignment]
    with suppress(MergedCellsNotSupported):  # in OpenDocument
        for (top, left), (bottom, _) in sheet.merged_cell_ranges:
            for row in rows[top + 1 : bottom + 1]:
                if left < len(row):
                    row[left] = rows[top][left]
    return rows


def _load(book: CalamineWorkbook, title: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(title, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(title, load_merged_cells=False)


def _named(book: CalamineWorkbook, sheet: str, name: str) -> CalamineSheet:
    titles = {tidy(title): title for title in book.sheet_names}
    if found := matching(str(sheet), list(titles)):
        return _load(book, titles[found[0]])
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(titles):
        return _load(book, book.sheet_names[int(sheet) - 1])
    raise InputError(
        f"There is no sheet {quoted(sheet)} in {name}.{nearest(str(sheet), titles)} The sheets are {listed(titles)}."
    )


def _first_table(book: CalamineWorkbook, name: str) -> CalamineSheet:
    """The first visible sheet that holds a table, unless another holds one with the same columns."""
    sheets = [
        _load(book, sheet.name)
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    headers = {}
    for sheet in sheets:
        sample = _as_text(sheet.to_python(nrows=layout.SAMPLE_ROWS))
        if sheet.width > 1 and sheet.height > 1 and not all(map(layout.is_blank, sample)):
            headers[sheet.name] = {tidy(cell).casefold() for cell in layout.find_header(sample).cells}
    if not headers:
        return max(sheets, key=lambda sheet: sheet.height) if sheets else _load(book, book.sheet_names[0])
    first = next(sheet for sheet in sheets if sheet.name in headers)
    if len(alike := [title for title in headers if headers[title] == headers[first.name]]) > 1:
        raise InputError(f"In {name}, the sheets {listed(alike)} have the same columns. Choose with --sheet.")
    return first

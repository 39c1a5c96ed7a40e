"""Reading Excel and OpenDocument workbooks."""

import os
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, time

import numpy as np
import polars as pl
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from fourfold.errors import InputError, listed, nearest, quoted
from fourfold.inputs.table import Wanted
from fourfold.keywords import option
from fourfold.sources import layout
from fourfold.sources.limits import LARGEST_WORKBOOK, MEGABYTE
from fourfold.sources.names import column_names, matching, tidy
from fourfold.sources.numbers import uses_decimal_comma
from fourfold.sources.paths import File
from fourfold.sources.reader import RawRows
from fourfold.sources.sheet_xml import XML_ERRORS, SheetFacts, inspect_sheets


class Workbook:
    """Reads the table on one sheet, whole."""

    def __init__(self, file: File, sheet: str | None, header: bool = True) -> None:
        if os.path.getsize(file.path) > LARGEST_WORKBOOK:
            raise InputError(
                f"{file.name} is larger than {LARGEST_WORKBOOK // MEGABYTE} MB, the limit for a workbook. "
                "Save the sheet as CSV."
            )
        try:
            facts_of = inspect_sheets(file)
            with open(file.path, "rb") as stream, CalamineWorkbook.from_filelike(stream) as book:

                def load(title: str) -> CalamineSheet:
                    return book.get_sheet_by_name(title, load_merged_cells=facts_of(title).merged is None)

                chosen = _first_table(book, load, file.name) if sheet is None else load(_title(book, sheet, file.name))
                others = [name for name in book.sheet_names if name != chosen.name]
        except (CalamineError, *XML_ERRORS) as error:
            raise InputError(
                f"{file.name} cannot be read as a workbook ({error}). "
                "Open it in a spreadsheet program and save the table as CSV."
            ) from error
        self.name = f"{file.name}, sheet {quoted(chosen.name)}"
        self._facts = facts_of(chosen.name)
        self._rows = _cells(chosen, self._facts)
        first = next((index for index, row in enumerate(self._rows) if any(cell != "" for cell in row)), 0)
        sample = _as_text(self._rows[first : first + layout.SAMPLE_ROWS])
        if all(map(layout.is_blank, sample)):
            raise InputError(f"{self.name} is empty.")
        found = layout.find_header(sample, header)
        self._body_start = first + found.row + 1
        self._margin = chosen.start[1] if chosen.start else 0
        self._first_rows = [row[self._margin :] for row in sample[found.row + 1 :]]
        if header:
            layout.refuse_missing_header(found.cells[self._margin :], self._first_rows, self.place(self._body_start))
        self.columns: Sequence[str] = column_names(found.cells[self._margin :], self.place(self._body_start))
        self.estimated_rows = len(self._rows) - self._body_start
        self.decimal_comma = uses_decimal_comma(self._first_rows)
        self.remarks = ["workbook", *["title skipped"] * found.has_title]
        if others and sheet is None:
            self.remarks.append(f"sheets not read: {listed(others, 3)}")

    def place(self, line: int) -> str:
        return f"{self.name}, row {line}"

    def stores_text(self, column: str) -> bool:
        return False  # a sheet types each cell, and often keeps numbers as text

    def holds_text(self, column: str) -> bool:
        return True

    def batches(self, wanted: Sequence[Wanted]) -> Iterator[RawRows]:
        for name, _ in wanted:
            rows = self._facts.uncalculated.get(self._margin + self.columns.index(name), ())
            if (row := next((row for row in rows if row >= self._body_start), None)) is not None:
                raise InputError(
                    f"{self.place(row + 1)}, column {quoted(name)}: the formula has never been calculated. "
                    "Open the workbook in a spreadsheet program, recalculate it and save it, or write values."
                )
        kept = [index for index in range(self._body_start, len(self._rows)) if _has_content(self._rows[index])]
        last = kept[-layout.SAMPLE_ROWS :]
        layout.refuse_totals(
            self._first_rows,
            _as_text([self._rows[index][self._margin :] for index in last]),
            self.columns,
            lambda index: self.place(last[index] + 1),
            wanted,
        )
        cells = {}
        for column in wanted:
            at = self._margin + self.columns.index(column[0])
            cells[column] = _series([self._rows[index][at] for index in kept])
        yield RawRows(cells, np.array(kept, np.int64) + 1)


def _has_content(row: Sequence[object]) -> bool:
    return float in map(type, row) or any(not isinstance(cell, str) or cell.strip() for cell in row)


def _series(cells: list[object]) -> pl.Series:
    """Return a column of nothing but numbers as those, and any other as text."""
    if set(map(type, cells)) == {float}:
        numbers = pl.Series(cells, dtype=pl.Float64)
        whole = numbers.cast(pl.Int64, strict=False)
        return whole if whole.eq_missing(numbers).all() else numbers
    return pl.Series(list(map(_cell_text, cells)), dtype=pl.String)


def _cell_text(cell: object) -> str:
    """Return the cell as text that reads back as the same value."""
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else repr(cell)
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(cell)


def _as_text(rows: Sequence[Sequence[object]]) -> list[layout.Row]:
    return [[_cell_text(cell) for cell in row] for row in rows]


def _cells(sheet: CalamineSheet, facts: SheetFacts) -> list[list[object]]:
    """Return every row from the first. A cell merged downwards, as a group's name often is, fills its rows."""
    rows: list[list[object]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)  # type: ignore[assignment]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if facts.merged is None else facts.merged:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
    return rows


def _title(book: CalamineWorkbook, sheet: str, name: str) -> str:
    """Return the title of the sheet that the user named, or numbered from 1."""
    titles = {tidy(title): title for title in book.sheet_names}
    if found := matching(str(sheet), list(titles)):
        return titles[found[0]]
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(titles):
        return book.sheet_names[int(sheet) - 1]
    raise InputError(
        f"There is no sheet {quoted(sheet)} in {name}.{nearest(str(sheet), titles)} The sheets are {listed(titles)}."
    )


def _first_table(book: CalamineWorkbook, load: Callable[[str], CalamineSheet], name: str) -> CalamineSheet:
    """Load the first visible sheet that holds a table, unless another holds one with the same columns."""
    sheets = [
        load(sheet.name)
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    headers = {}
    for sheet in sheets:
        sample = _as_text(sheet.to_python(nrows=layout.SAMPLE_ROWS))
        if sheet.width > 1 and sheet.height > 1 and not all(map(layout.is_blank, sample)):
            headers[sheet.name] = {tidy(cell).casefold() for cell in layout.find_header(sample).cells}
    if not headers:
        return max(sheets, key=lambda sheet: sheet.height) if sheets else load(book.sheet_names[0])
    first = next(sheet for sheet in sheets if sheet.name in headers)
    if len(alike := [title for title in headers if headers[title] == headers[first.name]]) > 1:
        raise InputError(f"In {name}, the sheets {listed(alike)} have the same columns. Choose with {option('sheet')}.")
    return first

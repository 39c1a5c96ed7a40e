"""Cells to numbers, as people write them: 0,5 and 1 234.5 and 12.5%."""

import re
from collections.abc import Callable, Sequence
from itertools import zip_longest

import numpy as np
import polars as pl

from fourfold.errors import InputError, quoted
from fourfold.types import Array

# #DIV/0!, #NAME?, #ЗНАЧ!, and those without a closing mark.
SPREADSHEET_ERROR = r"^(#[\p{Lu}¡¿][\p{Lu}/_0]+[!?]|#(N/A|N/D|NV|Н/Д|N/B)|#{4,}|Err:\d{3})$"
BOOLEANS = {"true": 1, "false": 0}
MISSING = ["", "-", "–", "—", ".", "?", "na", "n/a", "<na>", "nan", "-nan", "none", "null", r"\n"]
# Spreadsheets put a no-break space or an apostrophe between thousands; people type a plain space.
_SPACED = r"^[-+]?\d{1,3}([\s'’]\d{3})+([.,]\d*)?$"
_POWER = r"([eE][-+]?\d+)?"


class AmbiguousNumber(InputError):
    """A mark in a number could be a decimal one, or could separate thousands."""


def _grouped(mark: str, decimal: str) -> str:
    """A pattern for numbers in which `mark` can only separate thousands."""
    return rf"^[-+]?[1-9]\d{{0,2}}(([{mark}]\d{{3}}){{2,}}|([{mark}]\d{{2,3}})*[{mark}]\d{{3}}[{decimal}]\d*)$"


def _doubtful(mark: str) -> str:
    """A pattern for numbers such as 1,234: a little over one, or over a thousand."""
    return rf"^[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$"


def _fraction(mark: str) -> str:
    return rf"^[-+]?\d*[{mark}]\d+{_POWER}$"


def uses_decimal_comma(rows: Sequence[Sequence[str]], *, likely: bool = False) -> bool:
    """Whether more cells are certainly written with a decimal comma than with a point.

    Where that is `likely`, as between semicolons, it is enough that a column has both 1.000 and 250.
    """
    cells = [cell.strip(" %\xa0") for row in rows for cell in row]

    def votes(mark: str) -> int:
        fractions = filter(re.compile(_fraction(mark)).match, cells)
        doubtful = re.compile(_doubtful(mark))
        return sum(not doubtful.match(cell) for cell in fractions)

    def has_thousands(column: Sequence[str]) -> bool:
        return any(map(str.isdecimal, column)) and any(map(re.compile(_doubtful(".")).match, column))

    if likely and not votes(".") and any(map(has_thousands, zip_longest(*rows, fillvalue=""))):
        return True
    return any("," in cell for cell in cells) and votes(",") > votes(".")


def as_numbers(cells: pl.Series, decimal_comma: bool, place: Callable[[int], str]) -> pl.Series:
    """Parse cells as floats or exact integers; missing values are null or NaN. `place` names a cell by its index."""
    if cells.dtype.is_float():
        return cells if cells.dtype == pl.Float64 else cells.cast(pl.Float32)
    if cells.dtype.is_integer() or cells.dtype == pl.Boolean:
        integers = cells.cast(pl.Int64, strict=False)
        return integers if integers.null_count() == cells.null_count() else cells
    cells = cells.cast(pl.String)
    if not decimal_comma and (plain := _parsed(cells)).null_count() == cells.null_count():
        return plain
    text = cells.str.strip_chars().str.strip_chars("\u200b\ufeff'").str.to_lowercase()
    text = text.replace(dict.fromkeys(MISSING) | {word: str(value) for word, value in BOOLEANS.items()})
    is_percent = text.str.ends_with("%").fill_null(False)
    text = text.str.replace(r"\s*%$", "").str.replace(r"^[−–]", "-").str.replace("∞", "inf", literal=True)
    text = _where(text.str.contains(_SPACED), text.str.replace_all(r"[\s'’]", ""), text)
    text = _with_decimal_points(text, decimal_comma, lambda row: f"{place(row)}: {quoted(cells[row])}")
    # Moving the point in the text gives the nearest float, which dividing by 100 does not.
    numbers = _parsed(_where(is_percent, text + "e-2", text))
    if len(unread := (numbers.is_null() & text.is_not_null()).arg_true()):
        row = unread[0]
        if cells.str.strip_chars().str.contains(SPREADSHEET_ERROR)[row]:
            raise spreadsheet_error(place(row), cells[row])
        raise InputError(f"{place(row)}: {quoted(cells[row])} is not a number. Correct it or delete the row.")
    return numbers


class NumberColumn:
    """One chunk of a column of numbers. Pieces are copied out at once, so Polars reuses their memory."""

    def __init__(self, expected_rows: int) -> None:
        self._room = expected_rows
        self._numbers: Array | None = None
        self._size = 0
        self._missing_rows: list[Array] = []

    def add(self, cells: pl.Series) -> None:
        if cells.has_nulls() or cells.is_nan().any():
            rows = cells.is_nan().fill_null(True).arg_true()
            self._missing_rows.append(rows.to_numpy().astype(np.int64) + self._size)
            cells = cells.fill_null(0)
        for part in cells.get_chunks():
            self._append(part.to_numpy())

    def _append(self, part: Array) -> None:
        stop = self._size + len(part)
        earlier = part[:0] if self._numbers is None else self._numbers
        dtype = np.promote_types(earlier.dtype, part.dtype)
        if self._numbers is None or stop > len(earlier) or dtype != earlier.dtype:
            self._room = self._room if stop <= self._room else 2 * stop
            self._numbers = np.empty(self._room, dtype)
            self._numbers[: self._size] = earlier[: self._size]
        self._numbers[self._size : stop] = part
        self._size = stop

    def null_mask(self) -> pl.Series | None:
        """A mask of the rows with no number, if there are any."""
        if not self._missing_rows:
            return None
        mask = np.zeros(self._size, bool)
        mask[np.concatenate(self._missing_rows)] = True
        return pl.Series(mask)

    def values(self) -> Array:
        """The numbers, as a masked array if any is missing."""
        numbers = np.empty(0) if self._numbers is None else self._numbers[: self._size]
        return numbers if (mask := self.null_mask()) is None else np.ma.MaskedArray(numbers, mask.to_numpy())


def spreadsheet_error(place: str, value: str) -> InputError:
    return InputError(f"{place}: {quoted(value)} is a spreadsheet error. Mend the formula or delete the row.")


def _parsed(text: pl.Series) -> pl.Series:
    integers = text.cast(pl.Int64, strict=False)
    return integers if integers.null_count() == text.null_count() else text.cast(pl.Float64, strict=False)


def _where(mask: pl.Series, chosen: pl.Series, otherwise: pl.Series) -> pl.Series:
    return chosen.zip_with(mask.fill_null(False), otherwise)


def _with_decimal_points(text: pl.Series, decimal_comma: bool, cell: Callable[[int], str]) -> pl.Series:
    """Remove thousands marks and turn decimal commas into points, or refuse a column that leaves a doubt."""
    if not decimal_comma and not text.str.contains(",", literal=True).any():
        return text
    doubtful = {mark: text.str.contains(_doubtful(mark)) for mark in ",."}
    grouped = {mark: text.str.contains(_grouped(mark, other)) for mark, other in (",.", ".,")}
    is_decimal = {mark: (text.str.contains(_fraction(mark)) & ~doubtful[mark]).any() for mark in ",."}
    for mark in ",.":
        is_usual = decimal_comma if mark == "," else not (decimal_comma or is_decimal[","])
        separates_thousands = grouped[mark].any()
        is_settled = separates_thousands != is_decimal[mark] or (is_usual and not separates_thousands)
        if doubtful[mark].any() and not is_settled:
            raise AmbiguousNumber(
                f"{cell(doubtful[mark].arg_true()[0])} could be a fraction or a number of thousands. "
                "Save the column without thousands marks and with decimal points."
            )
        if separates_thousands:
            text = _where(grouped[mark] | doubtful[mark], text.str.replace_all(mark, "", literal=True), text)
    return text.str.replace(",", ".", literal=True)

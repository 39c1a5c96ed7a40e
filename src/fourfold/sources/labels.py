"""Cells to labels: which spellings are one label, and whether a column holds text, numbers or booleans."""

from collections.abc import Callable, Collection
from enum import IntEnum

import numpy as np
import polars as pl

from fourfold.errors import quoted
from fourfold.inputs.encoding import look_up
from fourfold.inputs.table import Categorical
from fourfold.sources.numbers import BOOLEANS, MISSING, SPREADSHEET_ERROR, spreadsheet_error
from fourfold.types import Array

_MANY_LABELS = 256
_PADDING = r"^[\s\u200b\ufeff]+|[\s\u200b\ufeff]+$"
# Not 007, 12e3 or twenty digits: as numbers, distinct ids would merge.
_NUMBER = r"^[-+]?((0|[1-9][0-9]{0,18})(\.[0-9]*)?|\.[0-9]+|[0-9](\.[0-9]+)?[eE][-+][0-9]+)$"
# What Excel writes for a boolean in other languages.
_TRANSLATED = dict.fromkeys(["ИСТИНА", "WAHR", "VRAI", "VERDADERO"], "TRUE") | dict.fromkeys(
    ["ЛОЖЬ", "FALSCH", "FAUX", "FALSO"], "FALSE"
)


class LabelType(IntEnum):
    """Each can express those before it, so several parts together take the greatest.

    Words such as NA tell nothing: they are gaps among booleans or numbers, and otherwise labels.
    """

    UNTOLD = -1
    BOOLEAN = 0
    NUMBER = 1
    TEXT = 2


def as_labels(cells: pl.Series, decimal_comma: bool) -> pl.Series:
    """Stored labels as booleans, integers or text."""
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
        whole = cells.cast(pl.Int64, strict=False)
        cells = whole if whole.eq_missing(cells).all() else cells
    if cells.dtype.is_integer() or cells.dtype == pl.Boolean:
        return cells
    try:
        text = cells.cast(pl.String)
    except pl.exceptions.ComputeError:  # Bytes that are not text, such as binary ids.
        return cells.bin.encode("hex")
    if decimal_comma and text.str.contains(",0", literal=True).any():
        return text.str.replace(r"^(\s*-?\d+),0+\s*$", "$1")
    # Ids by the million are far quicker to parse than to look up. Only a plain spelling loses nothing.
    if text.head(_MANY_LABELS).n_unique() > _MANY_LABELS // 2 and (text[0] or "").isdigit():
        integers = text.cast(pl.Int64, strict=False)
        return integers if integers.cast(pl.String).eq_missing(text).all() else text
    return text


def spelling(text: pl.Series, *, verbatim: bool = False) -> pl.Series:
    """One spelling for each label: unpadded, composed, 1 for 1.0, and null where it is missing."""
    text = text.str.replace_all(_PADDING, "").str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
    if not verbatim:
        text = text.str.replace(r"^(-?(?:0|[1-9][0-9]*))\.0+$", "$1")
    return text.set(text.is_in(["", "NaN", "nan"]), None)


class LabelColumn:
    """One chunk of a label column, added piece by piece and kept as codes."""

    def __init__(self, declared: Collection[str] = ()) -> None:
        self._declared = list(declared)
        self._categories = pl.Categories.random()
        self._pieces: list[pl.Series] = []
        # Spellings by code; None when the cells are themselves integers or booleans.
        self._spellings: pl.Series | None = None
        self._cells = pl.Series()

    def add(self, cells: pl.Series) -> None:
        self._pieces.append(self._coded(cells) if cells.dtype == pl.String else cells.shrink_dtype())

    def _coded(self, cells: pl.Series) -> pl.Series:
        return cells.cast(pl.Categorical(self._categories))

    def finish(self, name: str, place: Callable[[int], str]) -> pl.Series | None:
        """Join the pieces, and mark the rows with no label if there are any."""
        pieces, self._pieces = self._pieces, []
        if len({isinstance(piece.dtype, pl.Categorical) for piece in pieces}) > 1:
            pieces = [self._coded(piece.cast(pl.String)) for piece in pieces]
        cells = pl.concat([piece.to_frame("") for piece in pieces], how="vertical_relaxed").to_series()
        self._cells = cells.to_physical()
        if isinstance(cells.dtype, pl.Categorical):
            self._spellings = spellings = spelling(self._categories.to_series())
            if len(errors := spellings.str.contains(SPREADSHEET_ERROR).arg_true()):
                row = self._cells.is_in(errors.implode()).arg_true()[0]
                raise spreadsheet_error(f"{place(row)}, column {quoted(name)}", cells[row])
            if spellings.has_nulls():
                return spellings.gather(self._cells).is_null()
        return cells.is_null() if cells.has_nulls() else None

    def rows_spelt(self, text: str) -> pl.Series | None:
        """A mask of the rows with this label, if there are any."""
        if self._spellings is None or not (is_match := self._spellings == text).any():
            return None
        return is_match.gather(self._cells)

    def worded_gaps(self, label_type: LabelType) -> pl.Series | None:
        """A mask of the rows that say NA or the like among numbers, if there are any."""
        if self._spellings is None or label_type in (LabelType.UNTOLD, LabelType.TEXT):
            return None
        is_gap = _says_missing(self._spellings) & ~self._spellings.is_in(self._declared)
        return is_gap.gather(self._cells) if is_gap.any() else None

    def keep(self, mask: pl.Series) -> None:
        self._cells = self._cells.filter(mask)
        if self._spellings is not None:
            occurs = np.zeros(len(self._spellings), bool)
            occurs[self._cells.to_numpy()] = True
            self._spellings = self._spellings.filter(occurs)
            self._cells = pl.Series(np.cumsum(occurs) - 1).gather(self._cells)

    def natural_type(self) -> LabelType:
        if self._spellings is None:
            return LabelType.BOOLEAN if self._cells.dtype == pl.Boolean else LabelType.NUMBER
        telling = self._spellings.filter(~_says_missing(self._spellings) | self._spellings.is_in(self._declared))
        others = telling.filter(_booleans(telling).is_null())
        if others.is_empty():
            return LabelType.UNTOLD if telling.is_empty() else LabelType.BOOLEAN
        if not others.str.contains(_NUMBER).all():
            return LabelType.TEXT
        is_too_long = others.str.contains(r"^[-+]?\d+$") & others.cast(pl.Int64, strict=False).is_null()
        return LabelType.TEXT if is_too_long.any() else LabelType.NUMBER

    def values(self, label_type: LabelType) -> Array | Categorical:
        codes, spellings = self._cells, self._spellings
        if spellings is None:
            if label_type != LabelType.TEXT:
                return codes.to_numpy()
            distinct = codes.unique().sort()
            codes, spellings = distinct.search_sorted(codes), distinct.cast(pl.String)
        if label_type in (LabelType.UNTOLD, LabelType.TEXT):
            return _distinct(codes, spellings)
        text = _booleans(spellings).cast(pl.String).fill_null(spellings)
        integers = text.cast(pl.Int64, strict=False)
        if integers.has_nulls():
            floats = text.cast(pl.Float64) + 0.0  # Adding zero turns -0.0 into 0.0.
            whole = floats.cast(pl.Int64, strict=False)
            if not whole.eq_missing(floats).all():
                return _distinct(codes, floats)
            integers = integers.fill_null(whole)
        table = integers.cast(pl.Boolean) if label_type == LabelType.BOOLEAN else integers.shrink_dtype()
        return look_up(table.to_numpy(), codes.to_numpy())


def _says_missing(spellings: pl.Series) -> pl.Series:
    return spellings.str.to_lowercase().is_in(MISSING) & (spellings != "none")  # a grade, unlike Python's None


def _booleans(spellings: pl.Series) -> pl.Series:
    words = spellings.replace(_TRANSLATED).str.to_lowercase()
    return words.replace_strict(BOOLEANS, default=None, return_dtype=pl.Int8)


def _distinct(codes: pl.Series, values: pl.Series) -> Categorical:
    """Codes into `values`, which may repeat, as narrow codes into distinct values."""
    distinct = values.unique(maintain_order=True)
    narrow = np.min_scalar_type(len(distinct))
    if len(distinct) == len(values):
        return Categorical(look_up(np.arange(len(values), dtype=narrow), codes.to_numpy()), values.to_list())
    merged = values.replace_strict(distinct, pl.int_range(len(distinct), eager=True))
    return Categorical(look_up(merged.to_numpy().astype(narrow), codes.to_numpy()), distinct.to_list())

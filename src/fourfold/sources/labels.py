"""Cells to labels: which spellings are one label, and whether a column holds text, numbers or booleans."""

from collections.abc import Callable, Collection
from enum import IntEnum

import numpy as np
import polars as pl

from fourfold.errors import InputError, quoted
from fourfold.inputs.encoding import look_up
from fourfold.inputs.table import Categorical
from fourfold.sources.numbers import BOOLEANS, MISSING, SPREADSHEET_ERROR, spreadsheet_error
from fourfold.types import Array

_MANY_LABELS = 256
_SAMPLE_ROWS, _ROWS_A_LABEL = 8192, 8
_PADDING = r"^[\s\u200b\ufeff]+|[\s\u200b\ufeff]+$"
# Not 007, 12e3 or twenty digits: as numbers, distinct ids would merge.
_NUMBER = r"^[-+]?((0|[1-9][0-9]{0,18})(\.[0-9]*)?|\.[0-9]+|[0-9](\.[0-9]+)?[eE][-+][0-9]+)$"
# What Excel writes for a boolean in other languages.
_TRANSLATED = dict.fromkeys(["ИСТИНА", "WAHR", "VRAI", "VERDADERO"], "TRUE") | dict.fromkeys(
    ["ЛОЖЬ", "FALSCH", "FAUX", "FALSO"], "FALSE"
)


class LabelType(IntEnum):
    """What a label column holds. Each type can express those before it, so parts together take the greatest.

    UNKNOWN is a column of nothing but words such as NA: missing values beside numbers, and labels beside text.
    SPELT_NUMBER is numbers whose spelling says more than their value, such as 1.10. As classes they are
    numbers; as segments or clusters they are text, since version 1.10 is not version 1.1.
    """

    UNKNOWN = -1
    BOOLEAN = 0
    NUMBER = 1
    SPELT_NUMBER = 2
    TEXT = 3


def as_labels(cells: pl.Series, decimal_comma: bool) -> pl.Series:
    """Convert stored labels to booleans, integers or text."""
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


def spelling(text: pl.Series, *, verbatim: bool = False, declared: Collection[str] = ()) -> pl.Series:
    """Normalise labels: no padding, composed accents, null for an empty cell or NaN, and 1 for 1.0.

    `verbatim` is for what a format stores as text, where 1.0 is not 1. A `declared` label is never null.
    """
    if text.str.contains("[^!-~]").any():
        text = text.str.replace_all(_PADDING, "").str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
    if not verbatim and text.str.contains(".0", literal=True).any():
        text = text.str.replace(r"^(-?(?:0|[1-9][0-9]*))\.0+$", "$1")
    return text.set(text.is_in(["", *{"NaN", "nan"}.difference(declared)]).fill_null(False), None)


class LabelColumn:
    """One chunk of a label column, added piece by piece and kept as codes. The keywords are those of `spelling`."""

    def __init__(self, *, verbatim: bool, declared: Collection[str]) -> None:
        self._verbatim = verbatim
        self._declared = declared
        self._pieces: list[pl.Series] = []
        self._holds_text = False
        # The distinct text met so far. It only grows, so earlier codes stay valid.
        self._dictionary = pl.Enum([])
        self._uncoded_rows = 0
        # Spellings by code; None when the cells are themselves integers or booleans.
        self._spellings: pl.Series | None = None
        self._cells = pl.Series()

    def add(self, cells: pl.Series) -> None:
        if cells.dtype != pl.String and not self._holds_text:
            self._pieces.append(cells.shrink_dtype())
            return
        if not self._holds_text:
            self._holds_text = True
            self._pieces = [piece.cast(pl.String) for piece in self._pieces]
        self._pieces.append(cells.cast(pl.String))
        self._uncoded_rows += len(cells)
        # Each coding rebuilds the dictionary, so with many labels, such as ids, it waits for more rows.
        if self._uncoded_rows >= _ROWS_A_LABEL * len(self._dictionary.categories):
            self._code_text()

    def _code_text(self) -> None:
        """Replace the pieces that are still text by their codes."""
        waiting = [piece for piece in self._pieces if piece.dtype == pl.String]
        if not waiting:
            return
        text, head = pl.concat(waiting), waiting[0].head(_SAMPLE_ROWS)
        # Few labels nearly always show in the first rows, which spares a pass over all of them.
        has_few = 2 * head.n_unique() <= len(head)
        self._extend_dictionary(head if has_few else text)
        coded = text.cast(self._dictionary, strict=False)
        if coded.null_count() > text.null_count():
            self._extend_dictionary(text.filter(coded.is_null()))
            coded = text.cast(self._dictionary)
        self._pieces[-len(waiting) :] = [coded.to_physical().shrink_dtype()]
        self._uncoded_rows = 0

    def _extend_dictionary(self, text: pl.Series) -> None:
        every = pl.concat([self._dictionary.categories, text.drop_nulls()])
        self._dictionary = pl.Enum(every.unique(maintain_order=True))

    def finish(self, place: Callable[[int], str]) -> None:
        """Join the pieces, and refuse a spreadsheet error or a NUL. `place` names a cell by its row."""
        self._code_text()
        pieces, self._pieces = self._pieces, []
        self._cells = pl.concat([piece.to_frame("") for piece in pieces], how="vertical_relaxed").to_series()
        if self._holds_text:
            self._spellings = spelling(self._dictionary.categories, verbatim=self._verbatim, declared=self._declared)
            self._refuse_faults(self._spellings, place)

    def _refuse_faults(self, spellings: pl.Series, place: Callable[[int], str]) -> None:
        if (rows := self._rows_where(spellings.str.contains(SPREADSHEET_ERROR + r"|\x00"))) is not None:
            row = rows.arg_true()[0]
            if "\0" in (label := spellings[self._cells[row]]):
                raise InputError(f"{place(row)}: {quoted(label)} holds a NUL character. Remove it.")
            raise spreadsheet_error(place(row), label)

    def _rows_where(self, holds_of_code: pl.Series) -> pl.Series | None:
        return holds_of_code.gather(self._cells).fill_null(False) if holds_of_code.any() else None

    def rows_spelt(self, text: str) -> pl.Series | None:
        """A mask of the rows with this label, if there are any."""
        return None if self._spellings is None else self._rows_where(self._spellings == text)

    def null_mask(self, label_type: LabelType) -> pl.Series | None:
        """A mask of the rows with no label, if there are any. Words such as NA count among numbers or booleans."""
        if self._spellings is not None:
            is_missing = self._spellings.is_null()
            if label_type not in (LabelType.UNKNOWN, LabelType.TEXT):
                is_missing |= self._says_missing(self._spellings)
            if is_missing.any():
                return is_missing.gather(self._cells).fill_null(True)
        return self._cells.is_null() if self._cells.has_nulls() else None

    def _says_missing(self, spellings: pl.Series) -> pl.Series:
        labels = ["none", *self._declared]  # "none" is a grade, unlike Python's None
        return spellings.str.to_lowercase().is_in(MISSING) & ~spellings.is_in(labels)

    def _keep(self, mask: pl.Series) -> None:
        """Keep only the rows of the mask, and only the labels that they have."""
        self._cells = self._cells.filter(mask)
        if self._spellings is not None:
            occurs = np.zeros(len(self._spellings), bool)
            occurs[self._cells.to_numpy()] = True
            self._spellings = self._spellings.filter(occurs)
            self._cells = pl.Series(np.cumsum(occurs) - 1).gather(self._cells)

    def natural_type(self) -> LabelType:
        """The narrowest type that holds every label of this chunk."""
        if self._verbatim:
            return LabelType.TEXT
        if self._spellings is None:
            return LabelType.BOOLEAN if self._cells.dtype == pl.Boolean else LabelType.NUMBER
        # One word settles it, and ids are too many to look at needlessly.
        if self._type_of(self._spellings.head(_MANY_LABELS)) == LabelType.TEXT:
            return LabelType.TEXT
        return self._type_of(self._spellings)

    def _type_of(self, spellings: pl.Series) -> LabelType:
        present = spellings.filter(~self._says_missing(spellings)).drop_nulls()
        others = present.filter(_booleans(present).is_null())
        if others.is_empty():
            return LabelType.UNKNOWN if present.is_empty() else LabelType.BOOLEAN
        if not others.str.contains(_NUMBER).all():
            return LabelType.TEXT
        integers = others.cast(pl.Int64, strict=False)
        if (others.str.contains(r"^[-+]?\d+$") & integers.is_null()).any():
            return LabelType.TEXT
        shortest = integers.cast(pl.String).fill_null(others.cast(pl.Float64).cast(pl.String))
        is_plain = (shortest == others) | others.str.contains("[eE]")
        return LabelType.NUMBER if is_plain.all() else LabelType.SPELT_NUMBER

    def values(self, label_type: LabelType) -> Array | Categorical:
        """The labels as `label_type`, which is at least their natural type. A missing one is masked, or None."""
        if (mask := self.null_mask(label_type)) is None:
            return self._complete_values(label_type)
        self._keep(~mask)
        is_missing = mask.to_numpy()
        present = self._complete_values(label_type)
        if isinstance(present, Categorical):
            codes = np.full(len(mask), len(present.values), np.min_scalar_type(len(present.values)))
            codes[~is_missing] = present.codes
            return Categorical(codes, [*present.values, None])  # type: ignore[list-item]
        labels = np.zeros(len(mask), present.dtype)
        labels[~is_missing] = present
        return np.ma.MaskedArray(labels, is_missing)

    def _complete_values(self, label_type: LabelType) -> Array | Categorical:
        codes, spellings = self._cells, self._spellings
        if codes.is_empty():
            return Categorical(np.empty(0, np.uint8), [])
        as_text = label_type not in (LabelType.BOOLEAN, LabelType.NUMBER)
        if spellings is None:
            if not as_text:
                return codes.to_numpy()
            distinct = codes.unique().sort()
            codes, spellings = distinct.search_sorted(codes), distinct.cast(pl.String)
        if as_text:
            return _categorical(codes, spellings)
        text = _booleans(spellings).cast(pl.String).fill_null(spellings)
        integers = text.cast(pl.Int64, strict=False)
        if integers.has_nulls():
            floats = text.cast(pl.Float64) + 0.0  # Adding zero turns -0.0 into 0.0.
            whole = floats.cast(pl.Int64, strict=False)
            if not whole.eq_missing(floats).all():
                return _categorical(codes, floats)
            integers = integers.fill_null(whole)
        table = integers.cast(pl.Boolean) if label_type == LabelType.BOOLEAN else integers.shrink_dtype()
        return look_up(table.to_numpy(), codes.to_numpy())


def _booleans(spellings: pl.Series) -> pl.Series:
    """1 for a word that means true, 0 for false, and null for any other."""
    words = spellings.replace(_TRANSLATED).str.to_lowercase()
    return words.replace_strict(BOOLEANS, default=None, return_dtype=pl.Int8)


def _categorical(codes: pl.Series, values: pl.Series) -> Categorical:
    """Turn codes into `values`, which may repeat, into narrow codes into distinct values."""
    distinct = values.unique(maintain_order=True)
    narrow = np.min_scalar_type(len(distinct))
    if len(distinct) == len(values):
        return Categorical(look_up(np.arange(len(values), dtype=narrow), codes.to_numpy()), values.to_list())
    merged = values.replace_strict(distinct, pl.int_range(len(distinct), eager=True))
    return Categorical(look_up(merged.to_numpy().astype(narrow), codes.to_numpy()), distinct.to_list())

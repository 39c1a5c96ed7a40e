"""Choosing a reader by what a file holds. Pipes have no extension, and extensions can be wrong."""

import os
import re

from fourfold.errors import InputError
from fourfold.sources.columnar import ArrowIpc, Parquet
from fourfold.sources.compression import ZIP_MARK
from fourfold.sources.delimited import Delimited
from fourfold.sources.paths import PARQUET_START, File, ReadOptions
from fourfold.sources.reader import Reader
from fourfold.sources.text import Text

_OLD_WORKBOOK_MARK = b"\xd0\xcf\x11\xe0"
_JSON_START = re.compile(rb'\s*(\{\s*["}]|\[\s*[\[\]{])')
# Binary formats that are not read: what each is called, how it starts, and the names it has when compressed.
_UNREAD_FORMATS = (
    ("a Stata file", rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00", "dta"),
    ("an SPSS file", rb"\$FL[23]@", "sav|zsav"),
    ("a SAS file", rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}", "sas7bdat|xpt"),
    ("a MATLAB file", rb"MATLAB \d\.\d MAT-file", "mat"),
    ("an HDF5 file", rb"\x89HDF\r\n", "h5|hdf5?"),
    ("a Python pickle", rb"\x80[\x02-\x05]", "pkl|pickle|joblib"),
    ("a PyTorch file", None, "pth?|ckpt"),
    ("a Safetensors file", rb'.{4}\x00{4}\{"', None),
    ("an SQLite database", rb"SQLite format 3\x00", None),
    ("a DuckDB database", rb".{8}DUCK.\x00", None),
    ("an R data file", rb"(RD[XB][23]\n)?[XB]\n\x00\x00", "rds|rda|rdata"),
    ("an ORC file", rb"ORC[\x00-\x08\x0e-\x1f]|ORC\n[\x00-\x08]", "orc"),
    ("an Avro file", rb"Obj\x01", None),
    ("a Feather file of version 1", rb"FEA1\x00", None),
    ("a PDF document", rb"%PDF-\d", None),
    ("an image", rb"\x89PNG\r\n|\xff\xd8\xff", None),
    ("a 7-Zip or RAR archive", rb"7z\xbc\xaf|Rar!\x1a", None),
    ("a Numbers document", None, "numbers"),
    ("a compressed Parquet, Arrow or NumPy file", None, r"(parquet|feather|arrow|npy)(?=\.)"),
)


def open_reader(file: File, options: ReadOptions) -> Reader:
    """Open a file with the reader for its format."""
    with open(file.path, "rb") as stream:
        start = stream.read(64)
    members = _archive_members(file) if start.startswith(ZIP_MARK) else []
    if PARQUET_START.match(start):
        return Parquet(file, options.named)
    if start.startswith((b"ARROW1\0\0", b"\xff\xff\xff\xff")):
        return ArrowIpc(file, options.named, is_stream=not start.startswith(b"ARROW1"))
    if start.startswith(b"\x93NUMPY") or (members and all(name.endswith(".npy") for name in members)):
        from fourfold.sources.ndarrays import NumpyFile

        return NumpyFile(file, members or None)
    if start.startswith(_OLD_WORKBOOK_MARK) or {"[Content_Types].xml", "mimetype"}.intersection(members):
        from fourfold.sources.workbook import Workbook

        return Workbook(file, options.sheet, options.header)
    _refuse_unread_format(file, start)
    text = Text(file, options.encoding)
    if _JSON_START.match(text.head) or re.search(r"\.(jsonl?|ndjson)$", file.name):
        from fourfold.sources.records import open_json

        return open_json(text)
    return Delimited(text, header=options.header)


def _archive_members(file: File) -> list[str]:
    from zipfile import BadZipFile, ZipFile

    try:
        with ZipFile(file.path) as archive:
            return archive.namelist()
    except BadZipFile as error:
        raise InputError(f"{file.name} is cut short or damaged ({error}). Get a whole copy.") from error


def _refuse_unread_format(file: File, start: bytes) -> None:
    """Refuse a known binary format by its name. The extension counts only if the file does not start as text."""
    is_binary = re.search(rb"[\x00-\x08\x0e-\x1f]", start)
    if not is_binary and not start.startswith((b"<", b"%", b"$", b"HEADER", b"MATLAB")):
        return  # spares the usual text file the compiling of every pattern
    name = os.path.basename(file.name).lower()
    for title, mark, extensions in _UNREAD_FORMATS:
        is_named = is_binary and extensions and re.search(rf"\.({extensions})(\.(gz|bz2|xz|zst|zip))?$", name)
        if is_named or (mark and re.match(mark, start, re.DOTALL)):
            raise InputError(
                f"{file.name} is {title}, which fourfold does not read. Save its table as plain CSV or Parquet."
            )

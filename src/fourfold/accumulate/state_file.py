"""An accumulator's file: an uncompressed zip of a JSON header and .npy arrays. See docs/accumulator.md."""

import io
import json
import os
from dataclasses import asdict
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from fourfold.accumulate.store import narrowed
from fourfold.errors import InputError, quoted
from fourfold.evaluation.findings import Source
from fourfold.inputs.batch import COUNT, RMS_WEIGHT, TRUTH, WEIGHT, Batch, Slot, check_batch
from fourfold.inputs.schema import keyword_of
from fourfold.inputs.table import Categorical, Column, Matrix
from fourfold.output import PathName, writing_whole
from fourfold.sources.text import ZIP_MARK
from fourfold.types import Array
from fourfold.version import __version__

if TYPE_CHECKING:
    from zipfile import ZipFile

SUFFIX, VERSION = ".ffstate", 1
_HEADER = "fourfold-state.json"
# A zip file has its first member's name at this offset.
_NAME_OFFSET = 30
_PARTS: Any = ("truth", "pred", "score", "proba", "weight", "count", "cluster", "by", "cost_fp", "cost_fn")
_SLOTS = {keyword_of(Slot(part)): Slot(part) for part in _PARTS} | {"rms_weight": RMS_WEIGHT}
_SOURCE = {"columns": dict, "guessed": list, "dropped": int, "unmatched": int}
_LABEL = str | int | float
# What zipfile, json and NumPy raise at bytes they cannot make sense of.
_UNREADABLE = (ValueError, LookupError, TypeError, EOFError, OverflowError, RuntimeError, OSError)


class Saved(NamedTuple):
    batch: Batch
    settings: dict[str, Any]
    source: Source


def is_state(path: str) -> bool:
    """By its name or its first bytes. A pipe is not looked into, as that would use them up."""
    if path.lower().endswith(SUFFIX):
        return True
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as stream:
        return _starts_as_state(stream)


def write_state(path: PathName, saved: Saved) -> None:
    from zipfile import ZipFile, ZipInfo

    columns, arrays = [], []
    for slot, (_, values, _) in saved.batch.columns.items():
        entry: dict[str, Any] = {"role": "rms_weight" if slot == RMS_WEIGHT else keyword_of(slot)}
        if slot.role == "by":
            entry["name"] = slot.name
        if isinstance(values, Categorical):
            values, entry["values"] = values
        elif isinstance(values, Matrix):
            values, entry["names"] = values
        columns.append(entry)
        arrays.append(narrowed(values) if slot == COUNT else values)
    header = {
        "version": VERSION,
        "written_by": f"fourfold {__version__}",
        "settings": saved.settings,
        "source": {name: value for name, value in asdict(saved.source).items() if name in _SOURCE},
        "columns": columns,
    }
    with writing_whole(path, inputs=saved.source.paths) as stream, ZipFile(stream, "w") as archive:
        archive.writestr(ZipInfo(_HEADER), json.dumps(header))
        for index, array in enumerate(arrays):
            with archive.open(ZipInfo(f"{index}.npy"), "w", force_zip64=True) as member:
                npy.write_array(member, array, (1, 0), allow_pickle=False)


def read_state(path: PathName) -> Saved:
    """The file's content, whose rows are checked like any others."""
    from zipfile import BadZipFile, ZipFile

    try:
        with open(os.path.expanduser(path), "rb") as stream:
            if not _starts_as_state(stream):
                raise InputError(
                    f"{path} is not a fourfold state, or is cut short. "
                    "Give a file written by Accumulator.save or --save-state."
                )
            try:
                archive = ZipFile(stream)
                header = json.loads(_member(archive, _HEADER))
                if not _typed(header["version"], int) > VERSION:
                    return _content(archive, header)
            except (BadZipFile, *_UNREADABLE) as error:
                raise damaged(path, error) from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    raise InputError(
        f"{path} has version {header['version']} of the state format, and this fourfold reads up to version "
        f"{VERSION}. Upgrade fourfold."
    )


def damaged(path: PathName, error: Exception) -> InputError:
    return InputError(f"{path} is damaged or cut short ({str(error)[:200].rstrip('.')}). Copy or save it again.")


def _starts_as_state(stream: io.BufferedReader) -> bool:
    start = stream.read(_NAME_OFFSET + len(_HEADER))
    return start.startswith(ZIP_MARK) and start[_NAME_OFFSET:] == _HEADER.encode()


def _member(archive: "ZipFile", name: str) -> bytes:
    """Its checksum is verified. Being uncompressed, it cannot outgrow the file."""
    info = archive.getinfo(name)
    if info.compress_type or info.compress_size != info.file_size:
        raise ValueError(f"{name} is compressed")
    return archive.read(info)


def _typed(value: Any, kind: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"its header holds {quoted(value)} out of place")
    return value


def _content(archive: "ZipFile", header: dict[str, Any]) -> Saved:
    columns = {}
    for index, entry in enumerate(header["columns"]):
        slot = _SLOTS[entry["role"]]
        slot = Slot("by", _typed(entry["name"], str)) if slot.role == "by" else slot
        columns[slot] = Column(entry["role"], _values(_array(_member(archive, f"{index}.npy")), entry))
    outputs = sorted(slot.role for slot in columns if slot.role in ("pred", "score", "proba"))
    whole = TRUTH in columns and outputs and outputs[-2:] != ["proba", "score"]
    if columns and not (whole and (RMS_WEIGHT not in columns or {COUNT, WEIGHT} <= columns.keys())):
        raise ValueError("its columns do not belong together")
    if header["version"] < 1 or len(columns) != len(header["columns"]):
        raise ValueError("its header contradicts the format")
    read = {name: _typed(header["source"][name], kind) for name, kind in _SOURCE.items()}
    names = {keyword: _typed(name, str) for keyword, name in read["columns"].items()}
    source = Source("", names, tuple(_typed(each, str) for each in read["guessed"]), read["dropped"], read["unmatched"])
    return Saved(check_batch(columns) if columns else Batch({}), _typed(header["settings"], dict), source)


def _array(content: bytes) -> Array:
    """Not `numpy.load`, which sets aside whatever memory a header asks for."""
    stream = io.BytesIO(content)
    npy.read_magic(stream)
    shape, fortran_order, dtype = npy.read_array_header_1_0(stream)
    if dtype.kind not in "biuf" or prod(shape) * dtype.itemsize != len(content) - stream.tell():
        raise ValueError("an array is not numbers of the stated shape")
    return np.frombuffer(content, dtype, offset=stream.tell()).reshape(shape, order="F" if fortran_order else "C")


def _values(array: Array, entry: dict[str, Any]) -> Array | Categorical | Matrix:
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if "values" in entry:
        values = [_typed(value, _LABEL) for value in _typed(entry["values"], list)]
        if array.ndim != 1 or array.dtype.kind not in "iu" or not 0 <= array.min() <= array.max() < len(values):
            raise ValueError("a code has no label")
        return Categorical(array, values)
    if entry.get("names") is None:
        return array
    names = tuple(_typed(name, _LABEL) for name in _typed(entry["names"], list))
    if array.shape[1:] != (len(names),):
        raise ValueError("a matrix and its names differ in width")
    return Matrix(array, names)

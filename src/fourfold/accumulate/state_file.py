"""An accumulator's file: an uncompressed zip of a JSON header and .npy arrays. See docs/formats.md."""

import io
import json
import os
from math import prod
from types import UnionType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from fourfold.accumulate.store import narrowed
from fourfold.columns import OUTPUT_ROLES, ROLES
from fourfold.errors import InputError, quoted
from fourfold.evaluation.findings import Source
from fourfold.evaluation.options import Options
from fourfold.evaluation.settings import normalized
from fourfold.inputs.batch import COUNT, RMS_WEIGHT, TRUTH, WEIGHT, Batch, Excluded, Slot
from fourfold.inputs.checking import check_batch
from fourfold.inputs.options import FLAT, Layout
from fourfold.inputs.rows import ANSWERED
from fourfold.inputs.table import Categorical, Column, Matrix, Tags
from fourfold.keywords import option
from fourfold.output import PathName, writing_whole
from fourfold.sources.compression import ZIP_MARK
from fourfold.types import Array
from fourfold.version import __version__

if TYPE_CHECKING:
    from zipfile import ZipFile

SUFFIX, VERSION = ".ffstate", 2
# The roles and settings of version 1. A state with nothing else is written as that, so that 0.1.0 can read it.
_VERSION_1 = (
    "y_true y_pred y_score y_proba sample_weight count cluster cost_fp cost_fn by rms_weight pos_label labels "
    "threshold metrics beta costs maximize subject_to cautious prevalence confidence_level interval resamples "
    "random_state missing"
)
_HEADER = "fourfold-state.json"
# A zip file has its first member's name at this offset.
_NAME_OFFSET = 30
_SLOTS = {role.keyword: Slot(role.name) for role in ROLES} | {"rms_weight": RMS_WEIGHT, ANSWERED: Slot(ANSWERED)}
_LABEL, _NUMBER = str | int | float, int | float
# The header's schema: the JSON type of each entry under "settings" and "source". Entries are added, never changed.
SETTINGS_SCHEMA: dict[str, type | UnionType] = {
    "pos_label": _LABEL,
    "labels": list,
    "threshold": _NUMBER | list | dict,
    "metrics": list,
    "beta": _NUMBER,
    "cost_fp": _NUMBER,
    "cost_fn": _NUMBER,
    "costs": list | dict,
    "maximize": str,
    "subject_to": list,
    "cautious": int,
    "prevalence": _NUMBER,
    "confidence_level": _NUMBER,
    "interval": str,
    "resamples": _NUMBER,
    "random_state": int,
    "missing": str,
    "ignore": list,
    "bins": dict,
    "reference": str,
    "abstain": list,
    "recode": list,
    "lower_is_positive": int,
    "label_separator": str,
    "task": str,
    "background": list,
    "keep": str,
    "class_axis": int,
}
_SOURCE_SCHEMA = {
    "columns": dict,
    "guessed": list,
    "categories": dict,
    "dropped": int,
    "unmatched": int,
    "unanswered": int,
    "dropped_segments": list,
    "ignored": int,
}
# What zipfile, json and NumPy raise at bytes they cannot make sense of.
_UNREADABLE = (ValueError, LookupError, TypeError, EOFError, OverflowError, RuntimeError, OSError)


class Snapshot(NamedTuple):
    """An accumulator's content.

    `merged_from` holds the fingerprints of the state files whose rows went into it, and `fingerprint` is its own
    if it was read from one. They show when the same rows would be counted twice.
    """

    batch: Batch
    options: Options
    source: Source
    merged_from: frozenset[str] = frozenset()
    fingerprint: str | None = None

    @property
    def report_options(self) -> Options:
        """The options that are left for a report. If only labels were kept, the threshold has been applied."""
        return self.options.without("threshold", "lower_is_positive") if self.options.keep else self.options

    @property
    def origins(self) -> frozenset[str]:
        """The fingerprints of every state file whose rows are here."""
        return self.merged_from | {self.fingerprint} if self.fingerprint and self.batch.rows else self.merged_from


def is_state(path: str) -> bool:
    """Whether this is a state file, by its name or its first bytes. Looking into a pipe would use those up."""
    if path.lower().endswith(SUFFIX):
        return True
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as stream:
        return _starts_as_state(stream)


def write_state(path: PathName, snapshot: Snapshot) -> None:
    """Write a state file, whole or not at all."""
    from zipfile import ZipFile, ZipInfo

    columns, arrays = [], {}
    for index, (slot, (_, values, _)) in enumerate(snapshot.batch.columns.items()):
        entry: dict[str, Any] = {"role": slot.keyword}
        if slot.scope == "many":
            entry["name"] = slot.name
        if isinstance(values, Categorical):
            values, labels = values
            entry["values"] = [sorted(each, key=repr) if isinstance(each, Tags) else each for each in labels]
        elif isinstance(values, Matrix):
            values, entry["names"] = values
        if not isinstance(values, np.ndarray):
            entry["sparse_width"], arrays[f"{index}.starts.npy"] = values.shape[1], values.indptr
            values = values.indices
        columns.append(entry)
        arrays[f"{index}.npy"] = narrowed(values) if slot == COUNT else values
    source, (_, excluded, layout) = snapshot.source, snapshot.batch
    names = {*snapshot.options.to_dict(), *(entry["role"] for entry in columns)}
    is_old = names <= set(_VERSION_1.split()) and layout == FLAT and len(arrays) == len(columns)
    header = {
        "version": 1 if is_old else VERSION,
        "written_by": f"fourfold {__version__}",
        "settings": _storable(snapshot.options),
        "merged_from": sorted(snapshot.merged_from),
        "source": {
            "columns": source.columns,
            "guessed": source.guessed,
            "categories": source.categories,
            "dropped": excluded.dropped,
            "unmatched": source.unmatched,
            "unanswered": excluded.unanswered,
            "dropped_segments": sorted(excluded.segments, key=repr),
            "ignored": excluded.ignored,
        },
        "columns": columns,
        "layout": layout._asdict(),
    }
    with writing_whole(path, inputs=snapshot.source.paths) as stream, ZipFile(stream, "w") as archive:
        archive.writestr(ZipInfo(_HEADER), json.dumps(header))
        for name, array in arrays.items():
            with archive.open(ZipInfo(name), "w", force_zip64=True) as member:
                npy.write_array(member, array, (1, 0), allow_pickle=False)


def read_state(path: PathName) -> Snapshot:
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
    """A member's bytes, with their checksum verified. Being uncompressed, it cannot outgrow the file."""
    info = archive.getinfo(name)
    if info.compress_type or info.compress_size != info.file_size:
        raise ValueError(f"{name} is compressed")
    return archive.read(info)


def _typed(value: Any, kind: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"its header holds {quoted(value)} out of place")
    return value


def _content(archive: "ZipFile", header: dict[str, Any]) -> Snapshot:
    columns = {}
    for index, entry in enumerate(header["columns"]):
        slot = _SLOTS[entry["role"]]
        slot = slot._replace(name=_typed(entry["name"], str)) if slot.scope == "many" else slot
        array = _array(_member(archive, f"{index}.npy"))
        if "sparse_width" in entry:
            array = _sparse(array, _array(_member(archive, f"{index}.starts.npy")), _typed(entry["sparse_width"], int))
        columns[slot] = Column(entry["role"], _values(array, entry))
    outputs = [role for role in OUTPUT_ROLES if Slot(role.name) in columns]
    whole = TRUTH in columns and outputs and sum(not role.is_categorical for role in outputs) < 2
    if columns and not (whole and (RMS_WEIGHT not in columns or {COUNT, WEIGHT} <= columns.keys())):
        raise ValueError("its columns do not belong together")
    if header["version"] < 1 or len(columns) != len(header["columns"]):
        raise ValueError("its header contradicts the format")
    source, excluded = _source(header["source"])
    settings = _typed(header["settings"], dict)
    options = normalized(Options(**{name: _typed(value, SETTINGS_SCHEMA[name]) for name, value in settings.items()}))
    merged_from = frozenset(_typed(each, str) for each in _typed(header.get("merged_from", []), list))
    layout = Layout(
        **{name: _typed(value, int | None) for name, value in _typed(header.get("layout", {}), dict).items()}
    )
    batch = Batch(check_batch(columns).columns if columns else {}, excluded, layout)
    return Snapshot(batch, options, source, merged_from, _fingerprint(archive))


def _source(entries: dict[str, Any]) -> tuple[Source, Excluded]:
    # 0.1.0 did not record why rows were left out, so any of them may have been the model's choice.
    entries = {"unanswered": entries["dropped"] + entries["unmatched"], "dropped_segments": [], "ignored": 0} | entries
    entries.setdefault("categories", {})
    read = {name: _typed(entries[name], kind) for name, kind in _SOURCE_SCHEMA.items()}
    names = {keyword: _typed(name, str) for keyword, name in read["columns"].items()}
    guessed = tuple(_typed(each, str) for each in read["guessed"])
    segments = frozenset(tuple(_typed(value, _LABEL) for value in key) for key in read["dropped_segments"])
    categories = {name: [_typed(each, _LABEL) for each in own] for name, own in read["categories"].items()}
    source = Source(columns=names, guessed=guessed, categories=categories, unmatched=read["unmatched"])
    return source, Excluded(read["dropped"], read["unanswered"], segments, read["ignored"])


def _fingerprint(archive: "ZipFile") -> str:
    """A digest of the members' own checksums, which spares reading them again."""
    from hashlib import sha256

    return sha256(repr([(each.CRC, each.file_size) for each in archive.infolist()]).encode()).hexdigest()[:32]


def _storable(options: Options) -> dict[str, Any]:
    for name, value in options.to_dict().items():
        try:
            json.dumps(value)
        except TypeError:
            raise InputError(
                f"{option(name)} cannot be saved: a file holds numbers and text, never code. Pass it to report instead."
            ) from None
    return options.to_dict()


def _array(content: bytes) -> Array:
    """Read an .npy member. Not by `numpy.load`, which sets aside whatever memory a header asks for."""
    stream = io.BytesIO(content)
    npy.read_magic(stream)
    shape, fortran_order, dtype = npy.read_array_header_1_0(stream)
    if dtype.kind not in "biuf" or prod(shape) * dtype.itemsize != len(content) - stream.tell():
        raise ValueError("an array is not numbers of the stated shape")
    array = np.frombuffer(content, dtype, offset=stream.tell()).reshape(shape, order="F" if fortran_order else "C")
    return array.astype(dtype.newbyteorder("="), copy=False)


def _sparse(labels: Array, starts: Array, width: int) -> Any:
    """A sparse multilabel matrix, from the labels of all the rows and where each row's start."""
    from scipy.sparse import csr_array

    matrix = csr_array((np.ones(len(labels), bool), labels, starts), shape=(len(starts) - 1, width), copy=True)
    matrix.check_format()
    return matrix


def _label(value: object) -> Any:
    return Tags(_typed(tag, str | int) for tag in value) if isinstance(value, list) else _typed(value, _LABEL)


def _values(array: Array, entry: dict[str, Any]) -> Array | Categorical | Matrix:
    if "values" in entry:
        values = list(map(_label, _typed(entry["values"], list)))
        if array.ndim != 1 or array.dtype.kind not in "iu" or not 0 <= array.min() <= array.max() < len(values):
            raise ValueError("a code has no label")
        return Categorical(array, values)
    if entry.get("names") is None:
        if array.ndim > 2:
            raise ValueError("an array has too many axes")
        return array
    names = tuple(_typed(name, _LABEL) for name in _typed(entry["names"], list))
    if array.shape[1:] != (len(names),):
        raise ValueError("a matrix and its names differ in width")
    return Matrix(array, names)

"""Labels to small integer codes. Labels match by value: 1, 1.0 and True are one label."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count
from numbers import Number
from typing import Any

import numpy as np

from fourfold.inputs.table import Categorical, Tags
from fourfold.threads import BLOCK, map_blocks
from fourfold.types import Array, Label

_UNSIGNED = {1: np.uint8, 2: np.uint16, 4: np.uint32, 8: np.uint64}
# The types of labels that `plain_label` leaves as they are.
_PLAIN_TYPES = frozenset({str, int, bool, Tags})


def code_type(size: int) -> np.dtype[Any]:
    """The narrowest type that can index `size` things."""
    return np.min_scalar_type(size - 1) if size <= 1 << 16 else np.dtype(np.intp)


def clean_booleans(array: Array) -> Array:
    """Booleans stored as the bytes 0 and 1, as our kernels read them. Pillow's masks store true as 255."""
    if array.size <= 1024:  # the standard library has less overhead
        clean = not array.tobytes().translate(None, b"\0\1")
    else:
        clean = max(map_blocks(lambda rows: array[rows].view(np.uint8).max(), len(array), 8 * BLOCK)) <= 1
    return array if clean else array.view(np.uint8) != 0


def as_flags(array: Array) -> Array | None:
    """The array as booleans if it holds only 0 and 1, the commonest case by far; otherwise None."""
    kind = array.dtype.kind
    if kind == "b":
        return clean_booleans(array)
    if kind not in "iuf":
        return None
    if len(array) > BLOCK:
        flags = np.empty(len(array), bool)

        def fill(rows: slice) -> bool:
            block = as_flags(array[rows])
            if block is not None:
                flags[rows] = block
            return block is not None

        return flags if fill(slice(1024)) and all(map_blocks(fill, len(array))) else None
    flags = array.astype(bool)
    if kind == "f":
        return flags if (flags == array).all() else None
    unsigned = array.view(_UNSIGNED[array.itemsize])
    return flags if unsigned[unsigned.argmax()] <= 1 else None


def encode(labels: Array | Categorical) -> Categorical:
    """Encode labels so that every value listed occurs. A missing value becomes None. Raises TypeError if unhashable."""
    if isinstance(labels, Categorical):
        (codes, occurring), values = _encode_integers(labels.codes), labels.values
        return _merge_equal(codes, values if len(occurring) == len(values) else [values[int(at)] for at in occurring])
    kind = labels.dtype.kind
    if kind in "biu":
        return _encode_integers(labels)
    if kind == "f":
        with np.errstate(invalid="ignore"):
            whole = labels.astype(np.int64)
        if (whole == labels).all():
            return _encode_integers(whole)
    if kind in "US" and len(labels) > 500:
        return _merge_equal(*_encode_text(labels))
    if kind in "OUST":
        return _merge_equal(*number_objects(labels if kind == "O" else labels.tolist()))
    distinct, codes = np.unique(labels, return_inverse=True)
    return _merge_equal(codes, list(distinct))


def number_objects(labels: Array | Sequence[Any], key: Callable[[Any], Any] | None = None) -> Categorical:
    """Number the distinct objects, or their keys, in order of appearance. Raises TypeError if unhashable."""
    known: dict[Any, int] = defaultdict(count().__next__)

    def numbers() -> Iterator[int]:
        return map(known.__getitem__, labels if key is None else map(key, labels))

    try:
        codes = np.frombuffer(bytearray(numbers()), np.uint8)
    except ValueError:  # more than 256 of them
        codes = np.fromiter(numbers(), np.intp, len(labels)).astype(code_type(len(known)))
    return Categorical(codes, list(known))


def plain_label(value: Any) -> Any:
    """A label as a built-in type, whole floats as integers, and every kind of missing value as None."""
    if type(value) in _PLAIN_TYPES:
        return value
    if isinstance(value, np.datetime64 | np.timedelta64):
        return None if np.isnat(value) else str(value)
    if getattr(value, "shape", None) in ((), (1,)):  # a number of NumPy, or a tensor of one
        value = value.item()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if value is None or type(value).__name__ in ("NAType", "NaTType") or value != value:
        return None
    if isinstance(value, int):
        return value if isinstance(value, bool) else int(value)
    if isinstance(value, Number) and not isinstance(value, complex):
        number = float(value)  # type: ignore[arg-type]
        return int(value) if number.is_integer() else number  # type: ignore[call-overload]
    return str.__str__(value) if isinstance(value, str) else str(value)


def recode(coded: Categorical, values: Sequence[Label]) -> Array:
    """Each row's position in `values`, which holds all of its labels."""
    if list(coded.values) == list(values[: len(coded.values)]):
        return coded.codes
    position = {value: index for index, value in enumerate(values)}
    moves = [position[value] for value in coded.values]
    return look_up(np.array(moves, code_type(len(values))), coded.codes)


def flags_of(coded: Categorical, label: Label) -> Array:
    """Which rows have this label."""
    if label not in coded.values:
        return np.zeros(len(coded.codes), bool)
    code = coded.values.index(label)
    if code == 1 and len(coded.values) == 2 and coded.codes.itemsize == 1:
        return coded.codes.view(bool)
    return np.asarray(coded.codes == code)


def look_up(table: Array, codes: Array) -> Array:
    """``table[codes]``, on all threads, and in blocks because NumPy first widens the codes to eight bytes."""
    if len(codes) <= BLOCK:
        return table.take(codes, 0)
    found = np.empty((len(codes), *table.shape[1:]), table.dtype)
    map_blocks(lambda rows: table.take(codes[rows], 0, found[rows], "wrap"), len(codes))
    return found


def union(groups: Iterable[Iterable[Label]]) -> list[Label]:
    """Every label once, numbers in order and then text in order."""
    distinct = dict.fromkeys(chain.from_iterable(groups))
    try:
        return sorted(distinct)
    except TypeError:
        return sorted(distinct, key=lambda value: (isinstance(value, str), value))


def _merge_equal(codes: Array, values: Sequence[Any]) -> Categorical:
    """Give one code to values that are the same label, such as 1 and 1.0."""
    plain = values if _PLAIN_TYPES.issuperset(map(type, values)) else list(map(plain_label, values))
    distinct = list(dict.fromkeys(plain))
    return Categorical(codes if len(distinct) == len(plain) else recode(Categorical(codes, plain), distinct), distinct)


def _encode_integers(labels: Array) -> Categorical:
    if (flags := as_flags(labels)) is not None:
        ones, label = np.count_nonzero(flags), bool if labels.dtype.kind == "b" else int
        if 0 < ones < len(flags):
            return Categorical(flags.view(np.uint8), [label(0), label(1)])
        return Categorical(np.zeros(len(flags), np.uint8), [label(ones > 0)])
    if len(labels) > 1 << 14 and (coded := _encode_pair(labels)):
        return coded
    low, span, offsets = _offsets(labels)
    if offsets is None:
        distinct, codes = np.unique(labels, return_inverse=True)
        return Categorical(codes, distinct.tolist())
    # The first rows nearly always show every label of a short range, and then the rest need no look.
    seen = np.zeros(span, bool)
    for rows in (slice(4096), slice(4096, 1 << 15), slice(1 << 15, None)):
        seen[offsets[rows]] = True
        if np.count_nonzero(seen) == len(seen):
            break
    present = seen.nonzero()[0]
    if len(present) < len(seen):
        offsets = look_up((seen.cumsum() - 1).astype(code_type(len(present))), offsets)
    return Categorical(
        offsets, (present + low).tolist() if abs(low) < 1 << 62 else [low + each for each in present.tolist()]
    )


def _encode_pair(labels: Array) -> Categorical | None:
    """Encode just two labels, such as -1 and 1, if the first rows show both; otherwise None."""
    first = labels[:256]
    low, high = first[first.argmin()], first[first.argmax()]
    flags = np.empty(len(labels), bool)

    def fill(rows: slice) -> bool:
        own = labels[rows]
        return bool(np.count_nonzero(np.equal(own, high, flags[rows])) + np.count_nonzero(own == low) == len(own))

    fits = fill(slice(256)) and all(map_blocks(fill, len(labels)))
    return Categorical(flags.view(np.uint8), [int(low), int(high)]) if fits else None


def _offsets(labels: Array) -> tuple[int, int, Array | None]:
    """A base, the labels' span, and how far above the base each is in a narrow type: None if too far for a table."""
    unsigned = labels.view(_UNSIGNED[labels.itemsize])
    first = labels[:4096]
    low = int(first[first.argmin()])
    span = int(first[first.argmax()]) - low + 1
    if len(labels) > len(first):
        if low in (0, 1) and span < 1 << 15:
            # Classes counted from 0 or 1: narrow them in the same pass that checks that they fit.
            offsets = np.empty(len(labels), code_type(low + span))
            highest = min(np.iinfo(offsets.dtype).max, np.iinfo(labels.dtype).max)

            def narrow(rows: slice) -> int:
                np.copyto(offsets[rows], unsigned[rows], "unsafe")
                return int(unsigned[rows].max())

            # The work is so light that threads lose a quarter of their time taking turns on smaller blocks.
            if (found := max(map_blocks(narrow, len(labels), 4 * BLOCK))) <= highest:
                return 0, found + 1, offsets
        lows, highs = zip(*map_blocks(lambda rows: (labels[rows].min(), labels[rows].max()), len(labels)), strict=True)
        low, span = int(min(lows)), int(max(highs)) - int(min(lows)) + 1
    if span > max(4 * len(labels), 1 << 12):
        return low, span, None
    # Unsigned subtraction wraps, so it is right even where the signed difference would overflow.
    offsets, base = np.empty(len(labels), code_type(span)), labels.dtype.type(low).view(unsigned.dtype)
    map_blocks(lambda rows: np.subtract(unsigned[rows], base, out=offsets[rows], casting="unsafe"), len(labels))
    return low, span, offsets


def _encode_text(labels: Array) -> Categorical:
    """Hash fixed-width text into slots and check each row against its slot: sorting text is slow."""
    labels = np.ascontiguousarray(labels)
    words: Array = labels.view(np.uint32 if labels.dtype.kind == "U" else np.uint8).reshape(len(labels), -1)
    multipliers = np.cumprod(np.full(words.shape[1], 2654435761, np.uint32), dtype=np.uint32)
    slots = np.empty(len(labels), np.uint16)

    def hash_rows(rows: slice) -> None:
        slots[rows] = np.einsum("ij,j->i", words[rows], multipliers) >> 16

    map_blocks(hash_rows, len(labels), BLOCK // 4)
    codes, used = _encode_integers(slots)
    example = np.empty(len(used), np.intp)
    example[codes] = np.arange(len(labels))
    values, expected = labels[example].tolist(), words[example]

    def clashes(rows: slice) -> Array:
        differs = expected.take(codes[rows], axis=0) != words[rows]
        return rows.start + differs.any(axis=1).nonzero()[0] if differs.any() else np.empty(0, np.intp)

    clashing = np.concatenate(map_blocks(clashes, len(labels), BLOCK // 4))
    if len(clashing):
        rest = encode(labels[clashing].astype(object))
        codes = codes.astype(np.intp)
        codes[clashing] = len(values) + rest.codes.astype(np.intp)
        values += rest.values
    return Categorical(codes, values)

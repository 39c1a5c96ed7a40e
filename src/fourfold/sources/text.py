"""A text file as blocks of whole UTF-8 lines, whatever its compression, encoding and line ends."""

import codecs
import os
import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from fourfold.errors import InputError, quoted
from fourfold.keywords import option
from fourfold.sources.compression import compression_of, decompressed
from fourfold.sources.limits import LONGEST_LINE, MEGABYTE
from fourfold.sources.paths import File

HEAD_BYTES = 1 << 17
BLOCK_BYTES = 8 * MEGABYTE


# These share most of their byte sequences, so a few words often decode under several of them.
_EAST_ASIAN = ("cp932", "euc_jis_2004", "cp949", "gb18030", "big5hkscs")
# A table holds few words. Offered every encoding ever made, chardet takes Russian for Thai.
_LIKELY_ENCODINGS = (
    *("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1257"),
    *_EAST_ASIAN,
)
# An East Asian encoding is believed when chardet scores it at least this, and so many times the next one.
_LEAST_SCORE, _LEAST_LEAD = 0.03, 3
# Chinese characters read as Korean give common syllables, so Korean scores higher, rightly or wrongly.
_LEAST_KOREAN_SCORE = 0.2
_CONTROL_BYTES = bytes(set(range(32)) - set(b"\t\n\v\f\r\x1a\x1b"))
# A crash or a failed copy leaves a stretch of zeros in place of rows.
_ZEROED = bytes(16)
_NON_ASCII, _SAMPLE_WORDS = re.compile(rb"[\x80-\xff]+"), 1000


class Text:
    """A text file, decompressed and decoded as it is read. `head` is its first lines."""

    def __init__(self, file: File, encoding: str | None) -> None:
        self.name = file.name
        self._path = file.path
        # Unknown for as long as the text is plain ASCII.
        self._encoding = encoding and _codec_name(encoding)
        self._is_named = bool(encoding)
        self._detected_at = 0
        with open(file.path, "rb") as stream:
            start = stream.read(8)
        self._compression = compression_of(start)
        # The first lines. The last may be incomplete.
        self.head, share = next(self._decoded())
        self.head = _without_lone_returns(self.head)
        self.estimated_lines = round(self.head.count(b"\n") / share)
        if not self.head.strip():
            raise InputError(f"{self.name} is empty.")
        if _is_binary(self.head):
            raise self._not_text()

    @property
    def remarks(self) -> list[str]:
        compression = [self._compression.name] if self._compression else []
        return compression + ([self._encoding] if self._encoding and "utf-8" not in self._encoding else [])

    def blocks(self, size: int | None = None) -> Iterator[bytes]:
        """The text in blocks of about `size` bytes: whole lines, each ending in LF or CR LF."""
        rest = b""
        for piece, _ in self._decoded(size):
            text = rest + piece
            # A CR at the very end may be the first half of a CR LF.
            end = text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -1) + 1
            rest = text[end:]
            if len(rest) > LONGEST_LINE:
                raise InputError(
                    f"{self.name} has a line longer than {LONGEST_LINE // MEGABYTE} MB, the limit. "
                    "Save it as CSV, JSON Lines or Parquet, with one row on each line."
                )
            if end:
                yield _without_lone_returns(text[:end])
        if rest := rest.rstrip(b"\x1a"):  # The end-of-file mark of DOS programs.
            yield _without_lone_returns(rest + b"\n")

    def whole(self, limit: int) -> bytes:
        """All the text, which is refused if it is longer than `limit` bytes."""
        content = bytearray()
        for piece, _ in self._decoded():
            content += piece
            if max(len(content), os.path.getsize(self._path)) > limit:
                raise InputError(
                    f"{self.name} is larger than {limit // MEGABYTE} MB, the limit for its format. "
                    "Save it as JSON Lines, CSV or Parquet."
                )
        return bytes(content)

    def _decoded(self, size: int | None = None) -> Iterator[tuple[bytes, float]]:
        """The text in pieces of UTF-8, each with the share of the file that has been read."""
        decoder = None
        offset = 0
        for stored, share in self._pieces(size):
            piece = stored
            if not self._is_named:
                self._detect_encoding(stored, offset)
            if self._encoding and not (self._encoding.startswith("utf-8") and stored.isascii()):
                decoder = decoder or codecs.getincrementaldecoder(self._encoding)()
                try:
                    text = decoder.decode(stored, final=not stored)
                except UnicodeError as error:
                    if not offset and not self._is_named and _is_binary(stored) and not _has_wide_mark(stored):
                        raise self._not_text() from error
                    raise self._undecodable(offset + getattr(error, "start", 0), self._encoding) from error
                piece = (text if offset else text.lstrip("\ufeff")).encode()
            if b"\0" in piece and _ZEROED in piece:
                raise self._not_text()
            yield piece, share
            offset += len(stored)

    def _detect_encoding(self, piece: bytes, offset: int) -> None:
        """Settle the encoding at the first piece that is not ASCII."""
        if self._encoding is None:
            is_wide = not offset and (_has_wide_mark(piece) or (b"\0" in piece and _is_binary(piece, 0.1)))
            if is_wide or not piece.isascii():
                self._encoding = "utf-8" if not is_wide and _is_mostly_utf8(piece) else self._guess(piece, is_wide)
                self._detected_at = offset + _first_non_ascii(piece)
        elif not self._encoding.startswith("utf") and not piece.isascii() and _is_mostly_utf8(piece):
            raise self._undecodable(self._detected_at, "utf-8")  # What looked like a code page was a bad byte.

    def _guess(self, piece: bytes, is_wide: bool) -> str:
        """Ask chardet for the encoding, and refuse the file if its answer is a toss-up between scripts."""
        import chardet

        if not is_wide and _is_binary(piece):
            raise self._not_text()
        # Digits say nothing about an encoding and drown what does, so chardet sees only the accented words.
        words = [word for word in dict.fromkeys(re.findall(rb"[@-\xff]+", piece)) if not word.isascii()]
        sample = piece if is_wide else b" ".join(words) + b" "
        found = chardet.detect_all(
            sample, ignore_threshold=True, include_encodings=_LIKELY_ENCODINGS, compat_names=False
        )
        names = [codecs.lookup(each["encoding"] or "utf-8").name for each in found[:2]]
        best, second, *_ = [each["confidence"] for each in found] + [0]
        least = max(_LEAST_LEAD * second, _LEAST_KOREAN_SCORE if names[0] == "cp949" else _LEAST_SCORE)
        if not is_wide and best < least and not set(names).isdisjoint(_EAST_ASIAN):
            readings = " or ".join(f"{quoted(words[0].decode(name, 'replace'))} in {name}" for name in names)
            raise InputError(
                f"{self.name} is not UTF-8, and has too few words to tell its encoding by: the first could be "
                f"{readings}. Name the encoding, as in {option('encoding', names[0])}, or save the file as UTF-8."
            )
        return names[0]

    def _not_text(self) -> InputError:
        return InputError(
            f"{self.name} is not a table that fourfold reads (CSV, TSV, JSON, Parquet or a workbook), "
            "or is damaged: it holds binary data."
        )

    def _undecodable(self, offset: int, encoding: str) -> InputError:
        line = 1
        for piece, _ in self._pieces():
            line += piece.count(b"\n", 0, offset)
            if (offset := offset - len(piece)) <= 0:
                break
        return InputError(
            f"{self.name}, line {line}: this is not {encoding} text. Correct the line, or name the file's "
            f"encoding, as in {option('encoding', 'cp1252')}."
        )

    def _pieces(self, later_size: int | None = None) -> Iterator[tuple[bytes, float]]:
        """The decompressed bytes in pieces, cut after a line where possible. The last piece is empty."""
        with open(self._path, "rb") as stored, decompressed(stored, self._compression, self.name) as stream:
            size = HEAD_BYTES
            while piece := stream.read(size) + stream.readline(LONGEST_LINE):
                yield piece, 1.0 if len(piece) < size else stored.tell() / os.path.getsize(self._path)
                size = min(later_size or BLOCK_BYTES, BLOCK_BYTES)
        yield b"", 1.0


def count_byte(block: bytes, byte: bytes) -> int:
    """Count a byte, several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(byte)))


def _without_lone_returns(block: bytes) -> bytes:
    """Turn the line ends of old Macs, and any other CR that is not part of a CR LF, into LF."""
    if b"\r" not in block:
        return block
    octets = np.frombuffer(block, np.uint8)
    if block.endswith(b"\r") or np.any((octets[:-1] == ord("\r")) & (octets[1:] != ord("\n"))):
        return re.sub(rb"\r*\n|\r", b"\n", block)
    return block


def _codec_name(encoding: str) -> str:
    """Python's own name for a text encoding that the user named."""
    try:
        "a".encode(encoding)
    except LookupError as error:
        raise InputError(f"There is no encoding {encoding!r}. Try utf-8, utf-16, cp1251 or cp1252.") from error
    return codecs.lookup(encoding).name


def _has_wide_mark(start: bytes) -> bool:
    """Whether the bytes begin with the byte order mark of UTF-16 or UTF-32."""
    return start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))


def _is_binary(piece: bytes, share: float = 0.02) -> bool:
    """Whether control characters are more than a stray few, and more than `share` of the bytes."""
    return len(piece) - len(piece.translate(None, _CONTROL_BYTES)) > max(2, share * len(piece))


def _first_non_ascii(piece: bytes) -> int:
    return int(np.argmax(np.frombuffer(piece, np.uint8) > 127))


def _is_mostly_utf8(piece: bytes) -> bool:
    """Whether the first words that are not ASCII are mostly valid UTF-8, which other encodings seldom are by chance."""
    runs = [run[0] for run in islice(_NON_ASCII.finditer(piece, _first_non_ascii(piece)), _SAMPLE_WORDS)]
    valid = sum(run.decode(errors="ignore").encode() == run for run in runs)
    return piece.startswith(codecs.BOM_UTF8) or 2 * valid >= len(runs)

"""A text file as blocks of whole UTF-8 lines, whatever its compression, encoding and line ends."""

import codecs
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import IO, NamedTuple

import numpy as np

from fourfold.errors import InputError
from fourfold.sources.limits import LONGEST_LINE, MEGABYTE
from fourfold.sources.paths import File

HEAD_BYTES = 1 << 17
BLOCK_BYTES = 8 * MEGABYTE
ZIP_MARK = b"PK\x03\x04"


class Compression(NamedTuple):
    name: str
    mark: bytes
    module: str


COMPRESSIONS = (
    Compression("gzip", b"\x1f\x8b", "gzip"),
    Compression("bzip2", b"BZh", "bz2"),
    Compression("xz", b"\xfd7zXZ", "lzma"),
    Compression("zstd", b"\x28\xb5\x2f\xfd", "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"),
    Compression("zip", ZIP_MARK, "zipfile"),
)
# A table holds few words. Offered every encoding ever made, chardet takes Russian for Thai.
LIKELY_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1257"),
    *("cp932", "cp949", "gb18030"),
)


class Text:
    def __init__(self, file: File, encoding: str | None) -> None:
        self.name = file.name
        self._path = file.path
        # Unknown for as long as the text is plain ASCII.
        self._encoding = encoding and _codec_name(encoding)
        with open(file.path, "rb") as stream:
            start = stream.read(8)
        self._compression = next((kind for kind in COMPRESSIONS if start.startswith(kind.mark)), None)
        # The first lines. The last may be incomplete.
        self.head, share = next(self._decoded())
        self.head = _without_lone_returns(self.head)
        self.estimated_lines = round(self.head.count(b"\n") / share)
        if not self.head.strip():
            raise InputError(f"{self.name} is empty.")
        if b"\0" in self.head:
            raise InputError(
                f"{self.name} is not a table that fourfold reads (CSV, TSV, JSON, Parquet or a workbook), "
                "or is damaged: it holds binary data."
            )

    @property
    def remarks(self) -> list[str]:
        compression = [self._compression.name] if self._compression else []
        return compression + ([self._encoding] if self._encoding and "utf-8" not in self._encoding else [])

    def blocks(self) -> Iterator[bytes]:
        """Whole lines, each ending in LF or CR LF."""
        rest = b""
        for piece, _ in self._decoded():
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
        content = bytearray()
        for piece, _ in self._decoded():
            content += piece
            if max(len(content), os.path.getsize(self._path)) > limit:
                raise InputError(
                    f"{self.name} is larger than {limit // MEGABYTE} MB, the limit for its format. "
                    "Save it as JSON Lines, CSV or Parquet."
                )
        return bytes(content)

    def _decoded(self) -> Iterator[tuple[bytes, float]]:
        """Pieces in UTF-8, each with the share of the file that has been read."""
        decoder = None
        offset = 0
        for piece, share in self._pieces():
            if self._encoding is None and (not piece.isascii() or (not offset and b"\0" in piece)):
                self._encoding = _detected_encoding(piece)
            if self._encoding is None or (self._encoding.startswith("utf-8") and piece.isascii()):
                yield piece, share
            else:
                decoder = decoder or codecs.getincrementaldecoder(self._encoding)()
                try:
                    text = decoder.decode(piece, final=not piece)
                except UnicodeError as error:
                    raise self._undecodable(offset + getattr(error, "start", 0)) from error
                yield (text if offset else text.lstrip("\ufeff")).encode(), share
            offset += len(piece)

    def _undecodable(self, offset: int) -> InputError:
        line = 1
        for piece, _ in self._pieces():
            line += piece.count(b"\n", 0, offset)
            if (offset := offset - len(piece)) <= 0:
                break
        return InputError(
            f"{self.name}, line {line}: this is not {self._encoding} text. "
            "Name the file's encoding, as in --encoding cp1251."
        )

    def _pieces(self) -> Iterator[tuple[bytes, float]]:
        """Decompressed bytes, cut after a line where possible. The last piece is empty."""
        with open(self._path, "rb") as stored, self._decompressed(stored) as stream:
            size = HEAD_BYTES
            while piece := stream.read(size) + stream.readline(LONGEST_LINE):
                yield piece, 1.0 if len(piece) < size else stored.tell() / os.path.getsize(self._path)
                size = BLOCK_BYTES
        yield b"", 1.0

    @contextmanager
    def _decompressed(self, stored: IO[bytes]) -> Iterator[IO[bytes]]:
        if self._compression is None:
            yield stored
            return
        import zlib

        module = import_module(self._compression.module)
        own_errors = [getattr(module, name, OSError) for name in ("LZMAError", "ZstdError", "BadZipFile")]
        try:
            with ExitStack() as opened:
                if self._compression.mark != ZIP_MARK:
                    yield opened.enter_context(module.open(stored))
                    return
                archive = opened.enter_context(module.ZipFile(stored))
                members = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/", name)]
                if len(members) != 1:
                    raise InputError(f"{self.name} holds {len(members)} files, not one. Unpack it first.")
                yield opened.enter_context(archive.open(members[0]))
        except (EOFError, OSError, RuntimeError, zlib.error, *own_errors) as error:
            raise InputError(
                f"{self.name} is cut short or damaged ({self._compression.name}: {error}). Get a whole copy."
            ) from error


def count_byte(block: bytes, byte: bytes) -> int:
    """Like `bytes.count`, and several times as fast."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(byte)))


def _without_lone_returns(block: bytes) -> bytes:
    if b"\r" not in block:
        return block
    octets = np.frombuffer(block, np.uint8)
    if block.endswith(b"\r") or np.any((octets[:-1] == ord("\r")) & (octets[1:] != ord("\n"))):
        return re.sub(rb"\r*\n|\r", b"\n", block)
    return block


def _codec_name(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except LookupError as error:
        raise InputError(f"There is no encoding {encoding!r}. Try utf-8, utf-16, cp1251 or cp1252.") from error
    return codecs.lookup(encoding).name


def _detected_encoding(piece: bytes) -> str:
    import chardet

    # Digits say nothing about an encoding and drown what does, so chardet sees only the accented words.
    words = (word for word in dict.fromkeys(re.findall(rb"[@-\xff]+", piece)) if not word.isascii())
    sample = piece if b"\0" in piece else b" ".join(words) + b" "
    found = chardet.detect(sample, include_encodings=LIKELY_ENCODINGS, compat_names=False)["encoding"]
    return codecs.lookup(found or "utf-8").name

"""Reading a compressed file as it is decompressed. Its format is told by its first bytes."""

import io
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import IO, NamedTuple, Protocol

from fourfold.errors import InputError

ZIP_MARK = b"PK\x03\x04"


class Compression(NamedTuple):
    """A compression format: its name, the bytes that it starts with, and the module that reads it."""

    name: str
    mark: bytes
    module: str
    # Given where the module's own reader stops silently at padding or damage between streams.
    decompressor: str | None = None


COMPRESSIONS = (
    Compression("gzip", b"\x1f\x8b", "gzip"),
    Compression("bzip2", b"BZh", "bz2", "BZ2Decompressor"),
    Compression("xz", b"\xfd7zXZ", "lzma", "LZMADecompressor"),
    Compression("zstd", b"\x28\xb5\x2f\xfd", "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"),
    Compression("zip", ZIP_MARK, "zipfile"),
)


def compression_of(start: bytes) -> Compression | None:
    """Return the format of a file that starts with these bytes, if it is compressed."""
    return next((kind for kind in COMPRESSIONS if start.startswith(kind.mark)), None)


@contextmanager
def decompressed(stored: IO[bytes], compression: Compression | None, name: str) -> Iterator[IO[bytes]]:
    """Open the content of the file called `name`, and turn damage met while it is read into a message."""
    if compression is None:
        yield stored
        return
    import zlib

    module = import_module(compression.module)
    own_errors = [getattr(module, error, OSError) for error in ("LZMAError", "ZstdError", "BadZipFile")]
    try:
        if compression.decompressor:
            yield io.BufferedReader(_Streams(stored, getattr(module, compression.decompressor)))
        elif compression.mark == ZIP_MARK:
            with module.ZipFile(stored) as archive:
                members = [member for member in archive.namelist() if not re.search(r"/$|^__MACOSX/", member)]
                if len(members) != 1:
                    raise InputError(f"{name} holds {len(members)} files, not one. Unpack it first.")
                with archive.open(members[0]) as stream:
                    yield stream
        else:
            with module.open(stored) as stream:
                yield stream
    except (EOFError, OSError, RuntimeError, zlib.error, *own_errors) as error:
        raise InputError(f"{name} is cut short or damaged ({compression.name}: {error}). Get a whole copy.") from error


class _Decompressor(Protocol):
    eof: bool
    needs_input: bool
    unused_data: bytes

    def decompress(self, data: bytes, max_length: int) -> bytes: ...


class _Streams(io.RawIOBase):
    """Decompresses streams that follow each other. Zeros may lie between them; anything else raises an error."""

    def __init__(self, stored: IO[bytes], new_decompressor: Callable[[], _Decompressor]) -> None:
        self._stored = stored
        self._new_decompressor = new_decompressor
        self._decompressor = new_decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        content = b""
        while not content:
            compressed = b""
            if self._decompressor.eof:
                compressed = self._decompressor.unused_data
                while not (compressed := compressed.lstrip(b"\0")):
                    if not (compressed := self._stored.read(io.DEFAULT_BUFFER_SIZE)):
                        return 0
                self._decompressor = self._new_decompressor()
            elif self._decompressor.needs_input and not (compressed := self._stored.read(io.DEFAULT_BUFFER_SIZE)):
                raise EOFError("the file ends inside a stream")
            content = self._decompressor.decompress(compressed, len(buffer))
        buffer[: len(content)] = content
        return len(content)

"""A file's content, seen through its compression."""

import codecs
import io
import os
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any, BinaryIO

from lastgood.resilience.checks.signatures import compression_of
from lastgood.resilience.suffixes import meaning, unpacked

CHUNK = 1 << 18
MAX_DEPTH = 1000
_EDGE = 1 << 16
_UNCHECKED = 'To publish it unchecked, set validate.format = "text"'


class Malformed(ValueError):
    """A file is not whole, or not what its name says. The message reads on from the file's name."""


def too_deep() -> Malformed:
    return Malformed(f"is nested over {MAX_DEPTH:,} levels deep, which is the limit. {_UNCHECKED}")


def too_long(what: str, limit: int) -> Malformed:
    return Malformed(f"has a {what} of over {limit:,} characters, which is the limit. {_UNCHECKED}")


class _Watched(io.RawIOBase):
    """Reports a stream's last bytes once it has been read to its end, which saves unpacking it again."""

    def __init__(self, file: BinaryIO, ended: Callable[[bytes], None]) -> None:
        self.file, self.ended, self.last = file, ended, b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._read(len(buffer))
        buffer[: len(block)] = block
        return len(block)

    def _read(self, size: int) -> bytes:
        block = self.file.read(size)
        self.last = (self.last + block if len(block) < _EDGE else block)[-_EDGE:]
        if size and not block:
            self.ended(self.last)
        return block

    def tell(self) -> int:
        return self.file.tell()

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        """By reading, as a decompressor does too."""
        if whence == os.SEEK_END:
            while self._read(CHUNK):
                pass
        target = offset if whence == os.SEEK_SET else max(0, self.tell() + offset)
        if target < self.tell():
            self.file.seek(0)
            self.last = b""
        while self._read(min(CHUNK, target - self.tell())):
            pass
        return self.tell()

    def close(self) -> None:
        self.file.close()
        super().close()


class Source:
    def __init__(self, path: Path, encoding: str | None = None, compression: str | None = None) -> None:
        """Unless it is given, the compression is the one that the name or else the content shows."""
        self.path = path
        self.meaning = meaning(path)
        self._encoding = encoding
        self._compression = compression
        self._tail: bytes | None = None

    @cached_property
    def compression(self) -> str:
        return compression_of(self.path) if self._compression is None else self._compression

    @property
    def suffix(self) -> str:
        """The content's own, in lower case and without its dot."""
        return self.meaning.suffix.lower().removesuffix(self.meaning.compression).lstrip(".")

    def detected(self) -> "Source":
        """The same file, read in the encoding that its bytes suggest. Finding that may take a whole pass."""
        from lastgood.resilience.checks.tabular import encoding_of

        with self.binary() as file:
            return Source(self.path, encoding_of(file), self.compression)

    def binary(self) -> BinaryIO:
        file = unpacked(self.path, self.compression)
        if self.compression and self._tail is None:
            return io.BufferedReader(_Watched(file, self._keep_tail), _EDGE)
        return file

    def _keep_tail(self, tail: bytes) -> None:
        self._tail = tail

    def text(self, newline: str | None = "") -> io.TextIOWrapper:
        """Bytes that are not UTF-8 do no harm: a format's punctuation is the same in legacy encodings."""
        return io.TextIOWrapper(self.binary(), self.encoding, "replace", newline)

    def chunks(self) -> Iterator[str]:
        with self.text() as text:
            yield from iter(partial(text.read, CHUNK), "")

    @cached_property
    def encoding(self) -> str:
        if self._encoding:
            return self._encoding
        return "utf-16" if self.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"

    @cached_property
    def head(self) -> bytes:
        with self.binary() as file:
            return file.read(_EDGE)

    @property
    def short(self) -> bool:
        """Whether the head is all of it."""
        return len(self.head) < _EDGE

    def ends_within(self, size: int) -> bool:
        """Whether the tail can be had by unpacking no more than so many bytes."""
        if self.short or not self.compression:
            return True
        if self.path.stat().st_size > size:
            return False
        with self.binary() as file:
            file.seek(size)
            return not file.read(1)

    @cached_property
    def opening(self) -> str:
        return self.head.decode(self.encoding, "replace").lstrip()

    @property
    def tail(self) -> bytes:
        """Finding the end of a compressed file also proves its checksum. Any whole pass has found it."""
        if self.short:
            return self.head
        if self._tail is None:
            with self.binary() as file:
                if self.compression:
                    file.seek(0, os.SEEK_END)
                else:
                    file.seek(-_EDGE, os.SEEK_END)
                    self._tail = file.read()
        assert self._tail is not None
        return self._tail

    @cached_property
    def closing(self) -> str:
        wide = self.encoding == "utf-16"
        order = "utf-16-le" if self.head.startswith(codecs.BOM_UTF16_LE) else "utf-16-be"
        return self.tail.decode(order if wide else "utf-8", "replace")

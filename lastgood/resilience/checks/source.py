"""A file's content, seen through its compression."""

import codecs
import io
import os
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import BinaryIO

from lastgood.resilience.suffixes import meaning, unpacked

CHUNK = 1 << 18
_EDGE = 1 << 16


class Source:
    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = path
        self.meaning = meaning(path)
        self._encoding = encoding

    @property
    def suffix(self) -> str:
        """The content's own, in lower case and without its dot."""
        return self.meaning.suffix.lower().removesuffix(self.meaning.compression).lstrip(".")

    def detected(self) -> "Source":
        """The same file, read in the encoding that its bytes suggest. Finding that may take a whole pass."""
        from lastgood.resilience.checks.tabular import encoding_of

        with self.binary() as file:
            return Source(self.path, encoding_of(file))

    def binary(self) -> BinaryIO:
        return unpacked(self.path)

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

    @cached_property
    def opening(self) -> str:
        return self.head.decode(self.encoding, "replace").lstrip()

    @cached_property
    def tail(self) -> bytes:
        """Finding the end of a compressed file also proves its checksum."""
        with self.binary() as file:
            if not self.meaning.compression:
                file.seek(max(0, file.seek(0, os.SEEK_END) - _EDGE))
            tail = b""
            while block := file.read(CHUNK):
                tail = (tail + block if len(block) < _EDGE else block)[-_EDGE:]
            return tail

    @property
    def closing(self) -> str:
        wide = self.encoding == "utf-16"
        order = "utf-16-le" if self.head.startswith(codecs.BOM_UTF16_LE) else "utf-16-be"
        return self.tail.decode(order if wide else "utf-8", "replace")

"""A file's content, seen through its compression."""

import codecs
import io
import os
import sys
from collections.abc import Iterator
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import BinaryIO

CHUNK = 1 << 18
_EDGE = 1 << 16
_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": _ZSTD}


class Source:
    def __init__(self, path: Path) -> None:
        self.path = path
        name = Path(path.name.lower().replace(".tgz", ".tar.gz"))
        self.compressor = _COMPRESSORS.get(name.suffix)
        self.suffix = (Path(name.stem) if self.compressor else name).suffix.lstrip(".")

    def binary(self) -> BinaryIO:
        file: BinaryIO = (import_module(self.compressor) if self.compressor else io).open(self.path, "rb")
        return file

    def text(self, newline: str | None = "") -> io.TextIOWrapper:
        """Bytes that are not UTF-8 do no harm: a format's punctuation is the same in legacy encodings."""
        return io.TextIOWrapper(self.binary(), self.encoding, "replace", newline)

    def chunks(self) -> Iterator[str]:
        with self.text() as text:
            yield from iter(partial(text.read, CHUNK), "")

    @cached_property
    def encoding(self) -> str:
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
            if not self.compressor:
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

"""What a file's suffix means. A new format is one row of Format, a new compression one of _COMPRESSIONS."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from importlib import import_module
from pathlib import Path, PurePath
from typing import BinaryIO

from msgspec import Struct

# The module whose open() unpacks it.
_COMPRESSIONS = {
    ".gz": "gzip",
    ".tgz": "gzip",
    ".bz2": "bz2",
    ".xz": "lzma",
    ".zst": "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd",
}
_LONGEST_WINDOW = 31 if sys.maxsize > 2**32 else 30  # as `zstd --long=31` writes; the default stops at 27


class _Row(Struct, frozen=True):
    title: str  # as messages name it
    suffixes: str
    text: bool = True
    separator: str = ""  # of a table with a header line
    joinable: bool = False  # one file may be appended to another
    quick: bool = False  # checking a small file is sure to take little time and memory
    media_type: str = ""  # where a browser can show it


class Format(Enum):
    CSV = _Row("CSV", ".csv", separator=",", joinable=True, quick=True)
    TSV = _Row("TSV", ".tsv", separator="\t", joinable=True, quick=True)
    JSON = _Row("JSON", ".json .geojson .ipynb", quick=True)
    JSON_LINES = _Row("JSON Lines", ".jsonl .ndjson", joinable=True, quick=True)
    YAML = _Row("YAML", ".yaml .yml", joinable=True)
    TOML = _Row("TOML", ".toml")
    XML = _Row("XML", ".xml .rss .atom")
    SVG = _Row("XML", ".svg", media_type="image/svg+xml")
    HTML = _Row("HTML", ".html .htm", media_type="text/html")
    SQL = _Row("SQL", ".sql", joinable=True)
    TEXT = _Row("text", ".txt .log .text", joinable=True, quick=True)
    MARKDOWN = _Row("text", ".md", joinable=True, quick=True, media_type="text/markdown")
    ZIP = _Row("zip", ".zip .xlsx .docx .pptx .ods .odt .epub .jar .whl .npz", text=False)
    TAR = _Row("tar", ".tar", text=False)
    PARQUET = _Row("Parquet", ".parquet", text=False)
    ARROW = _Row("Arrow", ".arrow .feather", text=False)
    PG_DUMP = _Row("pg_dump data", ".pgdump", text=False)
    SQLITE = _Row("SQLite", ".sqlite .sqlite3 .db", text=False)
    PDF = _Row("PDF", ".pdf", text=False)
    PNG = _Row("image data", ".png", text=False, media_type="image/png")
    JPEG = _Row("image data", ".jpg .jpeg", text=False, media_type="image/jpeg")
    GIF = _Row("image data", ".gif", text=False, media_type="image/gif")
    WEBP = _Row("data", ".webp", text=False, media_type="image/webp")
    BYTES = _Row("data", ".bin", text=False, joinable=True)
    UNCHECKED = _Row("data", ".binary", text=False, joinable=True)  # for `validate.format = "binary"`
    UNKNOWN = _Row("data", "", text=False, joinable=True, quick=True)

    def __init__(self, row: _Row) -> None:
        self.title = row.title
        self.suffixes = tuple(row.suffixes.split())
        self.text = row.text
        self.separator = row.separator
        self.joinable = row.joinable
        self.quick = row.quick
        self.media_type = row.media_type


FORMATS = {suffix: format for format in Format for suffix in format.suffixes}


def format_named(name: str | None) -> Format | None:
    """The one that `validate.format` asks for: a suffix in any letter case, with or without its dot."""
    return FORMATS.get("." + (name or "").lower().lstrip("."))


class Meaning(Struct, frozen=True):
    suffix: str  # as the name has it: ".csv", or ".sql.gz" for a compressed file
    format: Format  # of the content, once unpacked
    compression: str  # the last suffix in lower case, such as ".gz"; "" for a plain file

    @property
    def plain(self) -> Format:
        """The format of the bytes as they lie on disk, for a reader that does not unpack."""
        return Format.UNKNOWN if self.compression else self.format

    @property
    def quick(self) -> bool:
        """A small compressed file may unpack to any size."""
        return self.format.quick and not self.compression

    @property
    def joinable(self) -> bool:
        """Compressed streams may follow one another, so only the content matters."""
        return self.format.joinable

    @property
    def newline(self) -> bool:
        """Whether an appended piece starts on a line of its own. An unknown suffix is taken for a log's."""
        return not self.compression and self.format is not Format.BYTES

    @property
    def header(self) -> bool:
        """Whether the file's first line names its columns."""
        return bool(self.plain.separator)


def meaning(path: PurePath | str) -> Meaning:
    """By the name alone, whatever its letter case."""
    name = path if isinstance(path, PurePath) else PurePath(path)
    last = name.suffix.lower()
    if last not in _COMPRESSIONS:
        return Meaning(name.suffix, FORMATS.get(last, Format.UNKNOWN), "")
    if last == ".tgz":
        return Meaning(name.suffix, Format.TAR, last)
    inner = PurePath(name.stem).suffix
    return Meaning(inner + name.suffix, FORMATS.get(inner.lower(), Format.UNKNOWN), last)


def compression_by_name(path: Path) -> str:
    """Parquet compresses its own pages, and is often named for how: such a .parquet.gz is no gzip file."""
    named = meaning(path)
    if named.compression and named.format is Format.PARQUET:
        with path.open("rb") as file:
            if file.read(3) == b"PAR":
                return ""
    return named.compression


def unpacked(path: Path, compression: str | None = None) -> BinaryIO:
    """Open a file's content for reading, through the compression that is given or that its name has."""
    if compression is None:
        compression = compression_by_name(path)
    if not compression:
        return path.open("rb")
    library = import_module(_COMPRESSIONS[compression])
    settings = {}
    if compression == ".zst":
        settings["options"] = {library.DecompressionParameter.window_log_max: _LONGEST_WINDOW}
    file: BinaryIO = library.open(path, "rb", **settings)
    return file


@contextmanager
def packed(path: Path) -> Iterator[BinaryIO]:
    """Open a file for writing, through its compression. The same content always gives the same bytes."""
    module = _COMPRESSIONS.get(meaning(path).compression)
    with path.open("wb") as file:
        if not module:
            yield file
            return
        library = import_module(module)
        if module == "gzip":  # whose header would otherwise hold the time and the name
            stream = library.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0)
        else:
            stream = library.open(file, "wb")
        with stream:
            yield stream

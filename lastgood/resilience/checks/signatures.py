"""What a file is by its first bytes, whatever its name."""

import re
from pathlib import Path

from lastgood.resilience.suffixes import Format, compression_by_name, meaning, unpacked

_LENGTH = 512  # bytes that hold every signature
_COMPRESSIONS = {
    ".gz": (b"\x1f\x8b\x08",),
    ".bz2": tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)),
    ".xz": (b"\xfd7zXZ\0",),
    ".zst": (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18\x04\0\0\0"),  # pzstd starts with a skippable frame
}
# Each is long enough that no text starts with it by chance.
_FORMATS = {
    Format.SQLITE: (b"SQLite format 3\0",),
    Format.PG_DUMP: (b"PGDMP\x01",),
    Format.ZIP: (b"PK\x03\x04", b"PK\x05\x06"),
    Format.PARQUET: (b"PAR1\x15",),
    Format.ARROW: (b"ARROW1\0\0",),
    Format.PDF: (b"%PDF-1.", b"%PDF-2."),
    Format.PNG: (b"\x89PNG\r\n",),
    Format.JPEG: (b"\xff\xd8\xff",),
    Format.GIF: (b"GIF87a", b"GIF89a"),
}
ARROW_STREAM = b"\xff\xff\xff\xff"  # starts each message, the first of which is the schema
_ARROW_SCHEMA = rb"(?s)....[^\0]..\0[\x04-\x20]\0\0\0|....\0[^\0].\0[\x04-\x20]\0\0\0"


def recognise(path: Path) -> Format | None:
    """The binary format of the content, seen through any compression. None for text, or if unreadable."""
    try:
        with unpacked(path, compression_of(path)) as file:
            return format_of(file.read(_LENGTH))
    except Exception:  # each decompressor has its own, and validation reports them
        return None


def format_of(head: bytes) -> Format | None:
    if head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:257]:
        return Format.TAR
    if head.startswith(b"RIFF") and head[8:12] == b"WEBP":
        return Format.WEBP
    if head.startswith(ARROW_STREAM) and re.match(_ARROW_SCHEMA, head):
        return Format.ARROW
    return next((format for format, starts in _FORMATS.items() if head.startswith(starts)), None)


def compression_of(path: Path) -> str:
    """The compression that the name promises, or else the one that the bytes show, as its usual suffix."""
    if meaning(path).compression:
        return compression_by_name(path)
    with path.open("rb") as file:
        head = file.read(_LENGTH)
    return next((suffix for suffix, starts in _COMPRESSIONS.items() if head.startswith(starts)), "")


def has_signature(path: Path) -> bool:
    """If so, even a small file with a plain name may take long to check."""
    return bool(compression_of(path) or recognise(path))

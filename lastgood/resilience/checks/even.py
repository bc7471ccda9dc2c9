"""Counts the rows of a CSV file from its punctuation alone, several times faster than a parser would.

That works if the file is even: each row has as many cells as the header, and none is blank. Whatever is in
doubt is left to the parser, so this never decides that a file is broken.
"""

import codecs
import re

from lastgood.resilience.checks.source import CHUNK, Source

_BLOCK = 1 << 16  # bytes. A block is gone through several times, so it should stay in the processor's cache
# In these, no byte of another character can be taken for punctuation.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "cp1250", "cp1251", "cp1252")
_BYTES = frozenset(range(256))
_VISIBLE = frozenset(range(ord("!"), ord("~") + 1))


def count_rows(source: Source, separator: str, width: int) -> int | None:
    """With the header, which must be the first line and have several cells. None if the file is not even."""
    if codecs.lookup(source.encoding).name not in _ENCODINGS:
        return None
    line_end = b"\r\n" if b"\r\n" in source.head else b"\n"
    shape = _Shape(separator.encode(), width, line_end)
    count = 0
    with source.binary() as file:
        if source.encoding == "utf-8-sig" and source.head.startswith(codecs.BOM_UTF8):
            file.read(len(codecs.BOM_UTF8))
        while block := file.read(_BLOCK) + file.readline(CHUNK):
            rows = shape.rows_in(block)
            if rows is None:
                return None
            count += rows
    return count


class _Shape:
    """What is left of a row without its values and quotes: `1,"tea",3.5` leaves `,,` and its line end."""

    def __init__(self, separator: bytes, width: int, line_end: bytes) -> None:
        self.line_end = line_end
        self.row = separator * (width - 1) + line_end
        punctuation = set(b'"\r\n' + separator)
        self.values = bytes(_BYTES - punctuation)
        # A character outside ASCII may be a space, so only a visible ASCII one proves that a row has a value.
        no_proof = re.escape(bytes(_BYTES - (_VISIBLE - punctuation) - set(b"\n")))
        self.maybe_blank = re.compile(rb"\n[%b][%b]*+\n" % (no_proof, no_proof))
        # A quote opens a cell only after a separator or a line end. Two in a row stand for one.
        self.quoted_cell = re.compile(rb'"(?<![^%b\n]")[^"]*+(?:""[^"]*+)*+"' % re.escape(separator))

    def rows_in(self, block: bytes) -> int | None:
        """`block` starts a row. None unless it consists of whole rows of this shape."""
        if not block.endswith(self.line_end) or self.maybe_blank.search(b"\n" + block):
            return None
        rows = self._repeats(block.translate(None, self.values))
        if rows is None:  # a quoted cell may hold punctuation of its own
            block = self.quoted_cell.sub(b"", block)
            if b'"' in block:
                return None
            rows = self._repeats(block.translate(None, self.values))
        if self.line_end == b"\r\n" and block.count(b"\r\n") != rows:
            return None  # a value stands between a CR and its LF
        return rows

    def _repeats(self, punctuation: bytes) -> int | None:
        """How many rows it is the punctuation of. Quotes with only a value between them change nothing."""
        # Most programs quote the same cells in each row, which spares a search for every pair.
        first = punctuation[: punctuation.find(b"\n") + 1]
        if first.replace(b'""', b"") == self.row and (rows := _times(first, punctuation)):
            return rows
        return _times(self.row, punctuation.replace(b'""', b""))


def _times(piece: bytes, whole: bytes) -> int | None:
    """How often `piece` is repeated to make `whole`, if it is."""
    times = len(whole) // len(piece)
    return times if piece * times == whole else None

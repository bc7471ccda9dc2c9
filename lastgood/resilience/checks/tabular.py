"""Reads a CSV file as spreadsheets save it: any usual encoding and separator, a title above the header."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from msgspec import Struct

from lastgood.resilience.checks.source import Malformed as Malformed
from lastgood.resilience.suffixes import meaning

if TYPE_CHECKING:
    from _csv import Reader

MAX_CELL = 20_000_000  # characters. Past this, a quote was most likely left open.
_SAMPLE_LINES, _SAMPLE_SIZE = 200, 200_000
_SEPARATORS = ",;\t|"
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-32 cp1252 cp1250 cp1251 cp932 gb18030 cp949 big5"
_VALUE = r"[-+]?[\d.,]*\d(e[-+]?\d+)?%?|\d{4}-\d\d-\d\d[ T]\d.*"
_YEAR = r"(19|20)\d\d"
_END = "\x00\x1e"  # fed to the reader as the last two lines: they come back unless a quote is still open


class Layout(Struct, frozen=True):
    separator: str
    header: tuple[str, ...]  # trimmed, without empty names at the end; () for a file with no rows
    skip: int = 0  # lines above the header
    padded: bool = False  # a space follows each separator
    regular: bool = True  # most rows are as wide as the header

    @property
    def headless(self) -> bool:
        return _data(self.header)

    def reader(self, lines: Iterable[str], quoted: bool) -> "Reader":
        return csv.reader(
            lines,
            delimiter=self.separator,
            skipinitialspace=self.padded,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        )


class Table:
    """One pass over the lines of a CSV file. Iterating gives the rows below the header, except blank ones."""

    def __init__(self, lines: Iterable[str], separator: str = ",", quoted: bool = True) -> None:
        """`separator` is the one to prefer where the text leaves a choice."""
        csv.field_size_limit(max(MAX_CELL, csv.field_size_limit()))
        rest = iter(lines)
        sample = _sample(rest)
        self.layout = _layout(sample, separator)
        self.reader = self.layout.reader(chain(sample[self.layout.skip :], rest, [_END, _END]), quoted)

    @property
    def header(self) -> tuple[str, ...]:
        return self.layout.header

    @property
    def line(self) -> int:
        """The line on which the latest row ended."""
        return self.layout.skip + self.reader.line_num

    def __iter__(self) -> Iterator[list[str]]:
        # A table copied from a chat or a README comes with its code fence.
        return islice((row for row in self.rows() if not blank(row) and row != ["```"]), 1, None)

    def rows(self) -> Iterator[list[str]]:
        """Every row from the header on, blank ones included."""
        try:
            yield from iter(self.reader.__next__, [_END])
            if next(self.reader, None) is None:
                raise Malformed("ends inside a quoted cell: it is cut short, or a quote is not closed")
        except csv.Error as error:
            raise Malformed(
                f"cannot be read at line {self.line:,}, perhaps for an open quote: {error}"
            ) from None


@contextmanager
def open_table(path: Path, encoding: str | None = None) -> Iterator[Table]:
    """Raises Malformed, also while its rows are read."""
    if encoding is None:
        with path.open("rb") as file:
            encoding = encoding_of(file)
    try:
        with path.open(encoding=encoding, newline="") as text:
            yield Table(text, meaning(path).format.separator or ",")
    except UnicodeError:
        raise Malformed(f"is not {encoding} text throughout; save it as UTF-8") from None


def encoding_of(file: BinaryIO) -> str:
    """Judged from the first lines that are not plain ASCII, wherever in the file they are."""
    import chardet

    blocks = iter(lambda: file.read(_SAMPLE_SIZE) + file.readline(MAX_CELL), b"")
    block = next((block for block in blocks if not block.isascii()), b"")
    sample = b"\n".join(line for line in block.split(b"\n") if not line.isascii())
    return (chardet.detect(sample, include_encodings=_ENCODINGS.split())["encoding"] or "utf-8").lower()


def column_key(name: str) -> str:
    """Column names match whatever their letter case and the spaces around them."""
    from unicodedata import normalize

    return normalize("NFKC", name).strip().casefold()


def blank(row: list[str]) -> bool:
    return not "".join(row).strip()


def _sample(lines: Iterator[str]) -> list[str]:
    sample, size = [], 0
    for line in lines:
        sample.append(line)
        size += len(line)
        if len(sample) >= _SAMPLE_LINES or (size > _SAMPLE_SIZE and len(sample) > 2):
            break
    return sample


class _Score(NamedTuple):
    """How well a separator explains a sample. An earlier field outweighs the later ones."""

    fitting: float = 0  # share of the rows that are as wide as the header
    # Commas in a one-column list, or decimal commas, also split rows: a header of words tells them apart.
    has_header: bool = False
    unmixed: bool = False  # no name in the header holds another separator
    width: int = 0


def _layout(sample: list[str], preferred: str) -> Layout:
    if sample and (hint := re.fullmatch(r'"?sep=([^\r\n"])"?\s*', sample[0], re.IGNORECASE)):  # as for Excel
        _, layout = _fit(["", *sample[1:]], hint[1])
        return layout
    others = [one for one in _SEPARATORS if one != preferred and any(one in line for line in sample)]
    fits = [_fit(sample, separator) for separator in (preferred, *others)]
    _, layout = max(fits, key=lambda fit: fit[0])
    return layout


def _fit(sample: list[str], separator: str) -> tuple[_Score, Layout]:
    """The layout under one separator, and how well it explains the sample."""
    rows, starts, breaks = _split(sample, separator)
    if not rows:
        return _Score(), Layout(separator, (), len(sample))
    at = _header_row(rows, breaks)
    header, skip = rows[at], starts[at]
    width = len(header)
    fitting = sum(len(row) == width or _used(row) <= width < len(row) for row in rows[at:])
    line = sample[skip]
    padded = separator != "\t" and 0 < line.count(separator) == line.count(separator + " ")
    regular = fitting * 2 >= len(rows) - at
    layout = Layout(separator, tuple(header[: _used(header)]), skip, padded, regular)
    score = _Score(
        fitting=fitting / len(rows) if width > 1 else 0,
        has_header=not layout.headless,
        unmixed=not any(other in name for name in header for other in ";\t"),
        width=width,
    )
    return score, layout


def _split(sample: list[str], separator: str) -> tuple[list[list[str]], list[int], list[int]]:
    """The rows that are not blank, the line on which each starts, and how many precede each blank one."""
    reader = csv.reader(sample, delimiter=separator, skipinitialspace=True)
    rows: list[list[str]] = []
    starts, breaks = [], []
    start = 0
    with suppress(csv.Error):  # reading the rows reports it
        for row in reader:
            if blank(row):
                breaks.append(len(rows))
            else:
                rows.append([cell.strip() for cell in row])
                starts.append(start)
            start = reader.line_num
    return rows, starts, breaks


def _used(row: list[str]) -> int:
    """The width without empty cells at the end."""
    width = len(row)
    while width and not row[width - 1]:
        width -= 1
    return width


def _header_row(rows: list[list[str]], breaks: list[int]) -> int:
    """Step over a title, export details or a row of group names, as long as a row of names follows."""
    widths = Counter(map(_used, rows))
    usual_width = max(widths, key=lambda width: (widths[width], width))
    mostly_split = sum(len(row) > 1 for row in rows) * 2 > len(rows)
    least_width = max(usual_width, 2 if mostly_split else 1)
    filled = [sum(map(bool, row)) for row in rows[:40]]
    first = _after_preamble(rows, filled, breaks)
    for at in range(first, len(filled)):
        row = rows[at]
        # Of two columns, the first may lack a name, as when pandas writes its index.
        is_title = filled[at] * 2 <= usual_width and (usual_width > 2 or row[0] != "")
        if is_title or len(row) < least_width:
            continue
        has_gaps = filled[at] < _used(row) - 1
        return first if _data(row) or has_gaps else at
    return first


def _after_preamble(rows: list[list[str]], filled: list[int], breaks: list[int]) -> int:
    """The row below a block of titles or name-value pairs that ends in a blank one. 0 if there is none."""
    for at in breaks:
        if 0 < at < len(filled) and max(filled[:at]) < min(3, filled[at]) and not _data(rows[at]):
            return at
    return 0


def _data(row: Sequence[str]) -> bool:
    """Whether a row is no header: it starts with a date, or holds a number that is not a year."""
    dated = any(re.fullmatch(r"\d{4}-\d\d-\d\d", cell) for cell in row[:1])
    return dated or any(re.fullmatch(_VALUE, cell) and not re.fullmatch(_YEAR, cell) for cell in row)

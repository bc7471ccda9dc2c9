"""Make what a job wrote fit the file that it is added to: its columns, separator and compression."""

import csv
import io
import shutil
from collections.abc import Iterator
from datetime import date
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct

from lastgood.resilience.checks.tabular import Layout, Malformed, Table, column_key, encoding_of
from lastgood.resilience.checks.validate import Invalid
from lastgood.resilience.suffixes import Format, meaning, packed, unpacked

_BOM = b"\xef\xbb\xbf"
_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y")
_LINES_READ = 100  # of a part, to find its date
_LONGEST_LINE = 1 << 16  # bytes; a longer one is read as several


class Fitted(Struct, frozen=True):
    lead: Path | None  # the header, if the file has yet to get one
    body: Path  # the bytes of the part
    alone: Path  # the part as a file that can be read by itself


class _Sheet(Struct, frozen=True):
    layout: Layout
    encoding: str
    has_figures: bool  # its first row of data could not pass for a header


def fit(piece: Path, file: Path | None, folder: Path) -> Fitted:
    """`file` is what the piece is added to. Raises Invalid if the two cannot be joined."""
    try:
        if meaning(piece).format.separator:
            return _fit_table(piece, file, folder)
        return Fitted(None, _fit_text(piece, folder / f"body-{piece.name}"), piece)
    except (Malformed, UnicodeError, EOFError) as error:
        raise Invalid(f"the night's part cannot be added: {error}") from None


def ended(file: Path, folder: Path) -> Path:
    """The file, or a copy with the last line's end that it lacks."""
    if meaning(file).format is Format.BYTES or _last_byte(file) in (b"", b"\n"):
        return file
    with packed(folder / f"newline-{file.name}") as newline:
        newline.write(b"\n")
    return concatenate([file, folder / f"newline-{file.name}"], folder / f"ended-{file.name}")


def shares_a_dated_line(base: Path, body: Path, day: date) -> bool:
    """Whether a line of `base` starts as one of `body` does, up to and including this date."""
    if not base.stat().st_size or not body.stat().st_size:
        return False
    spellings = [day.strftime(spelling).encode() for spelling in _DATES]
    starts = set()
    with unpacked(body) as source:
        for line in islice(_lines(source), _LINES_READ):
            starts |= {line.partition(spelt)[0] + spelt for spelt in spellings if spelt in line}
    if not starts:
        return False
    wanted = tuple(starts)
    with unpacked(base) as source:
        return any(line.startswith(wanted) for line in _lines(source))


def _lines(source: BinaryIO) -> Iterator[bytes]:
    return iter(partial(source.readline, _LONGEST_LINE), b"")


def is_blank(file: Path) -> bool:
    try:
        with unpacked(file) as source:
            return not any(line.strip() for line in _lines(source))
    except Exception:  # each compression has errors of its own
        return file.stat().st_size == 0


def with_header_of(base: Path, body: Path, target: Path) -> Path:
    """A part that was taken out of a file, as the job might have written it."""
    sheet = _sheet(base) if meaning(base).format.separator else None
    if sheet is None or not sheet.layout.header or sheet.layout.headless:
        return concatenate([body], target)
    return concatenate([_header(sheet, target.with_name(f"lead-{target.name}")), body], target)


def _header(sheet: _Sheet, target: Path) -> Path:
    with packed(target) as header, io.TextIOWrapper(header, _codec(sheet), newline="") as text:
        csv.writer(text, delimiter=sheet.layout.separator, lineterminator="\n").writerow(sheet.layout.header)
    return target


def concatenate(files: list[Path], target: Path) -> Path:
    """Compressed streams may follow one another, too."""
    with target.open("wb") as whole:
        for file in files:
            with file.open("rb") as source:
                shutil.copyfileobj(source, whole)
    return target


def _fit_text(piece: Path, target: Path) -> Path:
    if meaning(piece).format is Format.BYTES:
        return piece
    with unpacked(piece) as source, packed(target) as body:
        _copy_lines(source, body)
    return target


def _fit_table(piece: Path, file: Path | None, folder: Path) -> Fitted:
    new, old = _sheet(piece), _sheet(file) if file else None
    body, lead = folder / f"body-{piece.name}", folder / f"lead-{piece.name}"
    if not new.layout.header:  # it is empty, and that is allowed
        body.touch()
        return Fitted(None, body, piece)
    if old is None or not old.layout.header:
        _split(piece, new, not new.layout.headless, lead, body)
        return Fitted(None if new.layout.headless else lead, body, piece)
    _require_joinable(old, "the file")
    order = _order(new, old)
    if order in (None, list(range(len(new.layout.header)))) and _same_spelling(new, old):
        _split(piece, new, order is not None, lead, body)
    else:
        _rewrite(piece, new, old, order, body)
    if order or old.layout.headless:
        return Fitted(None, body, piece)
    return Fitted(None, body, concatenate([_header(old, lead), body], folder / piece.name))


def _require_joinable(sheet: _Sheet, what: str) -> None:
    if sheet.encoding.startswith(("utf-16", "utf-32")):
        raise Malformed(f"{what} is {sheet.encoding} text, which cannot be joined. Save it as UTF-8")


def _order(new: _Sheet, old: _Sheet) -> list[int] | None:
    """Where each of the file's columns is in the part. None if the part is rows with no header."""
    ours, theirs = (list(map(column_key, sheet.layout.header)) for sheet in (new, old))
    if not old.layout.headless and ours == theirs:
        return list(range(len(ours)))
    if not old.layout.headless and sorted(ours) == sorted(theirs) and len(set(ours)) == len(ours):
        return [ours.index(name) for name in theirs]
    is_a_header = not new.layout.headless and (old.has_figures or bool(set(ours) & set(theirs)))
    if is_a_header or len(ours) > len(theirs):
        first, columns = (", ".join(sheet.layout.header)[:300] for sheet in (new, old))
        what = "starts with" if old.layout.headless else "has the columns"
        raise Invalid(f"the night's part starts with {first!r}, and the file {what} {columns!r}")
    return None


def _sheet(path: Path) -> _Sheet:
    with unpacked(path) as binary:
        encoding = encoding_of(binary)
    with io.TextIOWrapper(unpacked(path), encoding, newline="") as text:
        table = Table(text, meaning(path).format.separator)
        first = next(iter(table), [])
    has_figures = table.layout.headless or Layout(table.layout.separator, tuple(first)).headless
    return _Sheet(table.layout, encoding, has_figures)


def _codec(sheet: _Sheet) -> str:
    return "utf-8" if sheet.encoding in ("ascii", "utf-8-sig") else sheet.encoding


def _same_spelling(new: _Sheet, old: _Sheet) -> bool:
    same_bytes = new.encoding == "ascii" or _codec(new) == _codec(old)
    return same_bytes and new.layout.separator == old.layout.separator


def _split(piece: Path, sheet: _Sheet, has_header: bool, lead: Path, body: Path) -> None:
    """Byte for byte: all down to the header goes to `lead`, and the rest to `body`."""
    _require_joinable(sheet, "it")
    lines = sheet.layout.skip + 1 + "".join(sheet.layout.header).count("\n") if has_header else 0
    with unpacked(piece) as source, packed(lead) as header, packed(body) as rows:
        top = b"".join(islice(source, lines))
        header.write(top if top.endswith(b"\n") else top + b"\n")
        _copy_lines(source, rows)


def _rewrite(piece: Path, new: _Sheet, into: _Sheet, order: list[int] | None, body: Path) -> None:
    with (
        io.TextIOWrapper(unpacked(piece), new.encoding, newline="") as text,
        packed(body) as binary,
        io.TextIOWrapper(binary, _codec(into), newline="") as target,
    ):
        table = Table(text, meaning(piece).format.separator)
        writer = csv.writer(target, delimiter=into.layout.separator, lineterminator="\n")
        for row in table if order else chain([list(table.header)], table):
            if order and len(row) < len(order):
                raise Malformed(f"line {table.line:,} has fewer cells than the header")
            writer.writerow([row[at] for at in order] + row[len(order) :] if order else row)


def _copy_lines(source: BinaryIO, target: BinaryIO) -> None:
    """With no byte order mark, which belongs only at the top of a file, and with the last line's end."""
    block, last = source.read(1 << 20).removeprefix(_BOM), b"\n"
    while block:
        target.write(block)
        block, last = source.read(1 << 20), block[-1:]
    if last != b"\n":
        target.write(b"\n")


def _last_byte(file: Path) -> bytes:
    last = b""
    with unpacked(file) as source:
        if not meaning(file).compression:
            source.seek(max(0, file.stat().st_size - 1))
        while block := source.read(1 << 20):
            last = block[-1:]
    return last

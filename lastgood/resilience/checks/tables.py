"""Reads the tables of a file, row by row: CSV, JSON Lines, JSON records, Parquet and xlsx, packed or not."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from lastgood.resilience.checks.records import (
    SMALL_JSON,
    WithoutNaN,
    json_objects,
    object_a_line,
    object_after_object,
)
from lastgood.resilience.checks.source import Source
from lastgood.resilience.suffixes import Format

Row = tuple[Any, ...]

MAX_COLUMNS = 2_000  # of JSON records; later keys are left out
_NAMING = 10_000  # JSON records whose keys name the columns
_MAX_LISTS = 20  # tables in one JSON object


class Table(msgspec.Struct, frozen=True):
    name: str  # the sheet, or the key of a list in a JSON object; otherwise ""
    columns: tuple[str, ...]  # none blank, no two alike
    # Each call reads the file anew. A row is as wide as `columns`; CSV gives text, the others Python values.
    rows: Callable[[], Iterator[Row]]
    # For sampling a file with a row a line: turns any of its lines into rows, and drops those that are none.
    parse: Callable[[list[str]], Iterator[Row]] | None = None
    # For sampling Parquet: given how many rows are wanted, the file's row count and rows from all over it.
    spread: Callable[[int], tuple[int, list[Row]]] | None = None
    text: bool = False  # every cell is a str

    def mapped(self, columns: tuple[str, ...], change: Callable[[Row], Row]) -> "Table":
        """The same table with each row changed."""

        def parse(lines: list[str]) -> Iterator[Row]:
            assert self.parse
            return map(change, self.parse(lines))

        def spread(wanted: int) -> tuple[int, list[Row]]:
            assert self.spread
            count, rows = self.spread(wanted)
            return count, list(map(change, rows))

        def rows() -> Iterator[Row]:
            return map(change, self.rows())

        return Table(self.name, columns, rows, self.parse and parse, self.spread and spread, self.text)


def tables_in(path: Path, format: Format | None = None, detect: bool = True) -> Iterator[Table]:
    """Nothing for a file that is no table. A broken file raises its parser's error, also from rows().

    `format` overrides the suffix. Without `detect`, which may cost a pass, CSV is read as Unicode.
    """
    source = Source(path)
    format = format or source.meaning.format
    if format.separator:
        yield _delimited(source, format.separator, detect)
    elif format is Format.JSON_LINES or (format is Format.JSON and object_a_line(source.opening)):
        yield from _json_lines(source)
    elif format is Format.JSON and object_after_object(source.opening):
        yield from filter(None, [records_table("", partial(json_objects, source))])
    elif format is Format.JSON:
        yield from _json(source)
    elif format is Format.PARQUET and find_spec("pyarrow"):
        yield _parquet(source)
    elif source.suffix == "xlsx":
        yield from _sheets(source)


def column_names(header: Iterable[object]) -> tuple[str, ...]:
    """A blank name becomes "column 3", and a second "total" becomes "total (2)"."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = wanted = str(cell).strip() or f"column {position}"
        copy = 1
        while name in names:
            copy += 1
            name = f"{wanted} ({copy})"
        names[name] = None
    return tuple(names)


def _fitted(row: Sequence[Any], width: int) -> Row:
    if len(row) == width:
        return tuple(row)
    return (*row[:width], *[""] * (width - len(row)))


def _delimited(source: Source, separator: str, detect: bool) -> Table:
    from lastgood.resilience.checks import delimited, tabular

    if detect:
        source = source.detected()
    with source.text() as text:
        layout = tabular.Table(text, separator).layout
    width = len(layout.header)
    quoted = delimited.quotes_cells(source, separator)

    def rows() -> Iterator[Row]:
        with source.text() as text:
            table = tabular.Table(text, separator, quoted)
            below = (row for row in table.rows() if not tabular.blank(row)) if layout.headless else table
            for row in below:
                yield _fitted(row, width)

    def parse(lines: list[str]) -> Iterator[Row]:
        reader = layout.reader(lines, quoted)
        return (tuple(row[:width]) for row in reader if len(row) >= width and not any(row[width:]))

    return Table("", column_names([""] * width if layout.headless else layout.header), rows, parse, text=True)


def decode(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        return json.loads(text)  # slower, and allows NaN, which Python writes


def _json_lines(source: Source) -> Iterator[Table]:
    def records() -> Iterator[Any]:
        with source.text(None) as text:
            yield from (decode(line) for line in text if not line.isspace())

    if (keys := _keys(records())) is None:
        return

    def parse(lines: list[str]) -> Iterator[Row]:
        return _values(keys, (decode(line) for line in lines if line.strip()))

    yield Table("", column_names(keys), lambda: _values(keys, records()), parse)


def _json(source: Source) -> Iterator[Table]:
    with source.text() as text:
        start = text.read(SMALL_JSON + 1)
    if not start.strip():
        return
    lists = _lists(decode(start)) if len(start) <= SMALL_JSON else _streamed_lists(source)
    tables = (records_table(name, records) for name, records in lists)
    yield from islice(filter(None, tables), _MAX_LISTS)


def records_table(name: str, records: Callable[[], Iterator[Any]]) -> Table | None:
    """None unless the first record is an object."""
    keys = _keys(records())
    if keys is None:
        return None
    return Table(name, column_names(keys), lambda: _values(keys, records()))


def _keys(records: Iterator[Any]) -> tuple[str, ...] | None:
    keys: dict[str, Any] = {}
    for position, record in enumerate(islice(records, _NAMING)):
        if isinstance(record, dict):
            keys.update(dict.fromkeys(record))
        elif not position:
            return None
        if len(keys) >= MAX_COLUMNS:
            break
    return tuple(islice(keys, MAX_COLUMNS))


def _values(keys: tuple[str, ...], records: Iterable[Any]) -> Iterator[Row]:
    nothing = (None,) * len(keys)
    return (tuple(map(record.get, keys)) if isinstance(record, dict) else nothing for record in records)


def _lists(document: Any) -> Iterator[tuple[str, Callable[[], Iterator[Any]]]]:
    members = document.items() if isinstance(document, dict) else [("", document)]
    return ((key, value.__iter__) for key, value in members if isinstance(value, list))


def _streamed_lists(source: Source) -> Iterator[tuple[str, Callable[[], Iterator[Any]]]]:
    import ijson

    def records(prefix: str) -> Iterator[Any]:
        yield from ijson.items(WithoutNaN(source), prefix, use_float=True)

    if source.opening.startswith("["):
        yield "", partial(records, "item")
        return
    key = None
    for prefix, event, value in ijson.parse(WithoutNaN(source)):
        if not prefix and event == "map_key":
            key = value
        elif event == "start_array" and prefix == key:
            yield prefix, partial(records, f"{prefix}.item")


@contextmanager
def _parquet_file(source: Source) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    with source.path.open("rb") as file:
        # Writers name a file .parquet.gz for the compression inside it.
        if file.read(4) == b"PAR1":
            yield ParquetFile(file, buffer_size=1 << 18, pre_buffer=False)
            return
    with source.binary() as file:
        yield ParquetFile(file, buffer_size=1 << 18, pre_buffer=False)


def _parquet(source: Source) -> Table:
    def rows() -> Iterator[Row]:
        with _parquet_file(source) as file:
            for batch in file.iter_batches(batch_size=4096, use_threads=False):
                yield from _batch_rows(batch)

    def spread(wanted: int) -> tuple[int, list[Row]]:
        taken: list[Row] = []
        with _parquet_file(source) as file:
            count = file.metadata.num_rows
            for batch in file.iter_batches(batch_size=4096, use_threads=False):
                share = math.ceil(len(batch) * wanted / count)
                taken += _batch_rows(batch.slice(0, share))
        return count, taken

    with _parquet_file(source) as file:
        return Table("", column_names(file.schema_arrow.names), rows, spread=spread)


def _batch_rows(batch: Any) -> Iterator[Row]:
    return zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _sheets(source: Source) -> Iterator[Table]:
    from python_calamine import CalamineWorkbook

    with source.binary() as file:
        book = CalamineWorkbook.from_filelike(file)
    for name in book.sheet_names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.height:
            yield _sheet(name, sheet.iter_rows)


def _sheet(name: str, cells: Callable[[], Iterator[list[Any]]]) -> Table:
    def filled() -> Iterator[list[Any]]:
        return (row for row in cells() if row.count("") < len(row))

    top = list(islice(filled(), 40))
    used = [len(row) - row.count("") for row in top]
    # A title above the header fills few of the cells.
    at = next((at for at, count in enumerate(used) if count * 2 > max(used)), 0)
    header = top[at] if top else []

    def rows() -> Iterator[Row]:
        return (tuple(map(_whole, row)) for row in islice(filled(), at + 1, None))

    return Table(name, column_names(map(_whole, header)), rows)


def _whole(cell: Any) -> Any:
    """A spreadsheet keeps 3 as 3.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell

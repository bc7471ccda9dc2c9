"""CSV files as people save them, as a typed view over a table of their text."""

import csv
import gzip
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from clickhouse_connect.driver import Client
from clickhouse_connect.driver.binding import format_str

from lastgood.clients.clickhouse.names import FILES, quoted
from lastgood.clients.clickhouse.spellings import MISSING, expressions
from lastgood.clients.clickhouse.totals import refuse_total
from lastgood.logs import one_line
from lastgood.resilience.checks.tabular import Malformed, Table, column_key, encoding_of
from lastgood.resilience.suffixes import meaning

DIRECT_FROM = 5_000_000  # bytes. A larger file that needs no tidying is read where it lies.
_SAMPLE = 500


def attach_csv(client: Client, name: str, files: list[Path], scratch: Path) -> dict[str, str]:
    """Returns a telling cell of each column that looks like numbers or dates but had to stay text,
    and "" for each that has no value.

    Raises ValueError, with the cause, for a file that cannot be read one way only.
    """
    source = scratch / "0.csv"
    with _opened(files[0]) as (table, utf8):
        layout, header = table.layout, _header(table)
        sample = list(islice(table, _SAMPLE))
    tidy = utf8 and not (layout.skip or layout.padded or len(files) > 1)
    if tidy and files[0].stat().st_size >= DIRECT_FROM:
        source.symlink_to(files[0].absolute())
        separators = {layout.separator}
        refuse_total(_last_row(source, layout.separator), sample, _rows(files[0]))
    else:
        separators, sample = _rewrite(files, header, layout.separator, source)

    cells = [f"c{at}" for at in range(len(header))]
    text = f"{FILES}.{quoted(name)}"
    client.command(
        f"CREATE TABLE {text} ({', '.join(f'{cell} String' for cell in [*cells, 'extra'])}) "
        f"ENGINE = File(CSV, {format_str(str(source))}) SETTINGS input_format_csv_skip_first_lines = 1, "
        f"format_csv_delimiter = {format_str(layout.separator)}, input_format_csv_detect_header = 0, "
        "input_format_csv_allow_variable_number_of_columns = 1, input_format_csv_allow_cr_end_of_line = 1, "
        "input_format_csv_allow_whitespace_or_tab_as_delimiter = 1, format_csv_allow_single_quotes = 0"
    )
    if source.is_symlink():
        _refuse_slipped(client, text)
    trimmed = [f"trimBoth({cell})" for cell in cells]
    rows = f"FROM {text} AS t WHERE {' OR '.join(f'notEmpty({cell})' for cell in trimmed)}"
    columns = [[row[at].strip() for row in sample if at < len(row)] for at in range(len(header))]
    _refuse_units(columns)
    typed, odd = expressions(client, header, columns, [f"trimBoth(t.{c})" for c in cells], rows, separators)
    # The inner query keeps a user's column called c0 from hiding ours.
    inner = ", ".join(f"{one} AS v{at}" for at, one in enumerate(typed))
    outer = ", ".join(f"v.v{at} AS {quoted(column)}" for at, column in enumerate(header))
    client.command(f"CREATE VIEW {quoted(name)} AS SELECT {outer} FROM (SELECT {inner} {rows}) AS v")
    return odd


@contextmanager
def _opened(file: Path) -> Iterator[tuple[Table, bool]]:
    """The file's rows, and whether the engine could read its bytes as they are."""
    packed = file.suffix.lower() == ".gz"
    binary: Any = gzip.open(file) if packed else file.open("rb")  # noqa: SIM115
    try:
        with binary:
            encoding = encoding_of(binary)
            binary.seek(0)
            separator = meaning(file).format.separator or ","
            table = Table(io.TextIOWrapper(binary, encoding, newline=""), separator)
            yield table, not packed and encoding.lower() in ("ascii", "utf-8", "utf-8-sig")
    except (Malformed, UnicodeError, gzip.BadGzipFile) as error:
        raise ValueError(f"{file.name} {error}") from None


def _rows(file: Path) -> Iterator[list[str]]:
    with _opened(file) as (table, _):
        yield from table


def _header(table: Table) -> list[str]:
    if not table.header:
        raise Malformed("is empty")
    if table.layout.headless:
        raise Malformed(f"has no header: its first row is {', '.join(table.header)[:100]}")
    names = [one_line(name) or f"column_{at + 1}" for at, name in enumerate(table.header)]
    if twice := next((name for at, name in enumerate(names) if name in names[:at]), None):
        raise Malformed(f"has two columns named {twice!r}")
    return names


def _rewrite(
    files: list[Path], header: list[str], separator: str, into: Path
) -> tuple[set[str], list[list[str]]]:
    """One UTF-8 file with the header first, and every file's columns in the order of the first.

    Returns the separators of the files that have rows, and the first rows of the first of those.
    """
    width, keys = len(header), list(map(column_key, header))
    separators: set[str] = set()
    sample: list[list[str]] = []
    with into.open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out, delimiter=separator, quoting=csv.QUOTE_ALL)
        writer.writerow(range(width))
        for file in files:
            with _opened(file) as (table, _):
                own = list(map(column_key, _header(table)))
                if sorted(own) != sorted(keys):
                    raise Malformed(f"has other columns than {files[0].name}")
                order = range(width) if own == keys else [own.index(key) for key in keys]
                row: list[str] = []
                first: list[list[str]] = []
                for row in table:
                    if len(first) < _SAMPLE:
                        first.append(row)
                    if "".join(row[width:]).strip():
                        raise Malformed(f"has more cells on line {table.line:,} than its header has")
                    row += [""] * (width - len(row))
                    writer.writerow([row[at] for at in order])
                refuse_total(row, first, _rows(file))
            if first:
                separators.add(table.layout.separator)
                sample = sample or [[row[at] for at in order] for row in first]
    return separators, sample


def _refuse_slipped(client: Client, text: str) -> None:
    """A row that is wider than the header has a separator in an unquoted cell, or in a number."""
    if found := client.query(f"SELECT * FROM {text} WHERE notEmpty(trimBoth(extra)) LIMIT 1").result_rows:
        raise ValueError(f"this row has more cells than the header: {', '.join(found[0])[:200]}")


def _last_row(file: Path, separator: str) -> list[str]:
    with file.open("rb") as binary:
        binary.seek(max(0, file.stat().st_size - 4096))
        lines = binary.read().decode(errors="replace").splitlines()
    last = next((line for line in reversed(lines) if line.strip(f"{separator} ")), "")
    return next(csv.reader([last], delimiter=separator), [])


def _refuse_units(columns: list[list[str]]) -> None:
    """A second row of the header, as of units, has words wherever all the other rows have numbers."""
    numbers = [
        cells for cells in columns if len(cells) > 2 and all(re.match(r"[-+]?\d", c) for c in cells[1:])
    ]
    tops = [cells[0] for cells in numbers]
    if len(tops) > 1 and not any(re.match(r"[-+(]?\d", top) for top in tops) and set(tops) - set(MISSING):
        raise Malformed(f"the row below the header is not data ({', '.join(tops)[:100]}): remove that row")
